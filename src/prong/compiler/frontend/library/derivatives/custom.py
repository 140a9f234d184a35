"""`prong.custom_vjp`. Outside a derivative it is only the function."""

from collections.abc import Sequence
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from prong.abi import derivatives
from prong.compiler.frontend.library.common.axes import integer_tuple
from prong.compiler.frontend.library.common.registry import primitive
from prong.compiler.frontend.library.float_errors.handling import take_own_turns
from prong.compiler.frontend.values import arrays, intrinsics
from prong.compiler.frontend.values.casts import cast_parts
from prong.compiler.frontend.values.constants import is_none, lift
from prong.compiler.frontend.values.context import Context, literal
from prong.compiler.frontend.values.derivatives import trees
from prong.compiler.frontend.values.derivatives.modes import calling, under
from prong.compiler.frontend.values.derivatives.operands import Floats
from prong.compiler.frontend.values.derivatives.rules import Rules, free_variables, marked
from prong.compiler.frontend.values.derivatives.varying import Varied
from prong.compiler.frontend.values.model import Number, Parts, Static, StaticTuple, Value
from prong.compiler.frontend.values.numbers import static_int
from prong.compiler.frontend.values.views import Elementwise, Index
from prong.compiler.ir import fold
from prong.compiler.ir.derivatives import REVERSE
from prong.compiler.ir.nodes import ZERO, Node, holds_floats, is_region
from prong.errors import NoDerivative, Obstacle

_HIDDEN = "reaches a function with a `custom_vjp` without being passed to it; pass it as an argument"
_BACKWARD = "the result of the backward function"


class _Call(NamedTuple):
    function: Value
    forward: Value
    backward: Value
    args: Sequence[Value]
    fixed: Sequence[Value]  # those of them that are not differentiated
    inputs: StaticTuple  # the others


@primitive(derivatives.with_vjp, takes_objects=True, takes_cases=True)
def with_vjp(
    context: Context,
    function: Value,
    rules: Value,
    names: Value,
    fixed: Value,
    like: Value,
    /,
    *args: Value,
    **kwargs: Value,
) -> Value:
    modes = context.derivatives
    if not modes:
        return context.call(function, args, kwargs)
    if is_none(rules):
        context.refuse("this function with a `custom_vjp` has no derivative yet", "call its `defvjp`", NoDerivative)
    forward, backward = rules.children()
    following = takewhile(kwargs.__contains__, (vars(name)["held"] for name in [*names.children()][len(args) :]))
    args += tuple(map(kwargs.pop, following))
    if kwargs:
        context.fail(TypeError, f"the rules of a `custom_vjp` are called by position, and {list(kwargs)} have none")
    if modes != (REVERSE,) and not is_none(like):
        context.refuse("a `custom_vjp` with `like` has only a first derivative, in reverse mode", cls=NoDerivative)
    numbers = [static_int(context, own, "nondiff_argnums") for own in fixed.children()]
    if any(not 0 <= k < len(args) for k in numbers):
        context.fail(TypeError, f"nondiff_argnums is {numbers}, and the call has {len(args)} arguments")
    constants, positions = [args[k] for k in numbers], [k for k in range(len(args)) if k not in numbers]
    varied = Varied(context, StaticTuple(tuple(args[k] for k in positions)), level=0)
    new = dict(zip(positions, varied.tree.children(), strict=True))
    arguments = [new.get(k, own) for k, own in enumerate(args)]
    call = _Call(function, forward, backward, arguments, constants, StaticTuple(tuple(new.values())))
    with under(context, modes[:-1]), context.holding(*varied.held, *args, backward):
        result, reverse = _compiled(context, call) if is_none(like) else _interpreted(context, call, like)
        nodes = Floats(context, result).operands()
        hidden = filter(_may_vary, free_variables(varied.staged, nodes, varied.own_variables))
        own = Rules(None, reverse, conjugates=True, what=_BACKWARD, refusal=_HIDDEN)
        result = marked(context, result, varied.given.tree, own, modes[-1], list(hidden))
        varied.finish([function, forward, *constants], result)
    return result


def _may_vary(value: Node) -> bool:
    return is_region(value) or holds_floats(value)


def _compiled(context: Context, call: _Call) -> tuple[Value, Any]:
    pair = calling(context, call.forward, call.args, {})
    if not (isinstance(pair, StaticTuple) and pair.is_sequence and len(pair.items) == 2):
        complaint = f"the forward function of a `custom_vjp` must return a result and its residuals, not {pair.noun}"
        context.fail(TypeError, literal(complaint))
    result, residuals = pair.items
    context.held.append(pair)

    def reverse(seed: Value) -> Value:
        take_own_turns(context)  # it may print
        return calling(context, call.backward, [*call.fixed, residuals, seed], {})

    return result, reverse


def _interpreted(context: Context, call: _Call, like: Value) -> tuple[Value, Any]:
    """The residuals stay in the interpreter: it runs the forward function when the backward one is due."""
    if context.terms.strict and not context.terms.may_report:
        context.refuse("a `custom_vjp` with `like` needs the interpreter", "leave out `strict=True`")
    why = "a `custom_vjp` with `like` runs in the interpreter; the code round it stays compiled"
    context.call_outs.append(Obstacle(context.builder.span, why, context.is_repeated))
    args, model = StaticTuple(tuple(call.args)), Floats(context, calling(context, like, call.args, {}))
    if len(model.leaves) < sum(trees.parts_of(context, own) is None for _, own in trees.walk(context, model.tree)):
        context.refuse("`like` of a `custom_vjp` must give only floats, and arrays of them", cls=NoDerivative)
    row, result = _evaluated(context, derivatives.packed_result, [call.function, args], model)
    context.held.append(row)

    def reverse(seed: Value) -> Value:
        rules, first = StaticTuple((call.forward, call.backward)), StaticTuple((row, _places(model)))
        take_own_turns(context)
        operands = [rules, args, StaticTuple(tuple(call.fixed)), first, seed]
        return _evaluated(context, derivatives.packed_adjoints, operands, Floats(context, call.inputs))[1]

    return result, reverse


def _places(floats: Floats) -> Value:
    return StaticTuple(
        tuple(StaticTuple((lift(at), integer_tuple(own.shape or ()))) for at, own in floats.forms.items())
    )


def _evaluated(context: Context, packer: Any, operands: Sequence[Value], model: Floats) -> tuple[Value, Value]:
    """The row that the packer gives, and the tree that it stands for."""
    sizes, operands = [fold.product(form.shape or ()) for form in model.forms.values()], [*operands, _places(model)]
    with context.privately():
        row = context.new_array(np.dtype(complex), (sum(sizes, ZERO),))
    text = f"value0({', '.join(f'value{k + 1}' for k in range(len(operands)))})"
    context.call(Static(intrinsics.fetched), [Static(text), row, Static(packer), *operands], {})
    leaves: dict[trees.Path, Value] = {}
    for k, (path, form) in enumerate(model.forms.items()):
        element = partial(_element, arrays.elements_of(context, row), sum(sizes[:k], ZERO), form)
        if form.shape is None:
            leaves[path] = Number(form.kind, element(()))
        else:
            leaves[path] = arrays.store(context, Elementwise(form.kind.dtype, form.shape, element), private=True)
    return row, trees.like(context, model.tree, leaves, "interpreted")


def _element(row: Elementwise, start: Node, form: Any, at: Index) -> Parts:
    offset = sum((k * fold.product(form.shape[axis + 1 :]) for axis, k in enumerate(at)), start)
    return cast_parts(row.element((offset,))[: 1 + form.is_complex], form.kind.dtype)
