"""Turn a `fetch` into a copy of bytes between the twins of an array.

    before                                   after
    fetch a to the GPU                       transfer a on the GPU, a, 0, 8 * n

Twins have the same strides, so the copy is of all the bytes from the lowest element to the highest. Two things need
care when the target may be an argument. What lies between its elements is not ours to write, so they are copied one by
one from a buffer. And an argument that the function never writes may be in memory that cannot be written.
"""

from collections.abc import Callable
from typing import NamedTuple

from prong.compiler.ir import fold
from prong.compiler.ir.function import Function, byte_offset, c_strides
from prong.compiler.ir.loops import Dim, Fork, Role
from prong.compiler.ir.nodes import ZERO, ArrayType, Node, Var, const, value_of
from prong.compiler.ir.placed import Load, Store
from prong.compiler.ir.statements import Block, Call, If
from prong.compiler.ir.types import CUDA, HOST, I64, PointerType
from prong.compiler.passes.legalize.colouring import Colours, home_of

Pointer = Callable[[Node, str], Node]  # to an array's twin on a device


class Extent(NamedTuple):
    """The bytes that an array's elements span, from its pointer."""

    start: Node
    size: Node


def _is_dense(type_: ArrayType) -> bool:
    size = type_.element.size
    return type_.strides in (c_strides(type_.shape, size), c_strides(type_.shape[::-1], size)[::-1])


def extent_of(type_: ArrayType) -> Extent:
    if _is_dense(type_):
        return Extent(ZERO, fold.product([const(type_.element.size), *type_.shape]))
    reaches = [(extent - 1) * stride for extent, stride in zip(type_.shape, type_.strides, strict=True)]
    low, high = sum((reach.min(0) for reach in reaches), ZERO), sum((reach.max(0) for reach in reaches), ZERO)
    has_elements = fold.all_of(extent > 0 for extent in type_.shape)
    return Extent(
        fold.select(has_elements, low, ZERO), fold.select(has_elements, high - low + type_.element.size, ZERO)
    )


def other(device: str) -> str:
    return HOST if device == CUDA else CUDA


class Transfers:
    def __init__(self, function: Function, colours: Colours, pointer: Pointer) -> None:
        self._buffers, self._written, self._pointer = colours.buffers, colours.written, pointer
        arguments = [param for param in function.params if isinstance(param.type, ArrayType)]
        self._homes = {param: home_of(param, function) for param in arguments}

    def lower(self, array: Node, to: str, if_argument: bool = False) -> Block:
        family, extent = self._buffers.family(array), extent_of(array.array)
        target, source = self._pointer(array, to), self._pointer(array, other(to))
        arguments = [p for p, home in self._homes.items() if home == to and self._buffers.family(p) is family]
        has_gaps = bool(arguments) and not _is_dense(array.array)
        copy: Block = (
            _by_elements(array, to, target, source) if has_gaps else [Call((), "transfer", (target, source, *extent))]
        )
        tests: Block = []

        def distance_from(origin: Node) -> Node:
            tests.append(Call((distance := Var(I64, "distance"),), "distance", (source, origin)))
            return distance

        def is_in(argument: Node) -> Node:
            at, (start, size) = distance_from(self._pointer(argument, other(to))), extent_of(argument.array)
            return (at >= start) & (at < start + size)

        if if_argument:
            is_due = fold.any_of([is_in(param) for param in arguments if param in self._written])
        else:
            is_due = ~fold.any_of([is_in(param) for param in arguments if param not in self._written])
        if self._buffers.may_be_absent(array):
            tests.append(Call((null := Var(source.type),), "nothing", ()))
            is_due &= distance_from(null).ne(0)
        return [*tests, If(is_due, copy, [], [])] if tests else copy


def _by_elements(array: Node, to: str, target: Node, source: Node) -> Block:
    type_, (start, size) = array.array, extent_of(array.array)
    mark, staging, shifted = Var(I64, "mark"), Var(PointerType(to)), Var(source.type)
    axes = sorted(range(len(type_.shape)), key=lambda axis: value_of(type_.strides[axis]) is not None)
    index, element = [Var(I64, "element") for _ in axes], Var(type_.element)
    offset = byte_offset(array, index)
    nest: Block = [Load(element, staging, offset - start), Store(target, offset, element)]
    for axis in reversed(axes):
        on_grid = to == CUDA and axis == axes[0]
        dim = Dim(index[axis], type_.shape[axis], "~elements", on_grid, device=to, role=Role.REMAINDER)
        nest = [Fork([], nest, (dim,))]
    return [
        Call((mark,), "mark", (), {"device": to}),
        Call((staging,), "allocate", (size,)),
        Call((shifted,), "view", (source, start)),
        Call((), "transfer", (staging, shifted, ZERO, size)),
        *nest,
        Call((), "release", (mark,), {"device": to}),
    ]
