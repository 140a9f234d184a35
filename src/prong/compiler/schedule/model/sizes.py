"""Typical values of sizes and conditions: from the call's numbers if they are given, and else as in any large call."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise

from prong.compiler.analysis.cost import arithmetic_cost
from prong.compiler.builder.editor import Editor
from prong.compiler.ir.loops import Fork, Loop, While
from prong.compiler.ir.nodes import (
    ZERO,
    ArrayType,
    Const,
    Node,
    Var,
    is_scalar,
    operands_first,
    sizes_in,
    value_of,
    variables_in,
)
from prong.compiler.ir.queries import always_fails, loops_in, walk
from prong.compiler.ir.statements import Alloc, Bind, Block, If, Read, Statement
from prong.compiler.ir.types import I64

# Trips: of a loop whose extent follows from sizes; of a reduction, such as over features, inside a loop; of a loop
# whose extent comes from the data; and of a `while`.
LONG, _MIDDLING, SHORT, _UNCOUNTED = 1024, 40, 6, 16

_MANY_RIVALS = 256

_MEANINGS: dict[str, Callable[..., float]] = {
    "add": operator.add, "sub": operator.sub, "mul": operator.mul, "min": min, "max": max, "abs": abs, "cast": float,
    "floordiv": lambda a, b: b and a // b, "mod": lambda a, b: min(abs(a), b // 2), "div": lambda a, b: b and a / b,
    "shl": lambda a, b: a * 2.0 ** min(b, 64), "shr": lambda a, b: a / 2.0 ** min(max(b, 0), 64),
    "lt": operator.lt, "le": operator.le, "eq": operator.eq, "ne": operator.ne, "not": operator.not_,
    "and": min, "or": max, "floor": float, "ceil": float, "trunc": float, "rint": float,
}  # fmt: skip


class Sizes:
    def __init__(self, editor: Editor, given: Mapping[Node, float]) -> None:
        self._editor, self.are_given = editor, bool(given)
        self._values: dict[Node, float | None] = dict(given)
        self._sources: dict[Node, Node | Loop] = {}  # what each variable is about equal to, or the loop that it counts
        self._surveyed = -1
        self._trips: dict[Loop, float] = {}

    def of(self, node: Node) -> float | None:
        """In the middle of the loops round it. None if it depends on the data."""
        if node not in self._values:
            value = self._values[node] = self._find(node)
            if value is not None and not abs(value) < 1e30:
                self._values[node] = None
        return self._values[node]

    def _find(self, node: Node) -> float | None:
        if isinstance(node, Const):
            return node.value
        if not node.args:
            if node.is_known_at_entry:
                return LONG if node.type is I64 else None
            source = self._source_of(node)
            if isinstance(source, Loop) and node in source.results:
                return self._iterations(source) // 2 if self.are_given else None
            return self.trips(source) // 2 if isinstance(source, Loop) else None if source is None else self.of(source)
        if node.op.endswith("_overflows"):
            return False
        values = [*map(self.of, node.args)]
        if node.op == "select":
            return values[1 if values[0] else 2] if values[0] is not None else self._larger(values[1:])
        return _MEANINGS[node.op](*values) if node.op in _MEANINGS and None not in values else None

    def _iterations(self, loop: Loop) -> float:
        bits = [node.args[0].scalar.bits for node in operands_first(loop.yields) if node.op == "popcount"]
        return self.trips(loop) * max([*map(self._iterations, loops_in(loop.body)), *bits], default=1)

    @staticmethod
    def _larger(values: Sequence[float | None]) -> float | None:
        return None if None in values else max(value or 0 for value in values)

    def _source_of(self, variable: Node) -> Node | Loop | None:
        if variable not in self._sources and self._surveyed != self._editor.work:
            self._surveyed = self._editor.work
            statements = list(walk(self._editor.function.body))
            lengths = {*variables_in(size for s in statements if isinstance(s, Alloc) for size in s.operands)}
            for statement in statements:
                self._sources.update(_sources_in(statement, lengths))
        return self._sources.get(variable)

    def trips(self, loop: Loop) -> float:
        if loop not in self._trips:
            self._trips[loop] = self._count(loop)
        return self._trips[loop]

    def _count(self, loop: Loop) -> float:
        if not isinstance(loop, Fork):
            assert isinstance(loop, While)
            limits = (
                test.args[1]
                for test in operands_first([loop.condition])
                if test.op == "lt" and test.args[0] in loop.params
            )
            limit = next((self.of(limit) for limit in limits if limit.type is I64 and self.are_given), None)
            return _UNCOUNTED if limit is None else max(limit / 2, 1)
        extent = loop.dim.extent
        if (self.are_given or isinstance(extent, Const)) and (known := self.of(extent)) is not None:
            return max(known, 0 if isinstance(extent, Const) else 1)
        if loop.is_remainder:
            return 2
        if extent.op == "min" and not self.are_given and (most := value_of(extent.args[1])) is not None:
            return min(most, LONG)
        around = [outer for outer in self._editor.ancestors(loop) if isinstance(outer, Loop)]
        if (
            around
            and self.of(extent) is None
            and (self.are_given or not any(v.is_known_at_entry for v in variables_in([extent])))
        ):
            return max(self.typical(extent), SHORT)
        return _MIDDLING if len(around) > 1 and all(map(is_scalar, loop.results)) and not self.are_given else LONG

    def typical(self, node: Node) -> float:
        """With a middling number for each that the data decide. Two that make up a size still do."""
        if (known := self.of(node)) is not None or node.op not in _MEANINGS or node.height > 12:
            return (
                self.typical(node.args[2])
                if node.op == "select" and known is None
                else _UNCOUNTED
                if known is None
                else known
            )
        return _MEANINGS[node.op](*map(self.typical, node.args))

    def bytes_of(self, array: Node) -> float:
        if not isinstance(array.type, ArrayType):
            return math.inf
        return math.prod(max(self.typical(extent), 1) for extent in array.type.shape) * array.type.element.size

    def is_exact(self, loop: Fork) -> bool:
        """Whether `trips` is more than a guess."""
        return isinstance(loop.dim.extent, Const) or (self.are_given and loop.dim.extent.is_known_at_entry)

    def odds(self, branch: If) -> float:
        """That it takes its first side."""
        is_seldom = [
            always_fails(block) or any(loop.is_remainder for loop in loops_in(block)[:1]) for block in branch.blocks
        ]
        if any(is_seldom):
            return 0.0 if is_seldom[0] else 1.0
        if any(node.op.endswith("_overflows") for node in operands_first([branch.condition])):
            return 0.01 if branch.condition.op.endswith("_overflows") else 0.99
        if not any(
            branch.blocks
        ):  # it guards a costly operation, and if that were mostly needed it would not be worth it
            costs = [arithmetic_cost(values, {*operands_first([branch.condition])}) for *_, values in branch.arms]
            return 0.25 if costs[0] > costs[1] else 0.75
        if self._beats_a_record(branch):
            return 0.02
        truth = self.of(branch.condition) if self.are_given else None
        certainty = 1.0 if branch.condition.is_known_at_entry else 0.9
        return 0.5 if truth is None else certainty if truth else 1 - certainty

    def _beats_a_record(self, branch: If) -> bool:
        """Whether it compares with something that it then replaces, as a search does. In a long loop that is rare."""
        if branch.condition.op not in ("lt", "le") or branch.otherwise or not self._editor.holds(branch):
            return False
        loops = [outer for outer in self._editor.ancestors(branch) if isinstance(outer, Loop)]
        reads = (read for read in self._editor.block_of(branch) if isinstance(read, Read))
        held = {*branch.condition.args, *(read.array for read in reads if read.result in branch.condition.args)}
        records = {merge.if_false for merge in branch.merges} & held
        return bool(loops) and not records.isdisjoint(loops[-1].params) and self.trips(loops[-1]) >= _MANY_RIVALS

    def odds_of_reaching(self, statement: Statement) -> float:
        path = [*self._editor.ancestors(statement), statement]
        sides = (
            (own, self._editor.block_of(inner) is own.then) for own, inner in pairwise(path) if isinstance(own, If)
        )
        return math.prod(self.odds(branch) if is_first else 1 - self.odds(branch) for branch, is_first in sides)

    def statements_run(self, block: Block) -> float:
        """Each time that the block runs."""
        total = 0.0
        for statement in block:
            if isinstance(statement, If):
                odds = self.odds(statement)
                total += odds * self.statements_run(statement.then) + (1 - odds) * self.statements_run(
                    statement.otherwise
                )
            total += (
                self.trips(statement) * (1 + self.statements_run(statement.body)) if isinstance(statement, Loop) else 1
            )
        return total

    def share_of(self, loops: Sequence[Loop]) -> float:
        """Of all the statements that a call runs, for loops of one block. Without sizes, any may be most of them."""
        return min(self.runs_of(loops[0]) * self.statements_run([*loops]) / self._all_work, 1) if self.are_given else 1

    @cached_property
    def _all_work(self) -> float:
        return max(self.statements_run(self._editor.function.body), 1)

    def runs_of(self, statement: Statement) -> float:
        """How often a call reaches it, if it takes the branches on the way."""
        return math.prod(self.trips(outer) for outer in self._editor.ancestors(statement) if isinstance(outer, Loop))


def _sources_in(statement: Statement, lengths: set[Var]) -> Iterator[tuple[Node, Node | Loop]]:
    """The size of an array is taken to stay as it starts."""
    if isinstance(statement, Bind):
        yield statement.result, statement.value
    elif isinstance(statement, If):
        yield from ((merge.result, merge.if_true) for merge in statement.merges if merge.result.type is I64)
    elif isinstance(statement, Loop):
        sizes = {size for param in statement.params for size in sizes_in(param)}
        yield from ((v, c.init) for c in statement.carries if c.param in sizes for v in (c.param, c.result))
        # As the number of elements that a mask selects is.
        yield from ((c.result, statement) for c in statement.carries if c.init is ZERO and c.result in lengths)
        yield from ((dim.index, statement) for dim in getattr(statement, "dims", ()))
