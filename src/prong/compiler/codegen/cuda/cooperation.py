"""Print a kernel whose lanes meet on keys: in a cooperation, or to make one atomic update for each element.

    before                                   after
    if c:                                    on = c
        r = cooperate on m: ...              if (all lanes are on)
                                                 for each distinct m, by match and shuffle: together, for its lanes
                                             else alone, for the lanes that are on

A warp goes in step through the branches and loops round a cooperation, with a flag for each lane that says whether it
is really there. So whether the whole warp has arrived never depends on timing, and every warp operation has all 32
lanes. All other statements run under the flag: a lane does nothing outside its own group, and so cannot fault there.
For a spread loop, the lanes take its inputs from a member of the group.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import groupby

from prong.compiler.analysis.gpu import WARP
from prong.compiler.analysis.uniformity import Uniformity, is_spread
from prong.compiler.codegen.common import data_of, merges_of
from prong.compiler.codegen.cuda.kernel import Kernel, Printer, atomic_update
from prong.compiler.ir import monoids
from prong.compiler.ir.loops import Fork, Loop, While
from prong.compiler.ir.nodes import Node, Var, operands_first
from prong.compiler.ir.queries import holds_cooperation, used_in, walk
from prong.compiler.ir.statements import Block, Call, Cooperate, If, Statement

_ANY = f"prong::any<{WARP}>"


def meets_on_keys(statement: Statement) -> bool:
    return holds_cooperation(statement) or any(map(_updates_by_key, walk([statement])))


def _updates_by_key(statement: Statement) -> bool:
    return isinstance(statement, Call) and statement.attributes.get("by_key", False)


class WarpPrinter(Printer):
    _uniformity: Uniformity
    _is_together = False

    def kernel(self, name: str) -> Kernel:
        self.source.declares_first = True
        return super().kernel(name)

    @property
    def in_step(self) -> int:
        return max(self._group, WARP)

    def share(self, fork: Fork, first: str, step: str, advance: Callable[[], None]) -> None:
        is_one_to_a_thread = fork is not self._fork or self._group == 1
        if not (is_one_to_a_thread and meets_on_keys(fork)) or self._is_together:
            return super().share(fork, first, step, advance)
        source, self._uniformity = self.source, Uniformity(fork)
        extent, index = source.value(fork.dim.extent), source.bind(fork.dim.index, source.name("at"))
        goes_on = f"{_ANY}({index} < {extent}) && !{_ANY}(has_failed)"
        with source.braces(f"for (i64 {index} = {first}; {goes_on}; {index} += {step})"):
            self._in_step(fork.body, on := source.variable("bool", f"{index} < {extent}"))
            with self._only(on):
                advance()
        return None

    @contextmanager
    def _only(self, on: str) -> Iterator[None]:
        outer, self.escape = self.escape, self.source.name("after")
        with self.source.braces(f"if ({on} && !has_failed)", forgets=False):
            yield
            self.source.line(f"{self.escape}:;")
        self.escape = outer

    def _needs_the_warp(self, statement: Statement) -> bool:
        spreads = self._is_together and any(is_spread(inner, self._uniformity) for inner in walk([statement]))
        return spreads or meets_on_keys(statement)

    def _in_step(self, block: Block, on: str) -> None:
        for needs_the_warp, run in groupby(block, self._needs_the_warp):
            if not needs_the_warp:
                with self._only(on):
                    self.block(list(run))
                continue
            for statement in list(run):
                if isinstance(statement, Cooperate):
                    self._cooperate(statement, on)
                elif isinstance(statement, Call):
                    self._update_by_key(statement, on)
                elif isinstance(statement, If):
                    self._both_sides(statement, on)
                elif self._is_together and is_spread(statement, self._uniformity):
                    self._spread(statement, on)
                elif isinstance(statement, Loop):
                    self._until_all_leave(statement, on)

    def _update_by_key(self, update: Call, on: str) -> None:
        """Each lane takes in the terms of the next 1, 2, 4 and so on with its key. The first then has them all."""
        source, (table, offset, term) = self.source, self.source.values(update.arguments)
        total, theirs = Var(update.arguments[2].type), Var(update.arguments[2].type)
        own, is_there = source.define(total, term), source.variable("bool", f"{on} && !has_failed")
        peers = source.variable("u32", f"prong::peers({is_there}, {table} + {offset})")
        after = source.variable("int", f"__ffs({peers} & ~1u << threadIdx.x % {WARP}) - 1")
        with source.braces(f"while ({_ANY}({after} >= 0))"):
            source.define(theirs, f"prong::of_lane({own}, {after} & {WARP - 1})")
            beyond = source.variable("int", f"prong::of_lane({after}, {after} & {WARP - 1})")
            with source.braces(f"if ({after} >= 0)"):
                source.assign([total], [monoids.combine(update.attributes["monoid"], total, theirs)])
                source.line(f"{after} = {beyond};")
        with source.braces(f"if ({is_there} && __ffs({peers}) - 1 == threadIdx.x % {WARP})"):
            source.line(f"{atomic_update(update, table, offset, own)};")

    def _side(self, branch: If, is_then: bool, on: str) -> None:
        merges = merges_of(branch)
        self._in_step(branch.then if is_then else branch.otherwise, on)
        with self._only(on):
            self.source.assign([m.result for m in merges], [m.if_true if is_then else m.if_false for m in merges])

    def _both_sides(self, branch: If, on: str) -> None:
        source, condition = self.source, self.source.value(branch.condition)
        for merge in merges_of(branch):
            source.define(merge.result, "{}")
        for is_then, test in ((True, condition), (False, f"!{condition}")):
            with source.braces():
                self._side(branch, is_then, source.variable("bool", f"{on} && {test}"))

    def _until_all_leave(self, loop: Loop, on: str) -> None:
        source, carries = self.source, data_of(loop)
        for carry, init in zip(carries, source.values([carry.init for carry in carries]), strict=True):
            source.bind(carry.result, source.define(carry.param, init))
        stays, count = source.variable("bool", on), source.name("at")
        with source.braces(f"for (i64 {count} = 0;; ++{count})"):
            if isinstance(loop, Fork):
                test = f"{source.bind(loop.dim.index, count)} < {source.value(loop.dim.extent)}"
            else:
                assert isinstance(loop, While)
                test = source.value(loop.condition)
            source.line(f"if (!{_ANY}({stays} = {stays} && !has_failed && {test})) break;")
            self._in_step(loop.body, stays)
            with self._only(stays):
                source.assign([carry.param for carry in carries], [carry.next for carry in carries])

    def _cooperate(self, region: Cooperate, on: str) -> None:
        source, keys = self.source, self.source.values(region.keys)
        for merge in merges_of(region):
            source.define(merge.result, "{}")
        with source.braces(f"if ({_ANY}(!{on} || has_failed))"):
            self._side(region, False, on)
        with source.braces("else"):
            matches = (f"__match_any_sync(prong::ALL_LANES, i64({key}))" for key in keys)
            alike = source.variable("u32", " & ".join(["prong::ALL_LANES", *matches]))
            waiting = source.variable("u32", "prong::ALL_LANES")
            with source.braces(f"while ({waiting})"):
                leader = source.variable("int", f"__ffs({waiting}) - 1")
                members = source.variable("u32", f"prong::of_lane({alike}, {leader})")
                for shared, key in zip(region.shared, keys, strict=True):
                    source.define(shared, f"prong::of_lane({key}, {leader})")
                was_together, self._is_together = self._is_together, True
                self._side(region, True, source.variable("bool", f"{members} >> threadIdx.x % {WARP} & 1"))
                self._is_together = was_together
                source.line(f"{waiting} &= ~{members};")

    def _spread(self, fork: Fork, on: str) -> None:
        source, results = self.source, [carry.result for carry in data_of(fork)]
        names = [source.define(result, "{}") for result in results]
        present = source.variable("u32", f"__ballot_sync(prong::ALL_LANES, {on} && !has_failed)")
        with source.braces(f"if ({present})"):
            for node in self._inputs(fork):
                source.define(node, f"prong::of_lane({source.value(node)}, __ffs({present}) - 1)")
            self.reduce(fork, WARP)
            source.line(f"has_failed = {_ANY}(has_failed);")
            for name, total in zip(names, source.values(results), strict=True):
                source.line(f"{name} = {total};")

    def _inputs(self, fork: Fork) -> list[Node]:
        """What it uses of the values that this thread has computed."""
        roots = used_in([fork])
        held = {node for node in operands_first(roots) if self.source.has(node)}
        used = [*roots, *(arg for node in operands_first(roots, set(held)) for arg in node.args)]
        return [node for node in dict.fromkeys(used) if node in held]
