"""The reductions of a fork on lanes.

Most keep a partial result in each lane, and are combined at the end by halving the vectors until one lane is left. A
search (`if x > best`) must end with the first of equal extremes, so each of its lanes also remembers when it last
improved, unless the search itself keeps the index.

A float sum or product whose order is fixed keeps nothing in the lanes. The body runs from the identity, which leaves a
vector of terms, and these go in turn into one running value, or into the eight partial sums of a pairwise block.
"""

from collections.abc import Sequence
from functools import partial, reduce

from prong.compiler.analysis.reductions import key_of
from prong.compiler.codegen.common import data_of
from prong.compiler.codegen.cpu import partial_sums
from prong.compiler.codegen.cpu.emitter import Emitter
from prong.compiler.codegen.llvm import arithmetic
from prong.compiler.codegen.llvm.text import Value, constant, vector
from prong.compiler.ir import monoids
from prong.compiler.ir.loops import Carry, Fork
from prong.compiler.ir.statements import OVERFLOW, If
from prong.compiler.ir.summation import PARTIALS, pairwise_sums
from prong.compiler.ir.types import BOOL, I32, I64


class Partials:
    """The state that goes round a fork on lanes: a value for each carry, then the times of each search."""

    def __init__(self, emitter: Emitter, fork: Fork) -> None:
        self._emitter, self._code, self._fork = emitter, emitter.code, fork
        self.carries = data_of(fork)
        # By their places in the state, the reductions whose order is fixed, and how many values each accumulates in.
        sums = pairwise_sums(fork)
        self._widths = {
            k: PARTIALS if c in sums else 1
            for k, c in enumerate(self.carries)
            if c in sums or monoids.is_ordered(c.reduction)
        }
        keys = [c for c in self.carries if c.reduction in (monoids.FIRST_MAX, monoids.FIRST_MIN)]
        kept = {key_of(fork, c): k for k, c in enumerate(self.carries) if _keeps_the_index(fork, c)}
        self._searches = [key for key in keys if key not in kept]
        own = {key: k for k, key in enumerate(self._searches, len(self.carries))}
        self._time_of = {key: kept[key] if key in kept else own[key] for key in keys}  # its place in the state
        is_short = fork.dim.index.bounds is not None and fork.dim.index.bounds[1] < 2**31 - fork.dim.lanes
        self._times = [I32 if is_short and key.param.scalar.size <= 4 else I64 for key in self._searches]

    def _identity(self, k: int, lanes: int) -> Value:
        identity = monoids.identity(self.carries[k].reduction, self.carries[k].param.scalar)
        return constant(identity.value, identity.scalar, lanes)

    def starts(self) -> list[Value]:
        lanes = self._fork.dim.lanes
        firsts = [
            self._emitter.value(carry.init)
            if self._widths.get(k) == 1
            else self._identity(k, self._widths.get(k, lanes))
            for k, carry in enumerate(self.carries)
        ]
        return firsts + [constant(0, type_, lanes) for type_ in self._times]

    def params(self, state: Sequence[Value]) -> list[Value]:
        """What the body is given for the carries."""
        lanes = self._fork.dim.lanes
        return [self._identity(k, lanes) if k in self._widths else state[k] for k in range(len(self.carries))]

    def advanced(self, index: Value, before: Sequence[Value], nexts: list[Value]) -> list[Value]:
        """The state after the iterations from `index` on have given the carries these values."""
        code, lanes, state = self._code, self._fork.dim.lanes, list(nexts)
        for k, total in zip(self._widths, self._with_terms(before, nexts), strict=True):
            state[k] = total
        for key, type_, time in zip(self._searches, self._times, before[len(nexts) :], strict=True):
            steps = vector([constant(lane, type_) for lane in range(lanes)])
            now = code.binary("add", code.splat(arithmetic.resize(code, index, type_), lanes), steps)
            position = self.carries.index(key)
            state.append(code.select(self._beats(key, nexts[position], before[position]), now, time))
        return state

    def _with_terms(self, before: Sequence[Value], terms: Sequence[Value]) -> list[Value]:
        """The reductions whose order is fixed. Taking terms one by one is slow, so a vector with none is skipped."""
        code, lanes = self._code, self._fork.dim.lanes

        def folded() -> list[Value]:
            totals = {k: before[k] for k in self._widths}
            for k, width in self._widths.items():
                for first in range(0, lanes, width):
                    some = code.shuffle(terms[k], range(first, first + width))
                    totals[k] = self._applied(self.carries[k], totals[k], some)
            return list(totals.values())

        def has_terms(k: int) -> Value:
            word = I32 if self.carries[k].param.scalar.size == 4 else I64
            bits = (code.convert("bitcast", value, word) for value in (terms[k], self._identity(k, lanes)))
            return code.binary("icmp ne", *bits)

        kept = [self.carries[k] for k in self._widths]
        if not kept or not all(monoids.is_ordered(c.reduction) and _is_conditional(self._fork, c) for c in kept):
            return folded()
        has_any = code.any(reduce(partial(code.binary, "or"), map(has_terms, self._widths)))
        return code.branch(has_any, folded, lambda: [before[k] for k in self._widths])

    def totals(self, state: list[Value]) -> list[Value]:
        """For each carry, its initial value combined with every lane."""
        code, inits = self._code, [self._emitter.value(carry.init) for carry in self.carries]
        halved = self.params(state) + state[len(inits) :]
        while halved and halved[0].lanes > 1:
            half = halved[0].lanes // 2
            low, high = ([code.shuffle(v, range(start, start + half)) for v in halved] for start in (0, half))
            halved = self._combined(low, high)
        totals = self._combined(inits, halved, is_a_first=True)
        for k, carry in enumerate(self.carries):
            if carry.reduction == monoids.CHECKED_ADD:
                self._check_total(inits[k], state[k])
            elif self._widths.get(k) == 1:
                totals[k] = state[k]
            elif k in self._widths:
                partials = [code.lane(state[k], lane) for lane in range(PARTIALS)]
                is_short = self._emitter.value(self._fork.dim.extent < PARTIALS)
                totals[k] = self._applied(carry, inits[k], partial_sums.joined(code, partials, is_short))
        return totals

    def _check_total(self, init: Value, lanes: Value) -> None:
        """In 128 bits, since a few of the lanes together may overflow where all of them do not."""
        code, total = self._code, "0"
        for value in (init, *(code.lane(lanes, lane) for lane in range(lanes.lanes))):
            total = code.let(f"add i128 {total}, {code.let(f'sext {value} to i128', None).text}", None).text
        shifted = code.let(f"add i128 {total}, {2**63}", None).text
        overflows = code.let(f"icmp uge i128 {shifted}, {2**64}", BOOL)
        self._emitter.fail_if(overflows, lambda: self._emitter.report(OVERFLOW, self._fork.span, []))

    def _beats(self, key: Carry, later: Value, earlier: Value) -> Value:
        pair = [earlier, later] if key.reduction == monoids.FIRST_MAX else [later, earlier]
        return arithmetic.simple(self._code, "lt", key.param.scalar, pair)

    def _combined(self, a: list[Value], b: list[Value], is_a_first: bool = False) -> list[Value]:
        """If `a` came before all of `b`, it needs no times."""
        code, takes_b = self._code, {}
        for key, time in self._time_of.items():
            mine, theirs = a[self.carries.index(key)], b[self.carries.index(key)]
            takes_b[key] = self._beats(key, theirs, mine)
            if not is_a_first:
                is_tie = arithmetic.simple(code, "eq", key.param.scalar, [mine, theirs])
                is_earlier = code.binary("and", is_tie, code.binary("icmp slt", b[time], a[time]))
                takes_b[key] = code.binary("or", takes_b[key], is_earlier)
        result = []
        for carry, x, y in zip([*self.carries, *self._searches], a, b, strict=False):
            leader = key_of(self._fork, carry) if carry.reduction == monoids.PAYLOAD else carry
            result.append(code.select(takes_b[leader], y, x) if leader in takes_b else self._applied(carry, x, y))
        return result

    def _applied(self, carry: Carry, a: Value, b: Value) -> Value:
        return arithmetic.simple(self._code, monoids.operation_of(carry.reduction), carry.param.scalar, [a, b])


def _is_conditional(fork: Fork, carry: Carry) -> bool:
    return carry.next.op == "select" or any(isinstance(s, If) and carry.next in s.results for s in fork.body)


def _keeps_the_index(fork: Fork, carry: Carry) -> bool:
    if carry.reduction != monoids.PAYLOAD or carry.next.op != "select" or carry.param.type not in (I32, I64):
        return False
    index = fork.dim.index
    fits = carry.param.type is I64 or (index.bounds is not None and index.bounds[1] < 2**31)
    return fits and carry.next.args[1] is index.cast(carry.param.scalar)
