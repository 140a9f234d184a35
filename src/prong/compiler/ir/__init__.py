"""The intermediate representation.

A function is a tree of *statements* (memory accesses, checks, branches and loops) in a sea of pure scalar
*nodes*. Nodes are immutable, hash-consed and folded as they are made, and have no position until `gcm` gives them one.
"""

import prong.compiler.ir.fold  # noqa: F401 - it gives nodes their operators
