"""Compute once, in a table, a costly value that a loop would compute again and again.

    before                                   after
    fork t < steps:                          w = fork i < n: exp(-k[i] * dt)
        fork i < n:                          g = fork v < 256: pow(v / 255, gamma)
            exp(-k[i] * dt) * u[i]           fork t < steps:
            pow(pixel[t, i] / 255, gamma)        fork i < n: w[i] * u[i]; g[pixel[t, i]]

A value can go in a table if all that changes it in the outer loop are its *keys*: the indices of loops of fixed extent,
or else one whole number of a small range. For an integer of unknown range a table can hold the likely values, with the
others computed as before. A value with no keys, which may be a whole array, is simply made before the loop.

Operations are total, so an entry that the program would never have computed does no harm, unless it takes a long loop.
A read must be proved to be in range for every entry. The same operations fill the table, so the bits are the same.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from prong.compiler.analysis.cost import flat_cost
from prong.compiler.analysis.dependence import accesses_in, assume_guards
from prong.compiler.analysis.effects import may_run_long
from prong.compiler.analysis.intervals import whole_interval
from prong.compiler.analysis.waiting import awaited_reads
from prong.compiler.builder.builder import Builder, Index, depends_on
from prong.compiler.builder.editor import Editor, name_of
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.builder.scratch import with_scratch
from prong.compiler.ir import fold
from prong.compiler.ir.function import is_within
from prong.compiler.ir.loops import Fork, Loop, While
from prong.compiler.ir.nodes import (
    ZERO,
    ArrayType,
    Node,
    Var,
    const,
    is_collection,
    is_scalar,
    operands_first,
    order,
    variables_in,
)
from prong.compiler.ir.ops import OPS
from prong.compiler.ir.queries import defined_in, holds_cooperation, is_ufunc, used_in, walk
from prong.compiler.ir.statements import Alloc, Block, Check, If, Read, Statement, Write
from prong.compiler.ir.types import BOOL, I64, U64

_MOST_VALUES = 2**16
_LIKELY = -256, 767
_MOST_WASTED = 256  # iterations, for an entry that may never be used
_TRIPS = 8  # that a loop inside a value is taken to have


class Key(NamedTuple):
    node: Node
    first: int
    size: Node
    is_guess: bool = False
    operands: tuple[Node, ...] = ()  # whose difference it is, where only they are to be found in the value


Keys = frozenset[Key]


@dataclass
class Tables:
    outer: Loop
    inner: Loop
    statements: dict[Node, Statement]  # that define the variables on the way from one to the other
    values: dict[Keys, list[Node]] = field(default_factory=dict)


def tables_for(outer: Loop, inner: Loop, least_cost: int, by_value: bool, may_guess: bool, editor: Editor) -> Tables:
    """Of the values in `inner`, to be made before `outer`. They may be one loop."""
    finder = _KeyFinder(outer, inner, by_value, may_guess, editor)
    tables = Tables(outer, inner, finder.statements)
    if holds_cooperation(outer) or any(isinstance(loop, While) and awaited_reads(loop) for loop in walk([outer])):
        return tables
    own = list(_outside_loops(inner.body))
    tested = {*operands_first(loop.condition for loop in walk([inner]) if isinstance(loop, While))}
    seen, chosen = set[Node](), set[Node]()

    def consider(node: Node, may_be_bool: bool = False) -> None:
        """The largest tabulable parts of it."""
        if node in seen:
            return
        seen.add(node)
        keys = finder.keys(node) if finder.varies_in_inner(node) or is_collection(node) else None
        if is_collection(node):
            is_worthwhile = node in finder.statements and not by_value
        elif keys is not None and node not in tested and (node.scalar.is_float or (may_be_bool and node.type is BOOL)):
            is_worthwhile = finder.cost(node, chosen) >= least_cost
        else:
            is_worthwhile = False
            for arg in node.args if finder.varies_in_inner(node) else ():
                consider(arg)
        if keys is not None and is_worthwhile:
            chosen.add(node)
            tables.values.setdefault(keys, []).append(node)

    needed = [s for s in own if not s.results or finder.keys(s.results[0]) is None or not is_scalar(s.results[0])]
    roots = [*inner.yields, *(n for s in needed if not isinstance(s, Check) for n in (*s.operands, *s.yields))]
    for root in (*filter(is_scalar, roots), *(statement.array for statement in own if isinstance(statement, Read))):
        consider(root)
    for check in (statement for statement in own if isinstance(statement, Check)):
        consider(check.condition, may_be_bool=True)
    return tables


def _outside_loops(block: Block) -> Iterator[Statement]:
    for statement in block:
        yield statement
        if isinstance(statement, If):
            yield from _outside_loops(statement.then + statement.otherwise)


class _KeyFinder:
    def __init__(self, outer: Loop, inner: Loop, by_value: bool, may_guess: bool, editor: Editor) -> None:
        self._by_value, self._may_guess, self._editor = by_value, may_guess, editor
        self._facts, self._varying = editor.facts_at(outer), defined_in([outer])
        self._facts.assume(_runs(outer))
        self._of_inner = defined_in([inner])
        path = [*editor.ancestors(inner), inner]
        path = path[path.index(outer) :]
        blocks = [*map(editor.block_of, path[1:]), list(_outside_loops(inner.body))]
        self.statements: dict[Node, Statement] = {r: s for block in blocks for s in block for r in s.results}
        self._may_make_arrays = {*_sure_to_run(outer.body, self._varying)}
        self._outer = outer
        self._keys: dict[Node, Keys | None] = {}
        self._is_of_inner: dict[Node, bool] = {}
        self._indices = {index for loop in path if isinstance(loop, Fork) for index in [loop.dim.index]}
        for fork in path[1:] if not by_value else ():
            if isinstance(fork, Fork) and not depends_on(fork.dim.extent, self._varying):
                most = editor.facts_at(fork).interval(fork.dim.extent)[1]
                count = self._facts.refine(fork.dim.extent.min(most)) if most <= _MOST_VALUES else fork.dim.extent
                self._keys[fork.dim.index] = frozenset([Key(fork.dim.index, 0, count)])

    def varies_in_inner(self, node: Node) -> bool:
        if node not in self._is_of_inner:
            self._is_of_inner[node] = node in self._of_inner or any(map(self.varies_in_inner, node.args))
        return self._is_of_inner[node]

    def keys(self, node: Node) -> Keys | None:
        """None if more than keys change it."""
        if node not in self._keys:
            if node.args:
                keys = self._union(node.args)
            elif node not in self._varying:
                keys = frozenset()
            else:
                keys = self._of_statement(self.statements[node]) if node in self.statements else None
            self._keys[node] = self._by_its_value(node, keys) if self._by_value and is_scalar(node) else keys
        return self._keys[node]

    def _union(self, nodes: Sequence[Node]) -> Keys | None:
        found = [keys for node in nodes if (keys := self.keys(node)) is not None]
        return frozenset().union(*found) if len(found) == len(nodes) else None

    def _by_its_value(self, node: Node, keys: Keys | None) -> Keys | None:
        """At most one key: that of its operands, or itself if it has fewer values."""
        if keys is not None and not keys:
            return keys
        options = [*keys] if keys and len(keys) == 1 else []
        if (whole := whole_interval(node)) and whole[1] - whole[0] < _MOST_VALUES and node.type is not BOOL:
            options.append(Key(node, whole[0], const(whole[1] - whole[0] + 1)))
        if node.op == "cast" and node.scalar.is_float and not options and (integer := node.args[0]).type is I64:
            if difference := _difference_in(integer, self._varying):
                options.append(difference)
            elif self._may_guess and depends_on(integer, self._varying - self._indices):
                options.append(Key(integer, _LIKELY[0], const(_LIKELY[1] - _LIKELY[0] + 1), is_guess=True))
        return frozenset([min(options, key=lambda key: order(key.size))]) if options else None

    def _of_statement(self, statement: Statement) -> Keys | None:
        parts, is_of_arrays = list(walk([statement])), any(map(is_collection, statement.results))
        kinds = (Read, If, Fork, Write, Alloc) if statement in self._may_make_arrays else (Read, If, Fork)
        if not all(type(part) in kinds or is_ufunc(part) for part in parts):
            return None
        inside = defined_in([statement])
        keys = self._union([variable for variable in variables_in(used_in([statement])) if variable not in inside])
        accesses = list(accesses_in([statement]))
        if keys is None or may_run_long(statement) or (self._by_value and keys and (len(keys) > 1 or accesses)):
            return None
        # Of SciPy's functions, only those of one real number are known to end soon whatever it is.
        may_be_slow = any(is_ufunc(part) and len(part.operands) > 1 for part in parts)
        may_waste = may_be_slow or self._most_iterations([statement]) > _MOST_WASTED
        if may_waste and not self._is_reached_for_all(statement, keys):
            return None
        written = (array for part in parts for array in (*part.consumes, *filter(is_collection, part.yields)))
        if (is_of_arrays and (keys or Alloc not in kinds)) or not self._varying.issuperset(written):
            return None
        if not all(self._facts.proves(n >= 0) for part in parts if isinstance(part, Alloc) for n in part.operands):
            return None
        buffers = self._editor.buffers
        for access in accesses:
            if not isinstance(access.array.type, ArrayType) or buffers.is_shared(access.array):
                return None
            with self._facts.scope():
                for key in _ordered(keys):
                    self._facts.assume_index(key.node, key.size)
                assume_guards(self._facts, access.guards)
                if buffers.may_be_absent(access.array) or not self._facts.proves(
                    is_within(access.array, access.index or ())
                ):
                    return None
        return keys

    def _is_reached_for_all(self, statement: Statement, keys: Keys) -> bool:
        """Whether the program runs it for every value of its keys."""
        owners, nodes = self._editor.ancestors(statement), {key.node for key in keys}
        return nodes <= self._indices and all(
            isinstance(owner, Fork) and (owner.dim.index in nodes or self._facts.proves(owner.dim.extent > 0))
            for owner in owners[owners.index(self._outer) + 1 :]
        )

    def _most_iterations(self, block: Block) -> float:
        def trips(statement: Statement) -> float:
            return self._facts.interval(statement.dim.extent)[1] if isinstance(statement, Fork) else 1

        return sum(trips(s) * max(self._most_iterations(inner), 1) for s in block for inner in s.blocks)

    def cost(self, root: Node, free: set[Node]) -> int:
        """In each iteration of the inner loop, with those in `free` at hand."""
        keys = {node for key in self.keys(root) or () for node in (key.node, *key.operands)}
        total, seen, pending = 0, free | keys, [root]
        while pending:
            node = pending.pop()
            if node not in seen and self.varies_in_inner(node):
                seen.add(node)
                if node.args:
                    total += OPS[node.op].cost * (node.type is not I64 or node.op not in ("add", "sub", "mul"))
                    pending += node.args
                elif (statement := self.statements.get(node)) is not None:
                    total += flat_cost([statement]) * (_TRIPS if isinstance(statement, Loop) else 1)
                    pending += () if isinstance(statement, Read) else variables_in(used_in([statement]))
        return total


def _sure_to_run(block: Block, varying: set[Node]) -> Iterator[Statement]:
    """Up to the first check that may be what keeps a fixed size sane."""
    return takewhile(lambda top: not isinstance(top, Check) or depends_on(top.condition, varying), block)


def _runs(loop: Loop) -> Node:
    if isinstance(loop, Fork):
        return loop.dim.extent > 0
    assert isinstance(loop, While)
    return fold.substitute(loop.condition, {carry.param: carry.init for carry in loop.carries})


def _difference_in(integer: Node, varying: set[Node]) -> Key | None:
    """The normal form multiplies out `(a - b) ** 2`, so that the difference has to be found again."""
    ends = [node for node in operands_first([integer]) if node.op == "cast" and depends_on(node, varying)]
    if len(ends) != 2 or any(end.type is not I64 for end in ends):
        return None
    difference, stand_in = ends[0] - ends[1], Var(I64)
    low, high = whole_interval(difference) or I64.limits
    moved = fold.substitute(integer, {ends[0]: stand_in + ends[1]})
    is_small = high - low < _MOST_VALUES and not depends_on(moved, varying)
    return Key(difference, low, const(high - low + 1), operands=(*ends,)) if is_small else None


def entries_of(keys: Keys) -> Node:
    return math.prod((key.size for key in keys), start=const(1))


def tabulate(rewriter: Rewriter, tables: Tables) -> list[Node]:
    """Only if the loop runs, so that the tables are no more work than it would have been."""
    outer, builder = tables.outer, rewriter.builder

    def with_tables() -> list[Node]:
        reader = _Reader(builder, tables.inner)
        for keys, values in tables.values.items():
            ordered = _ordered(keys)
            made = _filled(builder, tables, ordered, values)
            reader.tables.update((value, (table, ordered)) for value, table in zip(values, made, strict=True))
        reader.block([outer])
        return reader.nodes(outer.results)

    shapes = [[key.size for key in _ordered(keys)] for keys in tables.values]
    inits = [carry.init for carry in outer.carries]
    return builder.branch(_runs(outer), lambda: with_scratch(builder, outer, shapes, with_tables), lambda: inits)


def _ordered(keys: Keys) -> list[Key]:
    return sorted(keys, key=lambda key: order(key.node))


def _filled(builder: Builder, tables: Tables, keys: Sequence[Key], values: Sequence[Node]) -> list[Node]:
    """With no keys, the values themselves."""
    keyed = {node for key in keys for node in (key.node, *key.operands)}
    needed, pending, seen = set[Statement](), list(values), set(keyed)
    while pending:
        found = {tables.statements[v] for v in variables_in(pending, seen) if v in tables.statements} - needed
        needed, pending = needed | found, used_in(found)

    copier, each_time = Rewriter(builder), []
    for statement in (statement for statement in walk(tables.outer.body) if statement in needed):
        if keyed.isdisjoint(operands_first(used_in([statement]))):
            with copier.renaming(".table"):
                copier.block([statement])
        else:
            keyed.update(statement.results)
            each_time.append(statement)

    def entries(at: Index) -> list[Node]:
        for key, position in zip(keys, at, strict=True):
            value = (position + key.first).cast(key.node.scalar)
            copier.bind(key.operands or [key.node], [value, ZERO] if key.operands else [value])
        with copier.renaming(".table"):
            copier.block(each_time)
        return copier.nodes(values)

    def body(at: Index, arrays: list[Node]) -> list[Node]:
        return [builder.write(array, at, value) for array, value in zip(arrays, entries(at), strict=True)]

    if not keys:
        return entries(())
    name, shape = f"{name_of(tables.inner)}.table", [builder.facts.refine(key.size.max(0)) for key in keys]
    arrays = [builder.alloc(value.scalar, tuple(shape), "table") for value in values]
    return builder.loop(shape, [f"{name}[{axis}]" for axis in range(len(keys))], arrays, body, independent=True)


class _Reader(Rewriter):
    def __init__(self, builder: Builder, inner: Loop) -> None:
        super().__init__(builder)
        self.tables: dict[Node, tuple[Node, Sequence[Key]]] = {}
        self._inner, self._is_inside = inner, False

    def block(self, block: Block) -> None:
        self._is_inside |= block is self._inner.body
        super().block(block)

    def statement(self, statement: Statement) -> None:
        super().statement(statement)
        self._is_inside &= statement is not self._inner
        for result in (result for result in statement.results if result in self.tables and is_scalar(result)):
            self.bind([result], [self._looked_up(result, self.node(result))])

    def read(self, read: Read) -> Node:
        """Only reads go to an array that was made before: a write would need a copy of it."""
        if read.array not in self.tables:
            return super().read(read)
        return self.builder.read(self.tables[read.array][0], tuple(self.nodes(read.index)))

    def rebuild(self, node: Node) -> Node:
        computed = super().rebuild(node)
        return self._looked_up(node, computed) if self._is_inside and node in self.tables else computed

    def _looked_up(self, node: Node, computed: Node) -> Node:
        table, keys = self.tables[node]
        at = tuple(self.node(key.node).cast(I64) - key.first for key in keys)
        if not keys or not keys[0].is_guess:
            return self.builder.read(table, at) if keys else table
        is_there = at[0].cast(U64) < keys[0].size.cast(U64)
        return self.builder.branch(is_there, lambda: [self.builder.read(table, at)], lambda: [computed])[0]
