"""The normal form of 64-bit integers, and so of sizes and indices: a polynomial over opaque nodes, its *atoms*.

Wrapping arithmetic is a ring, so every rewrite here is exact whether or not a value overflows.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from prong.compiler.ir import nodes
from prong.compiler.ir.types import I64

Monomial = tuple["nodes.Node", ...]

# Beyond these a result stays one atom: hashes and long sums would otherwise grow without bound.
_MAX_TERMS, _MAX_DEGREE = 24, 6


class Polynomial:
    __slots__ = ("terms",)

    def __init__(self, terms: dict[Monomial, int]) -> None:
        self.terms = terms

    @staticmethod
    def constant(value: int) -> Polynomial:
        return Polynomial({(): value} if value else {})

    @staticmethod
    def atom(node: nodes.Node) -> Polynomial:
        return Polynomial({(node,): 1})

    def __add__(self, other: Polynomial | int) -> Polynomial:
        terms = dict(self.terms)
        for monomial, factor in ({(): other} if isinstance(other, int) else other.terms).items():
            if total := terms.get(monomial, 0) + factor:
                terms[monomial] = total
            else:
                terms.pop(monomial, None)
        return Polynomial(terms)

    def __neg__(self) -> Polynomial:
        return self * -1

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return self + -other

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        if isinstance(other, int):
            return Polynomial({monomial: factor * other for monomial, factor in self.terms.items() if other})
        terms: dict[Monomial, int] = {}
        for left, a in self.terms.items():
            for right, b in other.terms.items():
                monomial = tuple(sorted(left + right, key=nodes.order)) if left and right else left or right
                terms[monomial] = terms.get(monomial, 0) + a * b
        return Polynomial({monomial: factor for monomial, factor in terms.items() if factor})

    def __repr__(self) -> str:
        return repr(self.node())

    @property
    def value(self) -> int | None:
        """Its value, if it is a constant."""
        return self.terms.get((), 0) if len(self.terms) == (() in self.terms) else None

    @property
    def degree(self) -> int:
        return max(map(len, self.terms), default=0)

    def atoms(self) -> Iterator[nodes.Node]:
        return (atom for monomial in self.terms for atom in monomial)

    def newest_atom(self) -> nodes.Node:
        return max((monomial[-1] for monomial in self.terms if monomial), key=nodes.order)

    def split(self, atom: nodes.Node) -> tuple[Polynomial, Polynomial]:
        """(q, r) such that this is `atom * q + r`. `q` still holds the atom if it occurs squared."""
        quotient, remainder = {}, {}
        for monomial, factor in self.terms.items():
            if atom in monomial:
                at = monomial.index(atom)
                quotient[monomial[:at] + monomial[at + 1 :]] = factor
            else:
                remainder[monomial] = factor
        return Polynomial(quotient), Polynomial(remainder)

    def node(self) -> nodes.Node:
        """The canonical node: oldest terms first, so that partial sums leave loops, and the constant last."""
        total: nodes.Node | None = None
        varying = sorted(filter(None, self.terms), key=lambda monomial: [nodes.order(atom) for atom in monomial[::-1]])
        for monomial in varying:
            if not (factor := I64.wrap(self.terms[monomial])):
                continue
            subtract = total is not None and factor < 0
            term = _product(monomial, -factor if subtract else factor)
            total = term if total is None else nodes.intern("sub" if subtract else "add", (total, term), I64)
        offset = nodes.const(self.terms.get((), 0))
        if total is None:
            return offset
        return nodes.intern("add", (total, offset), I64) if offset.value else total


def _product(monomial: Monomial, factor: int) -> nodes.Node:
    product = monomial[0] if factor == 1 else nodes.intern("mul", (monomial[0], nodes.const(factor)), I64)
    for atom in monomial[1:]:
        product = nodes.intern("mul", (product, atom), I64)
    return product


def combine(op: str, a: Polynomial, b: Polynomial) -> Polynomial | None:
    """`a op b` for add, sub and mul, or None where the result would be too large to be of use."""
    if op == "mul":
        fits = len(a.terms) * len(b.terms) <= _MAX_TERMS and a.degree + b.degree <= _MAX_DEGREE
        return a * b if fits else None
    total = a + b if op == "add" else a - b
    return total if len(total.terms) <= _MAX_TERMS else None


def of(node: nodes.Node) -> Polynomial:
    """The polynomial that an i64 node computes."""
    if isinstance(node.polynomial, Polynomial):
        return node.polynomial
    found = None
    if isinstance(node, nodes.Const):
        found = Polynomial.constant(int(node.value))
    elif node.op in ("add", "sub", "mul"):
        found = combine(node.op, of(node.args[0]), of(node.args[1]))
    node.polynomial = found = found or Polynomial.atom(node)
    return found


def differ_by_a_constant(a: Sequence[nodes.Node], b: Sequence[nodes.Node]) -> bool:
    """On some axis, so that the two indices never name one element."""
    return any(((of(x) - of(y)).value or 0) % 2**64 for x, y in zip(a, b, strict=True))
