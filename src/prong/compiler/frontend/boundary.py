"""What crosses into and out of compiled code: arguments and globals become parameters, and results are flattened."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from types import BuiltinMethodType, FunctionType, MethodType
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from prong.abi import references, results, set_constants
from prong.abi.closures import Template
from prong.abi.signature.groups import Named, field_names, is_enum
from prong.abi.signature.guards import Guard, Reference, follow
from prong.abi.signature.keys import ARRAY, CONSTANT, GROUP, NARROW, OPAQUE, ArrayKey, Key, Opening, describe, extras_in
from prong.abi.signature.leaves import is_table, raw_values
from prong.abi.structures import columns_of
from prong.compiler.frontend import snapshots
from prong.compiler.frontend.library.python.iteration import range_
from prong.compiler.frontend.library.random import streams
from prong.compiler.frontend.request import Request
from prong.compiler.frontend.syntax.scopes import Code
from prong.compiler.frontend.syntax.source import Definition, definition_of
from prong.compiler.frontend.values.big_integers import Wide
from prong.compiler.frontend.values.constants import UNBOUND, lift
from prong.compiler.frontend.values.context import Context, Restart
from prong.compiler.frontend.values.heap import sharing
from prong.compiler.frontend.values.kinds import kind_of
from prong.compiler.frontend.values.model import (
    Closure,
    Either,
    Foreign,
    Frame,
    HeapObject,
    Keywords,
    Method,
    Mixed,
    Number,
    Outside,
    Static,
    StaticTuple,
    Text,
    Value,
)
from prong.compiler.frontend.values.views import Array, Index, Records, Root, Site, leaf_site, roots_under, values_under
from prong.compiler.ir.function import c_strides
from prong.compiler.ir.nodes import FALSE, TRUE, ArrayType, Node, Var, const
from prong.compiler.ir.types import I64, MAX_EXTENT, part_type
from prong.errors import CompileError, NeedsWholeLists

_BYTES_AT = bytes.__basicsize__ - 1  # where the contents of one begin


@dataclass
class Boundary:
    context: Context
    request: Request
    leaves: list[Any] = field(default_factory=list)
    slots: list[int] = field(default_factory=list)  # for each parameter, its place among the raw values
    guards: dict[Hashable, tuple[Guard, Value]] = field(default_factory=dict)
    constant_extents: dict[str, int] = field(default_factory=dict)  # by name
    _arrays: list[Array] = field(default_factory=list)
    _array_parameters: dict[int, Var] = field(default_factory=dict)  # by leaf
    _globals: set[int] = field(default_factory=set)  # leaves
    has_open_lists: bool = False  # among the arguments or the globals
    _origin: Outside = Outside(None)  # noqa: RUF009 - of what is being declared; it is immutable
    _raw_count: int = 0
    _extras: dict[type, str] = field(default_factory=dict)  # an attribute, beside the fields, that an instance had

    def definition_of(self, function: FunctionType) -> Definition:
        same_file = function.__code__.co_filename == self.request.function.__code__.co_filename
        return definition_of(function, self.request.source_text if same_file else None)

    def argument(self, name: str, example: Any) -> Value:
        leaves: list[Any] = []
        key = describe(example, leaves, opening=self.request.opening)
        return self._declare(name, example, key, leaves)

    def guard(self, identity: Hashable, name: str, read: Reference) -> Value:
        """Something outside the function, as it is now. Its integers are constants and its arrays are parameters."""
        if identity not in self.guards:
            first, example = len(self.leaves), follow(read, self.leaves)
            leaves: list[Any] = []
            specialization = self.request.specialization
            passes_floats = not specialization.fixes_floats or name in specialization.variables
            opening = Opening(lists=self.context.knowledge.whole_lists.isdisjoint([identity, None]))
            guard, self._origin = Guard.of(name, read, example, leaves, passes_floats, opening), Outside(identity)
            value = self._declare(name, example, guard.key, leaves)
            if not isinstance(read, references.Within | set_constants.Layout):
                self._globals.update(range(first, len(self.leaves)))
            self.guards[identity] = guard, value
            self.context.pinned.append(value)
        return self.guards[identity][1]

    def fix_tables(self, changing: set[int]) -> dict[int, NDArray[Any]]:
        """Take as constants the global arrays of a few small integers, such as the offsets of a stencil."""
        tables = {}
        for leaf, parameter in self._array_parameters.items():
            if leaf in self._globals and leaf not in changing and is_table(array := self.leaves[leaf]):
                tables[leaf] = parameter.contents = np.array(array)
        return tables

    def _declare(self, name: str, example: Any, key: Key, leaves: list[Any]) -> Value:
        self._extras.update(extras_in(example, key))
        return self._value(name, key, leaves)

    def _value(self, name: str, key: Key, leaves: list[Any]) -> Value:
        if key[0] == CONSTANT:
            return self._constant(key[1].held)
        if key[0] == GROUP:
            return self._group(name, key[1], key[2:], leaves)
        self.leaves.append(example := leaves.pop(0))
        raw = raw_values([example])
        first, self._raw_count = self._raw_count, self._raw_count + len(raw)

        def parameter(at: int, var: Var) -> Var:
            self.slots.append(first + at)
            return self.context.parameter(var, raw[at])

        if key[0] == ARRAY:
            return self._array(name, ArrayKey(*key), example.shape, parameter)
        if key[0] == OPAQUE:
            self.context.has_objects, address = True, parameter(0, Var(I64, name, entry=True))
            return Foreign(name, key[1], len(self.leaves) - 1, address, f"`{name}`: {example.why}", example.fix)
        kind = kind_of(example)
        assert kind is not None
        bounds = (-NARROW, NARROW - 1) if key[2] else None
        return Number(
            kind, tuple(parameter(at, Var(part_type(kind.dtype), name, bounds, entry=True)) for at in range(len(raw)))
        )

    def _group(self, name: str, cls: type, keys: Sequence[Key], leaves: list[Any]) -> Value:
        if cls is FunctionType:
            return self._closure(keys[0][1].held, keys[1:], leaves)
        if cls is Named:
            pairs = zip((key[1].held for key in keys[::2]), keys[1::2], strict=True)
            return Keywords({label: self._value(label, key, leaves) for label, key in pairs})
        labels = [f".{field}" for field in field_names(cls)] or [f"[{k}]" for k in range(len(keys))]
        items = [self._value(name + label, key, leaves) for label, key in zip(labels, keys, strict=True)]
        if cls in (MethodType, BuiltinMethodType) and isinstance(label := getattr(items[1], "held", None), str):
            return streams.bound_method(cast(Foreign, items[0]), label)
        if cls is str:
            return Text(cast(Foreign, items[0]).address + _BYTES_AT, cast(Number, items[1]).node.max(0))
        if cls is np.void and isinstance(items[0], Records):
            return replace(items[0], is_scalar=True)
        outside, self.has_open_lists = frozenset([self._origin]), self.has_open_lists or cls is list
        if cls is list and self.request.terms.is_piece:  # the rest of the function may look for one of them by `is`
            items = [replace(item, origins=outside) if isinstance(item, StaticTuple) else item for item in items]
        has_identity = cls is list or (vars(object)["__eq__"] is cls.__eq__ and not is_enum(cls))
        return (
            Method(*items)
            if cls is MethodType
            else StaticTuple(tuple(items), cls, outside if has_identity else frozenset())
        )

    def _closure(self, template: Template, keys: Sequence[Key], leaves: list[Any]) -> Value:
        """As if it had been defined in a frame whose locals are its cells."""
        function, names = template.function, template.function.__code__.co_freevars
        values = [self._value(name, key, leaves) for name, key in zip(template.names, keys, strict=True)]
        frame = Frame(dict(zip(names, values, strict=False)), Code.enclosing(function))
        defaults = dict(zip(template.default_names, values[len(names) :], strict=True))
        closure = Closure(self.definition_of(function), frame, defaults)
        self.context.pinned.append(closure)
        return closure

    def _constant(self, held: object) -> Value:
        if held is references.UNBOUND:
            return UNBOUND
        if not isinstance(held, range):
            return lift(held)
        if any(I64.wrap(end) != end for end in (held.start, held.step)) or not -(2**63) - 1 <= held.stop <= 2**63:
            self.context.refuse("the bounds of this range are too large")
        return range_(self.context, *map(lift, (held.start, held.stop, held.step)))

    def _array(self, name: str, key: ArrayKey, extents: tuple[int, ...], parameter: Callable[[int, Var], Var]) -> Value:
        size = key.dtype.itemsize
        limit = NARROW - 1 if key.narrow else MAX_EXTENT
        shape: list[Node] = []
        for axis, extent in enumerate(extents):
            var = parameter(1 + axis, Var(I64, f"{name}_{axis}", (0, limit), entry=True))
            shape.append(self._extent(f"{name}.shape[{axis}]", var, extent))
        if key.layout in ("C", "F"):
            order = 1 if key.layout == "C" else -1
            strides = c_strides(tuple(shape[::order]), size)[::order]
        else:
            strides = tuple(
                const(size)
                if axis == key.unit_axis
                else parameter(1 + key.rank + axis, Var(I64, f"{name}_stride{axis}", (-limit, limit), True))
                for axis in range(key.rank)
            )
        if key.dtype.names is None:
            return self._own(name, key, shape, strides, partial(parameter, 0))
        columns = (
            self._own(
                ".".join([name, *column.path]),
                key._replace(dtype=column.dtype, aligned=False),
                [*shape, *map(const, column.shape)],
                (*strides, *map(const, column.strides)),
                partial(parameter, at),
            )
            for at, column in enumerate(columns_of(key.dtype), 1 + 2 * key.rank)
        )
        return Records(key.dtype, key.rank, tuple(columns))

    def _extent(self, name: str, var: Var, example: int) -> Node:
        if name in self.request.fixed_extents:
            return const(example)
        self.context.knowledge.extents.add(example)
        may_fix = example in self.request.specialization.extents and name not in self.request.specialization.variables
        if not (may_fix and self.context.speculate(var.eq(example))):
            return var
        self.constant_extents[name] = example
        return const(example)

    def _own(
        self, name: str, key: ArrayKey, shape: list[Node], strides: Index, parameter: Callable[[Var], Var]
    ) -> Array:
        context, part = self.context, part_type(key.dtype)
        order = (*(key.order or range(key.rank)), *range(key.rank, len(shape)))
        shape, strides = [shape[axis] for axis in order], tuple(strides[axis] for axis in order)
        if key.dtype.kind == "c":
            shape, strides = [*shape, const(2)], (*strides, const(part.size))
        value = parameter(Var(ArrayType(part, tuple(shape), strides), name))
        sites = frozenset([leaf_site(len(self.leaves) - 1)])
        self._array_parameters[len(self.leaves) - 1] = value
        context.function.gpu_arguments += [value] * key.on_gpu
        context.function.read_only += [value] * (not key.writeable)
        root = Root(sites, is_ordered=key.order is not None, is_aligned=key.aligned, is_argument=True)
        array = context.own(value, key.dtype, root, context.outermost).untransposed(order)
        array = replace(array, writeable=TRUE if key.writeable else FALSE)
        self._arrays.append(array)
        return array

    def returned(self, value: Value) -> results.Recipe:
        """Append the value's nodes to the function's returns."""
        self.context.refuse_doubles([value])
        self._refuse_split_records(value)
        self._refuse_copied_lists(value)
        has_tuples = any(isinstance(part, StaticTuple) for part in values_under(value.children()))
        if self.request.terms.is_piece and has_tuples and sharing.has_tuples(self.context):
            self.context.refuse("a tuple that may be an item of what was passed in cannot be returned")
        returns, seen = self.context.function.returns, dict[int, results.Recipe]()

        def add(*nodes: Node) -> tuple[int, ...]:
            returns.extend(nodes)
            return tuple(range(len(returns) - len(nodes), len(returns)))

        def in_memory(part: Value) -> results.Recipe:
            if isinstance(part, Records):
                views = tuple(view for view in map(in_memory, part.columns) if isinstance(view, results.View))
                return results.Structured(part.dtype, part.rank, views, part.is_scalar)
            if not isinstance(part, Array):
                self.context.refuse(f"{part.noun} cannot be returned from compiled code")
            if id(part) not in seen:
                memory = self.context.scope.get(part.root)
                offset, strides = self.context.layout(part, memory)
                first = add(memory, offset, part.writeable, *part.shape, *strides)[0]
                is_new_view = part.root.is_argument and not any(part is array for array in self._arrays)
                seen[id(part)] = results.View(part.dtype, len(part.shape), first, not is_new_view)
            return seen[id(part)]

        return recipe_of(self.context, value, add, in_memory)

    def _refuse_copied_lists(self, value: Value) -> list[object]:
        """A result is built anew, so a list in it must be new, and there once. Gives the origins of those in it."""
        inner = [self._refuse_copied_lists(child) for child in value.children()]
        if isinstance(value, Either):
            return list({origin for origins in inner for origin in origins})
        found = [origin for origins in inner for origin in origins]
        if isinstance(value, StaticTuple):
            if extra := self._extras.get(value.cls):
                self.context.refuse(f"{value.noun} cannot be returned, because its `{extra}` is not a field")
            is_given = any(isinstance(origin, Outside) for origin in value.origins)
            if is_given and value.cls is not list:
                self.context.refuse("an object that was passed in cannot be returned", fix="return a copy, or a tuple")
            found += value.origins if value.cls is list else ()
            if repeated := {origin for origin in found if isinstance(origin, Outside) or found.count(origin) > 1}:
                escaping(self.context, StaticTuple((), list, frozenset(repeated)))
                raise Restart
        return found

    def _refuse_split_records(self, result: Value) -> None:
        """New records are packed as they are returned, so nothing else in the result can be a view of them."""
        parts = list({id(part): part for part in _arrays_in(result)}.values())
        for records in (part for part in parts if isinstance(part, Records)):
            others = set(roots_under(part for part in parts if part is not records))
            is_new = not all(root.is_argument for root in roots_under([records]))
            if is_new and self.context.function.gpu_arguments:
                self.context.refuse(
                    "a new structured array cannot be returned on the GPU, where the arguments are",
                    fix="return its fields as a tuple of arrays",
                )
            if any(own.may_share_new_memory(other) for own in roots_under([records]) for other in others):
                self.context.refuse(
                    "a new structured array cannot be returned together with a view of it",
                    fix="take the view outside, or return a `.copy()` of it",
                )


def escaping(context: Context, sequence: StaticTuple) -> list[Site]:
    """Wherever this list may have been made, lists are on the heap from now on. Gives those sites."""
    sites: list[Site] = []
    for origin in sorted(sequence.origins, key=lambda origin: not isinstance(origin, Outside)):
        if isinstance(origin, Outside) and origin.guard is not None:
            sharing.keep_lists_whole(context, origin.guard)
        if type(origin) is not tuple:
            summary, fix = "this list cannot be changed, kept in another or returned", "make a copy with `list`"
            context.refuse(summary, fix, NeedsWholeLists if isinstance(origin, Outside) else CompileError)
        sites.append(origin)
    for site in sorted(sites, key=context.knowledge.number):
        context.knowledge.type_at(site, list)
    return sites


def recipe_of(
    context: Context, value: Value, add: Callable[..., tuple[int, ...]], other: Callable[[Value], results.Recipe]
) -> results.Recipe:
    """`add` gives slots to nodes. `other` deals with arrays, and with what Python cannot be given."""
    inner = partial(recipe_of, context, add=add, other=other)
    match value:
        case Number():
            return results.Scalar(value.kind.python_type, add(*value.parts))
        case Wide():
            is_negative, word = value.word(1).ne(0), value.words[0]
            signed, unsigned = results.Scalar(int, add(word.cast(I64))), results.Scalar(int, add(word), True)
            return results.OneOf(((add(is_negative)[0], signed), (add(~is_negative)[0], unsigned)))
        case Mixed():
            return results.OneOf(tuple((add(flag)[0], inner(value.case(kind))) for kind, flag in value.flags.items()))
        case Either():
            return results.OneOf(tuple((add(flag)[0], inner(case)) for flag, case in value.cases))
        case StaticTuple():
            return snapshots.recipe_for_group(context, value, tuple(map(inner, value.items)))
        case HeapObject() | Text():
            return snapshots.recipe_on_heap(context, value, add)
        case Static():
            return results.Fixed(value.held)
        case Foreign(numbers=None):
            return results.Object(*add(value.address))
    return other(value)


def _arrays_in(value: Value) -> Iterator[Value]:
    if isinstance(value, Array | Records):
        yield value
    else:
        for child in value.children():
            yield from _arrays_in(child)
