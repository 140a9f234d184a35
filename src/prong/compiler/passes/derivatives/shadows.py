"""Whole-array work on tangents and adjoints. Each has its primal's shape, and is dense but for a call's."""

from collections.abc import Callable

from prong.compiler.builder.builder import Builder, Index
from prong.compiler.builder.strided import allocated_like
from prong.compiler.ir.function import dense
from prong.compiler.ir.nodes import ArrayType, Node, const, is_scalar
from prong.compiler.ir.types import Scalar


def is_dense(array: Node) -> bool:
    return array.type == dense(array.array.element, array.array.shape)


def name_of(array: Node, suffix: str) -> str:
    return f"{getattr(array, 'name', '') or 'array'}.{suffix}"


def tabulated(builder: Builder, element: Scalar, shape: Index, name: str, at: Callable[[Index], Node]) -> Node:
    return builder.fill(builder.alloc(element, shape, name), shape, name, lambda index: (index, at(index)))


def zeros(builder: Builder, element: Scalar, shape: Index, name: str) -> Node:
    return tabulated(builder, element, shape, name, lambda _: const(0, element))


def zero_like(builder: Builder, value: Node, name: str) -> Node:
    return const(0, value.scalar) if is_scalar(value) else zeros(builder, value.array.element, value.array.shape, name)


def copied_into(builder: Builder, target: Node, source: Node) -> Node:
    return builder.fill(target, target.array.shape, name_of(source, "copy"), lambda at: (at, builder.read(source, at)))


def dense_copy(builder: Builder, array: Node) -> Node:
    return copied_into(builder, builder.alloc(array.array.element, array.array.shape, name_of(array, "copy")), array)


def as_dense(builder: Builder, value: Node) -> Node:
    return value if is_scalar(value) or is_dense(value) else dense_copy(builder, value)


def added(builder: Builder, total: Node, term: Node) -> Node:
    def add(at: Index, arrays: list[Node]) -> list[Node]:
        return [builder.write(arrays[0], at, builder.read(arrays[0], at) + builder.read(term, at))]

    names = [f"{name_of(total, 'sum')}[{axis}]" for axis in range(len(total.array.shape))]
    return builder.loop(total.array.shape, names, [total], add, independent=True)[0]


def copy_like(builder: Builder, array: Node, type_: ArrayType) -> Node:
    return copied_into(builder, allocated_like(builder, type_, name_of(array, "copy")), array)


def laid_like(builder: Builder, array: Node, type_: ArrayType) -> Node:
    return array if array.array.strides == type_.strides else copy_like(builder, array, type_)


def brought_back(builder: Builder, shadow: Node, lent: Node, updated: Node) -> Node:
    """After a call has updated what `laid_like` gave. Loops and branches count on a shadow's keeping its strides."""
    return updated if lent is shadow else copied_into(builder, shadow, updated)
