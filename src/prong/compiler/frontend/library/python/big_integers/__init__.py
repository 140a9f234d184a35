"""Python ints that pass 64 bits on their way to a result that fits, a comparison or a float.

An operator whose result is not proved to fit gives a `Formula`, and emits nothing. Its use decides how it is computed:

    use                                 computed as
    an index, an argument, an element   64-bit operations, each checked for overflow        `evaluation.narrowed`
    `& mask`, `% 2**k`                  64-bit operations that wrap                         `evaluation.wrapped`
    `%`, `>>`, a comparison, a float    64-bit operations if none overflows, else:
        with known bounds                   exactly, in several words                       `words`
        a power or a factorial, for `%`     with each operand reduced first                 `operations._residue`
        the same, for the other uses        to 100 bits, which decide the answer or raise   `estimates`

So the usual path of an int that fits is the one that it always had, with a branch in place of its check. It is all made
of the IR's ordinary operations, so no back end knows of it.

Not done here, so that they raise `OverflowError`: `>>` or a close comparison of a power or factorial beyond 190 bits;
`//` of an int that is not known to be large; and what a loop carries, unless it is known to be large and has at most
128 bits, or is a product that only goes into floats.
"""
