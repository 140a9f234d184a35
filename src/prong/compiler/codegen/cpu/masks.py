"""Masks of lanes.

Without mask registers, LLVM packs a vector of bits into bytes whenever it is combined or crosses a branch, and unpacks
it to use it. So a mask is held as whole words, each all ones or all zeros, behind a fence that LLVM cannot see through.
"""

from prong.compiler.codegen.llvm.text import Code, Value, constant, overload, type_text
from prong.compiler.ir.types import BOOL, F32, F64, U64, Scalar


def fenced(code: Code, words: Value) -> Value:
    """The same vector, of which LLVM's optimizer knows nothing. It costs no instruction."""
    assert words.scalar is not None
    size = words.scalar.size
    as_float, count = (F64, words.lanes) if size == 8 else (F32, words.lanes * size // 4)
    floats = code.let(f"bitcast {words} to <{count} x {type_text(as_float)}>", as_float, count)
    hidden = code.call(f"llvm.arithmetic.fence.{overload(floats)}", [floats], as_float, count)
    return code.let(f"bitcast {hidden} to {words.type}", words.scalar, words.lanes)


class Masks:
    def __init__(self, code: Code, lanes: int, word: Scalar) -> None:
        self._code, self._lanes = code, lanes
        self._word = BOOL if code.target.has_mask_registers else word
        self.full = constant(1 if self._word is BOOL else -1, self._word, lanes)

    def of(self, bits: Value) -> Value:
        """From a vector of bools, or from one bool for every lane."""
        if self._word is BOOL:
            return self._code.splat(bits, self._lanes)
        return fenced(self._code, self._code.splat(self._code.convert("sext", bits, self._word), self._lanes))

    def bits(self, mask: Value) -> Value:
        return mask if self._word is BOOL else self._code.binary("icmp slt", mask, 0)

    def inverse(self, mask: Value) -> Value:
        return self._code.binary("xor", mask, self.full)

    def select(self, mask: Value, a: Value, b: Value) -> Value:
        return self._code.select(self.bits(mask), a, b)

    def first(self, bits: Value) -> Value:
        """The number of the first lane that is set, in a vector of bools that has one."""
        code = self._code
        word = code.let(f"bitcast {bits} to i{self._lanes}", U64)
        word = word if self._lanes == 64 else code.let(f"zext i{self._lanes} {word.text} to i64", U64)
        return code.call("llvm.cttz.i64", [word, constant(False, BOOL)], U64)

    def any(self, mask: Value) -> Value:
        while self._word is not BOOL and mask.lanes * self._word.size > self._code.target.vector_bytes:
            half = mask.lanes // 2
            mask = self._code.binary("or", *(self._code.shuffle(mask, range(k, k + half)) for k in (0, half)))
        return self._code.any(self.bits(mask))
