"""The eight partial sums of one block of a pairwise sum: see `ir/summation.py`."""

from collections.abc import Callable, Sequence
from functools import partial, reduce

from prong.compiler.codegen.llvm.text import Code, Value, constant
from prong.compiler.ir.summation import PARTIALS, by_halving


def joined(code: Code, partials: Sequence[Value], is_short: Value) -> Value:
    add = partial(code.binary, "fadd")
    if is_short.lanes > 1:
        return code.select(is_short, reduce(add, partials), by_halving(partials, add))
    return code.branch(is_short, lambda: [reduce(add, partials)], lambda: [by_halving(partials, add)])[0]


class OnTheStack:
    """For a loop that takes one term at a time. The term is a vector if a loop round it is on lanes."""

    def __init__(self, code: Code, zero: Value) -> None:
        self._code, self._zero = code, zero
        self._slots = code.at_entry(f"alloca {zero.type}, i32 {PARTIALS}", None)
        for number in range(PARTIALS):
            code.do(f"store {zero}, {self._slot(constant(number))}")

    def _slot(self, number: Value) -> Value:
        return self._code.let(f"getelementptr {self._zero.type}, {self._slots}, {number}", None)

    def _load(self, slot: Value) -> Value:
        return self._code.load(slot, self._zero.scalar, self._zero.lanes)

    def add(self, index: Value, term: Value, where_active: Callable[[Value, Value], Value]) -> None:
        code = self._code
        slot = self._slot(code.binary("and", index, PARTIALS - 1))
        term = where_active(code.splat(term, self._zero.lanes), self._zero)
        code.do(f"store {code.binary('fadd', self._load(slot), term)}, {slot}")

    def total(self, is_short: Value) -> Value:
        return joined(self._code, [self._load(self._slot(constant(number))) for number in range(PARTIALS)], is_short)
