"""Range analysis: what is known about integers at one point of a program, and what follows from it.

A fact is a polynomial that is at least zero, filed under its newest atom. To prove `p >= 0`, the newest atom of `p`
is replaced by one of its bounds, which mention only older atoms, until a constant is left. Loop indices are newer than
the sizes that bound them, so this eliminates from the inside out.

Soundness: nodes wrap at 64 bits and polynomials do not. A node is read as its polynomial only where that polynomial's
interval fits in 64 bits; otherwise it is one opaque atom. "Not proved" is always a safe answer.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import islice

from prong.compiler.analysis.counterexamples import has_counterexample
from prong.compiler.analysis.intervals import Bound, Interval, clipped, fits, static_interval, sum_of_products, transfer
from prong.compiler.ir import fold, polynomial
from prong.compiler.ir.loops import Fork, Loop, While
from prong.compiler.ir.nodes import FALSE, TRUE, Const, Node, order, value_of
from prong.compiler.ir.polynomial import Polynomial
from prong.compiler.ir.statements import Block, If, Statement
from prong.compiler.ir.types import BOOL, F64, I64

Oracle = Callable[[Polynomial], bool]

_FUEL = 160  # steps for one proof
_INTERVAL_DEPTH = 5
_USEFUL = 4096  # a constant bound beyond this is a limit of the type, not a size


def _effort(atom: Node) -> int:
    """The fuel for a look inside it. Sizes that each follow from the last nest without end, so deep ones cost more."""
    return 1 if atom.height <= 10 else _FUEL // 4


class Facts:
    def __init__(self, assumptions: Iterable[Node] = ()) -> None:
        self._bounds: dict[Node, dict[Hashable, Bound]] = {}  # by atom, then by all but the constant term
        self._truths: dict[Node, bool] = {}
        self._undo: list[Callable[[], object]] = []
        self._intervals: dict[Node, Interval] = {}
        self._fuel = 0
        self._oracle: Oracle | None = None
        self._granted: list[Polynomial] = []
        for assumption in assumptions:
            self.assume(assumption)

    def copy(self) -> Facts:
        twin = Facts()
        twin._bounds = {atom: dict(bounds) for atom, bounds in self._bounds.items()}
        twin._truths = dict(self._truths)
        return twin

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Forget, at the end, what is assumed inside."""
        depth = len(self._undo)
        try:
            yield
        finally:
            while len(self._undo) > depth:
                self._undo.pop()()
                self._intervals = {}

    def assume(self, condition: Node, truth: bool = True, lasting: bool = False) -> None:
        """Take `condition` to have this truth until the scope ends, or, if `lasting`, for good."""
        if condition in self._truths or isinstance(condition, Const):
            return
        self._truths[condition] = truth
        if not lasting:
            self._undo.append(lambda: self._truths.pop(condition))
        op, args = condition.op, condition.args
        if op == "not":
            self.assume(args[0], not truth, lasting)
        elif op == ("and" if truth else "or"):
            for arg in args:
                self.assume(arg, truth, lasting)
        elif op in ("lt", "le", "eq", "ne") and args[0].type is I64:
            for fact in self._inequalities(condition if truth else ~condition):
                self.assume_nonnegative(fact, lasting)

    def _inequalities(self, comparison: Node) -> list[Polynomial]:
        gap = self.exact(comparison.args[1]) - self.exact(comparison.args[0])
        if comparison.op == "ne":
            return [side - 1 for side in (gap, -gap) if self.is_nonnegative(side)]
        return {"lt": [gap - 1], "le": [gap], "eq": [gap, -gap]}[comparison.op]

    def assume_nonnegative(self, fact: Polynomial, lasting: bool = False, fuel: int = _FUEL // 2) -> None:
        if fact.value is not None or fuel < 0:
            return
        atom = fact.newest_atom()
        factor, rest = fact.split(atom)
        if factor.value is None:
            return
        self._file(atom, factor.value, rest, lasting)
        fuel -= _effort(atom)
        if factor.value < 0 and static_interval(atom)[0] == 0:
            self.assume_nonnegative(rest, lasting, fuel)  # an upper bound on something that is never negative
        if atom.op == ("min" if factor.value > 0 else "max") and atom.type is I64:
            for arg in atom.args:
                self.assume_nonnegative(self.exact(arg) * factor + rest, lasting, fuel)

    def _file(self, atom: Node, factor: int, rest: Polynomial, lasting: bool) -> None:
        """Of bounds that differ by a constant only the tightest is kept, or each of `a[0]`, `a[1]`... would add one."""
        filed = self._bounds.setdefault(atom, {})
        form = factor, lasting, frozenset(term for term in rest.terms.items() if term[0])
        old = filed.get(form)
        if old is not None and old[1].terms.get((), 0) <= rest.terms.get((), 0):
            return
        filed[form] = factor, rest
        self._intervals = {}
        if not lasting:
            self._undo.append(lambda: filed.pop(form) if old is None else filed.update({form: old}))

    def assume_index(self, index: Node, extent: Node) -> None:
        while extent.op == "max" and value_of(extent.args[1]) == 0:  # the loop runs, so the clamp does not bite
            extent = extent.args[0]
        last = self.exact(extent) - 1
        if not index.args and index.rank > extent.rank:  # nearly always, and every copy of a loop comes here
            self._file(index, 1, Polynomial.constant(0), False)
            self._file(index, -1, last, False)
        else:
            self.assume_nonnegative(Polynomial.atom(index))
            self.assume_nonnegative(last - Polynomial.atom(index))
        self.assume_nonnegative(last)

    def enter(self, loop: Loop) -> None:
        """Assume what holds at the top of the loop's body."""
        if isinstance(loop, While):
            self.assume(loop.condition)
        elif isinstance(loop, Fork):
            for dim in loop.dims:
                self.assume_index(dim.index, dim.extent)

    @contextmanager
    def inside(self, owner: Statement, block: Block | None = None) -> Iterator[None]:
        """A scope with what holds at the top of a loop's body, or of this side of a branch."""
        with self.scope():
            if isinstance(owner, If):
                self.assume(owner.condition if block is owner.then else ~owner.condition)
            elif isinstance(owner, Loop):
                self.enter(owner)
            yield

    def exact(self, node: Node) -> Polynomial:
        """A polynomial that equals the i64 `node` as a mathematical integer."""
        if node.op not in ("add", "sub", "mul"):
            return polynomial.of(node)
        expanded = polynomial.of(node)
        is_exact = fits(static_interval(node), strictly=True) or fits(self.span(expanded))
        return expanded if is_exact else Polynomial.atom(node)

    def interval(self, node: Node) -> Interval:
        return self.span(self.exact(node)) if node.type is I64 else static_interval(node)

    def span(self, p: Polynomial, depth: int = _INTERVAL_DEPTH) -> Interval:
        return sum_of_products(p, lambda atom: self._atom_interval(atom, depth))

    def is_moderate(self, p: Polynomial) -> bool:
        """Whether a sum or difference of a few such values cannot wrap."""
        return all(abs(end) < 2**60 for end in self.span(p))

    def _atom_interval(self, atom: Node, depth: int) -> Interval:
        if atom in self._intervals:
            return self._intervals[atom]
        low, high = static_interval(atom)
        if depth == 0:
            return low, high
        depth = depth if _effort(atom) == 1 else (depth + 1) // 2
        if atom.op in ("min", "max", "select", "floordiv", "mod", "abs"):
            inner = clipped(transfer(atom, lambda arg: clipped(self.span(polynomial.of(arg), depth - 1))))
            low, high = max(low, inner[0]), min(high, inner[1])
        for factor, rest in self._bounds.get(atom, {}).values():
            most = self.span(rest, depth - 1)[1]
            if factor > 0:
                low = max(low, -(most // factor))
            else:
                high = min(high, most // -factor)
        self._intervals[atom] = low, high
        return low, high

    def is_nonnegative(self, p: Polynomial) -> bool:
        outer, self._fuel = self._fuel, self._fuel or _FUEL
        try:
            return self._nonnegative(p)
        finally:
            self._fuel = outer and max(self._fuel, 1)

    def premises_for(self, condition: Node, oracle: Oracle) -> list[Polynomial] | None:
        """Facts about the parameters, each accepted by `oracle`, from which `condition` follows."""
        self._oracle, self._granted = oracle, []
        try:
            return self._granted if self.proves(condition) else None
        finally:
            self._oracle = None

    def _nonnegative(self, p: Polynomial) -> bool:
        if p.value is not None:
            return p.value >= 0
        low, high = self.span(p)
        if low >= 0 or high < 0 or self._fuel <= 1:
            return low >= 0
        if self._fuel == _FUEL and self._oracle is None and has_counterexample(p, self._bounds):
            return False
        atom = p.newest_atom()
        self._fuel = max(self._fuel - _effort(atom), 1)
        if self._oracle is not None and atom.is_known_at_entry:
            return self._ask_oracle(p, self._oracle)
        factor, rest = p.split(atom)
        if atom in factor.atoms():
            return False
        sign = 1 if self._nonnegative(factor) else -1 if self._nonnegative(-factor) else 0
        for scale, other in self._bounds_of(atom):
            # |scale| * p is at least this, and p is an integer, so it may fall short of zero by |scale| - 1.
            if scale * sign > 0 and self._attempt(rest * abs(scale) - other * factor * sign + (abs(scale) - 1)):
                return True
        if self._by_cases(atom, factor, rest):
            return True
        return sign != 0 and self._attempt(rest + factor * self._atom_interval(atom, _INTERVAL_DEPTH)[sign < 0])

    def _ask_oracle(self, p: Polynomial, oracle: Oracle) -> bool:
        self._oracle = None
        proved = self._nonnegative(p)
        self._oracle = oracle
        if not proved and oracle(p):
            self._granted.append(p)
            return True
        return proved

    def _attempt(self, p: Polynomial) -> bool:
        granted = len(self._granted)
        if not (proved := self._nonnegative(p)):
            del self._granted[granted:]
        return proved

    def _by_cases(self, atom: Node, factor: Polynomial, rest: Polynomial) -> bool:
        if atom.op == "select":
            condition, first, second = atom.args
        elif atom.op in ("min", "max"):
            first, second = atom.args
            condition = first <= second if atom.op == "min" else second <= first
        else:
            return False
        for arm, truth in ((first, True), (second, False)):
            with self.scope():
                self.assume(condition, truth)
                if not self._attempt(self.exact(arm) * factor + rest):
                    return False
        return True

    def _bounds_of(self, atom: Node) -> Iterator[Bound]:
        yield from [*self._bounds.get(atom, {}).values()][::-1]
        if atom.op in ("min", "max"):
            sign = 1 if atom.op == "max" else -1
            yield from ((sign, self.exact(arg) * -sign) for arg in atom.args)
        elif atom.op in ("floordiv", "mod") and self.interval(atom.args[1])[0] >= 1:
            dividend, divisor = (self.exact(arg) for arg in atom.args)
            if atom.op == "mod":
                yield -1, divisor - 1
            elif divisor.value is not None:
                yield -divisor.value, dividend
                yield divisor.value, divisor - dividend - 1
            if self.span(dividend)[0] >= 0:
                yield -1, dividend

    def proves(self, condition: Node, truth: bool = True) -> bool:
        """Whether `condition` is known to have this truth."""
        known = condition.value if isinstance(condition, Const) else self._truths.get(condition)
        if known is not None:
            return known == truth
        op, args = condition.op, condition.args
        if op == "not":
            return self.proves(args[0], not truth)
        if op in ("and", "or"):
            if op == ("and" if truth else "or"):
                return self.proves(args[0], truth) and self.proves(args[1], truth)
            return any(self.proves(arg, truth) for arg in args if arg.op != op)
        if op.endswith("_overflows"):
            a, b = (self.exact(arg) for arg in args)
            return not truth and fits(self.span({"add": a + b, "sub": a - b}.get(op[:3]) or a * b))
        if op not in ("lt", "le", "eq", "ne") or args[0].type is not I64:
            return False
        comparison = condition if truth else ~condition
        if comparison.op == "ne":
            return self.proves(args[0] < args[1]) or self.proves(args[1] < args[0])
        goals = self._inequalities(comparison)
        if len(goals) > 1 and self._oracle is None and any(has_counterexample(goal, self._bounds) for goal in goals):
            return False  # before a long proof of the other half
        return all(map(self.is_nonnegative, goals))

    def equal(self, a: Node, b: Node) -> bool:
        return a == b or self.proves(a.eq(b))

    def refine(self, node: Node) -> Node:
        """`node`, or a simpler one that has its value here. Its operands are taken to be refined already."""
        op, args = node.op, node.args
        if node.type is BOOL:
            if op in ("and", "or", "not") and node not in self._truths:
                return node
            return TRUE if self.proves(node) else FALSE if self.proves(node, False) else node
        if node.type is F64 and op == "cast" and args[0].op == "cast" and args[0].type is I64:
            # `float(math.floor(x))`, once the int is known to fit. An int has no negative zero.
            whole = args[0].args[0]
            is_whole = whole.type is F64 and whole.op in ("floor", "ceil", "rint", "trunc")
            return whole + 0.0 if is_whole and self.proves((whole >= -(2.0**63)) & (whole < 2.0**63)) else node
        if node.type is not I64:
            return node
        if op in ("min", "max"):
            for a, b in (args, args[::-1]):
                if self.proves(a <= b):
                    return a if op == "min" else b
        elif op in ("floordiv", "mod") and self.proves(args[0] >= 0) and self.proves(args[0] < args[1]):
            return args[0] if op == "mod" else args[0] * 0
        elif op == "mod" and self.proves((args[0] < 0) & (args[1] > 0)) and self.proves(args[0] + args[1] >= 0):
            return args[0] + args[1]
        elif op == "abs" and self.proves(args[0] >= 0):
            return args[0]
        return node

    def simplified(self, root: Node, depth: int = 4) -> Node:
        """`root` with its top few levels refined."""
        if depth == 0 or not root.args:
            return self.refine(root) if root.type is BOOL else root
        return self.refine(fold.remake(root, [self.simplified(arg, depth - 1) for arg in root.args]))

    def bound(self, p: Polynomial, upper: bool, is_allowed: Callable[[Node], bool]) -> Polynomial | None:
        """A bound on `p` in allowed atoms. It may be a poor one, but never one that only a type's range gives."""
        return self._bound(p, upper, cache(is_allowed), iter(range(_FUEL)))

    def constant_bound(self, number: Node) -> float:
        """The most that it can be whatever the sizes, which may be infinite."""
        most = self.bound(self.exact(number), True, lambda _: False)
        return math.inf if most is None or most.value is None else most.value

    def _bound(
        self, p: Polynomial, upper: bool, is_allowed: Callable[[Node], bool], fuel: Iterator[int]
    ) -> Polynomial | None:
        banned = [atom for atom in p.atoms() if not is_allowed(atom)]
        if not banned:
            return p
        atom = max(banned, key=order)
        if next(islice(fuel, _effort(atom) - 1, None), None) is None:
            return None
        further = partial(self._bound, upper=upper, is_allowed=is_allowed, fuel=fuel)
        factor, rest = p.split(atom)
        sign = 1 if self.is_nonnegative(factor) else -1 if self.is_nonnegative(-factor) else 0
        if sign == 0 or atom in factor.atoms():
            return None
        wanted = -sign if upper else sign
        others = [
            other for scale, other in self._bounds_of(atom) if scale == wanted and abs(other.value or 0) <= _USEFUL
        ]
        candidates = (further(rest - other * factor * wanted) for other in others[::-1][:3])
        if found := [candidate for candidate in candidates if candidate]:
            # A tile is bounded by its size and by the end of the array: the first is the useful one.
            return min(found, key=lambda c: (c.value is None, c.terms.keys() - {()} != rest.terms.keys() - {()}))
        if atom.op in ("min", "max", "select"):
            arms = [further(self.exact(arm) * factor + rest) for arm in atom.args[-2:]]
            if arms[0] and arms[1] and all(fits(self.span(arm)) for arm in arms if arm):
                return polynomial.of(fold.apply("max" if upper else "min", arms[0].node(), arms[1].node()))
        limit = self._atom_interval(atom, _INTERVAL_DEPTH)[wanted < 0]
        return further(rest + factor * limit) if abs(limit) <= _USEFUL else None
