"""Whether a program has more than one right answer, found by running it with every intermediate value watched."""

import ast
import itertools
import re

import numpy as np

from conformance.oracle import mismatch, outcome
from fuzz.case import IMPORTS

SPARE_BITS = 3  # another order has other partial sums, and they may be larger
_poisons = itertools.cycle(range(50, 120))  # not one value, which freed memory might hold from the last run


class _Watching(ast.NodeTransformer):
    def visit(self, node):
        node = self.generic_visit(node)
        is_value = isinstance(node, ast.BinOp | ast.Call) or (
            isinstance(node, ast.Subscript | ast.Name) and isinstance(node.ctx, ast.Load)
        )
        if isinstance(node, ast.AugAssign):
            return [node, ast.parse(f"watch({ast.unparse(node.target)})").body[0]]
        return ast.Call(ast.Name("watch", ast.Load()), [node], []) if is_value else node


class Latitude:
    def __init__(self, case):
        self.has_wide_integers = self._is_inexact = self._has_negative_zero = False
        self._source, self._args = case.source, case.arguments()
        poison = next(_poisons)
        scope = {"watch": self._watch, "poisoned": lambda shape, dtype=float: np.full(shape, poison, dtype)}
        tree = _Watching().visit(ast.parse(case.source.replace("np.empty", "poisoned")))
        exec(IMPORTS + ast.unparse(ast.fix_missing_locations(tree)), scope)
        self._result, self._error = outcome(scope["f"], self._args)

    def _watch(self, value):
        if isinstance(value, int):
            self.has_wide_integers |= abs(value) >= 2 ** (63 - SPARE_BITS)
        elif isinstance(value, float | np.floating):
            self._has_negative_zero |= value == 0 and bool(np.signbit(value))
            self._is_inexact |= not _is_roomy(float(value), 23 if isinstance(value, np.float32) else 52)
        elif isinstance(value, np.ndarray) and value.dtype.kind == "f" and not self._is_inexact:
            distinct = np.unique(value).tolist()
            self._has_negative_zero |= bool(np.signbit(value[value == 0]).any())
            self._is_inexact |= not all(_is_roomy(number, np.finfo(value.dtype).nmant) for number in distinct)
        return value

    @property
    def rounds(self):
        return self._is_inexact and bool(re.search(r"\+=|-=|sum|@|(\S+) = .*\1", self._source))

    @property
    def has_tied_zeros(self):
        """NumPy's own extremes and matrix products give either zero, depending on the processor and the length."""
        return self._has_negative_zero and bool(re.search(r"\.m(in|ax)|clip|@", self._source))

    def reads_unset_memory(self, want, want_args):
        if "np.empty" not in self._source or self._error:
            return False
        return bool(mismatch(want, want_args, self._result, self._args, rounding=False))


def _is_roomy(number, bits):
    """Whether numbers like this one add up without rounding."""
    return np.isfinite(number) and max(map(abs, number.as_integer_ratio())) < 2 ** (bits - SPARE_BITS)
