"""Choose the extents to compile for, where any are allowed. They decide the schedule, and never a result.

They start alike and large. One is changed where the function plainly wants that: `w[i + 1]` beside `x[i]` wants one
more row, and `x, y, z = p` wants three. Then they all shrink, until a call would do a likely amount of work.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from prong.abi.declarations import ArrayType, parts_of, replaced, typical_extent, with_dense_examples
from prong.abi.signature.leaves import SHORT_EXTENT
from prong.compiler.analysis.workload import iterations_of
from prong.compiler.frontend.stager import Staged
from prong.compiler.ir import polynomial
from prong.compiler.ir.evaluator import evaluator
from prong.compiler.ir.nodes import Node
from prong.errors import CompileError
from prong.export.interface import is_passed, words_of

_LIKELY_ITERATIONS = 4e9
_MOST_ROUNDS, _FARTHEST_OFFSET = 16, 8

Axis = tuple[int, int]  # the number of the array, and one of its axes


def dense_examples(types: Any, stage: Callable[[Any], Staged]) -> Any:
    """`stage` runs the front end on examples for `types`."""
    extent, axes = typical_extent(types), _free_axes(types)
    offsets, constants = dict[Axis, int](), dict[Axis, int]()
    best = with_dense_examples(types)
    for _ in range(_MOST_ROUNDS):
        extents = {axis: constants.get(axis, extent + offsets.get(axis, 0)) for axis in axes.values()}
        try:
            staged = stage(examples := with_dense_examples(_with_typical(types, extents)))
        except CompileError:  # the compilation will say why, if it is no fault of these extents
            break
        best, free = (
            examples,
            {param: axes[slot] for param, slot in zip(staged.numbers, staged.slots, strict=True) if slot in axes},
        )
        wishes = (_wish(own, staged, free) for own, holds in staged.attempts[-1].answers.items() if not holds)
        if wish := next((own for own in wishes if own and own[0] not in (*offsets, *constants)), None):
            axis, wanted = wish
            if wanted <= SHORT_EXTENT:
                constants[axis] = wanted
            else:
                offsets[axis] = wanted - extent
        elif extent > 4 * SHORT_EXTENT and (iterations := _iterations(staged)) > _LIKELY_ITERATIONS:
            extent //= 10 if iterations > 1000 * _LIKELY_ITERATIONS and extent > 40 * SHORT_EXTENT else 3
        else:
            break
    return best


def _free_axes(types: Any) -> dict[int, Axis]:
    """Those for which nothing was given, by their places among the raw values."""
    found, at, number = dict[int, Axis](), 0, 0
    for _, part in parts_of("", types):
        if isinstance(part, ArrayType):
            found |= {
                at + 1 + axis: (number, axis) for axis, own in enumerate(part.typical or part.shape) if own is None
            }
            at, number = at + 1 + 2 * len(part.shape), number + 1
        elif is_passed(part):
            at += len(words_of(type(part)))
    return found


def _with_typical(types: Any, extents: dict[Axis, int]) -> Any:
    arrays: list[ArrayType] = []

    def filled(part: Any) -> Any:
        if not isinstance(part, ArrayType):
            return part
        given = enumerate(part.typical or part.shape)
        arrays.append(replace(part, typical=tuple(extents.get((len(arrays), axis), own) for axis, own in given)))
        return arrays[-1]

    return replaced(types, filled)


def _wish(condition: Node, staged: Staged, free: dict[Node, Axis]) -> tuple[Axis, int] | None:
    """An extent that would just make it true: near to another, or a small constant that is no stretched axis."""
    if condition.op not in ("eq", "le", "lt") or condition.args[0].scalar.is_float:
        return None
    gap = polynomial.of(condition.args[1]) - polynomial.of(condition.args[0]) - int(condition.op == "lt")
    atoms = [*gap.atoms()]
    if gap.degree != 1 or not all(atom in staged.numbers for atom in atoms) or not free.keys() & atoms:
        return None
    param = max((atom for atom in atoms if atom in free), key=lambda atom: gap.terms[atom,])
    (value,) = evaluator([*staged.numbers], [gap.node()])(*staged.numbers.values())
    wanted = int(staged.numbers[param]) - value * gap.terms[param,]
    is_near = sum(atom in free for atom in atoms) > 1 and abs(value) <= _FARTHEST_OFFSET
    is_constant = condition.op == "eq" and 1 < wanted <= SHORT_EXTENT
    return (free[param], wanted) if abs(gap.terms[param,]) == 1 and (is_near or is_constant) else None


def _iterations(staged: Staged) -> float:
    count = iterations_of(staged.function)
    return 0.0 if count is None else float(evaluator([*staged.numbers], [count])(*staged.numbers.values())[0])
