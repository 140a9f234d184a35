"""The core of `random.Random`, on the state of its Mersenne Twister. Its distributions are compiled from its source."""

import math
import operator
import sys
from typing import Any

from prong.abi.heap import GAUSS, GAUSS_IS_SET, GAUSS_OWNER
from prong.abi.streams import TWISTER_WORDS
from prong.compiler.frontend.library.common.words import as_float_bits, by_cases, c_call, heap_base, peek, poke, seldom
from prong.compiler.frontend.library.float_errors.handling import call_in_turn
from prong.compiler.frontend.library.random.streams import STANDARD, call_python, draws, identity_of, state_of
from prong.compiler.frontend.values.constants import NONE
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.heap import spaces
from prong.compiler.frontend.values.heap.spaces import STREAMS
from prong.compiler.frontend.values.knowledge import KEEPS_OBJECTS
from prong.compiler.frontend.values.model import Number, Value
from prong.compiler.frontend.values.numbers import overflow_unless
from prong.compiler.frontend.values.views import Array
from prong.compiler.ir.types import I64

INTS_WRAP = True
_MIDDLE, _TWIST = 397, 0x9908B0DF
_PYTHON = sys.version_info[:2]  # each words its errors anew


@seldom
def _twist(words: int) -> None:
    for k in range(TWISTER_WORDS):
        after = k + 1 if k + 1 < TWISTER_WORDS else 0
        middle = k + _MIDDLE if k + _MIDDLE < TWISTER_WORDS else k + _MIDDLE - TWISTER_WORDS
        joined = peek(STREAMS, words + 4 * k, 4) & 0x80000000 | peek(STREAMS, words + 4 * after, 4) & 0x7FFFFFFF
        poke(STREAMS, words + 4 * k, peek(STREAMS, words + 4 * middle, 4) ^ joined >> 1 ^ -(joined & 1) & _TWIST, 4)


def _word(rng: Any) -> int:
    place = state_of(rng)
    at = peek(STREAMS, place, 4)
    if at >= TWISTER_WORDS:
        _twist(place + 4)
        at = 0
    poke(STREAMS, place, at + 1, 4)
    word: int = peek(STREAMS, place + 4 + 4 * at, 4)
    word ^= word >> 11
    word ^= word << 7 & 0x9D2C5680
    word ^= word << 15 & 0xEFC60000
    return word ^ word >> 18


@draws(STANDARD, "random")
def unit(rng: Any) -> float:
    return float((_word(rng) >> 5 << 26) + (_word(rng) >> 6)) * 2.0**-53


@by_cases
def _must_fit(context: Context, bits: Number) -> Value:
    overflow_unless(context, bits.node < 64)
    return NONE


@draws(STANDARD, "getrandbits")
def bits(rng: Any, k: Any, /) -> int:
    count = operator.index(k)
    if count < 0:
        raise ValueError("number of bits must be non-negative")
    _must_fit(count)
    low = _word(rng) >> max(32 - count, 0) if count else 0
    return low | _word(rng) >> (64 - count) << 32 if count > 32 else low


@draws(STANDARD, "_randbelow")
def below(rng: Any, n: Any) -> int:
    limit = operator.index(n)
    count, drawn = limit.bit_length(), limit
    while drawn >= limit:
        drawn = bits(rng, count)
    return drawn


@draws(STANDARD, "randrange")
def in_range(rng: Any, start: Any, stop: Any = None, step: Any = 1) -> int:
    if stop is not None and step == 0:
        raise ValueError("zero step for randrange()")
    choices = range(start) if stop is None else range(start, stop, step)
    if len(choices) == 0:
        if stop is None or (_PYTHON < (3, 12) and step != 1):
            raise ValueError("empty range for randrange()")
        if _PYTHON < (3, 12):
            raise ValueError(f"empty range for randrange() ({start}, {stop}, {-len(range(stop, start))})")
        if step == 1:
            raise ValueError(f"empty range in randrange({start}, {stop})")
        raise ValueError(f"empty range in randrange({start}, {stop}, {step})")
    return choices[below(rng, len(choices))]


@draws(STANDARD, "randint")
def between(rng: Any, a: Any, b: Any) -> int:
    if _PYTHON >= (3, 14) and b < a:
        raise ValueError(f"empty range in randint({a}, {b})")
    return in_range(rng, a, operator.add(b, 1))


@draws(STANDARD, "choice")
def choice(rng: Any, seq: Any) -> Any:
    if len(seq) == 0:
        raise IndexError("Cannot choose from an empty sequence")
    return seq[below(rng, len(seq))]


@draws(STANDARD, "shuffle")
def shuffle(rng: Any, x: Any) -> None:
    for i in range(len(x) - 1, 0, -1):
        j = below(rng, i + 1)
        x[i], x[j] = x[j], x[i]


@by_cases
def _take_spare(context: Context, owner: Number) -> Value:
    context.knowledge.facts.add(KEEPS_OBJECTS)
    state = Array(context.space(STREAMS), I64.dtype, (), (spaces.base(context),), ())
    call_in_turn(context, "take_spare_normal", state, owner.node)
    return NONE


@draws(STANDARD, "gauss")
def gauss(rng: Any, mu: Any = 0.0, sigma: Any = 1.0) -> Any:
    """Box and Muller's method makes two. The other is an attribute of the generator, which the heap holds meanwhile."""
    base = heap_base()
    if peek(STREAMS, base + GAUSS_OWNER) != identity_of(rng):
        _take_spare(identity_of(rng))
    z, is_set = as_float_bits(peek(STREAMS, base + GAUSS)), peek(STREAMS, base + GAUSS_IS_SET)
    if not is_set:
        angle = unit(rng) * math.tau
        radius = math.sqrt(-2.0 * c_call("log", STREAMS, 1.0 - unit(rng)))
        z = c_call("cos", STREAMS, angle) * radius
        poke(STREAMS, base + GAUSS, as_float_bits(c_call("sin", STREAMS, angle) * radius))
    poke(STREAMS, base + GAUSS_IS_SET, 1 - is_set)
    return operator.add(mu, z * sigma)


@draws(STANDARD, "seed")
def seed(rng: Any, a: Any = None) -> None:
    _take_spare(0)
    call_python(None, rng, "seed", a)
