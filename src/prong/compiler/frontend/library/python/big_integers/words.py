"""Exact arithmetic on ints of several words. The bounds give the number of words, so there is no loop and no check."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise

from prong.compiler.analysis.intervals import Interval
from prong.compiler.frontend.values.big_integers import NO_BITS, WORD, Wide, merged_bounds, word_count
from prong.compiler.ir.fold import all_of, apply, select
from prong.compiler.ir.nodes import FALSE, TRUE, Node, const
from prong.compiler.ir.types import F64, I64, U64

ZERO = Wide.constant(0)
_HALF = WORD // 2
_DIGIT = 44  # bits of a quotient that a float's guess gives to within one
_CORNERS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add, "sub": operator.sub, "mul": operator.mul, "shl": operator.lshift, "shr": operator.rshift,
}  # fmt: skip


def bounds_of(op: str, a: Interval, b: Interval = (0, 0)) -> Interval:
    if op in _CORNERS:
        corners = [_CORNERS[op](x, y) for x in a for y in b]
        return min(corners), max(corners)
    if op == "abs":
        return max(a[0], -a[1], 0), max(-a[0], a[1])
    if op == "and" and max(a[0], b[0]) >= 0:
        return 0, min(high for low, high in (a, b) if low >= 0)
    limit = 1 << max(a[1], b[1], ~a[0], ~b[0]).bit_length()
    return -limit * (min(a[0], b[0]) < 0), limit - 1


def compute(op: str, a: Wide, b: Wide = ZERO) -> Wide:
    """Any operation that `bounds_of` knows. A shift's count is one word, and is not negative."""
    bounds = bounds_of(op, a.bounds, b.bounds)
    if op == "abs":
        return negated_if(is_negative(a), a).within(bounds)
    count = word_count(bounds)
    x, y = ([wide.word(k) for k in range(count)] for wide in (a, b))
    if op in ("add", "sub"):
        words = _sum(x, y) if op == "add" else _difference(x, y)
    elif op == "mul":
        words = _product(x, y)
    elif op in ("shl", "shr"):
        words = [_shifted(a, b, position, op == "shl") for position in range(count)]
    else:
        words = [apply(op, *pair) for pair in zip(x, y, strict=True)]
    return Wide(tuple(words), bounds, a.is_large or b.is_large)


def _sum(x: Sequence[Node], y: Sequence[Node]) -> list[Node]:
    words: list[Node] = []
    carry: Node = FALSE
    for a, b in zip(x, y, strict=True):
        words.append(a + b + carry.cast(U64))
        carry = (a + b < a) | (words[-1] < a + b)
    return words


def _difference(x: Sequence[Node], y: Sequence[Node]) -> list[Node]:
    words: list[Node] = []
    borrow: Node = FALSE
    for a, b in zip(x, y, strict=True):
        words.append(a - b - borrow.cast(U64))
        borrow = (a < b) | (a - b < words[-1])
    return words


def _product(x: Sequence[Node], y: Sequence[Node]) -> list[Node]:
    """Of as many words as each factor has."""
    total: list[Node] = [NO_BITS] * len(x)
    for shift, a in enumerate(x):
        lows, highs = ([NO_BITS if NO_BITS in (a, b) else half(a, b) for b in y] for half in (operator.mul, _high_word))
        total[shift:] = _sum(total[shift:], lows[: len(x) - shift])
        total[shift + 1 :] = _sum(total[shift + 1 :], highs[: len(x) - shift - 1])
    return total


def _high_word(a: Node, b: Node) -> Node:
    (a0, a1), (b0, b1) = _halves(a), _halves(b)
    first = _halves(a1 * b0 + _halves(a0 * b0)[1])
    return a1 * b1 + first[1] + _halves(a0 * b1 + first[0])[1]


def _halves(word: Node) -> tuple[Node, Node]:
    return word & (2**_HALF - 1), apply("shr", word, const(_HALF, U64))


def _shifted(a: Wide, count: Wide, position: int, is_left: bool) -> Node:
    """One word of the result. In the IR, a shift by 64 gives 0."""
    bits, step, ops = count.words[0] & (WORD - 1), -1 if is_left else 1, ("shl", "shr") if is_left else ("shr", "shl")

    def after(skipped: int) -> Node:
        near, far = a.word(position + step * skipped), a.word(position + step * (skipped + 1))
        return apply(ops[0], near, bits) | (far if far == NO_BITS else apply(ops[1], far, WORD - bits))

    enough = position + 1 if is_left else len(a.words)  # to shift every word out
    fewest, most = (min(end // WORD, enough) for end in count.bounds)
    word = after(most)
    for skipped in reversed(range(fewest, most)):
        word = select(count.words[0] < WORD * (skipped + 1), after(skipped), word)
    return word


def chosen(condition: Node, a: Wide, b: Wide) -> Wide:
    bounds = merged_bounds([a, b], is_loop=False)
    words = (select(condition, a.word(k), b.word(k)) for k in range(word_count(bounds)))
    return Wide(tuple(words), bounds, a.is_large or b.is_large)


def negated_if(condition: Node, a: Wide) -> Wide:
    return a if condition == FALSE else chosen(condition, compute("sub", ZERO, a), a)


def is_negative(a: Wide) -> Node:
    return FALSE if a.bounds[0] >= 0 else TRUE if a.bounds[1] < 0 else a.words[-1].cast(I64) < 0


def is_zero(a: Wide) -> Node:
    return all_of(word.eq(0) for word in a.words) if a.bounds[0] <= 0 <= a.bounds[1] else FALSE


def is_within(a: Wide, bounds: Interval) -> Node:
    low, high = map(Wide.constant, bounds)
    return ~is_negative(compute("sub", a, low)) & ~is_negative(compute("sub", high, a))


def fits(a: Wide) -> Node:
    """In an i64."""
    if a.bounds[0] >= 0:
        return (a.words[0].cast(I64) >= 0) & all_of(word.eq(0) for word in a.words[1:])
    sign = a.within(I64.limits).word(1)
    return all_of(word.eq(sign) for word in a.words[1:])


def divided(a: Wide, b: Wide) -> tuple[Wide, Wide]:
    """Python's `divmod`, for a divisor that is not zero."""
    size, largest = compute("abs", b), max(map(abs, a.bounds))
    size = size.within((max(size.bounds[0], 1), max(size.bounds[1], 1)))
    quotient, remainder = _long_division(compute("abs", a), size, largest // size.bounds[0])
    signs_differ = is_negative(a) ^ is_negative(b)
    if signs_differ != FALSE:
        rounds_up = signs_differ & ~is_zero(remainder)
        quotient = compute("add", quotient, Wide((rounds_up.cast(U64),), (0, 1)))
        quotient = negated_if(signs_differ, quotient.within((0, min(quotient.bounds[1], largest))))
        remainder = chosen(rounds_up, compute("sub", size, remainder), remainder)
    return quotient, negated_if(is_negative(b), remainder).within((min(b.bounds[0] + 1, 0), max(b.bounds[1] - 1, 0)))


def ratio(a: Wide, b: Wide) -> Node:
    """Python's `a / b`, for a divisor that is not zero. The quotient is found to 55 bits or more, and rounded once."""
    above, below = compute("abs", a), compute("abs", b)
    (_, most_above), (_, most_below), longest = above.bounds, below.bounds, 60
    shift = longest - 3 - exponent_of(_roughly(above)).max(0) + exponent_of(_roughly(below))
    up = Wide((shift.max(0).cast(U64),), (0, most_below.bit_length() + longest))
    down = Wide(((-shift).max(0).cast(U64),), (0, most_above.bit_length()))
    dividend = compute("shl", above, up).within((0, max(most_above, most_below << longest)))
    divisor = compute("shl", below, down).within((1, max(most_below, most_above >> longest - 6, 1)))
    quotient, remainder = _long_division(dividend, divisor, 2**longest)
    size = (quotient.words[0] | (~is_zero(remainder)).cast(U64)).cast(I64).cast(F64) * power_of_two(-shift)
    return select(is_negative(a) ^ is_negative(b), -size, size)


def _long_division(a: Wide, b: Wide, most: int) -> tuple[Wide, Wide]:
    """With a quotient from 0 to `most`, and a positive `b`. Each digit is guessed a little low, and put right."""
    digits, reduced = -(-most.bit_length() // _DIGIT), (0, b.bounds[1] - 1)
    reciprocal = (1 - 2.0 ** -(_DIGIT + 2)) / _roughly(b)
    width, mask = Wide.constant(_DIGIT), Wide.constant(2**_DIGIT - 1)
    quotient, remainder = ZERO, compute("shr", a, Wide.constant(_DIGIT * digits))
    remainder = remainder.within((0, min(remainder.bounds[1], reduced[1])))
    for place in reversed(range(digits)):
        brought_down = compute("and", compute("shr", a, Wide.constant(_DIGIT * place)), mask)
        dividend = compute("or", compute("shl", remainder, width), brought_down)
        guess = Wide(((_roughly(dividend) * reciprocal).cast(I64).cast(U64),), (0, mask.bounds[1]))
        remainder = compute("sub", dividend, compute("mul", guess, b)).within((0, 2 * b.bounds[1] - 1))
        is_low = ~is_negative(less := compute("sub", remainder, b))
        remainder = chosen(is_low, less, remainder).within(reduced)
        digit = Wide((guess.words[0] + is_low.cast(U64),), guess.bounds)
        quotient = compute("or", compute("shl", quotient, width), digit)
    return quotient.within((0, most)), remainder


def _roughly(a: Wide) -> Node:
    return reduce(lambda total, word: total * 2.0**WORD + word.cast(F64), a.words[-2::-1], a.words[-1].cast(F64))


def to_float(a: Wide) -> Node:
    """Rounded once, from its top 63 or 64 bits. The lowest of them also records whether any was left out."""
    words = compute("abs", a).words
    rounded = words[0].cast(F64)
    for position, (low, high) in enumerate(pairwise(words)):
        length = (exponent_of(high.cast(F64)) + 1).min(WORD).cast(U64)
        left_out = reduce(operator.or_, words[:position], apply("shl", low, WORD - length))
        top = apply("shl", high, WORD - length) | apply("shr", low, length) | left_out.ne(0).cast(U64)
        scale = power_of_two(length.cast(I64) + WORD * position)
        rounded = select(high.ne(0), top.cast(F64) * scale, rounded)
    return select(is_negative(a), -rounded, rounded)


def exponent_of(x: Node) -> Node:
    """Of a float that is not negative. It is -1023 for zero."""
    return apply("shr", apply("reinterpret", x), const(52)) - 1023


def power_of_two(exponent: Node) -> Node:
    return apply("reinterpret", apply("shl", exponent + 1023, const(52)))
