"""Interval arithmetic on unbounded integers, for range analysis. Both ends are included."""

from collections.abc import Callable

from prong.compiler.ir import polynomial
from prong.compiler.ir.nodes import Const, Node, Var, operands_first, value_of
from prong.compiler.ir.polynomial import Polynomial
from prong.compiler.ir.types import F16, I16, I32, I64, Scalar

Interval = tuple[int, int]
Bound = tuple[int, Polynomial]  # (c, rest), of an atom: c * atom + rest >= 0


def transfer(node: Node, of: Callable[[Node], Interval]) -> Interval:
    """The values of an operation other than `+`, `-` and `*`, given the interval `of` each operand."""
    op, args = node.op, node.args
    if op == "cast" and not args[0].scalar.is_float:
        return of(args[0])
    if op == "select":
        (a, b), (c, d) = of(args[1]), of(args[2])
        return min(a, c), max(b, d)
    if op == "abs":
        a, b = of(args[0])
        return max(a, -b, 0), max(-a, b)
    if op in ("min", "max", "floordiv", "mod", "and", "or", "xor", "shr", "shl"):
        (a, b), (c, d) = of(args[0]), of(args[1])
        if op in ("min", "max"):
            pick = min if op == "min" else max
            return pick(a, c), pick(b, d)
        if op == "floordiv":
            return (min(a // c, a // d), max(b // c, b // d)) if c >= 1 else (-max(-a, b), max(-a, b))
        if op == "mod":
            return min(c + 1, 0), max(d - 1, 0)
        if op == "and" and max(a, c) >= 0:
            return 0, min(high for low, high in ((a, b), (c, d)) if low >= 0)
        if op in ("or", "xor") and min(a, c) >= 0:
            return 0, (1 << max(b, d).bit_length()) - 1
        if op == "shr":
            shift = c if 0 <= c < 64 else 0
            return min(a >> shift, 0), max(b >> shift, 0)
        if op == "shl" and value_of(args[1]) is not None and 0 <= c < 64:
            return a << c, b << c
    return node.scalar.limits


def sum_of_products(p: Polynomial, of: Callable[[Node], Interval]) -> Interval:
    low = high = 0
    for monomial, factor in p.terms.items():
        least = most = factor
        for atom in monomial:
            a, b = of(atom)
            corners = least * a, least * b, most * a, most * b
            least, most = min(corners), max(corners)
        low, high = low + least, high + most
    return low, high


def fits(interval: Interval, strictly: bool = False) -> bool:
    """In an i64. With `strictly` the whole type does not, since it stands for any result that wraps."""
    return I64.limits[0] + strictly <= interval[0] and interval[1] <= I64.limits[1]


def clipped(interval: Interval, type_: Scalar = I64) -> Interval:
    """The interval, or the whole type if it wraps."""
    return interval if type_.limits[0] <= interval[0] and interval[1] <= type_.limits[1] else type_.limits


def static_interval(node: Node) -> Interval:
    """The values that an integer node can take, whatever the context."""
    if isinstance(node, Const):
        return int(node.value), int(node.value)
    if isinstance(node, Var):
        return node.bounds or node.scalar.limits
    if node.bounds is None:
        node.bounds = node.scalar.limits
        if node.type is I64 and node.op in ("add", "sub", "mul"):
            node.bounds = clipped(sum_of_products(polynomial.of(node), static_interval))
        elif node.scalar.is_integer:
            node.bounds = clipped(transfer(node, static_interval), node.scalar)
    return node.bounds


def never_wraps(root: Node) -> bool:
    """Whether unbounded integers give the same value for `root` as 64-bit ones."""
    arithmetic = (node for node in operands_first([root]) if node.op in ("add", "sub", "mul", "floordiv", "abs"))
    return all(node.scalar.is_float or fits(static_interval(node), strictly=True) for node in arithmetic)


def narrowest_type(node: Node) -> Scalar:
    return narrowest_holding(static_interval(node))


def narrowest_holding(interval: Interval) -> Scalar:
    """Of the signed types that lanes compute in."""
    return next((type_ for type_ in (I16, I32) if clipped(interval, type_) == interval), I64)


def whole_interval(node: Node) -> Interval | None:
    """Of an integer, or of a float that is exactly a small one and never -0.0."""
    if not node.scalar.is_float:
        return static_interval(node)
    if node.op not in ("cast", "add", "sub", "abs") or node.height > 8:
        return None
    parts = [part for arg in node.args if (part := whole_interval(arg))]
    if len(parts) < len(node.args):
        return None
    (a, b), (c, d) = parts[0], parts[-1]
    found = {"add": (a + c, b + d), "sub": (a - d, b - c), "abs": (0, max(-a, b))}.get(node.op, (a, b))
    return found if max(map(abs, found)) <= (2**11 if node.type is F16 else 2**24) else None
