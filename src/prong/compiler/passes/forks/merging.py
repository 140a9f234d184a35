"""Join forks of equal extents that follow one another into one.

    before                                   after
    t = fork i < n: write t[i], a[i] * 2     t, a = fork i < n:
    a = fork j < n: write a[j], t[j] + 1         write t[i], a[i] * 2
                                                 write a[i], a[i] * 2 + 1

A later body reads an earlier one's array as it is within the iteration. That is the same value unless some iteration of
the later fork meets a *later* iteration of the earlier fork, which dependence analysis must rule out. The automatic
pass asks for more: no two iterations may meet at all, so that the merged fork is still free to run in parallel.

A statement between the forks is moved above them if it is independent of the earlier ones, and else below them if the
later ones are independent of it. Neither merging nor moving may change what an error shows (`analysis/effects.py`).
A check that only repeats an earlier fork's, at the same index, can never fail.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.dependence import EARLIER, LATER, Access, Conflict, DependenceTest, accesses_in, array_name
from prong.compiler.analysis.effects import ERRORS_IN_ORDER, Effects, is_pythons_error
from prong.compiler.analysis.ranges import Facts
from prong.compiler.analysis.reductions import classify
from prong.compiler.builder.builder import Builder, Index
from prong.compiler.builder.outlining import facts_at_entry
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import SEQUENTIAL, Dim, Fork
from prong.compiler.ir.nodes import Node, is_collection, is_scalar, variables_in
from prong.compiler.ir.queries import defined_in, used_in, walk
from prong.compiler.ir.statements import Block, Read, Statement, Write
from prong.compiler.ir.summation import pairwise_sums
from prong.compiler.passes.cleanup.simplify import builder_for

_MOST_MEMBERS = 32
_MOST_SCALARS = 12  # more would not stay in registers


class Group:
    """Forks that can become one."""

    def __init__(self, first: Fork, buffers: Buffers, facts: Facts) -> None:
        self.members: list[Fork] = []
        self.dims = first.dims
        self.results: set[Node] = set()
        self.used: set[Node] = set()
        self._buffers, self._facts = buffers, facts
        self._accesses: dict[Node, list[Access]] = defaultdict(list)
        self._versions: dict[Node, Node] = {}  # by buffer, the value that the next member must use
        self._inside: set[Node] = set()
        self.sunk: Block = []  # the statements between the members that must follow them
        self._pending: Block = []  # those that will, if another member joins
        self._effects = Effects()  # of the members

    def blocker(self, fork: Fork, directions: Sequence[int]) -> Conflict | str | None:
        """Why `fork` cannot join. Its iterations must not meet the members' iterations in these directions."""
        if len(fork.dims) != len(self.dims) or not all(
            self._facts.equal(a.extent, b.extent) for a, b in zip(fork.dims, self.dims, strict=True)
        ):
            return "their extents may differ"
        forks = (*self.members, fork)
        if any(each.pairwise for each in forks) and not all(
            each.reorders or self._sums_nothing(each) for each in forks
        ):
            return "one is a sum that needs its own order for accuracy, and the other must keep the written order"
        if not (self._can_pass_members(fork) or self._only_repeats_checks(fork)):
            return ERRORS_IN_ORDER
        outer = self._outer_values(fork)
        if any(not is_collection(value) and value in self.results for value in outer):
            return "the second needs the final value of a reduction of the first"
        versions = dict(self._versions)
        for array in filter(is_collection, outer):
            buffer = self._buffers.identity(array)
            if versions.setdefault(buffer, array) is not array or self._buffers.is_shared(array):
                return f"`{array_name(array)}` may share memory with another array, or is needed as it was earlier"
        if not all(self._buffers.keeps_its_buffer(carry) for carry in fork.carries if is_collection(carry.init)):
            return "an array becomes another from one iteration to the next"
        tester = DependenceTest(self._facts, self.dims, self._inside | defined_in([fork]))
        for buffer, own in self._aligned(fork).items():
            # Reading what it is overwriting, a fork expects the old elements. Merged, it reads the current ones.
            old = [access for access in own if access.array in fork.consumes]
            if conflict := tester.find(self._accesses[buffer], own, directions) or tester.find(old, own):
                return conflict
        return None

    def _sums_nothing(self, fork: Fork) -> bool:
        return all(map(is_collection, fork.results)) and (
            fork.independent or classify(fork, self._facts).is_independent
        )

    def _can_pass_members(self, statement: Statement) -> bool:
        return self._effects.commutes_with(Effects.of([statement], self._buffers))

    def _only_repeats_checks(self, fork: Fork) -> bool:
        """Whether it has no other effect, and cannot raise in an iteration that the members have come through."""
        if not self._effects.commutes_with(replace(Effects.of([fork], self._buffers), errors=frozenset())):
            return False
        rewriter = Rewriter(builder := Builder(self._facts.copy()), thorough=True)
        builder.facts.enter(self.members[0])
        for each in (*self.members, fork):
            builder.block = []
            rewriter.iteration(each, [dim.index for dim in self.dims], [carry.param for carry in each.carries])
        return not any(map(is_pythons_error, walk(builder.block)))

    def _outer_values(self, fork: Fork) -> list[Node]:
        inside = defined_in([fork])
        return [variable for variable in variables_in(used_in([fork])) if variable not in inside]

    def _aligned(self, fork: Fork) -> dict[Node, list[Access]]:
        """The fork's accesses by buffer, in terms of the group's indices."""
        indices: dict[Node, Node] = {own.index: dim.index for own, dim in zip(fork.dims, self.dims, strict=True)}
        found = defaultdict(list)
        for access in accesses_in(fork.body):
            found[self._buffers.identity(access.array)].append(access.substituted(indices))
        return found

    def can_follow(self, statement: Statement) -> bool:
        """Whether the members can be moved below a statement that is after them."""
        needs_results = not self.results.isdisjoint(variables_in(used_in([statement])))
        is_in_the_way = needs_results or self._buffers.may_overwrite(statement, self.used)
        return not is_in_the_way and self._can_pass_members(statement)

    def has_room_for(self, fork: Fork) -> bool:
        carries = [carry for member in (*self.members, fork) for carry in member.carries]
        return len(carries) <= _MOST_MEMBERS and sum(is_scalar(carry.param) for carry in carries) <= _MOST_SCALARS

    def must_wait(self, statement: Statement) -> bool:
        """Whether it has to stay after something that sinks below the members."""
        below = self.sunk + self._pending
        arrays = {value for earlier in below for value in earlier.operands if is_collection(value)}
        uses = variables_in(used_in([statement]))
        is_shared = any(map(self._buffers.is_shared, [*arrays, *filter(is_collection, uses)])) and bool(below)
        if below and not Effects.of(below, self._buffers).commutes_with(Effects.of([statement], self._buffers)):
            return True
        return is_shared or not (defined_in(below).isdisjoint(uses) and arrays.isdisjoint(statement.consumes))

    def sink(self, statement: Statement) -> None:
        self._pending.append(statement)

    def add(self, fork: Fork) -> None:
        self.members.append(fork)
        self._effects |= Effects.of([fork], self._buffers)
        self.sunk, self._pending = self.sunk + self._pending, []
        outer = self._outer_values(fork)
        self.used.update(outer)
        self.results.update(fork.results)
        self._inside |= defined_in([fork])
        self._versions.update(
            (self._buffers.identity(array), array) for array in (*outer, *fork.results) if is_collection(array)
        )
        for buffer, accesses in self._aligned(fork).items():
            self._accesses[buffer] += accesses

    def emit(self, rewriter: Rewriter, dims: Sequence[Dim], independent: bool) -> None:
        """Emit the merged fork, and bind the members' results."""
        key = self._buffers.holder
        firsts: dict[object, Node] = {}
        for carry in (carry for member in self.members for carry in member.carries):
            firsts.setdefault(key(carry), carry.init)

        def body(index: Index, values: list[Node]) -> list[Node]:
            current = dict(zip(firsts, values, strict=True))
            for member in self.members:
                arrays = [array for array in self._outer_values(member) if self._buffers.identity(array) in current]
                with rewriter.scope():
                    rewriter.bind(arrays, [current[self._buffers.identity(array)] for array in arrays])
                    nexts = rewriter.iteration(member, index, [current[key(carry)] for carry in member.carries])
                current.update(zip(map(key, member.carries), nexts, strict=True))
            return list(current.values())

        rewriter.builder.span = self.members[-1].span
        dims = [replace(own, index=own.index.fresh(), extent=rewriter.node(own.extent)) for own in dims]
        flags: dict[str, Any] = {
            "reorders": any(m.reorders for m in self.members)
            and all(m.reorders or self._sums_nothing(m) for m in self.members),
            "pairwise": any(m.pairwise for m in self.members),
        }
        sums = {key(carry) for member in self.members for carry in pairwise_sums(member)}
        inits, reductions = rewriter.nodes(firsts.values()), ["add" if own in sums else SEQUENTIAL for own in firsts]
        values = rewriter.builder.fork(dims, inits, body, reductions, independent=independent, **flags)
        results = dict(zip(firsts, values, strict=True))
        for member in self.members:
            rewriter.bind(member.results, [results[key(carry)] for carry in member.carries])


def merge_neighbours(function: Function, may_change: Callable[[Fork], bool]) -> int:
    if not any(isinstance(statement, Fork) and statement.independent for statement in walk(function.body)):
        return 0
    merger = _Merger(function, may_change)
    merger.function(function)
    return merger.count


class _Merger(Rewriter):
    def __init__(self, function: Function, may_change: Callable[[Fork], bool]) -> None:
        super().__init__(builder_for(function))
        self._may_change = may_change
        self.count, self._notes = 0, function.notes
        self._buffers = Buffers(function.body)
        self._plans: dict[Statement, Group | None] = {}  # a group is emitted in place of its last member
        self._plan(function.body, function.returns, facts_at_entry(function))

    def statement(self, statement: Statement) -> None:
        if statement not in self._plans:
            super().statement(statement)
        elif group := self._plans.pop(statement):
            self.count += len(group.members) - 1
            self._notes += [
                (member.span, f"fused into the loop at line {statement.span.line}") for member in group.members[:-1]
            ]
            group.emit(self, group.members[-1].dims, independent=True)
            for sunk in group.sunk:
                self.builder.span = sunk.span
                super().statement(sunk)

    def _plan(self, block: Block, yields: Sequence[Node], facts: Facts) -> None:
        needs = [set(variables_in(used_in([statement]))) for statement in block]
        last_use: dict[Node, int] = {value: position for position, values in enumerate(needs) for value in values}
        last_use.update(dict.fromkeys(yields, len(block)))
        group: Group | None = None
        for position, statement in enumerate(list(block)):
            for inner in statement.blocks:
                with facts.inside(statement, inner):
                    self._plan(inner, statement.yields, facts)
            if isinstance(statement, Fork) and statement.independent and self._may_change(statement):
                is_last_use = all(last_use[array] == position for array in statement.consumes)
                group = self._group_for(statement, group, facts) if is_last_use else None
                if group is None:
                    continue
                group.add(statement)
                self._plans.update(dict.fromkeys([*group.members, *group.sunk]))
                self._plans[statement] = group
            elif group and (statement.blocks or not group.can_follow(statement) or group.must_wait(statement)):
                if isinstance(statement, Read | Write) and len(group.sunk) < _MOST_MEMBERS:
                    group.sink(statement)
                else:
                    group = None

    def _group_for(self, fork: Fork, group: Group | None, facts: Facts) -> Group | None:
        """The open group if it can join that, or else a new one if it can be a member at all."""
        if group and group.has_room_for(fork) and not (group.must_wait(fork) or group.blocker(fork, (LATER, EARLIER))):
            return group
        group = Group(fork, self._buffers, facts)
        return None if group.blocker(fork, ()) else group
