"""Dependence analysis: can two accesses, in given iterations, touch one element?

The second access is renamed to stand for another iteration, the loop bounds and branch conditions round both are
assumed, and range analysis must then show that their indices differ on some axis, or that their addresses do. The
common cases, one index that moves with the loop in both or a tile for each iteration, are decided without that.

Only accesses to one buffer are compared. Two live array values are different buffers unless one is a view or a region,
and the front end allows no write while a view of the same memory is live; an access to a region conflicts with any
other, unless both step through the entries of one list.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.ranges import Facts
from prong.compiler.ir import fold, polynomial
from prong.compiler.ir.function import byte_offset
from prong.compiler.ir.loops import Carry, Dim, Fork, While
from prong.compiler.ir.nodes import ArrayType, Node, Var, is_collection, is_region, order, variables_in
from prong.compiler.ir.polynomial import Polynomial
from prong.compiler.ir.queries import defined_in
from prong.compiler.ir.statements import Call, If, Read, Statement, Write
from prong.compiler.ir.types import I64, REGION, Scalar

Enclosure = Dim | Node  # a loop round an access, or a condition that holds there

SAME, LATER, EARLIER = 0, 1, -1  # the second access's iteration, against the first's


@dataclass(frozen=True)
class Access:
    statement: Statement
    array: Node
    index: tuple[Node, ...] | None  # None: any element
    is_write: bool
    guards: tuple[Enclosure, ...]

    def substituted(self, replacements: Mapping[Node, Node]) -> "Access":
        def new(node: Node) -> Node:
            return fold.substitute(node, replacements)

        def moved(dim: Dim) -> Dim:
            index = replacements.get(dim.index)
            return replace(dim, index=index if isinstance(index, Var) else dim.index, extent=new(dim.extent))

        guards = (moved(guard) if isinstance(guard, Dim) else new(guard) for guard in self.guards)
        return replace(self, index=self.index and tuple(map(new, self.index)), guards=tuple(guards))


@dataclass(frozen=True)
class Conflict:
    first: Access
    second: Access

    def __str__(self) -> str:
        write, other = (self.first, self.second) if self.first.is_write else (self.second, self.first)
        name = array_name(write.array)
        if is_region(write.array):
            return f"the arrays written at line {write.statement.span.line} may overlap others that it uses"
        verb = "write" if other.is_write else "read"
        return (
            f"one iteration writes `{name}` at line {write.statement.span.line}, "
            f"and another may {verb} the same element at line {other.statement.span.line}"
        )


def array_name(array: Node) -> str:
    return getattr(array, "name", "") or "an array"


def accesses_in(block: Iterable[Statement], guards: tuple[Enclosure, ...] = ()) -> Iterator[Access]:
    """In program order."""
    for statement in block:
        match statement:
            case Read(_, array, index) | Write(_, array, index):
                yield Access(statement, array, index, isinstance(statement, Write), guards)
            case Call():
                for array in filter(is_collection, statement.arguments):
                    yield Access(statement, array, None, array in statement.consumes, guards)
            case If():
                for condition, inner, _ in statement.arms:
                    yield from accesses_in(inner, (*guards, condition))
            case Fork():
                yield from accesses_in(statement.body, (*guards, *statement.dims))
            case While():
                yield from accesses_in(statement.body, (*guards, statement.condition))


def by_buffer(accesses: Iterator[Access], buffers: Buffers) -> dict[Node, list[Access]]:
    """Accesses that cannot be told apart appear once. One to the buffer's first version can be."""
    groups: dict[Node, dict[object, Access]] = defaultdict(dict)
    for access in accesses:
        buffer = buffers.identity(access.array)
        groups[buffer].setdefault((access.index, access.is_write, access.guards, access.array is buffer), access)
    return defaultdict(list, {buffer: list(group.values()) for buffer, group in groups.items()})


def accesses_to(carry: Carry, accesses: Iterable[Access], buffers: Buffers) -> list[Access] | None:
    """Those that touch the carried array. None if it may become another, or if some of them only may touch it."""
    own = [access for access in accesses if buffers.family(access.array) is buffers.family(carry.param)]
    is_certain = all(buffers.identity(access.array) is buffers.identity(carry.param) for access in own)
    return own if is_certain and isinstance(carry.param.type, ArrayType) and buffers.keeps_its_buffer(carry) else None


def assume_guards(facts: Facts, guards: Sequence[Enclosure]) -> None:
    for guard in guards:
        if isinstance(guard, Dim):
            facts.assume_index(guard.index, guard.extent)
        else:
            facts.assume(guard)


class DependenceTest:
    """Tests within one nest. `dims` are its loops, outermost first, and `inner` is what its body defines."""

    def __init__(self, facts: Facts, dims: Sequence[Dim], inner: set[Node]) -> None:
        self._facts, self._dims = facts, dims
        self._varying = inner | {dim.index for dim in dims}

    @staticmethod
    def of(facts: Facts, fork: Fork) -> "DependenceTest":
        return DependenceTest(facts, fork.dims, defined_in([fork]))

    def across_iterations(self, a: Access, b: Access, directions: Sequence[int] = (LATER, EARLIER)) -> bool:
        """Whether `b`, in an iteration that is lexicographically later or earlier, may meet `a`."""
        vectors = ([SAME] * level + [direction] for level in range(len(self._dims)) for direction in directions)
        return any(self.may_meet(a, b, vector) for vector in vectors)

    def find(
        self, firsts: Sequence[Access], seconds: Sequence[Access], directions: Sequence[int] = (LATER, EARLIER)
    ) -> Conflict | None:
        if self._keep_to_their_iterations([*firsts, *seconds]):
            return None
        pairs = ((a, b) for a in firsts for b in seconds if a.is_write or b.is_write)
        return next((Conflict(a, b) for a, b in pairs if self.across_iterations(a, b, directions)), None)

    def _keep_to_their_iterations(self, accesses: Sequence[Access]) -> bool:
        """The common case, decided for all the pairs at once: a long body has millions."""
        indices = [access.index for access in accesses if access.index is not None and not is_region(access.array)]
        if len(indices) < len(accesses):
            return False
        axes = list(zip(*indices, strict=False))
        common = [axis[0] for axis in axes if len(set(axis)) == 1]
        return all(
            any(self._follows(at, dim.index, {outer.index for outer in self._dims[:level]}) for at in common)
            or any(self._keep_to_a_tile(accesses, axis, dim.index) for axis in axes)
            for level, dim in enumerate(self._dims)
        )

    def _keep_to_a_tile(self, accesses: Sequence[Access], positions: Sequence[Node], index: Var) -> bool:
        """Whether each is `start + step * index + offset`, with offsets that span less than a step."""
        tiles, offsets = set(), []
        for position in positions:
            step, rest = polynomial.of(position).split(index)
            start = {m: factor for m, factor in rest.terms.items() if m and self._varying.isdisjoint(variables_in(m))}
            tiles.add((step.value or 0, frozenset(start.items())))
            offsets.append(rest - Polynomial(start))
        if len(tiles) > 1 or not 1 < (size := abs(tiles.pop()[0])) < 2**15:
            return False
        ends: list[float] = []
        for guards, own in groupby(zip(accesses, offsets, strict=True), lambda pair: pair[0].guards):
            with self._facts.scope():
                assume_guards(self._facts, (*self._dims, *guards))
                ends += (end for _, offset in own for end in self._facts.span(offset))
        return max(ends) - min(ends) < size

    def may_meet(self, a: Access, b: Access, vector: Sequence[int | None]) -> bool:
        """`vector` has a direction for each of the first loops; None, and the loops after them, are unconstrained."""
        if a.index is None or b.index is None or a.array.type == REGION:
            return True
        shared = {dim.index for dim, direction in zip(self._dims, vector, strict=False) if direction == SAME}
        moved = [dim for dim, direction in zip(self._dims, vector, strict=False) if direction]
        if is_region(a.array):
            return not any(self._are_in_own_entries(a, b, dim.index, shared) for dim in moved)
        if any(
            x == y and self._follows(x, dim.index, shared)
            for x, y in zip(a.index, b.index, strict=True)
            for dim in moved
        ):
            return False
        renaming = self._another_iteration(b, vector, shared)
        other = b.substituted(renaming)
        assert other.index is not None
        with self._facts.scope():
            assume_guards(self._facts, (*self._dims, *a.guards))
            for dim in self._dims:
                index = renaming.get(dim.index, dim.index)
                self._facts.assume((index >= 0) & (index < fold.substitute(dim.extent, renaming)))
            assume_guards(self._facts, other.guards)
            if any(self._differ(x, y) for x, y in zip(a.index, other.index, strict=True)):
                return False
            is_reshaped = any(atom.op == "floordiv" for at in a.index for atom in polynomial.of(at).atoms())
            return not (is_reshaped and self._addresses_differ(a, other))

    def _are_in_own_entries(self, a: Access, b: Access, index: Var, shared: set[Var]) -> bool:
        """Whether two addresses lie within one step of each other, and take that step with each iteration."""
        assert a.index is not None and b.index is not None
        first, second = polynomial.of(a.index[0]), polynomial.of(b.index[0])
        gap, step = (first - second).value, first.split(index)[0].value
        width = max(_element_of(access.statement).size for access in (a, b))
        return gap is not None and abs(gap) + width <= abs(step or 0) and self._follows(a.index[0], index, shared)

    def _follows(self, position: Node, index: Var, shared: set[Var]) -> bool:
        """Whether `position` is a small nonzero multiple of `index` plus something that both iterations share."""
        factor, rest = polynomial.of(position).split(index)
        varies = any(v in self._varying and v not in shared for v in variables_in(rest.atoms()))
        return 0 < abs(factor.value or 0) < 2**15 and not varies

    def _another_iteration(self, access: Access, vector: Sequence[int | None], shared: set[Var]) -> dict[Node, Node]:
        renaming: dict[Node, Node] = {}
        for dim, direction in zip(self._dims, vector, strict=False):
            if direction:
                renaming[dim.index] = dim.index + (Var(I64, "gap", (0, 2**48)) + 1) * direction
        guards = (
            node
            for guard in access.guards
            for node in ((guard.index, guard.extent) if isinstance(guard, Dim) else (guard,))
        )
        mentioned = variables_in(
            [*(access.index or ()), *guards, *(node for dim in self._dims for node in (dim.index, dim.extent))]
        )
        for variable in sorted(mentioned, key=order):
            if variable in self._varying and variable not in shared and variable not in renaming:
                renaming[variable] = variable.fresh()
        return renaming

    def _differ(self, x: Node, y: Node) -> bool:
        return self._is_nonzero(self._facts.exact(x) - self._facts.exact(y))

    def _addresses_differ(self, a: Access, b: Access) -> bool:
        assert a.index is not None and b.index is not None
        first, second = (polynomial.of(byte_offset(a.array, index)) for index in (a.index, b.index))
        return all(abs(limit) < 2**63 for limit in self._facts.span(first - second)) and self._is_nonzero(
            first - second
        )

    def _is_nonzero(self, gap: Polynomial) -> bool:
        divisor = math.gcd(*(factor for monomial, factor in gap.terms.items() if monomial))
        if divisor > 1 and gap.terms.get((), 0) % divisor:
            return True
        return self._facts.is_nonnegative(gap - 1) or self._facts.is_nonnegative(-gap - 1)


def _element_of(access: Statement) -> Scalar:
    return (access.value if isinstance(access, Write) else access.results[0]).scalar


def own_axis(accesses: Sequence[Access], fork: Fork) -> int | None:
    """One on which they all have the same index, which is another in each iteration."""
    varying = defined_in([fork])
    for axis, (first, *others) in enumerate(zip(*(access.index or () for access in accesses), strict=False)):
        step, rest = polynomial.of(first).split(fork.dim.index)
        is_steady = 0 < abs(step.value or 0) < 2**15 and varying.isdisjoint(variables_in(rest.atoms()))
        if is_steady and all(other is first for other in others):
            return axis
    return None
