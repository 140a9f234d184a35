"""Python ints that pass 64 bits on their way to a result that fits, a comparison or a float.

An operator whose result is not proved to fit gives a `Formula`, and emits nothing. Its use decides how it is computed:

    use                                 computed as
    an index, an argument, an element   64-bit operations, each checked for overflow        `evaluation.narrowed`
    `& mask`, `% 2**k`                  64-bit operations that wrap                         `evaluation.wrapped`
    `%`, `>>`, a comparison, a float    64-bit operations if none overflows, else:
        with known bounds                   exactly, in several words                       `words`
        a power or a factorial, for `%`     with each operand reduced first                 `operations._residue`
        the same, for the other uses        to 100 bits, which decide the answer or raise   `estimates`

So the usual path of an int that fits is the one that it always had, with a branch in place of its check. Everything is
scalar IR, which runs on lanes and on the GPU as well.

Not done here: `%`, `>>` and `//` of a binomial coefficient that does not fit, and an int that a loop carries beyond
128 bits, unless it only goes into floats. Those raise `OverflowError`.
"""
