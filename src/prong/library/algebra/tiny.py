"""LU and Cholesky as straight-line code, for a real matrix of a small constant size.

A call of LAPACK costs many times the arithmetic there. But whether a nearly singular matrix is found to be singular
depends on the exact order of LAPACK's operations, so a small pivot, a NaN or an infinity hands the matrix back to it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import mul, sub

from prong.ir import fold
from prong.ir.nodes import FALSE, ZERO, Node, const, value_of
from prong.ir.types import BOOL, F64
from prong.library.composing import for_composites
from prong.staging import arrays
from prong.staging.casts import cast_parts
from prong.staging.context import Context
from prong.staging.values import Array, Group, Index, Value, boolean

_LARGEST = 6
_LEAST_PIVOT = 1e-6  # against the sum of the elements' sizes
_NEAR_UNDERFLOW = 1e-290


def _rows_of(context: Context, matrix: Array) -> list[list[Node]]:
    n, elements = int(value_of(matrix.shape[0]) or 0), arrays.elements_of(context, matrix)
    return [[elements.element((const(i), const(j)))[0].cast(F64) for j in range(n)] for i in range(n)]


def _least_pivot(rows: list[list[Node]]) -> Node:
    return sum((fold.apply("abs", x) for row in rows for x in row), const(_NEAR_UNDERFLOW, F64)) * _LEAST_PIVOT


def _exchanged(flag: Node, a: Node, b: Node) -> tuple[Node, Node]:
    return fold.select(flag, b, a), fold.select(flag, a, b)


@dataclass
class _Factors:
    rows: list[list[Node]]  # the multipliers are below the diagonal, where they stood at their own step
    exchanges: dict[tuple[int, int], Node]
    is_sound: Node

    @staticmethod
    def of(context: Context, matrix: Array) -> "_Factors":
        rows = _rows_of(context, matrix)
        n, least, exchanges = len(rows), _least_pivot(rows), {}
        for k, top in enumerate(rows):
            for i, row in enumerate(rows[k + 1 :], k + 1):
                exchanges[k, i] = flag = fold.apply("abs", row[k]) > fold.apply("abs", top[k])
                for j in range(k, n):
                    top[j], row[j] = _exchanged(flag, top[j], row[j])
            for row in rows[k + 1 :]:
                row[k] = row[k] * (1 / top[k])
                row[k + 1 :] = [x - row[k] * y for x, y in zip(row[k + 1 :], top[k + 1 :], strict=True)]
        return _Factors(rows, exchanges, fold.all_of(fold.apply("abs", rows[k][k]) > least for k in range(n)))

    def solution(self, right: Sequence[Node]) -> list[Node]:
        x, n = list(right), len(right)
        for k in range(n):
            for i in range(k + 1, n):
                x[k], x[i] = _exchanged(self.exchanges[k, i], x[k], x[i])
            for i in range(k + 1, n):
                x[i] = x[i] - self.rows[i][k] * x[k]
        for k in reversed(range(n)):
            x[k] = x[k] * (1 / self.rows[k][k])
            for i in range(k):
                x[i] = x[i] - self.rows[i][k] * x[k]
        return x


def _is_tiny(matrix: Array, result: Array) -> bool:
    return result.dtype.kind == "f" and 0 < (value_of(matrix.shape[0]) or 0) <= _LARGEST


@for_composites
def solve_if_tiny(context: Context, x: Array, a: Array, b: Array) -> Value:
    """Says whether it has filled `x` with the solution."""
    if not _is_tiny(a, x):
        return boolean(False)
    factors, right = _Factors.of(context, a), arrays.elements_of(context, b)
    rows = [const(i) for i in range(len(factors.rows))]

    def column(index: Index, carried: list[Node]) -> list[Node]:
        solution = factors.solution([right.element((i, *index))[0].cast(F64) for i in rows])
        (value,) = carried
        for i, element in zip(rows, solution, strict=True):
            value = arrays.written(context, x, value, (i, *index), cast_parts((element,), x.dtype))
        return [value]

    init, name = context.value_to_update(x), f"{context.name}.column"
    context.update(x.root, *context.builder.loop(x.shape[1:], [name], [init], column, independent=not x.root.is_region))
    return boolean(factors.is_sound)


@for_composites
def pivots_if_tiny(context: Context, pivots: Array, a: Array) -> Value:
    """Says whether it has filled in the diagonal of U, and whether the rows were exchanged an odd number of times."""
    if not _is_tiny(a, pivots):
        return Group((boolean(False), boolean(False)))
    factors = _Factors.of(context, a)
    is_odd: Node = FALSE
    for flag in factors.exchanges.values():
        is_odd = is_odd.ne(flag).cast(BOOL)
    for k, row in enumerate(factors.rows):
        arrays.write_element(context, pivots, (const(k),), (row[k],))
    return Group((boolean(factors.is_sound), boolean(is_odd)))


@for_composites
def cholesky_if_tiny(context: Context, factor: Array, a: Array) -> Value:
    """Says whether it has filled in the lower factor, from the lower triangle of `a`."""
    if not _is_tiny(a, factor):
        return boolean(False)
    rows = [row[: i + 1] for i, row in enumerate(_rows_of(context, a))]
    least, pivots = _least_pivot(rows), []
    for i, row in enumerate(rows):
        for j, earlier in enumerate(rows[: i + 1]):
            rest = reduce(sub, map(mul, row[:j], earlier), row[j])
            row[j] = rest * (1 / earlier[j]) if j < i else fold.apply("sqrt", rest)
        pivots.append(rest)
        for j, element in enumerate(row + [ZERO] * (len(rows) - len(row))):
            arrays.write_element(context, factor, (const(i), const(j)), cast_parts((element,), factor.dtype))
    return boolean(fold.all_of(pivot > least for pivot in pivots))
