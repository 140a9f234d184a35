"""What the inline `exp` and `log` share: the float formats, and polynomials on lanes."""

from collections.abc import Sequence
from typing import NamedTuple

from prong.backends.cpu.text import Code, Value, constant, overload
from prong.ir.types import F32, F64, I32, I64, Scalar


class Format(NamedTuple):
    integer: Scalar
    fraction_bits: int
    bias: int
    log_two: tuple[float, float]  # a part whose product with any exponent is exact, and the rest, which is positive


_FORMATS = {
    F32: Format(I32, 23, 127, (0.693145751953125, 1.4286068203094173e-06)),
    F64: Format(I64, 52, 1023, (0.6931471803691238, 1.9082149292705877e-10)),
}


class Series:
    """Arithmetic in the type and the lanes of `model`."""

    def __init__(self, code: Code, model: Value) -> None:
        assert model.scalar is not None
        self._code, self._lanes = code, model.lanes
        self.scalar, self.format = model.scalar, _FORMATS[model.scalar]

    def number(self, value: float) -> Value:
        return constant(float(self.scalar.dtype.type(value)), self.scalar, self._lanes)

    def bits_of(self, value: float) -> int:
        return int(self.scalar.dtype.type(value).view(self.format.integer.dtype))

    def fma(self, a: Value, b: Value, c: Value) -> Value:
        return self._code.call(f"llvm.fmuladd.{overload(a)}", [a, b, c], self.scalar, self._lanes)

    def polynomial(self, x: Value, coefficients: Sequence[float]) -> Value:
        """From the constant term up. The even and the odd terms are two chains, which halves the latency."""
        square, chains = self._code.binary("fmul", x, x), []
        for *lower, highest in (coefficients[::2], coefficients[1::2]):
            chain = self.number(highest)
            for coefficient in reversed(lower):
                chain = self.fma(chain, square, self.number(coefficient))
            chains.append(chain)
        return self.fma(chains[1], x, chains[0])
