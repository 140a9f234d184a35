"""`np.einsum`. NumPy runs each call on tiny operands first, which settles errors, dtype, layout and view-ness."""

import string
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from prong.compiler.frontend.library.common.arguments import as_dtype, as_stored_array, require_default, supported
from prong.compiler.frontend.library.common.registry import primitive
from prong.compiler.frontend.library.linalg.contraction import Factor, Labels, contract, iterated_layout, on_diagonals
from prong.compiler.frontend.library.linalg.contraction_order import contract_in_steps
from prong.compiler.frontend.values import arrays, layouts
from prong.compiler.frontend.values.constants import NONE, boolean, is_none
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Number, Static, StaticTuple, Value
from prong.compiler.frontend.values.numbers import static_flag
from prong.compiler.frontend.values.views import Array, Stride
from prong.compiler.ir.nodes import const

_K, _SAFE, _FALSE = Static("K"), Static("safe"), boolean(False)
_LETTERS = string.ascii_uppercase + string.ascii_lowercase  # in the order of the sublist form's numbers
_MOST_AXES_TO_REHEARSE = 18  # beyond this, the tiny operands have one element, and say nothing about layout


@primitive(np.einsum, note="`order` is `'K'` or `'C'`")
def einsum(
    context: Context,
    *operands: Value,
    out: Value = NONE,
    optimize: Value = _FALSE,
    dtype: Value = NONE,
    order: Value = _K,
    casting: Value = _SAFE,
) -> Value:
    require_default(context, order=(order, ("K", "C")))
    if not isinstance(out, Array) and not is_none(out):
        context.fail(TypeError, "keyword parameter out must be an array for einsum")
    strategy = static_flag(context, optimize) if isinstance(optimize, Number) else _known(context, optimize, "optimize")
    subscripts, inputs = _subscripts_and_inputs(context, operands)
    options = {"optimize": strategy, "order": _known(context, order, "order")}
    options |= {"casting": _known(context, casting, "casting")}
    options |= {} if is_none(dtype) else {"dtype": as_dtype(context, dtype)}
    model, is_view = _rehearse(context, subscripts, inputs, out, options)
    labels, output = _parse(subscripts, [len(array.shape) for array in inputs])
    factors = [on_diagonals(context, factor) for factor in map(Factor, inputs, labels)]
    if is_view:
        return factors[0].view(output)
    element = model.dtype
    if isinstance(out, Array):
        element = options.get("dtype", np.result_type(out.dtype, *(array.dtype for array in inputs)))
    # The steps of a strategy are NumPy's own affair, so the rehearsal tells where they leave the axes.
    rehearsed = tuple(Stride(const(stride)) for stride in np.asarray(model).strides)
    layout = rehearsed if strategy or options["order"] == "C" else iterated_layout(context, factors, output)
    if strategy:
        result = contract_in_steps(context, factors, output, supported(context, element), layout, strategy)
    else:
        result = contract(context, factors, output, supported(context, element), layout)
    if isinstance(out, Array):
        arrays.fill(context, out, arrays.fitted(context, result, out.shape))
        return out
    if not isinstance(model, np.ndarray):
        return arrays.read_element(context, result, ())
    if isinstance(result, Array):
        return result
    return arrays.result_of(context, result) if result.shape else arrays.store(context, result)


def _known(context: Context, value: Value, what: str) -> Any:
    if isinstance(value, StaticTuple) and value.is_sequence:
        return value.cls(_known(context, item, what) for item in value.items)
    if isinstance(value, Static):
        return value.held
    if not isinstance(value, Number) or value.constant is None:
        context.refuse(f"the `{what}` of `einsum` must be constant", fix="write it as a literal")
    return value.constant


def _subscripts_and_inputs(context: Context, operands: Sequence[Value]) -> tuple[str, list[Array]]:
    """The form that follows each operand with a list of numbers is translated into letters."""
    if len(operands) < 2:
        context.fail(ValueError, "must specify the einstein sum subscripts string and at least one operand")
    if isinstance(first := operands[0], Static) and isinstance(first.held, str):
        return first.held, [as_stored_array(context, operand) for operand in operands[1:]]

    def spelled(sublist: Value) -> str:
        numbers = _known(context, sublist, "subscripts")
        if not isinstance(numbers, tuple | list) or not all(k is ... or isinstance(k, int) for k in numbers):
            context.fail(TypeError, "each subscript must be either an integer or an ellipsis")
        if not all(k is ... or 0 <= k < len(_LETTERS) for k in numbers):
            context.fail(ValueError, "subscript is not within the valid range [0, 52)")
        return "".join("..." if k is ... else _LETTERS[k] for k in numbers)

    output = "->" + spelled(operands[-1]) if len(operands) % 2 else ""
    return ",".join(map(spelled, operands[1::2])) + output, [as_stored_array(context, a) for a in operands[:-1:2]]


def _rehearse(
    context: Context, subscripts: str, inputs: Sequence[Array], out: Value, options: dict[str, Any]
) -> tuple[Any, bool]:
    """NumPy's result for operands of the same dtypes, ranks and layouts, and whether it is a view of the first."""
    extent = 2 if sum(len(array.shape) for array in inputs) <= _MOST_AXES_TO_REHEARSE or len(inputs) == 1 else 1

    def like(array: Array) -> Any:
        order = layouts.nested_order(context.facts, array) or range(len(array.shape))
        return np.zeros((extent,) * len(array.shape), array.dtype).transpose(np.argsort(order))

    examples = list(map(like, inputs))
    try:
        with warnings.catch_warnings(action="ignore"):
            model = np.einsum(subscripts, *examples, out=like(out) if isinstance(out, Array) else None, **options)
    except (ValueError, TypeError, KeyError, IndexError) as error:
        context.fail_like(error)
    return model, np.may_share_memory(model, examples[0])


def _parse(subscripts: str, ranks: Sequence[int]) -> tuple[list[Labels], Labels]:
    """The labels of each operand and of the output. An ellipsis has numbers, which count from its end."""
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    terms = inputs.split(",")
    unnamed = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks, strict=True)]

    def labels(term: str, count: int) -> Labels:
        before, ellipsis, after = term.partition("...")
        return (*before, *range(-count if ellipsis else 0, 0), *after)

    if not arrow:
        output = "..." + "".join(sorted(k for k, count in Counter(inputs).items() if count == 1 and k in _LETTERS))
    return list(map(labels, terms, unnamed)), labels(output, max(unnamed))
