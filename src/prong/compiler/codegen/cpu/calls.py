"""The IR's intrinsics: allocation, BLAS and native routines."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from prong.abi.frame import ARENA, HEAP_BYTES, HEAPS, NEW_RESULT
from prong.abi.routines.table import SYMBOL_PREFIX, Convention
from prong.compiler.codegen.cpu.callees import emit_real_call
from prong.compiler.codegen.cpu.emitter import ABSOLUTE, Emitter
from prong.compiler.codegen.cpu.module import FRAME
from prong.compiler.codegen.llvm.arithmetic import resize
from prong.compiler.codegen.llvm.text import Value, constant
from prong.compiler.ir import native
from prong.compiler.ir.statements import OUT_OF_MEMORY, Call
from prong.compiler.ir.types import F32, I32, I64, SCALARS

_ROW_MAJOR, _NOT_TRANSPOSED = 101, 111  # CBLAS; transposed is one more


def emit_call(emitter: Emitter, call: Call) -> None:
    code, arguments = emitter.code, [emitter.value(argument) for argument in call.arguments]
    match call.callee:
        case "absolute":
            result = ABSOLUTE
        case "nothing":
            result = code.convert("inttoptr", constant(0), None)
        case "view":
            result = code.offset(*arguments)
        case "address":
            result = code.convert("ptrtoint", arguments[1], I64)
        case "distance":
            result = code.binary("sub", *(code.convert("ptrtoint", pointer, I64) for pointer in arguments))
        case "reserve":
            start = code.binary("add", arguments[0], code.binary("mul", arguments[1], emitter.procedure.worker))
            result = code.offset(_header(emitter, ARENA), start)
        case "allocate":
            result = _checked(
                emitter, call, code.call("prong_heap_allocate", [_heap(emitter), *arguments], None), arguments[0]
            )
        case "allocate_result" | "allocate_zeros":
            result = _new_result(emitter, call, arguments)
        case "mark":
            result = code.call("prong_heap_mark", [_heap(emitter)], I64)
        case "release":
            survivors = [emitter.code.record(arguments[1:]), constant(len(arguments) - 1)]
            return code.do(code.call_text("prong_heap_release", [_heap(emitter), arguments[0], *survivors], "void"))
        case "gemm" | "gemv":
            return _blas(emitter, call, arguments)
        case "claim":
            return code.do(f"atomicrmw max {code.offset(*arguments[:2])}, {arguments[2]} monotonic")
        case "call":
            return emit_real_call(emitter, call, arguments)
        case "native":
            return _native(emitter, call, arguments)
        case _:
            return None  # `split` and `join` only order tokens
    return emitter.bind(call.outputs, [result])


def _header(emitter: Emitter, word: int) -> Value:
    return emitter.code.word(FRAME, word, None)


def _heap(emitter: Emitter) -> Value:
    return emitter.code.offset(
        _header(emitter, HEAPS), emitter.code.binary("mul", emitter.procedure.worker, HEAP_BYTES)
    )


def _checked(emitter: Emitter, call: Call, pointer: Value, size: Value) -> Value:
    code = emitter.code
    with code.leaving_if(code.binary("icmp eq", code.convert("ptrtoint", pointer, I64), 0)):
        emitter.report(OUT_OF_MEMORY, call.span, [size])
    return pointer


def _new_result(emitter: Emitter, call: Call, shape: list[Value]) -> Value:
    code, elements = emitter.code, emitter.procedure.module.result_elements
    elements.append((SCALARS[call.attributes["element"]], len(shape)))
    size = constant(elements[-1][0].size)
    for extent in shape:
        size = code.binary("mul", size, extent)
    # The callback leaves the address, or null, in the first word.
    site, words = constant(len(elements) - 1), code.record([constant(0), *shape])
    zeroed = constant(call.callee == "allocate_zeros")
    code.do(f"call void {_header(emitter, NEW_RESULT).text}({FRAME}, {site}, {words}, {size}, {zeroed})")
    return _checked(emitter, call, code.load(words, None), size)


def _native(emitter: Emitter, call: Call, arguments: list[Value]) -> None:
    code, routine = emitter.code, native.routine_of(call)

    def passed(operand: native.Operand) -> Value:
        number = arguments[operand.position]
        if operand.array is not None:
            return code.offset(arguments[operand.array], number)
        if not operand.parameter.is_float:
            return resize(code, number, SCALARS[operand.parameter.kind])
        real = code.convert("fptrunc", number, F32) if operand.parameter.kind in ("f32", "&c64") else number
        return _complex_on_stack(emitter, real) if operand.parameter.is_complex else real

    supplied = map(passed, native.operands_of(call))
    values = [next(supplied) if p.fixed is None else constant(p.fixed, SCALARS[p.kind]) for p in routine.parameters]
    symbol = SYMBOL_PREFIX + call.attributes["routine"]
    if routine.convention in (Convention.PYTHON, Convention.GUFUNC):
        emitter.procedure.module.declarations[symbol] = f"@{symbol} = external global i8"
        callee_and_words = [Value(f"@{symbol}", None), code.record(values)]
        if routine.convention is Convention.PYTHON:
            status = code.call("prong_call_python", [FRAME, *callee_and_words], I32)
        else:
            status = code.call("prong_call_gufunc", callee_and_words, I32)
        return emitter.bind(call.outputs, [resize(code, status, I64)])
    with _in_openblas(emitter) if routine.convention is Convention.OPENBLAS else nullcontext():
        if routine.returns is None:
            code.do(code.call_text(symbol, values, "void"))
        else:
            emitter.bind(call.outputs, [resize(code, code.call(symbol, values, SCALARS[routine.returns]), I64)])


@contextmanager
def _in_openblas(emitter: Emitter) -> Iterator[None]:
    """Hold one of the slots that limit how many threads are in it at once."""
    slot = emitter.code.call("prong_blas_acquire", [], None)
    yield
    emitter.code.do(f"store atomic i64 0, {slot} release, align 8")


def _complex_on_stack(emitter: Emitter, real: Value) -> Value:
    assert real.scalar is not None
    code = emitter.code
    pair = code.at_entry(f"alloca {real.type}, i32 2", None)
    code.do(f"store {real}, {pair}")
    code.do(f"store {constant(0, real.scalar)}, {code.offset(pair, real.scalar.size)}")
    return pair


def _blas(emitter: Emitter, call: Call, arguments: list[Value]) -> None:
    code, element = emitter.code, SCALARS[call.attributes["element"]]
    out, a, b = (code.offset(pointer, offset) for pointer, offset in zip(arguments[:3], arguments[3:6], strict=True))
    numbers = [resize(code, argument, I32) for argument in arguments[6:]]
    order, one = constant(_ROW_MAJOR, I32), constant(1, element)
    if call.callee == "gemm":
        m, n, k, out_rows, a_rows, b_rows, *transposed = numbers
        flags = [code.binary("add", flag, _NOT_TRANSPOSED) for flag in transposed]
        passed = [order, *flags, m, n, k, one, a, a_rows, b, b_rows, constant(0, element), out, out_rows]
    else:
        m, n, a_rows, b_step, flag = numbers
        # BLAS wants the shape of the matrix as it is stored. The result is added to `out`.
        is_transposed = code.binary("icmp ne", flag, 0)
        stored = [code.select(is_transposed, n, m), code.select(is_transposed, m, n)]
        passed = [
            order,
            code.binary("add", flag, _NOT_TRANSPOSED),
            *stored,
            one,
            a,
            a_rows,
            b,
            b_step,
            one,
            out,
            constant(1, I32),
        ]
    with _in_openblas(emitter):
        code.do(code.call_text(f"prong_{'s' if element is F32 else 'd'}{call.callee}", passed, "void"))
