"""The IR's operations as LLVM instructions, for scalars and vectors alike. None of them can trap or give poison."""

from prong.compiler.analysis.intervals import static_interval
from prong.compiler.codegen.llvm import float16
from prong.compiler.codegen.llvm.division import floored
from prong.compiler.codegen.llvm.text import Code, Value, constant, overload, type_text
from prong.compiler.ir import elementary
from prong.compiler.ir.elementary.power import is_simple_exponent
from prong.compiler.ir.nodes import Node, value_of
from prong.compiler.ir.types import BOOL, F16, F32, F64, I32, I64, U32, U64, Scalar

_FLOAT_INSTRUCTIONS = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv"}
_FLOAT_COMPARISONS = {"eq": "oeq", "ne": "une", "lt": "olt", "le": "ole"}
_FLOAT_INTRINSICS = {
    "abs": "fabs",
    "rint": "roundeven",
    **{op: op for op in ("sqrt", "floor", "ceil", "trunc", "copysign", "fma")},
}


def operation(code: Code, node: Node, args: list[Value], float_flags: str = "") -> Value:
    """`node`, on operands that all have the same number of lanes."""
    op, type_ = node.op, node.args[-1].scalar
    if op == "cast":
        return _cast(code, node.args[0], args[0], node.scalar)
    if op == "reinterpret":
        return code.convert("bitcast", args[0], node.scalar)
    if op == "select" and type_ in (F32, F64):
        return _select_floats(code, node, args)
    if op in ("floordiv", "mod"):
        return floored(code, node, *args)
    if op in ("shl", "shr"):
        return _shift(code, op, *args)
    if op == "ratio":
        return code.from_lanes(
            args[0].lanes, lambda k: code.call("prong_ratio", [code.lane(arg, k) for arg in args], F64)
        )
    if op == "pow" and is_simple_exponent(exponent := value_of(node.args[1])):
        return elementary_call(code, f"pow.{int(2 * (exponent or 0))}", args[:1])
    if op in elementary.FUNCTIONS:
        return elementary_call(code, op, args)
    # The dispatcher computes what is known at entry too, to size the arena, and must get the same bits.
    return simple(code, op, type_, args, "" if node.is_known_at_entry else float_flags)


def elementary_call(code: Code, op: str, args: list[Value]) -> Value:
    """Of a function that `elementary.py` defines."""
    return code.call(f"prong.{op}.{overload(args[0])}", args, args[0].scalar, args[0].lanes, pure=True)


def _select_floats(code: Code, node: Node, args: list[Value]) -> Value:
    """LLVM 22 takes a select of converted floats for a minimum, and may pick the other zero. A fence costs nothing."""
    arms = [
        code.call(f"llvm.arithmetic.fence.{overload(value)}", [value], value.scalar, value.lanes)
        if arm.op == "cast" and arm.args[0].scalar.is_float
        else value
        for arm, value in zip(node.args[1:], args[1:], strict=True)
    ]
    return code.select(args[0], *arms)


def simple(code: Code, op: str, type_: Scalar, args: list[Value], float_flags: str = "") -> Value:
    """An operation that needs nothing but its operands."""
    if op == "select":
        return code.select(*args)
    if op.endswith("_overflows"):
        return _overflows(code, op[:3], *args)
    return _on_floats(code, op, args, float_flags) if type_.is_float else _on_integers(code, op, type_, args)


def _on_floats(code: Code, op: str, args: list[Value], flags: str) -> Value:
    a = args[0]
    if op in _FLOAT_INSTRUCTIONS:
        return code.binary(_FLOAT_INSTRUCTIONS[op] + flags, *args)
    if op in _FLOAT_COMPARISONS:
        return code.binary(f"fcmp {_FLOAT_COMPARISONS[op]}", *args)
    if op == "neg":
        return code.let(f"fneg {a}", a.scalar, a.lanes)
    if op in ("min", "max"):
        # The inner select is one instruction, which gives `b` if either is NaN.
        plain = code.select(code.binary("fcmp olt" if op == "min" else "fcmp ogt", *args), *args)
        return code.select(code.binary("fcmp uno", a, a), a, plain)
    return code.call(f"llvm.{_FLOAT_INTRINSICS.get(op, op)}.{overload(a)}", args, a.scalar, a.lanes)


def _on_integers(code: Code, op: str, type_: Scalar, args: list[Value]) -> Value:
    a, sign = args[0], "s" if type_.is_signed else "u"
    if op in ("eq", "ne", "lt", "le"):
        return code.binary(f"icmp {sign * (op[0] == 'l')}{op}", *args)
    if op in ("min", "max"):
        return code.call(f"llvm.{sign}{op}.{overload(a)}", args, type_, a.lanes)
    if op == "abs":
        return code.call(f"llvm.abs.{overload(a)}", [a, constant(False, BOOL)], type_, a.lanes)
    if op == "popcount":
        return code.call(f"llvm.ctpop.{overload(a)}", args, type_, a.lanes)
    if op == "neg":
        return code.binary("sub", constant(0, type_, a.lanes), a)
    return code.binary("xor", a, 1 if type_ is BOOL else -1) if op == "not" else code.binary(op, *args)


def _overflows(code: Code, op: str, a: Value, b: Value) -> Value:
    pair = f"{{{a.type}, {type_text(BOOL, a.lanes)}}}"
    both = code.let(code.call_text(f"llvm.s{op}.with.overflow.{overload(a)}", [a, b], pair), None)
    return code.let(f"extractvalue {pair} {both.text}, 1", BOOL, a.lanes)


def _shift(code: Code, op: str, a: Value, count: Value) -> Value:
    assert a.scalar is not None
    fits = code.binary("icmp ult", count, a.scalar.bits)
    clamped = code.select(fits, count, constant(a.scalar.bits - 1, a.scalar, a.lanes))
    if op == "shr" and a.scalar.is_signed:
        return code.binary("ashr", a, clamped)
    return code.select(fits, code.binary("shl" if op == "shl" else "lshr", a, clamped), constant(0, a.scalar, a.lanes))


def resize_float(code: Code, value: Value, target: Scalar) -> Value:
    value = float16.widened(code, value) if value.scalar is F16 else value
    if target is F16:
        return float16.rounded(code, value)
    return value if value.scalar is target else code.convert("fpext" if target is F64 else "fptrunc", value, target)


def _cast(code: Code, node: Node, value: Value, target: Scalar) -> Value:
    source = node.scalar
    if source.is_float and target.is_float:
        return resize_float(code, value, target)
    if source.is_float:
        return _float_to_integer(code, float16.widened(code, value) if source is F16 else value, target)
    if target is F16:  # an integer that float32 rounds is infinite either way
        return float16.rounded(code, _cast(code, node, value, F32))
    if not target.is_float:
        return resize(code, value, target)
    low, high = static_interval(node)

    # Most processors convert 32-bit integers a whole vector at a time, and wider ones one by one.
    def through(type_: Scalar) -> list[Value]:
        return [code.convert("sitofp" if type_.is_signed else "uitofp", resize(code, value, type_), target)]

    if I32.limits[0] <= low and high <= I32.limits[1]:
        return through(I32)[0]
    if source is not I64 or not _converts_one_by_one(code, value):
        return through(source)[0]
    is_wide = code.binary("icmp ne", code.binary("lshr", code.binary("add", value, 2**31), 32), 0)
    return code.branch(code.any(is_wide), lambda: through(I64), lambda: through(I32), is_rare=True)[0]


def _converts_one_by_one(code: Code, value: Value) -> bool:
    return value.lanes > 1 and not code.target.converts_wide_integers


def resize(code: Code, value: Value, target: Scalar) -> Value:
    assert value.scalar is not None
    if (value.scalar is BOOL) == (target is BOOL) and value.scalar.size == target.size:
        return value._replace(scalar=target)
    if value.scalar.size > target.size:
        return code.convert("trunc", value, target)
    return code.convert("sext" if value.scalar.is_signed else "zext", value, target)


def _float_to_integer(code: Code, value: Value, target: Scalar) -> Value:
    """As NumPy's C does. On x86 that goes through a signed integer, whose least value stands for all out of range."""
    if code.target.is_arm:
        return _saturated(code, value, target)
    through = I64 if target in (I64, U64, U32) else I32
    limit = 2.0 ** (through.bits - 1)

    def signed(x: Value) -> Value:
        fits = code.binary("fcmp olt", _on_floats(code, "abs", [x], ""), limit)
        return code.select(fits, code.convert("fptosi", x, through), constant(-limit, through, x.lanes))

    if target is I64 and _converts_one_by_one(code, value):

        def narrow() -> list[Value]:
            return [resize(code, code.convert("fptosi", value, I32), I64)]

        is_wide = code.binary("fcmp uge", _on_floats(code, "abs", [value], ""), 2.0**31)
        return code.branch(code.any(is_wide), lambda: [signed(value)], narrow, is_rare=True)[0]
    if target is not U64:
        return resize(code, signed(value), target)
    # For what is too large, Microsoft's compiler gives 2**63, and the others 0.
    upper_half = code.binary(
        "or" if code.target.is_windows else "xor", signed(code.binary("fsub", value, limit)), -limit
    )
    return resize(code, code.select(code.binary("fcmp oge", value, limit), upper_half, signed(value)), target)


def _saturated(code: Code, value: Value, target: Scalar) -> Value:
    """The nearest integer of 32 or 64 bits, or 0 for NaN. A narrower one is the low part of an int32."""
    through = target if target.size >= 4 else I32
    name = f"llvm.fpto{'s' if through.is_signed else 'u'}i.sat.{overload(value._replace(scalar=through))}"
    return resize(code, code.call(f"{name}.{overload(value)}", [value], through, value.lanes), target)
