"""The functions of `ir/elementary` in LLVM: one internal function for each operation, type and number of lanes.

`arithmetic.py` calls them by name, and the module defines those that it has declared. No instruction in them has a
fast-math flag, so LLVM keeps every rounding wherever it inlines one.
"""

import re
from collections.abc import Callable, Sequence

from prong.compiler.codegen.llvm import arithmetic
from prong.compiler.codegen.llvm.text import Code, Value, constant, type_text
from prong.compiler.ir import elementary
from prong.compiler.ir.elementary.operands import Operand, Table
from prong.compiler.ir.elementary.power import power_by_constant
from prong.compiler.ir.types import F32, F64, SCALAR_OF_DTYPE, SCALARS, Scalar
from prong.target.description import Target

_NAME = re.compile(r"prong\.(?P<op>\w+)\.(?:(?P<halves>-?\d+)\.)?(?:v(?P<lanes>\d+))?(?P<type>f32|f64)")
_MOST_INLINED = 1500  # instructions, over all the calls of one function: more would lengthen the compilation


def definitions(target: Target, declarations: dict[str, str], callers: str) -> list[str]:
    """Take these functions out of `declarations`, and put in what they call."""
    texts: dict[str, str] = {}
    while match := next(filter(None, map(_NAME.fullmatch, declarations)), None):
        if match[0] not in texts:
            texts[match[0]] = _definition(match, Code(target, declarations), callers.count(f"@{match[0]}("))
        del declarations[match[0]]
    return list(texts.values())


def _definition(name: re.Match[str], code: Code, calls: int) -> str:
    op, type_, lanes = name["op"], SCALARS[name["type"]], int(name["lanes"] or 1)
    params = [Value(code.name("x"), type_, lanes) for _ in range(1 + (op in elementary.BINARY and not name["halves"]))]
    frozen = [code.let(f"freeze {param}", type_, lanes) for param in params]  # an idle lane may hold anything
    if name["halves"]:  # of a constant exponent
        result = power_by_constant(Operand(_Instructions(code, lanes), type_, frozen[0]), int(name["halves"]) / 2).held
    else:
        result = elementary.expand(op, _Instructions(code, lanes), type_, frozen)
    inlining = "alwaysinline" if 0 < calls * len(code.lines) <= _MOST_INLINED else "noinline"
    header = f"internal {result.type} @{name[0]}({', '.join(map(str, params))})"
    return code.function(f"{header} {inlining} nounwind willreturn memory(none)", result)


class _Instructions:
    def __init__(self, code: Code, lanes: int) -> None:
        self._code, self._lanes = code, lanes

    def constant(self, value: float, type_: Scalar) -> Value:
        return constant(type_.dtype.type(value).item(), type_, self._lanes)

    def apply(self, op: str, result: Scalar, operands: Sequence[Operand]) -> Value:
        code, args = self._code, [operand.held for operand in operands]
        if op in elementary.FUNCTIONS:
            return arithmetic.elementary_call(code, op, args)
        match op:
            case "reinterpret":
                return code.convert("bitcast", args[0], result)
            case "cast":
                return code.convert("fptrunc" if result is F32 else "fpext", args[0], result)
            case "shl" | "shr":
                return code.binary("shl" if op == "shl" else "lshr", *args)
        return arithmetic.simple(code, op, operands[-1].type, args)

    def call_libm(self, name: str, operands: Sequence[Operand]) -> Value:
        code = self._code

        def one(lane: int) -> Value:
            call = code.call_text(name, [code.lane(operand.held, lane) for operand in operands], "double", pure=True)
            return code.let(f"{call} nobuiltin", F64)  # or LLVM would fold and rewrite it by its own rules

        return code.from_lanes(self._lanes, one)

    def look_up(self, table: Table, row: Operand) -> list[Value]:
        """A load for each lane, and shuffles: most processors take longer for two gathers."""
        code, type_ = self._code, SCALAR_OF_DTYPE[table.rows.dtype]
        start, pair = code.constants(table.name, table.rows.ravel().tolist(), type_), type_text(type_, 2)
        places = (
            code.let(f"getelementptr {pair}, {start}, {code.lane(row.held, k)}", None) for k in range(self._lanes)
        )
        pieces = [code.load(place, type_, 2) for place in places]
        while len(pieces) > 1:
            pieces = [code.shuffle(a, range(2 * a.lanes), b) for a, b in zip(pieces[::2], pieces[1::2], strict=True)]
        return [code.shuffle(pieces[0], range(column, 2 * self._lanes, 2)) for column in (0, 1)]

    def rarely(
        self, condition: Operand, rare: Callable[[], Sequence[Operand]], usual: Sequence[Operand]
    ) -> list[Value]:
        code, usuals = self._code, [operand.held for operand in usual]

        def mixed() -> list[Value]:
            return [code.select(condition.held, own.held, other) for own, other in zip(rare(), usuals, strict=True)]

        return code.branch(code.any(condition.held), mixed, lambda: usuals, is_rare=True)
