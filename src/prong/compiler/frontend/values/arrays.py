"""Reading, writing and broadcasting whole arrays. Each array statement becomes one fork."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from prong.compiler.frontend.values import layouts, masks
from prong.compiler.frontend.values.casts import cast_parts
from prong.compiler.frontend.values.context import Context, shape_text
from prong.compiler.frontend.values.kinds import DType, Kind
from prong.compiler.frontend.values.model import Number, Parts, StaticTuple, Value
from prong.compiler.frontend.values.views import Array, Elementwise, Index, Layout, Order, whole
from prong.compiler.ir import fold
from prong.compiler.ir.nodes import ONE, ZERO, Node, value_of
from prong.compiler.ir.types import part_type

# For an index: a place in the target, what to put there, and a condition or None.
Item = Callable[[Index], tuple[Index, Parts, Node | None]]


def elements_of(context: Context, array: Array | Elementwise) -> Elementwise:
    """The elements as they are now, whatever is written later."""
    if isinstance(array, Elementwise):
        return array
    return Elementwise(array.dtype, array.shape, _reader(context, array), (array,), layouts.of_array(context, array))


def _reader(context: Context, array: Array) -> Callable[[Index], Parts]:
    value, part, components = context.scope.get(array.root), part_type(array.dtype), array.components
    return lambda index: tuple(context.builder.read(value, component.locate(index), part) for component in components)


def read_element(context: Context, array: Array | Elementwise, index: Index) -> Number:
    element = array.element if isinstance(array, Elementwise) else _reader(context, array)
    return Number(Kind(array.dtype), element(index))


def layout_of(context: Context, array: Array | Elementwise) -> Layout:
    return layouts.of_elementwise(elements_of(context, array))


def written(context: Context, array: Array, value: Node, index: Index, parts: Parts) -> Node:
    for component, part in zip(array.components, parts, strict=True):
        value = context.builder.write(value, component.locate(index), part)
    return value


def write_element(context: Context, array: Array, index: Index, parts: Parts) -> None:
    context.update(array.root, written(context, array, context.value_to_update(array), index, parts))


def fill(context: Context, target: Array, source: Elementwise) -> None:
    """`target[...] = source`, for equal shapes."""
    if target.root.is_region and any(array.root is target.root for array in source.sources):
        # A region is never cloned, so what may overlap the target is set aside first.
        source = elements_of(context, store(context, source, private=True))
    sweep(context, target, lambda index: (index, source.element(index), None), not target.root.is_region)
    _add_twin(context, target, source)


def _add_twin(context: Context, target: Array, source: Elementwise) -> None:
    """If `source` is computed from selections by a mask, `target` is now such a selection too."""
    if target.root.is_region or source.dtype != target.dtype:
        return
    if spread := masks.spread(context.builder, context.masks, source):
        value = context.scope.get(target.root)
        shape = value.array.shape[: len(value.array.shape) - (target.dtype.kind == "c")]
        if target == whole(target.root, target.dtype, shape):
            masks.add_twin(context.builder, value, spread, context.name)


def sweep(context: Context, target: Array, item: Item, independent: bool = True) -> None:
    """`scatter` over the target's own indices, in the order of its memory."""
    order = layouts.nested_order(context.facts, target) if independent else None
    scatter(context, target, target.shape, item, independent, order)


def scatter(
    context: Context, target: Array, shape: Index, item: Item, independent: bool = True, order: Order | None = None
) -> None:
    """Do `item` for each index of `shape`. The loops nest in `order`."""
    builder, axes = context.builder, order or tuple(range(len(shape)))

    def iteration(index: Index, values: list[Node]) -> list[Node]:
        at, parts, only_if = item(tuple(index[axes.index(axis)] for axis in range(len(axes))))

        def put() -> list[Node]:
            return [written(context, target, values[0], at, cast_parts(parts, target.dtype))]

        return put() if only_if is None else builder.branch(only_if, put, lambda: values)

    init, names = context.value_to_update(target), axis_names(context, shape)
    extents, names = [shape[axis] for axis in axes], [names[axis] for axis in axes]
    (result,) = builder.loop(extents, names, [init], iteration, independent=independent)
    context.update(target.root, result)


def axis_names(context: Context, shape: Index) -> list[str]:
    return [f"{context.name}[{axis}]" for axis in range(len(shape))]


def store(context: Context, source: Elementwise, private: bool = False) -> Array:
    """A new array with these elements, in the layout that NumPy would give it. A private one is in C order."""
    if private:
        with context.privately():
            array = context.new_array(source.dtype, source.shape)
    else:
        array = new_like(context, source, source.dtype)
    sweep(context, array, lambda index: (index, source.element(index), None))
    _add_twin(context, array, source)
    if source.dtype.kind == "b" and not array.root.is_region:
        context.formulas[context.scope.get(array.root)] = source
    return array


def store_in_c_order(context: Context, source: Array | Elementwise) -> Array:
    return store(context, replace(elements_of(context, source), layout=()))


def new_like(context: Context, operand: Elementwise, dtype: DType) -> Array:
    """An empty result for a ufunc of one operand."""
    return layouts.new_array(
        context, dtype, operand.shape, layouts.of_ufunc([layouts.of_elementwise(operand)], operand.shape)
    )


def copied(context: Context, source: Array | Elementwise) -> Elementwise:
    """The elements, in the layout of a copy with `order="K"`."""
    elements = elements_of(context, source)
    return replace(elements, layout=layouts.of_copy(elements.shape, layouts.of_elementwise(elements)))


def stored(context: Context, value: Value) -> Value:
    """`value` with every expression in it stored, so that it can be named and written."""
    if isinstance(value, StaticTuple) and any(isinstance(item, Elementwise | StaticTuple) for item in value.items):
        return replace(value, items=tuple(stored(context, item) for item in value.items))
    return store(context, value) if isinstance(value, Elementwise) else value


def result_of(context: Context, expression: Elementwise) -> Value:
    """What a NumPy function returns for these elements: a scalar for no dimensions."""
    if not expression.shape:
        return Number(Kind(expression.dtype), expression.element(()))
    return store(context, expression) if any(a.root.is_region for a in expression.sources) else expression


def constant_array(dtype: DType, parts: Parts, shape: Index = ()) -> Elementwise:
    return Elementwise(dtype, shape, lambda _: parts)


def mapped(operands: Sequence[Elementwise], dtype: DType, shape: Index, compute: Callable[..., Parts]) -> Elementwise:
    """`compute` of the operands' elements. They all have this shape."""
    return Elementwise(
        dtype,
        shape,
        lambda index: compute(*(operand.element(index) for operand in operands)),
        tuple(source for operand in operands for source in operand.sources),
        layouts.of_ufunc([layouts.of_elementwise(operand) for operand in operands], shape),
    )


def common_shape(context: Context, shapes: Sequence[Index], error: type[Exception] = ValueError) -> Index:
    rank = max(map(len, shapes))
    result: list[Node] = [ONE] * rank
    for shape in shapes:
        for axis, extent in enumerate(shape, rank - len(shape)):
            result[axis] = _common_extent(context, result[axis], extent, shapes, error)
    return tuple(result)


def _common_extent(context: Context, a: Node, b: Node, shapes: Sequence[Index], error: type[Exception]) -> Node:
    if value_of(a) == 1 or value_of(b) == 1 or a == b:
        return b if value_of(a) == 1 else a
    if context.speculate(a.eq(b)):
        return b if b.rank < a.rank else a
    for one, other in ((a, b), (b, a)):
        if context.speculate(one.eq(1)):
            return other
    message = "operands could not be broadcast together with shapes " + " ".join(map(shape_text, shapes))
    context.require(a.eq(b) | a.eq(1) | b.eq(1), error, message, *(extent for shape in shapes for extent in shape))
    return context.facts.simplified(fold.select(a.eq(1), b, a))


def stretched(context: Context, source: Array | Elementwise, shape: Index) -> Elementwise:
    """`source` broadcast to a shape that it is known to fit."""
    own = shape[len(shape) - len(source.shape) :]
    scales = [stretch_factor(context, have, want) for have, want in zip(source.shape, own, strict=True)]
    if len(own) == len(shape) and all(scale == ONE for scale in scales):
        return replace(elements_of(context, source), shape=shape)
    layout = layouts.stretched(layout_of(context, source), scales, len(shape))
    if isinstance(source, Elementwise) and source.sources:
        source = store(context, source, private=True)  # or it would be computed again for each repeat
    elements, skipped = elements_of(context, source), len(shape) - len(own)

    def element(index: Index) -> Parts:
        return elements.element(tuple(at * scale for at, scale in zip(index[skipped:], scales, strict=True)))

    return replace(elements, shape=shape, element=element, layout=layout)


def stretch_factor(context: Context, have: Node, want: Node) -> Node:
    if context.facts.equal(have, want):
        return ONE
    return context.facts.simplified(fold.select(have.eq(1), ZERO, ONE))


def check_fits(context: Context, source: Index, target: Index) -> None:
    """Check that shape `source` broadcasts to `target`, which does not stretch."""
    message = f"could not broadcast input array from shape {shape_text(source)} into shape {shape_text(target)}"
    if len(source) > len(target):
        context.fail(ValueError, message, *source, *target)
    for have, want in zip(source[::-1], target[::-1], strict=False):
        if value_of(have) != 1 and not context.speculate(have.eq(want)) and not context.speculate(have.eq(1)):
            context.require(have.eq(want) | have.eq(1), ValueError, message, *source, *target)


def fitted(context: Context, source: Array | Elementwise, shape: Index) -> Elementwise:
    """`source` as the right side of an assignment to `shape`, where it may have extra leading axes of extent 1."""
    extra = len(source.shape) - len(shape)
    if extra > 0:
        check_fits(context, source.shape, (ONE,) * extra + shape)
        every = elements_of(context, source)
        source = replace(every, shape=every.shape[extra:], element=lambda index: every.element((ZERO,) * extra + index))
    check_fits(context, source.shape, shape)
    return stretched(context, source, shape)
