"""Find the pass that broke a program, by interpreting the IR after each. For those who work on Prong."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from types import FunctionType
from typing import Any

import numpy as np

from prong.abi.heap import Heap
from prong.abi.results import Outcome
from prong.abi.signature.keys import describe
from prong.abi.signature.leaves import raw_values, small_extents
from prong.abi.structures import columns_of
from prong.compiler.fallback import compile_with_fallback
from prong.compiler.frontend.request import NO_EXTENTS, SMALL_EXTENTS, Request, Specialization
from prong.compiler.frontend.stager import Staged
from prong.compiler.ir.interpreter import Machine
from prong.compiler.ir.interpreter_memory import ArrayValue
from prong.compiler.ir.nodes import is_scalar
from prong.compiler.ir.verifier import verify
from prong.compiler.pipeline import Compilation, Options, Pass, compile_function
from prong.runtime import routines
from prong.target.host import host

_FUEL = 10**7


class _Broken(Exception):
    pass


def run_interpreted(staged: Staged, arguments: Sequence[Any]) -> Any:
    """What the function returns, as the IR stands now."""
    leaves: list[Any] = []
    for argument in arguments:
        describe(argument, leaves)
    for guard in staged.guards:
        guard.holds(leaves)
    raw = raw_values(leaves)
    owners = [leaf for leaf in leaves if isinstance(leaf, np.ndarray)]
    arrays = [array for leaf in leaves for array in _arrays_by_slot(leaf)]
    values = [
        raw[slot] if is_scalar(param) else arrays[slot]
        for param, slot in zip(staged.function.params, staged.slots, strict=True)
    ]
    machine = Machine(routines.run, _FUEL)
    words = [
        machine.memory.address_of(word) if isinstance(word, ArrayValue) else word
        for word in machine.run(staged.function, values)
    ]
    objects = Heap(machine.memory.object_heap) if "object_heap" in vars(machine.memory) else None
    owners += machine.memory.blocks[len(owners) :]
    return staged.recipe.build(Outcome(words, owners, lambda _: None, objects=objects))


def _arrays_by_slot(leaf: Any) -> list[Any]:
    """For each raw value of the leaf, the array that it is the address of, if it is one."""
    is_structured = isinstance(leaf, np.ndarray) and leaf.dtype.names
    columns = [column.of(leaf) for column in columns_of(leaf.dtype)] if is_structured else []
    return [leaf] * (len(raw_values([leaf])) - len(columns)) + columns


def first_broken_pass(
    function: FunctionType,
    make_arguments: Callable[[], Sequence[Any]],
    is_right: Callable[[Any, Exception | None, Sequence[Any]], bool],
    schedule: Any = None,
    fp: str | None = None,
    device: str = "cpu",
) -> str | None:
    """`is_right` judges a result or an error, and the arguments afterwards. None blames the back end or the marks."""
    bound = inspect.signature(function).bind(*make_arguments())
    leaves: list[Any] = []
    describe(bound.args, leaves)
    bound.apply_defaults()

    def judge(step: Pass, compilation: Compilation) -> None:
        arguments, result, error = make_arguments(), None, None
        try:
            verify(compilation.function)
            result = run_interpreted(
                compilation.staged, [*arguments, *list(bound.arguments.values())[len(arguments) :]]
            )
        except Exception as raised:
            error = raised
        if not is_right(result, error, arguments):
            broken.append(step.name)
            raise _Broken

    broken: list[str] = []
    with suppress(_Broken):
        extents = NO_EXTENTS if small_extents(leaves) is None else SMALL_EXTENTS
        request = Request(function, bound.arguments, host(), fp, Specialization(extents=extents), device=device)
        compile_with_fallback(request, lambda chosen: compile_function(chosen, Options(schedule), judge))
    return broken[0] if broken else None
