"""A random generator is an object of the interpreter's, whose state compiled code changes where it is.

Its methods are found here by name. One that is not written in the compiled language is called in NumPy's or CPython's
own C code, with the GIL.
"""

import importlib
import math
import random
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from prong.abi import streams
from prong.compiler.frontend.library.common.registry import Named, primitive
from prong.compiler.frontend.library.common.words import by_cases, c_call, heap_base, last_roots, peek, seldom
from prong.compiler.frontend.values import intrinsics
from prong.compiler.frontend.values.constants import NONE, integer, real
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.heap.spaces import IMAGE, STREAMS
from prong.compiler.frontend.values.knowledge import KEEPS_OBJECTS
from prong.compiler.frontend.values.model import Foreign, Method, Static, Value
from prong.compiler.frontend.values.numbers import as_float
from prong.compiler.ir.types import F64

F = TypeVar("F", bound=Callable[..., Any])
GENERATOR, LEGACY, STANDARD = "Generator", "RandomState", "Random"
METHODS: dict[tuple[str, str], Callable[..., Any]] = {}
_OF_LIBM = {math.log: "log", math.exp: "exp", math.cos: "cos", math.sin: "sin", math.acos: "acos"}
_MAKERS = {
    "default_rng": GENERATOR, "Generator": GENERATOR, "RandomState": LEGACY, "SeedSequence": "SeedSequence",
    **{name: name for name in ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")},
}  # fmt: skip


def draws(kinds: str, *names: str) -> Callable[[F], F]:
    """Register a method, of the classes whose names are in `kinds`."""

    def register(function: F) -> F:
        METHODS.update({(kind, name): function for kind in kinds.split() for name in names})
        return function

    return register


def bound_method(owner: Foreign, name: str) -> Value:
    """Most of what `random` has in Python is compiled from its source."""
    kind = streams.kind_of(owner.cls) or ""
    if kind == STANDARD and name in _FROM_SOURCE:
        return Method(owner, Static(getattr(owner.cls, name)))
    return (
        Method(owner, Static(METHODS[kind, name]))
        if (kind, name) in METHODS
        else Method(Static(name), Static(_lacking))
    )


@by_cases
def _lacking(context: Context, name: Static, /, *_: Value, **__: Value) -> Value:
    context.refuse(f"`{name.held}` of a random generator is not supported", "draw the numbers outside and pass them in")


def method_of(context: Context, owner: Foreign, name: str) -> Value | None:
    """None if it is no generator."""
    if streams.kind_of(owner.cls) and not callable(getattr(owner.cls, name, None)):
        _lacking(context, Static(name))
    return bound_method(owner, name) if streams.kind_of(owner.cls) else None


_FROM_SOURCE = (
    "uniform", "triangular", "normalvariate", "lognormvariate", "expovariate", "vonmisesvariate", "gammavariate",
    "betavariate", "paretovariate", "weibullvariate", "choices", "sample",
)  # fmt: skip


def with_libm(context: Context, target: object, positional: Sequence[Value]) -> Value | None:
    """In the source of `random`, a function of `math` is the C library's, so that a draw has the same last bit."""
    if context.frame.code.function.__module__ != "random" or target not in _OF_LIBM or len(positional) != 1:
        return None
    context.call(Static(_own_version), [Static(target), *positional], {})  # for its errors
    return c_call(context, Static(_OF_LIBM[target]), Static(STREAMS), real(as_float(context, positional[0]).cast(F64)))  # type: ignore[no-any-return]


def _own_version(function: Any, x: float) -> Any:
    return function(x)


@by_cases
def state_of(context: Context, rng: Foreign, part: Static = Static("")) -> Value:  # noqa: B008 - it is immutable
    """The address of its `bitgen_t`, its twister, or with `part` its spare normal."""
    kind = streams.kind_of(rng.cls) or ""
    offset = (
        streams.spare_normal_offset()
        if part.held
        else streams.twister_offset()
        if kind == STANDARD
        else streams.bitgen_offset(kind)
    )
    if offset is None:
        context.refuse(f"{rng.noun} is not laid out as Prong expects, in this release")
    context.drawn_from.append(rng.address)
    return integer(rng.address + offset)


def have_distinct_states(generators: Any) -> Any:
    """Two generators may be one, or have one bit generator. The first word of a `bitgen_t` points to the state."""
    states = np.empty(len(generators), np.int64)
    for k, rng in enumerate(generators):
        states[k] = peek(IMAGE, state_of(rng))
    states = np.sort(states)
    return np.all(states[1:] != states[:-1])


@by_cases
def identity_of(context: Context, rng: Foreign) -> Value:
    return integer(rng.address)


@by_cases
def is_legacy(context: Context, rng: Foreign) -> Value:
    return context.call(Static(bool), [integer(streams.kind_of(rng.cls) == LEGACY)], {})


@by_cases
def call_python(
    context: Context, wanted: Value, rng: Value, name: Static, /, *positional: Value, **named: Value
) -> Value:
    """Call a method as `intrinsics.evaluated` does. With no name, `rng` is itself a function."""
    arguments = [
        *(f"value{k + 1}" for k in range(len(positional))),
        *(f"{n}=value{k}" for k, n in enumerate(named, len(positional) + 1)),
    ]
    expression = Static(f"value0{'.' * bool(name.held)}{name.held}({', '.join(arguments)})")
    context.knowledge.facts.add(KEEPS_OBJECTS)
    context.space(STREAMS)
    return context.call(Static(intrinsics.evaluated), [expression, wanted, rng, *positional, *named.values()], {})


@by_cases
def _with_class(context: Context, cls: Static, address: Value) -> Value:
    return Foreign.at(cls.held, vars(address)["parts"][0])


@seldom
def _kept() -> int:
    """The address of the object that was just made. Those that are out of reach by now are let go."""
    return intrinsics.evaluated(None, heap_base(), last_roots())  # type: ignore[no-any-return]


def made(cls: type, rng: Any, name: str, /, *positional: Any, **named: Any) -> Any:
    call_python(object, rng, name, *positional, **named)
    return _with_class(cls, _kept())


def _register_maker(name: str, gives: str) -> None:
    @primitive(Named("numpy.random", name), takes_objects=True)
    def make(context: Context, *positional: Value, **named: Value) -> Value:
        module, seed = importlib.import_module("numpy.random"), next(iter([*positional, *named.values()]), None)
        if name == "default_rng" and isinstance(seed, Foreign) and seed.cls is module.Generator:
            return seed
        return context.call(
            Static(made),
            [Static(getattr(module, gives)), Static(getattr(module, name)), Static(""), *positional],
            named,
        )


for _maker in _MAKERS.items():
    _register_maker(*_maker)


@primitive(Named("numpy.random", "seed"))
def seed_legacy(context: Context, seed: Value = NONE) -> Value:
    return call_python(context, NONE, Static(importlib.import_module("numpy.random").seed), Static(""), seed)  # type: ignore[no-any-return]


@primitive(random.Random)
def make_standard(context: Context, *seed: Value) -> Value:
    return context.call(Static(made), [Static(random.Random), Static(random.Random), Static(""), *seed], {})


@draws("Generator SeedSequence PCG64 PCG64DXSM MT19937 Philox SFC64", "spawn")
def spawn(rng: Any, n_children: int) -> Any:
    return [made(type(rng), rng, "spawn(1).pop") for _ in range(n_children)]
