"""Merge the values of two paths: the sides of a branch, or the entry and the end of a loop's body.

A `Join` lists the pairs of nodes that differ. Given one node for each pair, it builds the merged locals.

Arrays with different roots merge in one of two ways. If nothing else can reach either root, the merged root is their
successor, a *move*: `u, v = v, u` copies nothing and leaves `u` and `v` distinct. Otherwise it *borrows*: it points
into whichever was chosen and is recorded as their alias, which costs nothing until one of them is written.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import permutations
from typing import Any, NoReturn, TypeVar, cast

from prong.compiler.builder.builder import Builder, placeholder_for
from prong.compiler.frontend.values import cells, layouts
from prong.compiler.frontend.values.big_integers import Estimate, Wide, merged_bounds
from prong.compiler.frontend.values.casts import cast_parts
from prong.compiler.frontend.values.constants import UNBOUND
from prong.compiler.frontend.values.context import Context, Overlap, Restart, Scope
from prong.compiler.frontend.values.iterables import is_range, parts_of_range, range_of
from prong.compiler.frontend.values.kinds import DType, Kind, common_dtype
from prong.compiler.frontend.values.model import (
    Closure,
    Either,
    Foreign,
    HeapObject,
    LocalObject,
    MaybeBound,
    Method,
    Mixed,
    Number,
    Parts,
    Static,
    StaticTuple,
    Text,
    Value,
    cases_of,
)
from prong.compiler.frontend.values.pairing import both, bound_value, form_of, paired_arrays, paired_cases, paired_items
from prong.compiler.frontend.values.views import Array, Records, Root, whole
from prong.compiler.ir import fold
from prong.compiler.ir.nodes import FALSE, TRUE, ZERO, ArrayType, Node, const, sizes_in, undefined
from prong.compiler.ir.types import part_type

Locals = dict[str, Value]
T = TypeVar("T")
_MOST_CASES = 12  # each use of the merged value is compiled once for each
_MOST_STRINGS = 6  # that stay constants


@dataclass(eq=False)
class Side:
    locals: Locals
    value_of: Callable[[Root], Node]
    scope: Scope  # what happened on this side alone
    builder: Builder = field(default_factory=Builder)  # for what must run at its end


@dataclass(eq=False)
class _Merged:
    """The nodes for the pairs, and the roots made from them."""

    nodes: Sequence[Node]
    roots: dict[int, Root] = field(default_factory=dict)


@dataclass(eq=False)
class _NewRoot:
    sources: tuple[Root | None, Root | None]
    value: Callable[[_Merged], Node]
    is_ordered: bool
    lender: Callable[[_Merged], Node] | None = None


Make = Callable[[_Merged], Value]
MakeNode = Callable[[_Merged], Node]
RootPair = tuple[Root | None, Root | None]


class Join:
    def __init__(self, context: Context, left: Side, right: Side, names: Collection[str], forced: bool = False) -> None:
        """Merge `names`; other locals are the same on both sides. With `forced`, numbers get a pair even if equal."""
        self.pairs: list[tuple[Node, Node]] = []
        self.names: list[str] = []  # for each pair, the local that it is part of
        self.signature: list[object] = []  # equal for two joins that build the same structure
        self.moved: set[Root] = set()
        self._context, self._sides, self._forced = context, (left, right), forced
        self.slots: dict[tuple[Node, Node], int] = {}
        self._new_roots: list[_NewRoot] = []
        self._moves: dict[RootPair, int] = {}
        self._same = {name: value for name, value in {**right.locals, **left.locals}.items() if name not in names}
        values = {name: (left.locals.get(name), right.locals.get(name)) for name in names}
        compound = (pair for pair in values.values() if not (type(pair[0]) is type(pair[1]) is Number))
        self._plan_roots([pair for a, b in compound for pair in paired_arrays(a, b)])
        self._makers: dict[str, Make] = {}
        self._tokens = {name: object() for name in cells.among(names) if name == cells.owner_of(name)}
        for self._name, (a, b) in values.items():
            if a is not None or b is not None:
                self.signature.append(self._name)
                self._makers[self._name] = self._value(a, b)
        self._links = [self._aliases_of(new) for new in self._new_roots]
        self.signature += [self._links, [new.is_ordered for new in self._new_roots]]

    def build(self, nodes: Sequence[Node]) -> tuple[Locals, dict[Root, Node]]:
        """The merged locals, and the values of the roots that are new in them."""
        merged = _Merged(nodes)
        for number, new in enumerate(self._new_roots):
            sources = [root for root in new.sources if root is not None]
            merged.roots[number] = Root(
                frozenset().union(*(root.sites for root in sources)),
                is_ordered=new.is_ordered,
                is_aligned=all(root.is_aligned for root in sources),
                is_column=any(root.is_column for root in sources),
                lender=new.lender(merged) if new.lender else None,
            )
        for root, links in zip(merged.roots.values(), self._links, strict=True):
            for relation, link in links:
                other = merged.roots[link] if isinstance(link, int) else link
                getattr(root, relation).add(other)
                getattr(other, relation).add(root)
        values = {merged.roots[number]: new.value(merged) for number, new in enumerate(self._new_roots)}
        return {**self._same, **{name: make(merged) for name, make in self._makers.items()}}, values

    def _slot(self, a: Node, b: Node, forced: bool = False) -> MakeNode:
        if (b.op == "undefined" and self._forced) or (a == b and not forced):
            self.signature.append(a)
            return lambda _: a
        if a.op == "undefined" and b.is_known_at_entry and self._forced and not forced:
            self.signature.append(b)  # so that an array that a loop makes first keeps its known sizes
            return lambda _: b
        number = len(self.pairs) if forced else self.slots.setdefault((a, b), len(self.pairs))
        if number == len(self.pairs):
            self.pairs.append((a, b))
            self.names.append(self._name.rpartition(":")[2].lstrip("$.["))
        self.signature.append(number)
        return lambda merged: merged.nodes[number]

    def _slots_for(self, a: Parts | None, b: Parts | None, forced: bool = False) -> Callable[[_Merged], Parts]:
        present = a if a is not None else b
        assert present is not None
        absent = tuple(undefined(part.scalar) for part in present)
        makers = [self._slot(x, y, forced) for x, y in zip(a or absent, b or absent, strict=True)]
        return lambda merged: tuple(make(merged) for make in makers)

    def _each(self, a: T | None, b: T | None, nodes: Callable[[T], Parts]) -> Callable[[_Merged], Parts]:
        return self._slots_for(*both(a, b, nodes))

    def _sizes(self, a: Parts | None, b: Parts | None) -> Callable[[_Merged], Parts]:
        """Buffers that a loop swaps are assumed to be of one size if they are now, so that no size is carried."""
        if self._forced and a is not None and b is not None:
            b = tuple(x if self._are_assumed_equal(x, y) else y for x, y in zip(a, b, strict=True))
        return self._slots_for(a, b)

    def _are_assumed_equal(self, a: Node, b: Node) -> bool:
        is_known = all(node.is_known_at_entry and node.op != "undefined" for node in (a, b))
        return is_known and self._context.speculate(a.eq(b))

    def _value(self, a: Value | None, b: Value | None) -> Make:
        """None stands for a value that is never used."""
        if type(a) is Number and type(b) is Number and a.kind == b.kind:
            self.signature += Number, [kind := a.kind]
            parts = self._slots_for(a.parts, b.parts, self._forced)
            return lambda merged: Number(kind, parts(merged))
        if any(value is UNBOUND or isinstance(value, MaybeBound) for value in (a, b)):
            return self._maybe_bound(a, b)
        if Wide in (type(a), type(b)) and (x := Wide.of(a)) and (y := Wide.of(b)):
            a, b = x, y
        cases = paired_cases(*self._in_common_forms(a, b))
        if len(cases) == 1:
            return self._alike(*cases[0][1])
        if len(cases) > _MOST_CASES:
            self._refuse(
                f"has more than {_MOST_CASES} different types", "for what grows, use an array of its final size"
            )
        flags = [self._slot(*pair) for pair, _ in cases[1:]]
        makers = [self._alike(*pair) for _, pair in cases]

        def make(merged: _Merged) -> Value:
            others = [flag(merged) for flag in flags]
            every = zip((~fold.any_of(others), *others), (case(merged) for case in makers), strict=True)
            return Either(tuple(every))

        return make

    def _in_common_forms(self, a: Value | None, b: Value | None) -> tuple[Value | None, Value | None]:
        """Constant strings join one that is not. Lists of several lengths, and many objects, go to the heap."""
        context, cases = self._context, [case for side in (a, b) if side for _, case in cases_of(side)]
        if len(cases) < 2 or isinstance(a, Number | Array):
            return a, b
        classes = Counter(cls for cls, _ in {(getattr(case, "cls", None), form_of(case)) for case in cases})
        if any(isinstance(case, Foreign) and case.leaf >= 0 and classes[case.cls] > 1 for case in cases):
            return self._in_common_forms(*both(a, b, partial(_without_leaves, context)))
        lists = [case for case in cases if isinstance(case, StaticTuple) and case.cls is list]
        if len({form_of(case) for case in cases if getattr(case, "cls", None) is list}) > 1 and lists:
            return self._in_common_forms(*self._on_heap(a, b, list))
        objects = [case for case in cases if isinstance(case, LocalObject | HeapObject)]
        for local in (case for case in objects if isinstance(case, LocalObject)):
            rivals = {form_of(other) for other in objects if other.cls is local.cls}
            if len(rivals) > 2 or (HeapObject, local.cls) in rivals:
                for other in objects:
                    if isinstance(other, LocalObject) and other.cls is local.cls:
                        context.knowledge.type_at(other.site, other.cls)
                return self._in_common_forms(*self._on_heap(a, b, local.cls))
        strings = {case.held for case in cases if isinstance(case, Static) and type(case.held) is str}
        if strings and (len(strings) > _MOST_STRINGS or any(isinstance(case, Text) for case in cases)):
            return both(a, b, partial(_with_one_text, context))
        return a, b

    def _on_heap(self, a: Value | None, b: Value | None, cls: type) -> tuple[Value | None, Value | None]:
        left, right = (side.locals for side in self._sides)
        return a and _with_stand_ins(self._context, left, cls, a), b and _with_stand_ins(self._context, right, cls, b)

    def _alike(self, a: Value | None, b: Value | None) -> Make:
        first = a or b
        assert first is not None
        self.signature.append(form_of(first))
        if isinstance(first, Number | Mixed):
            return self._number(Mixed.of(a), Mixed.of(b))
        if isinstance(first, Wide):
            return self._wide(Wide.of(a), Wide.of(b))
        if isinstance(first, Estimate):
            parts = self._slots_for(*both(cast(Estimate, a), cast(Estimate, b), lambda x: x.parts), self._forced)
            return lambda merged: Estimate(*parts(merged))
        if isinstance(first, Array):
            return self._array(a if isinstance(a, Array) else None, b if isinstance(b, Array) else None)
        if isinstance(first, StaticTuple):
            makers = [self._value(*pair) for pair in paired_items(a, b)]
            origins = first.origins.union(*(side.origins for side in (a, b) if isinstance(side, StaticTuple)))
            return lambda merged: StaticTuple(tuple(make(merged) for make in makers), first.cls, origins)
        if isinstance(first, HeapObject | Text) or (isinstance(first, Foreign) and first.leaf < 0):
            return self._address(a, b)
        if is_range(first):
            words = self._slots_for(*both(cast(Any, a), cast(Any, b), parts_of_range))
            return lambda merged: range_of(*words(merged))
        if isinstance(first, LocalObject):
            return self._local_object(cast(LocalObject, a), cast(LocalObject, b))
        if isinstance(first, cells.Birth):
            if a and b and cast(cells.Birth, a).keys != cast(cells.Birth, b).keys:
                cells.escape(self._context, first.site, first.cls)
            birth = replace(first, token=self._token(self._name))
            return lambda _: birth
        if isinstance(first, Records):
            columns = [self._value(*pair) for pair in paired_items(a, b)]
            return lambda merged: replace(first, columns=tuple(cast(Array, make(merged)) for make in columns))
        if isinstance(first, Method):
            receiver = self._value(*paired_items(a, b)[0])
            return lambda merged: Method(receiver(merged), first.function)
        # Anything else would keep nodes that exist on only one of the paths.
        is_local_function = isinstance(first, Closure) and not first.defaults and first.frame in self._context.frames
        is_argument = any(first is value for value in self._context.pinned)
        is_argument |= isinstance(first, Foreign) and first.numbers is None
        if not (a is b or isinstance(first, Static) or is_local_function or is_argument):
            self._refuse(f"is {first.noun} that depends on the path taken", "use it on the path that makes it")
        return lambda _: first

    def _address(self, a: Any, b: Any) -> Make:
        first, names = a or b, ("address", "length") if isinstance(a or b, Text) else ("address",)
        if isinstance(a, HeapObject) and b:
            self._context.knowledge.types.merge(a.type, b.type)
        words = self._slots_for(*both(a, b, lambda own: tuple(getattr(own, name) for name in names)), self._forced)
        return lambda merged: replace(first, **dict(zip(names, words(merged), strict=True)))

    def _token(self, birth: str) -> object:
        """That of the last object from a site, after the merge."""
        tokens = [getattr(side.locals.get(birth), "token", None) for side in self._sides]
        return self._tokens[birth] if birth in self._tokens and tokens[0] is not tokens[1] else tokens[0] or tokens[1]

    def _local_object(self, a: LocalObject | None, b: LocalObject | None) -> Make:
        sides = [(own, side) for own, side in zip((a, b), self._sides, strict=True) if own]
        self.signature.append(is_current := all(cells.is_current(own, side.locals) for own, side in sides))
        merged = replace(sides[0][0], token=self._token(cells.name_of(sides[0][0])) if is_current else object())
        return lambda _: merged

    def _refuse(self, complaint: str, fix: str) -> NoReturn:
        subject = {"$result": "the result", "$value": "this expression"}.get(
            self._name, f"`{self._name.rpartition(':')[2]}`"
        )
        self._context.refuse(f"{subject} {complaint}", fix)

    def _maybe_bound(self, a: Value | None, b: Value | None) -> Make:
        flags = [v.is_bound if isinstance(v, MaybeBound) else FALSE if v is UNBOUND else TRUE for v in (a, b)]
        inner = [bound_value(value) for value in (a, b)]
        if inner[0] is None and inner[1] is None:
            return lambda _: UNBOUND
        flag, make = self._slot(flags[0], flags[1]), self._value(*inner)
        return lambda merged: MaybeBound(flag(merged), make(merged))

    def _number(self, a: Mixed | None, b: Mixed | None) -> Make:
        kinds = sorted(
            {kind for side in (a, b) if side for kind in side.flags}, key=lambda k: (not k.weak, k.dtype.num)
        )
        self.signature.append(kinds)
        common = common_dtype(kinds)
        # In a loop each part gets a pair of its own, or parts that are equal by chance could differ every other round.
        payloads = {
            dtype: self._slots_for(_payload(a, dtype, common), _payload(b, dtype, common), self._forced)
            for dtype in dict.fromkeys(kind.dtype for kind in kinds)
        }
        left, right = both(a, b, lambda number: tuple(number.flags.get(kind, FALSE) for kind in kinds[1:]))
        flags = self._slots_for(left, right, self._forced)

        def make(merged: _Merged) -> Value:
            others = flags(merged)
            mixed = Mixed(
                dict(zip(kinds, (~fold.any_of(others), *others), strict=True)),
                {dtype: payload(merged) for dtype, payload in payloads.items()},
            )
            return mixed if others else mixed.case(kinds[0])

        return make

    def _wide(self, a: Wide | None, b: Wide | None) -> Make:
        sides = [side for side in (a, b) if side]
        bounds, is_large = merged_bounds(sides, self._forced), any(side.is_large for side in sides)
        self.signature.append((bounds, is_large))
        words = self._slots_for(*both(a, b, lambda side: side.within(bounds).words), self._forced)
        return lambda merged: Wide(words(merged), bounds, is_large)

    def _plan_roots(self, arrays: list[tuple[Array | None, Array | None]]) -> None:
        self._two_sided = [(a.root, b.root) for a, b in arrays if a is not None and b is not None]
        pairs = {self._roots_of(a, b) for a, b in arrays}
        self._pinned: set[Root] = set()
        self._movable: set[RootPair] = set()
        reshaped = {self._roots_of(a, b) for a, b in arrays if a is not b and any(x and x.base for x in (a, b))}
        if reshaped or any(left is not right for left, right in pairs):
            self._pinned = self._context.live_roots(self._same.values())
            self._pinned.update(left for left, right in pairs if left is right and left is not None)
            pairs |= {(root, root) for root in self._pinned}
            lefts, rights = (Counter(pair[side] for pair in pairs) for side in (0, 1))
            alone = {(a, b) for a, b in pairs if (a is None or lefts[a] == 1) and (b is None or rights[b] == 1)}
            # A move would leave their steps to run time, where no analysis could tell two elements apart.
            turned = {(a.root, b.root) for a, b in arrays if a and b and not self._context.lent and _are_turned(a, b)}
            self._movable = alone - reshaped - turned

    def _roots_of(self, a: Array | None, b: Array | None) -> RootPair:
        """An array that only one side uses goes with the others in its root, or else stays where it is if it can."""
        if a is not None and b is not None:
            return a.root, b.root
        side, array = (0, a) if b is None else (1, b)
        assert array is not None
        root = array.root
        if companions := [pair for pair in self._two_sided if pair[side] is root]:
            return companions[0]
        is_on_both = root not in self._sides[side].scope.created and root not in self._sides[1 - side].scope.moved
        return (root, root) if is_on_both else both(a, b, lambda array: array.root)

    def _array(self, a: Array | None, b: Array | None) -> Make:
        roots = self._roots_of(a, b)
        first = a or b
        assert first is not None
        if a is b:
            self.signature.append(a)
            return lambda _: first
        is_direct = not any(array and array.base for array in (a, b))
        if roots[0] is roots[1] and (is_direct or first.root.is_region):
            self.signature.append(first.root)
            return self._view(*both(a, b, self._unreshaped), lambda _: first.root)
        if any(root and root.is_region for root in roots):
            raise Overlap(frozenset().union(*(root.sites for root in roots if root)))
        values = [side.value_of(root) if root else None for root, side in zip(roots, self._sides, strict=True)]
        if (
            roots in self._movable
            and len({(v.array.element, len(v.array.shape)) for v in values if v is not None}) == 1
        ):
            if roots not in self._moves:
                self._moves[roots] = self._new_root(roots, values, all(r.is_ordered for r in roots if r))
                self.moved.update(root for root in roots if root is not None)
                left, right = (root.lender if root else None for root in roots)
                if left is not None and right is not None:
                    self._new_roots[-1].lender = self._slot(left, right)
            number = self._moves[roots]
            self.signature.append(("move", number))
            return self._view(a, b, lambda merged: merged.roots[number])
        return self._borrow(a, b, values)

    def _unreshaped(self, array: Array) -> Array:
        if array.base is None:
            return array
        offset, strides = self._context.layout(array, FALSE)
        return Array(
            array.root, array.dtype, array.shape, (offset,), tuple((s,) for s in strides), None, array.writeable
        )

    def _view(self, a: Array | None, b: Array | None, root: Callable[[_Merged], Root]) -> Make:
        first = a or b
        assert first is not None
        shape = self._sizes(*both(a, b, lambda array: array.shape))
        origin = self._each(a, b, lambda array: array.origin)
        steps = [self._slots_for(a.steps[k] if a else None, b.steps[k] if b else None) for k in range(len(first.shape))]
        writeable = self._each(a, b, lambda array: (array.writeable,))
        return lambda m: Array(
            root(m), first.dtype, shape(m), origin(m), tuple(s(m) for s in steps), None, *writeable(m)
        )

    def _borrow(self, a: Array | None, b: Array | None, values: list[Node | None]) -> Make:
        order, *others = {layouts.nested_order(self._context.facts, array) for array in (a, b) if array}
        if order is None or others:
            return self._borrow_views(a, b, values, is_ordered=False)
        make = self._borrow_views(*both(a, b, lambda array: array.transposed(order)), values, is_ordered=True)
        self.signature.append(order)
        return lambda merged: cast(Array, make(merged)).untransposed(order)

    def _borrow_views(self, a: Array | None, b: Array | None, values: list[Node | None], is_ordered: bool) -> Make:
        views: list[Node | None] = []
        for array, value, side in zip((a, b), values, self._sides, strict=True):
            if array is None or value is None:
                views.append(None)
                continue
            offset, strides = self._context.layout(array, value)
            part, is_complex = part_type(array.dtype), array.dtype.kind == "c"
            type_ = ArrayType(part, array.shape + (const(2),) * is_complex, strides + (const(part.size),) * is_complex)
            views += side.builder.call("view", [value, offset], [type_], self._name.rpartition(":")[2].strip("$.["))
        number = self._new_root(both(a, b, lambda array: array.root), views, is_ordered)
        self.signature.append(("borrow", number))
        wholes = both(a, b, lambda array: whole(array.root, array.dtype, array.shape, array.writeable))
        return self._view(*wholes, lambda merged: merged.roots[number])

    def _new_root(self, sources: RootPair, values: list[Node | None], is_ordered: bool) -> int:
        present = next(value for value in values if value is not None)
        a, b = (
            placeholder_for(side.builder, present) if v is None else v
            for v, side in zip(values, self._sides, strict=True)
        )
        self._sizes(sizes_in(a), sizes_in(b))
        self._new_roots.append(_NewRoot(sources, self._slot(a, b, forced=True), is_ordered))
        return len(self._new_roots) - 1

    def _aliases_of(self, new: _NewRoot) -> set[tuple[str, Root | int]]:
        """The live roots, old ones and new ones by number, that `new` is related to on either side."""
        links: set[tuple[str, Root | int]] = set()
        for side, source in enumerate(new.sources):
            if source is None:
                continue
            for relation, related in (("aliases", source.aliases | {source}), ("doubles", source.doubles)):
                links.update((relation, root) for root in related & self._pinned)
                others = enumerate(self._new_roots)
                links.update(
                    (relation, k) for k, other in others if other is not new and other.sources[side] in related
                )
        return links


def _without_leaves(context: Context, value: Value) -> Value:
    """Objects that were passed in can then be merged by their addresses."""
    found: dict[object, tuple[Node, Value]] = {}
    for flag, case in cases_of(value):
        if isinstance(case, Foreign) and case.numbers is None:
            case = context.shared(case)
            case = Foreign.at(case.cls, case.address) if isinstance(case, Foreign) else case
        elif isinstance(case, Foreign):
            context.refuse(case.why, case.fix)
        if isinstance(case, HeapObject | Foreign) and form_of(case) in found:
            other_flag, other = cast(tuple[Node, Any], found[form_of(case)])
            if isinstance(case, HeapObject):
                context.knowledge.types.merge(case.type, other.type)
            flag, case = flag | other_flag, replace(case, address=fold.select(flag, case.address, other.address))
        found[form_of(case)] = flag, case
    return next(iter(found.values()))[1] if len(found) == 1 else Either(tuple(found.values()))


def _with_stand_ins(context: Context, values: Locals, cls: type, value: Value) -> Value:
    """For its cases of this class. The attempt is then only good for learning, so one can stand for all."""
    moved, others = list[tuple[Node, Any]](), list[tuple[Node, Value]]()
    for flag, case in cases_of(value):
        if isinstance(case, LocalObject) and case.cls is cls:
            if not cells.is_current(case, values):
                raise Restart
            case = context.stand_in(case, cells.fields_in(values, case))
        case = context.stand_in(case, {}) if isinstance(case, StaticTuple) and case.cls is cls else case
        (moved if isinstance(case, HeapObject) and case.cls is cls else others).append((flag, case))
    for _, other in moved[1:]:
        context.knowledge.types.merge(moved[0][1].type, other.type)
    others += [(fold.any_of(flag for flag, _ in moved), moved[0][1])] if moved else []
    return others[0][1] if len(others) == 1 else Either(tuple(others))


def _with_one_text(context: Context, value: Value) -> Value:
    texts, others = list[tuple[Node, Text]](), list[tuple[Node, Value]]()
    for flag, case in cases_of(value):
        if isinstance(case, Static) and type(case.held) is str:
            case = Text(context.at_entry("text", value=case.held), const(len(case.held)))
        if isinstance(case, Text):
            texts.append((flag, case))
        else:
            others.append((flag, case))
    if texts:
        address, length = texts[0][1].address, texts[0][1].length
        for flag, text in texts[1:]:
            address, length = fold.select(flag, text.address, address), fold.select(flag, text.length, length)
        others.append((fold.any_of(flag for flag, _ in texts), Text(address, length)))
    return others[0][1] if len(others) == 1 else Either(tuple(others))


def _are_turned(a: Array, b: Array) -> bool:
    """Whether two of their axes run through the two roots in opposite orders."""
    along = [[[part != ZERO for part in step] for step in steps] for steps in zip(a.steps, b.steps, strict=True)]
    moving = [(left, right) for left, right in along if any(left) and any(right)]
    return any(x[0] < y[0] and x[1] > y[1] for x, y in permutations(moving, 2))


def _is_common(dtype: DType, common: DType | None) -> bool:
    return common is not None and dtype == common  # to NumPy, None equals float64


def _payload(number: Mixed | None, dtype: DType, common: DType | None) -> Parts | None:
    if number is None:
        return None
    return payload_as(number, dtype) if _is_common(dtype, common) else number.payloads.get(dtype)


def payload_as(number: Mixed, dtype: DType) -> Parts:
    """The number cast to `dtype`, with no check."""
    if _is_common(dtype, number.common):
        return number.payloads[dtype]
    if len(number.payloads) == 1:
        return cast_parts(next(iter(number.payloads.values())), dtype)
    kinds: list[Kind] = list(number.flags)
    parts = cast_parts(number.case(kinds[0]).parts, dtype)
    for kind in kinds[1:]:
        other = cast_parts(number.case(kind).parts, dtype)
        parts = tuple(fold.select(number.flags[kind], new, old) for new, old in zip(other, parts, strict=True))
    return parts
