"""The derivatives of a recursive function, which are recursive too.

    f(a, b, x) -> y, which writes a
    forward: f(da, a, b, db, x, dx) -> y, dy
    reverse: f(da, db, a, b, dy if it is an array, x, dy if it is a number, the extents of dy) -> dx

Only floats have derivatives. That of an array parameter has its strides and offset, and is updated in place. The
adjoint function computes again what its level needs, so a recursion of depth `d` costs up to `d` times as much.
"""

from collections.abc import Sequence

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.builder.builder import Builder
from prong.compiler.builder.rewriter import copy_of
from prong.compiler.ir.derivatives import FORWARD
from prong.compiler.ir.function import Function, dense
from prong.compiler.ir.nodes import Node, Var, holds_floats, is_collection, is_region, is_scalar
from prong.compiler.ir.queries import defined_in
from prong.compiler.ir.statements import Call
from prong.compiler.ir.types import I64, MAX_EXTENT
from prong.compiler.passes.derivatives import shadows
from prong.compiler.passes.derivatives.activity import refuse
from prong.compiler.passes.derivatives.modes import pull_back, push_forward
from prong.compiler.passes.derivatives.program import Program


def derive(callee: Function, call: Call, mode: str, program: Program) -> Function:
    function, updates = copy_of(callee), len(call.consumes)
    arrays, scalars = [*filter(is_collection, function.params)], [*filter(is_scalar, function.params)]
    written, buffers = [*filter(holds_floats, arrays[:updates])], Buffers(function.body)
    for array in written:
        versions = (own for own in defined_in(function.body) if buffers.family(own) is buffers.family(array))
        if any(buffers.identity(version) is not array for version in versions):
            refuse(call, "is written by a recursive function under more than one name")
    if mode != FORWARD and any(map(is_region, call.consumes)):
        refuse(call, "passes through a recursive function that draws, prints or changes objects")
    builder, results = Builder(), function.returns
    function.returns = [*(floats := [*filter(holds_floats, results)]), *results]
    shadow: dict[Node, Var] = {own: _parameter(own, mode) for own in filter(holds_floats, function.params)}
    builder.span = call.span
    if mode == FORWARD:
        values, tangents = push_forward(builder, function, {**shadow}, len(floats), program, written)
        read = [shadow[own] for own in arrays[updates:] if own in shadow]
        params = [
            *(shadow[own] for own in written),
            *arrays,
            *read,
            *scalars,
            *(shadow[x] for x in scalars if x in shadow),
        ]
        returns = [
            *values[len(floats) :],
            *(own if is_scalar(own) else shadows.dense_copy(builder, own) for own in tangents),
        ]
    else:
        seeds = list(map(_seed_for, floats))
        tables, adjoints = [*filter(is_collection, seeds)], {own: shadow[own] for own in arrays if own in shadow}
        sources = [own for own in function.params if own in shadow]

        def copies(_: Sequence[Node]) -> list[Node]:
            return [seed if is_scalar(seed) else shadows.dense_copy(builder, seed) for seed in seeds]

        found = pull_back(builder, function, sources, len(floats), copies, program, dict(adjoints.items()), written)[1]
        for source, adjoint in zip(sources, found, strict=True):
            if source in adjoints and Buffers(builder.block).identity(adjoint) is not adjoints[source]:
                refuse(call, "is passed to a recursive function that gives it another name in a loop or a branch")
        extents = [extent for table in tables for extent in table.array.shape if isinstance(extent, Var)]
        params = [*adjoints.values(), *arrays, *tables, *scalars, *filter(is_scalar, seeds), *extents]
        returns = [*filter(is_scalar, found)]
    return Function(callee.name, params, builder.block, returns, is_callee=True)


def _parameter(primal: Var, mode: str) -> Var:
    return Var(
        primal.type, shadows.name_of(primal, "tangent" if mode == FORWARD else "adjoint"), entry=is_scalar(primal)
    )


def _seed_for(result: Node) -> Var:
    if is_scalar(result):
        return Var(result.type, "seed", entry=True)
    shape = tuple(Var(I64, "extent", (0, MAX_EXTENT), entry=True) for _ in result.array.shape)
    return Var(dense(result.array.element, shape), "seed")
