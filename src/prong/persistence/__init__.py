"""Keep variants and their native entries in the disk cache, and find them again without the compiler.

The rule: a stored variant is used only if compiling now would give the same one. So a look-up repeats every observation
that the compiler made, in the same order, and each must come out the same. `roster` describes what is observed,
`encoding` stores what refers to it, and `shelf` does the look-up. What cannot be described is not stored.
"""
