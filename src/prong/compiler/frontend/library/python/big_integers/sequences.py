"""Powers, falling factorials and binomial coefficients: the ints that take a loop. Their operands are not negative."""

from collections.abc import Callable, Sequence

from prong.compiler.frontend.library.python import maths
from prong.compiler.frontend.library.python.big_integers import estimates, words
from prong.compiler.frontend.library.python.big_integers.words import exponent_of
from prong.compiler.frontend.values.big_integers import Estimate, Wide
from prong.compiler.frontend.values.constants import integer
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.control import choose
from prong.compiler.frontend.values.model import Static
from prong.compiler.frontend.values.numbers import as_index, overflow_unless
from prong.compiler.ir.fold import apply, select
from prong.compiler.ir.nodes import ONE, TRUE, ZERO, Node, const
from prong.compiler.ir.types import F64, I64, U64

_UNIT = const(1, F64)
_HELD = (-(2**191), 2**191 - 1)
_ENOUGH_FACTORS = 66  # so many consecutive ints have a product that 2**64 divides
LONGEST = 2**32  # of an exponent, or of a product. Python would run out of memory.


def _loop(context: Context, count: Node, start: Sequence[Node], step: Callable[..., Sequence[Node]]) -> list[Node]:
    return context.builder.loop([count], [f"{context.name}.factor"], start, lambda at, held: step(at[0], *held))


def _bit_length(n: Node) -> Node:
    """Or one more."""
    return (exponent_of(n.cast(F64)) + 1).max(0)


def _bit(n: Node, position: Node) -> Node:
    return (apply("shr", n, position) & 1).ne(0)


def _is_itself(low: Node, size: Node) -> Node:
    """Whether an int fits, from its low word and a float near it. One that has just overflowed has changed sign."""
    return (apply("abs", size) < 1.5 * 2.0**63) & (low < 0).eq(size < 0)


def wrapped_power(context: Context, base: Node, exponent: Node) -> tuple[Node, Node]:
    """The low word, and whether that is all."""

    def step(k: Node, low: Node, size: Node, square: Node, square_size: Node) -> list[Node]:
        is_set = _bit(exponent, k)
        low, size = low * select(is_set, square, ONE), size * select(is_set, square_size, _UNIT)
        return [low, size, square * square, square_size * square_size]

    low, size, *_ = _loop(context, _bit_length(exponent), [ONE, _UNIT, base, base.cast(F64)], step)
    return low, _is_itself(low, size)


def wrapped_permutations(context: Context, n: Node, k: Node) -> tuple[Node, Node]:
    def step(taken: Node, low: Node, size: Node) -> list[Node]:
        return [low * (n - taken), size * (n - taken).cast(F64)]

    low, size = _loop(context, k.min(_ENOUGH_FACTORS), [ONE, _UNIT], step)
    return select(k > n, ZERO, low), (k > n) | _is_itself(low, size)


def small_combinations(context: Context, n: Node, k: Node) -> tuple[Node, Node]:
    """The value, if it surely fits, and whether it does."""

    def step(taken: Node, size: Node) -> list[Node]:
        return [size * (n - taken).cast(F64) / (taken + 1).cast(F64)]

    fits = _loop(context, k.min(n - k).min(_ENOUGH_FACTORS), [_UNIT], step)[0] < 0.999 * 2.0**63
    value = choose(
        context, fits, lambda: context.call(Static(maths.comb), [integer(n), integer(k)], {}), lambda: integer(0)
    )
    return as_index(context, value), fits


def in_words(context: Context, op: str, first: Wide, k: Node) -> Wide:
    """`first` is the base of a power, and otherwise `n`. The result, and each step to it, must be in `_HELD`."""
    n, held = first.words[0].cast(I64), (_HELD[0] * (first.bounds[0] < 0 and op == "pow"), _HELD[1])

    def step(taken: Node, *product: Node) -> Sequence[Node]:
        factor = first if op == "pow" else Wide(((n - taken).cast(U64),), (0, I64.limits[1]))
        result = words.compute("mul", Wide(product, held), factor)
        if op == "comb":
            result = words.divided(result, Wide(((taken + 1).cast(U64),), (1, I64.limits[1])))[0]
        overflow_unless(context, words.is_within(result, held))
        return result.within(held).words

    # A base that is 0, 1 or -1 repeats itself, and any other overflows within as many steps as there are bits.
    most = _HELD[1].bit_length() + 1
    count = {"pow": k.min(most + (k - most) % 2), "perm": select(k > n, ZERO, k), "comb": k.min(n - k)}[op]
    start = Wide(((TRUE if op == "pow" else k <= n).cast(U64),), (0, 1)).within(held)
    return Wide(tuple(_loop(context, count, start.words, step)), held)


def power(context: Context, base: Estimate, exponent: Node) -> Estimate:
    overflow_unless(context, exponent < LONGEST)
    length = _bit_length(exponent)

    def step(k: Node, *parts: Node) -> Sequence[Node]:
        square = estimates.multiply(Estimate(*parts), Estimate(*parts))
        return estimates.chosen(_bit(exponent, length - 1 - k), estimates.multiply(square, base), square).parts

    return Estimate(*_loop(context, length, estimates.of_float(_UNIT).parts, step))


def permutations(context: Context, n: Node, k: Node) -> Estimate:
    """For `k <= n`. As many factors as fit in a word are multiplied there first."""
    overflow_unless(context, k < LONGEST)
    width = (const(63) // _bit_length(n).max(1)).max(1)

    def step(group: Node, *parts: Node) -> Sequence[Node]:
        first = group * width
        (factor,) = _loop(context, width.min(k - first), [ONE], lambda j, product: [product * (n - first - j)])
        return estimates.multiply(Estimate(*parts), estimates.of_words(Wide((factor.cast(U64),), I64.limits))).parts

    return Estimate(*_loop(context, (k + width - 1) // width, estimates.of_float(_UNIT).parts, step))
