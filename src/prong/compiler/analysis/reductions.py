"""What kind of reduction each value carried by a fork is, and so whether its iterations may run in any order.

An array is PARALLEL if it comes round in its own buffer and no two iterations meet in it. A scalar is a monoid if
everything that depends on it only feeds it, through one associative operation, whatever branches and loops lie between.

Rounding makes no float operation associative. A float sum is a monoid only in a fork that says it may be reordered, and
a float product never is: a part of it could overflow where no prefix does. If each iteration brings one term, either
can still be an *ordered* reduction, whose terms are computed at once and then combined as written.
"""

import math
from collections import defaultdict
from dataclasses import dataclass

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.dependence import LATER, DependenceTest, accesses_in, array_name, by_buffer
from prong.compiler.analysis.ranges import Facts
from prong.compiler.ir import fold
from prong.compiler.ir.loops import PARALLEL, SEQUENTIAL, Carry, Fork, Loop, While
from prong.compiler.ir.monoids import CHECKED_ADD, COMMUTATIVE, FIRST_MAX, FIRST_MIN, IN_ORDER, PAYLOAD
from prong.compiler.ir.nodes import FALSE, TRUE, Node, is_collection, operands_first, variables_in
from prong.compiler.ir.queries import used_in
from prong.compiler.ir.statements import Bind, Block, Check, If

_UNCHANGED, _OVERFLOW_TEST, _OTHER_USE = "unchanged", "overflow test", "other use"
_MODEST_TERM = 2**32
_SETS_A_FLAG: dict[Node, str] = {TRUE: "or", FALSE: "and"}


@dataclass(frozen=True)
class Dependences:
    reductions: list[str]  # for each carry
    blocker: str | None  # why the iterations must keep their order, if they must
    is_independent: bool  # whether they touch disjoint elements of the arrays that the fork carries
    in_order: list[str] | None = None  # the reductions, if ordered ones are all that stands in the way


def classify(fork: Fork, facts: Facts) -> Dependences:
    """`facts` hold just outside the fork."""
    buffers = Buffers([fork])
    groups = {} if fork.independent else by_buffer(accesses_in(fork.body), buffers)
    tester = None if fork.independent else DependenceTest.of(facts, fork)
    reductions, blockers, searches = [], {}, _searches(fork)
    for carry in fork.carries:
        kind, blocker = PARALLEL, None
        if not is_collection(carry.param):
            kind, blocker = (searches[carry], None) if carry in searches else monoid_of(fork, carry)
        elif not buffers.keeps_its_buffer(carry):
            blocker = f"`{array_name(carry.param)}` becomes another array from one iteration to the next"
        elif tester is not None:
            own = [a for a in groups[buffers.identity(carry.param)] if a.array is not carry.init]
            conflict = tester.find(own, own, [LATER])
            blocker = None if conflict is None else str(conflict)
        reductions.append(SEQUENTIAL if blocker else kind)
        blockers.update({carry: blocker} if blocker else {})
    if not blockers:
        return Dependences(reductions, None, True)
    is_independent = not any(is_collection(carry.param) for carry in blockers)
    ordered = {carry: ordered_reduction(fork, carry) for carry in blockers} if is_independent else {}
    first = min(blockers, key=lambda carry: (not is_collection(carry.param), bool(ordered.get(carry))))
    in_order = [ordered.get(carry) or kind for carry, kind in zip(fork.carries, reductions, strict=True)]
    return Dependences(reductions, blockers[first], is_independent, None if SEQUENTIAL in in_order else in_order)


def monoid_of(fork: Fork, carry: Carry) -> tuple[str, str | None]:
    name = f"`{carry.param.name}`" if carry.param.name else "a value"
    monoid, flow = _operation_of(fork, carry)
    if monoid is None:
        return SEQUENTIAL, f"each iteration needs {name} from the one before"
    if carry.param.scalar.is_float and monoid == "mul":
        return SEQUENTIAL, f"{name} is a float product, which could overflow in any order but the written one"
    if carry.param.scalar.is_float and monoid in COMMUTATIVE and not fork.reorders:
        return SEQUENTIAL, f"{name} is accumulated in the written order"
    return CHECKED_ADD if flow.terms_checked else monoid, None


def ordered_reduction(fork: Fork, carry: Carry) -> str | None:
    """Its kind, if it is a float sum or product to which no iteration brings more than one term."""
    monoid, flow = _operation_of(fork, carry)
    return IN_ORDER.get(str(monoid)) if carry.param.scalar.is_float and flow.updates[carry.next] <= 1 else None


def may_overflow_in_part(fork: Fork, carry: Carry, facts: Facts) -> bool:
    """Whether a run of a sum's terms could pass 64 bits where no running total does. Small ones would take ages."""
    with facts.inside(fork):
        ends = [sign * end for term, sign in _flow_through(fork, carry).terms_checked for end in facts.interval(term)]
    return min(ends, default=0) < -_MODEST_TERM and max(ends) > _MODEST_TERM


def has_a_fragile_sum(fork: Fork, dependences: Dependences, facts: Facts) -> bool:
    """Whether to share out its iterations could raise an OverflowError that their order would not."""
    kinds = zip(fork.carries, dependences.reductions, strict=True)
    return any(kind == CHECKED_ADD and may_overflow_in_part(fork, carry, facts) for carry, kind in kinds)


def _operation_of(fork: Fork, carry: Carry) -> tuple[str | None, "_Flow"]:
    """The one operation through which the value goes round, if nothing else in the fork looks at it."""
    flow = _flow_through(fork, carry)
    if flow.is_read:
        return None, flow
    flow.forbid([other.next for other in fork.carries if other is not carry])
    monoid = flow.of(carry.next)
    is_folded = not flow.is_read and monoid in (*COMMUTATIVE, FIRST_MAX, FIRST_MIN)
    return monoid if is_folded and all(_builds_on_itself(*inner) for inner in flow.inner_carries) else None, flow


def _replacement(carry: Carry) -> tuple[Node, Node] | None:
    """The comparison under which the carried value is replaced, and what replaces it. Setting a flag is one too."""
    op, args = carry.next.op, carry.next.args
    if op == "select" and args[2] is carry.param and args[0].op == "lt":
        return args[0], args[1]
    if op == "or" and carry.param in args and (test := args[args[0] is carry.param]).op == "lt":
        return test, TRUE
    return None


def key_of(fork: Fork, payload: Carry) -> Carry | None:
    """The running extreme whose every improvement replaces `payload`, as the best value does an argmax's index."""
    if (replacement := _replacement(payload)) is None:
        return None
    test = replacement[0]
    keys = (key for key in fork.carries if key is not payload and key.param in test.args)
    return next((k for k in keys if k.next == fold.select(test, test.args[test.args[0] is k.param], k.param)), None)


def _searches(fork: Fork) -> dict[Carry, str]:
    """The keys and payloads of the argmins and argmaxes that nothing else in the fork looks at."""
    found: dict[Carry, str] = {}
    keys = {carry: key for carry in fork.carries if (key := key_of(fork, carry))}
    for key in dict.fromkeys(keys.values()):
        payloads = [carry for carry in keys if keys[carry] is key]
        (test, *tests), values = zip(*filter(None, map(_replacement, payloads)), strict=True)
        members = [key, *payloads]
        others = [carry.next for carry in fork.carries if carry not in members]
        used = variables_in([*used_in(fork.body), test.args[test.args[0] is key.param], *values, *others])
        if {member.param for member in members}.isdisjoint(used) and all(other is test for other in tests):
            found.update(
                {key: FIRST_MAX if test.args[0] is key.param else FIRST_MIN, **dict.fromkeys(payloads, PAYLOAD)}
            )
    return found


def accumulation_of(fork: Fork, carry: Carry) -> list[Node]:
    """The values through which a sum goes round the fork; none if `carry` is not a sum that may be reordered."""
    if fork.pairwise or monoid_of(fork, carry)[0] != "add":
        return []
    flow = _flow_through(fork, carry)
    flow.of(carry.next)
    return flow.dependents


class _Flow:
    """For each value that depends on the accumulator, the operation through which it does."""

    def __init__(self, accumulator: Node) -> None:
        self._status: dict[Node, str] = {accumulator: _UNCHANGED}
        self._seen = {accumulator}
        self.is_read = False
        self.terms_checked: list[tuple[Node, int]] = []  # by a test for overflow, each with its sign
        self.updates: dict[Node, float] = defaultdict(lambda: math.inf, {accumulator: 0})  # the most, on any path
        self.inner_carries: list[tuple[Loop, Carry]] = []  # those that start from it

    def of(self, root: Node) -> str | None:
        for node in operands_first([root], self._seen) if root.args and root not in self._seen else ():
            if not self._status.keys().isdisjoint(node.args):
                self._status[node] = self._through(node)
                before = max(self.updates[arg] for arg in node.args if arg in self._status)
                self.updates[node] = before + {"select": 0, "fma": math.inf}.get(node.op, 1)
        return self._status.get(root)

    @property
    def dependents(self) -> list[Node]:
        return list(self._status)

    def forbid(self, nodes: list[Node]) -> None:
        self.is_read |= any(map(self.of, nodes))

    def _through(self, node: Node) -> str:
        op, statuses = node.op, [self._status.get(arg) for arg in node.args]
        tainted = [status for status in statuses if status is not None]
        if op == "select":
            condition, a, b = node.args
            if statuses[0] is None:
                return _joined(*statuses[1:])
            is_extreme = condition.op == "lt" and {*condition.args} == {a, b} and statuses[1] is None
            return (
                _joined(FIRST_MAX if condition.args[0] is b else FIRST_MIN, statuses[2]) if is_extreme else _OTHER_USE
            )
        if len(tainted) > 1 or (op in ("sub", "sub_overflows") and statuses[0] is None):
            return _OTHER_USE
        if tainted[0] == _OVERFLOW_TEST:
            return _OVERFLOW_TEST if op in ("not", "or") else _OTHER_USE
        if op in ("add_overflows", "sub_overflows"):
            return _OVERFLOW_TEST if _joined("add", tainted[0]) == "add" else _OTHER_USE
        op = "add" if op == "sub" or (op == "fma" and statuses[2] is not None) else op
        return _joined(op, tainted[0]) if op in COMMUTATIVE else _OTHER_USE

    def _define(self, variable: Node, status: str | None) -> None:
        self._seen.add(variable)
        if status is not None:
            self._status[variable] = status

    def block(self, block: Block) -> None:
        for statement in block:
            match statement:
                case _ if self.is_read:  # nothing that follows could make it a reduction
                    return
                case Check(condition, _, values) if self.of(condition) == _OVERFLOW_TEST:
                    tests = (n for n in operands_first([condition]) if self._status.get(n) == _OVERFLOW_TEST)
                    self.terms_checked += [
                        (test.args[test.args[0] in self._status], -1 if test.op == "sub_overflows" else 1)
                        for test in tests
                        if test.op.endswith("_overflows")
                    ]
                    self.forbid(list(values))
                case Bind(result, value):
                    self._define(result, self.of(value))
                    self.updates[result] = self.updates[value]
                case If():
                    self._branch(statement)
                case Loop():
                    self._loop(statement)
                case _:
                    self.forbid(list(statement.operands))

    def _branch(self, branch: If) -> None:
        self.forbid(list(branch.operands))
        self.block(branch.then + branch.otherwise)
        for merge in branch.merges:
            sides = [self.of(merge.if_true), self.of(merge.if_false)]
            if sides != [None, None]:
                # Setting a flag is or-ing true into it.
                flags = [_SETS_A_FLAG.get(side) for side in (merge.if_true, merge.if_false)]
                sides = [side or flag for side, flag in zip(sides, flags, strict=True)]
                self._define(merge.result, _joined(*sides))
                self.updates[merge.result] = max(self.updates[merge.if_true], self.updates[merge.if_false])

    def _loop(self, loop: Loop) -> None:
        inits = [self.of(carry.init) for carry in loop.carries]
        for carry, init in zip(loop.carries, inits, strict=True):
            self._define(carry.param, init)
        self.forbid([loop.condition] if isinstance(loop, While) else [dim.extent for dim in getattr(loop, "dims", ())])
        self.block(loop.body)
        self.is_read |= sum(init is not None for init in inits) > 1  # it would be counted twice
        for carry, init in zip(loop.carries, inits, strict=True):
            status = self.of(carry.next)
            if init is None:
                self.is_read |= status is not None
            else:
                self.inner_carries.append((loop, carry))
            self._define(carry.result, init and _joined(init, status))


def _flow_through(loop: Loop, carry: Carry) -> _Flow:
    flow = _Flow(carry.param)
    flow.block(loop.body)
    return flow


def _builds_on_itself(loop: Loop, carry: Carry) -> bool:
    """Whether the next value comes from the carry's own param, and not only from outside the loop."""
    return _flow_through(loop, carry).of(carry.next) is not None


def _joined(a: str | None, b: str | None) -> str:
    if a is None or b is None:
        return _OTHER_USE
    return b if a == _UNCHANGED else a if b in (_UNCHANGED, a) else _OTHER_USE
