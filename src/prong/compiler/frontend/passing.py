"""How values cross a real call: as a `Form`, which is all that is known now, and the arrays and scalars that fill it.

Calls with equal forms share a callee. Numbers lose their constant values on the way, and an array becomes memory with
a shape and strides. A nested function takes along the variables that it needs from the frames round it.

A result is packed on top of the arguments, so that it can refer to one of them, or to its extents.
"""

import dataclasses
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any, NamedTuple, cast

from prong.abi.objects.types import ObjectType
from prong.compiler.frontend.syntax.scopes import Code
from prong.compiler.frontend.values.constants import UNBOUND
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.heap.objects import storable
from prong.compiler.frontend.values.iterables import SizedIterable, parts_of_range, range_of
from prong.compiler.frontend.values.kinds import DType
from prong.compiler.frontend.values.layouts import nested_order
from prong.compiler.frontend.values.model import (
    CELLS,
    Closure,
    Either,
    Foreign,
    Frame,
    HeapObject,
    LocalObject,
    MaybeBound,
    Static,
    StaticTuple,
    Value,
    is_plain,
)
from prong.compiler.frontend.values.pairing import form_of
from prong.compiler.frontend.values.views import Array, Order, Root, Site, whole
from prong.compiler.ir.function import c_strides
from prong.compiler.ir.nodes import TRUE, ArrayType, Const, Node, Var, const
from prong.compiler.ir.types import MAX_EXTENT, Scalar, part_type

Size = int | Const  # the number of a scalar, or a constant


@dataclass(frozen=True)
class _Fixed:
    key: Hashable
    held: object = field(compare=False)


@dataclass(frozen=True)
class _Numbered:
    kind: type  # Node, Array, Frame or ObjectType
    number: int


@dataclass(frozen=True)
class _Compound:
    cls: Callable[..., Any]  # tuple, dict, or what takes the items as its arguments
    items: tuple["Template", ...]


Template = _Fixed | _Numbered | _Compound


class Slot(NamedTuple):
    type: Scalar
    is_extent: bool = False


@dataclass(frozen=True)
class Layout:
    """Its axes are in the order of memory, where that is known."""

    dtype: DType
    shape: tuple[Size, ...]
    strides: tuple[Size, ...] | None  # None for C order
    writeable: Size
    address: int | None  # in a region
    order: Order | None
    is_aligned: bool
    is_column: bool
    is_managed: bool  # its region is that of the arrays that objects hold

    def ir_type(self, scalars: Sequence[Node]) -> ArrayType:
        part, (shape, strides) = part_type(self.dtype), self._sizes(scalars)
        pair = self.dtype.kind == "c"
        return ArrayType(part, shape + (const(2),) * pair, strides + (const(part.size),) * pair)

    def root(self, sites: frozenset[Site]) -> Root:
        return Root(sites, is_ordered=self.order is not None, is_aligned=self.is_aligned, is_column=self.is_column)

    def array(self, root: Root, scalars: Sequence[Node]) -> Array:
        (shape, strides), writeable = self._sizes(scalars), _node(self.writeable, scalars)
        if self.address is None:
            return self.restored(whole(root, self.dtype, shape, writeable))
        root.is_column |= self.is_column
        steps = tuple((stride,) for stride in strides)
        return self.restored(Array(root, self.dtype, shape, (scalars[self.address],), steps, writeable=writeable))

    def restored(self, array: Array) -> Array:
        """With its axes in the program's order."""
        return array if self.order is None else array.untransposed(self.order)

    def _sizes(self, scalars: Sequence[Node]) -> tuple[tuple[Node, ...], tuple[Node, ...]]:
        shape = tuple(_node(size, scalars) for size in self.shape)
        if self.strides is None:
            return shape, c_strides(shape, self.dtype.itemsize)
        return shape, tuple(_node(size, scalars) for size in self.strides)


def _node(size: Size, scalars: Sequence[Node]) -> Node:
    return scalars[size] if isinstance(size, int) else size


class _FrameForm(NamedTuple):
    code: Code
    parent: Template
    variables: tuple[tuple[str, Template], ...]


@dataclass(frozen=True)
class Form:
    template: Template
    slots: tuple[Slot, ...]
    layouts: tuple[Layout, ...]
    frames: tuple[_FrameForm, ...]
    types: tuple[int, ...]  # of its objects on the heap
    slot_names: tuple[str, ...] = field(compare=False)
    array_names: tuple[str, ...] = field(compare=False)
    is_plain: bool = field(compare=False)

    def variables(self, entry: bool) -> list[Var]:
        """One for each slot."""
        pairs = zip(self.slots, self.slot_names, strict=True)
        return [Var(slot.type, name, (0, MAX_EXTENT) if slot.is_extent else None, entry) for slot, name in pairs]

    def unpack(self, scalars: Sequence[Node], arrays: Sequence[Array]) -> Any:
        frames = [Frame({}, form.code) for form in self.frames]
        numbered: dict[type, Sequence[object]] = {Node: scalars, Array: arrays, Frame: frames, ObjectType: self.types}

        def build(template: Template) -> Any:
            if isinstance(template, _Fixed):
                return template.held
            if isinstance(template, _Numbered):
                return numbered[template.kind][template.number]
            items = map(build, template.items)
            return template.cls(items) if template.cls in (tuple, dict) else template.cls(*items)

        for frame, form in zip(frames, self.frames, strict=True):
            frame.parent = build(form.parent)
            frame.locals.update((name, build(template)) for name, template in form.variables)
        return build(self.template)


class Filling(NamedTuple):
    scalars: Sequence[Node]
    arrays: Sequence[Array]


class Packer:
    def __init__(self, context: Context, arguments: Filling | None = None, is_loose: bool = False) -> None:
        """With `arguments`, it packs a result. A loose form leaves out density, equal extents and all orders but C."""
        self._is_loose = is_loose
        self._context, self._is_result = context, arguments is not None
        self._given = arguments or Filling([], [])
        self.scalars, self.arrays = list(self._given.scalars), list(self._given.arrays)
        self._slots: list[tuple[Slot, str]] = []
        self._layouts: list[tuple[Layout, str]] = []
        self._types: list[int] = []
        self._frames: dict[Frame, dict[str, Template | None]] = {}
        self._extents: dict[tuple[DType, int, int], list[int]] = {}  # by dtype, rank and axis
        self._name, self._is_optional = "", False

    def form(self, named: dict[str, Value]) -> Form:
        pairs = []
        for self._name, value in named.items():
            pairs.append(_Compound(tuple, (_Fixed(self._name, self._name), self._template(value))))
        frames = tuple(
            _FrameForm(frame.code, self._template(frame.parent), tuple((k, v) for k, v in variables.items() if v))
            for frame, variables in self._frames.items()
        )
        slots, slot_names = tuple(slot for slot, _ in self._slots), tuple(name for _, name in self._slots)
        layouts, array_names = tuple(layout for layout, _ in self._layouts), tuple(name for _, name in self._layouts)
        template, types, plain = _Compound(dict, tuple(pairs)), tuple(self._types), all(map(is_plain, named.values()))
        return Form(template, slots, layouts, frames, types, slot_names, array_names, plain)

    def _template(self, part: object) -> Template:
        part = self._passable(part)
        match part:
            case Node():
                return _Numbered(Node, self._slot(part))
            case Array():
                return _Numbered(Array, self._array(part))
            case Frame():
                return _Numbered(Frame, self._frame(part))
            case Static():
                return _Fixed(form_of(part), part)
            case SizedIterable(is_range=True):
                return _Compound(range_of, tuple(map(self._template, parts_of_range(part))))
            case Value() if any(isinstance(member, FunctionType) for member in vars(part).values()):
                self._refuse(part, "use an array, or the numbers that describe it")  # it emits IR when it is used
            case Closure():
                self._capture(part)
            case StaticTuple():
                origins = (own for own in part.origins if type(own) is not object)
                part = dataclasses.replace(part, origins=frozenset(origins))
            case HeapObject(cls, number, address):
                self._types.append(self._context.knowledge.types.find(number))
                type_ = _Numbered(ObjectType, len(self._types) - 1)
                return _Compound(HeapObject, (_Fixed(cls, cls), type_, self._template(address)))
            case dict():
                return _Compound(dict, tuple(map(self._template, part.items())))
        if type(part) is tuple:
            return _Compound(tuple, tuple(map(self._template, part)))
        if not (isinstance(part, Value) and dataclasses.is_dataclass(part)):
            return _Fixed(part, part)
        outer, self._is_optional = self._is_optional, self._is_optional or isinstance(part, Either | MaybeBound)
        items = tuple(self._template(getattr(part, member.name)) for member in dataclasses.fields(part))
        self._is_optional = outer
        return _Compound(type(part), items)

    def _passable(self, part: object) -> object:
        """A global is the same object in every call, so it can still be read in place."""
        context = self._context
        if isinstance(part, Either) and (functions := [case for _, case in part.cases if isinstance(case, Closure)]):
            forms = [form_of(cast(Value, self._passable(case))) for _, case in part.cases]
            if len(set(forms)) < len(forms):  # the cases of a value must differ in form
                self._refuse(functions[0], "define it outside, and return the numbers that it needs")
        if isinstance(part, Foreign) and part.leaf >= 0 and not self._name.endswith("."):
            part = context.shared(part)
            return Foreign.at(part.cls, part.address) if isinstance(part, Foreign) and not part.numbers else part
        is_kept = (isinstance(part, Closure) and self._is_result) or (
            isinstance(part, SizedIterable) and part.is_iterator
        )
        return storable(context, cast(Value, part)) if is_kept or isinstance(part, LocalObject) else part

    def _refuse(self, value: Value, fix: str) -> None:
        subject = "returned from" if self._is_result else f"passed, as `{self._name}`, to"
        self._context.refuse(f"{value.noun} cannot be {subject} a recursive function", fix)

    def _slot(self, node: Node, suffix: str = "", is_extent: bool = False) -> int:
        self.scalars.append(node)
        self._slots.append((Slot(node.scalar, is_extent), self._name + suffix))
        return len(self.scalars) - 1

    def _frame(self, frame: Frame) -> int:
        if frame not in self._frames:
            self._frames[frame] = {}
            self._template(frame.parent)
        return list(self._frames).index(frame)

    def _capture(self, closure: Closure) -> None:
        self._frame(closure.frame)
        outer = self._name
        for name in sorted(self._context.code_of(closure).free):
            self._name, frame = name, closure.frame
            while frame.parent is not None and name not in frame.code.locals:
                frame = frame.parent
            name = CELLS if name in frame.code.shared else name
            if (name in frame.locals or name in frame.code.captured) and name not in (variables := self._frames[frame]):
                variables[name] = None  # it may be this same function
                variables[name] = self._template(frame.locals.get(name, UNBOUND))
        self._name = outer

    def _array(self, array: Array) -> int:
        for number, known in enumerate(self.arrays):
            if known is array:
                return number
        if self._is_optional and not array.shape:
            self._refuse(array, "use a number, or an array with one axis")
        context, root, size = self._context, array.root, const(array.dtype.itemsize)
        self.arrays.append(array)
        order = nested_order(context.facts, array)
        if order is not None and order != tuple(sorted(order)):
            order, array = (None, array) if self._is_loose else (order, array.transposed(order))
        address, strides = context.layout(array, context.scope.get(root))
        is_dense = not self._is_loose and all(
            map(context.facts.equal, strides, c_strides(array.shape, array.dtype.itemsize))
        )
        layout = Layout(
            array.dtype,
            tuple(self._extent(array, axis) for axis in range(len(array.shape))),
            None
            if is_dense
            else tuple(size if s == size else self._slot(s, f"_stride{k}") for k, s in enumerate(strides)),
            TRUE if array.writeable == TRUE else self._slot(array.writeable, "_writeable"),
            self._slot(address, "_address") if root.is_region else None,
            order,
            root.is_aligned,
            root.is_column,
            root.is_managed,
        )
        self._layouts.append((layout, self._name))
        return len(self.arrays) - 1

    def _extent(self, array: Array, axis: int) -> Size:
        """Extents that are known to be equal stay so, which spares the other side a broadcast at run time."""
        extent, rivals = array.shape[axis], self._extents.setdefault((array.dtype, len(array.shape), axis), [])
        if self._is_optional:  # it may have no memory, so nothing may be proved of its extents
            return self._slot(extent, f"_{axis}", is_extent=True)
        if self._is_result and isinstance(extent, Const):
            return extent
        if self._is_result and extent in self._given.scalars:
            return self._given.scalars.index(extent)
        for rival in () if self._is_loose else rivals:
            if self._context.speculate(extent.eq(self.scalars[rival])):
                return rival
        rivals.append(self._slot(extent, f"_{axis}", is_extent=True))
        return rivals[-1]
