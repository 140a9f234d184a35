"""The lowering of each operation of `ir/operations.py`: a function of the emitter, the call and its operands."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from prong.abi.frame import ARENA, HEAP_BYTES, HEAPS, NEW_RESULT
from prong.abi.heap import BASE_AT, PAGE, ROOTS_AT, bytes_of
from prong.abi.routines.table import SYMBOL_PREFIX, Convention, Parameter
from prong.compiler.codegen.cpu.callees import emit_real_call
from prong.compiler.codegen.cpu.emitter import ABSOLUTE, Emitter
from prong.compiler.codegen.cpu.module import FRAME
from prong.compiler.codegen.cpu.ufuncs import emit_raises, emit_ufunc
from prong.compiler.codegen.llvm.arithmetic import resize
from prong.compiler.codegen.llvm.text import Value, constant
from prong.compiler.ir import native
from prong.compiler.ir.statements import OUT_OF_MEMORY, Call
from prong.compiler.ir.types import F32, I32, I64, SCALARS

_FEW_CELLS, _SMALL_PRODUCT = 512, 2**19
_ROW_MAJOR, _NOT_TRANSPOSED = 101, 111  # CBLAS; transposed is one more


def emit_call(emitter: Emitter, call: Call) -> None:
    result = LOWERINGS[call.callee](emitter, call, *map(emitter.value, call.arguments))
    if result is not None:
        emitter.bind(call.outputs, [result])


def _integer(emitter: Emitter, pointer: Value) -> Value:
    return emitter.code.convert("ptrtoint", pointer, I64)


def _reserve(emitter: Emitter, _: Call, offset: Value, per_thread: Value) -> Value:
    code = emitter.code
    start = code.binary("add", offset, code.binary("mul", per_thread, emitter.procedure.worker))
    return code.offset(code.word(FRAME, ARENA, None), start)


def _release(emitter: Emitter, _: Call, mark: Value, *survivors: Value) -> None:
    code, kept = emitter.code, [emitter.code.record(survivors), constant(len(survivors))]
    code.do(code.call_text("prong_heap_release", [_heap(emitter), mark, *kept], "void"))


def _heap(emitter: Emitter) -> Value:
    code = emitter.code
    return code.offset(code.word(FRAME, HEAPS, None), code.binary("mul", emitter.procedure.worker, HEAP_BYTES))


def _object_heap(emitter: Emitter, call: Call) -> Value:
    code = emitter.code
    base = code.load(code.offset(heaps := code.word(FRAME, HEAPS, None), BASE_AT), I64)

    def obtain() -> list[Value]:
        return [
            _integer(emitter, checked(emitter, call, code.call("prong_heap_objects", [heaps], None), constant(PAGE)))
        ]

    return code.branch(code.binary("icmp eq", base, 0), obtain, lambda: [base], is_rare=True)[0]


def _text(emitter: Emitter, call: Call) -> Value:
    text = call.attributes["value"]
    name = "text." + hashlib.blake2b(bytes_of(text), digest_size=12).hexdigest()
    return _integer(emitter, emitter.code.constants(name, [*map(ord, text), 0], I32))


def _last_roots(emitter: Emitter) -> Value:
    """Where the address of the last record is. It has that of the one before, a count and the roots."""
    return emitter.code.offset(emitter.code.word(FRAME, HEAPS, None), ROOTS_AT)


def _push_roots(emitter: Emitter, _: Call, *roots: Value) -> Value:
    outer = emitter.code.load(last := _last_roots(emitter), I64)
    emitter.code.set_word(last, 0, emitter.code.record([outer, constant(len(roots)), *roots]))
    return outer


def checked(emitter: Emitter, call: Call, pointer: Value, size: Value) -> Value:
    """The pointer that an allocation gave. If it is null, the call fails."""
    code = emitter.code
    with code.leaving_if(code.binary("icmp eq", _integer(emitter, pointer), 0)):
        emitter.report(OUT_OF_MEMORY, call.span, [size])
    return pointer


def _new_result(emitter: Emitter, call: Call, *shape: Value) -> Value:
    code, elements = emitter.code, emitter.procedure.module.result_elements
    elements.append((SCALARS[call.attributes["element"]], len(shape)))
    size = constant(elements[-1][0].size)
    for extent in shape:
        size = code.binary("mul", size, extent)
    # The callback leaves the address, or null, in the first word.
    site, words = constant(len(elements) - 1), code.record([constant(0), *shape])
    zeroed = constant(call.callee == "allocate_zeros")
    code.do(f"call void {code.word(FRAME, NEW_RESULT, None).text}({FRAME}, {site}, {words}, {size}, {zeroed})")
    return checked(emitter, call, code.load(words, None), size)


def _native(emitter: Emitter, call: Call, *arguments: Value) -> Value | None:
    code, routine = emitter.code, native.routine_of(call)
    arrays = (arguments[position] for position in call.attributes["pointers"])

    def passed(parameter: Parameter, number: Value) -> Value:
        if parameter.is_pointer:
            array = next(arrays)
            return code.convert("inttoptr", number, None) if array == ABSOLUTE else code.offset(array, number)
        if not parameter.is_float:
            whole = resize(code, number, SCALARS[parameter.kind])
            # On macOS it is the caller who widens a `char`.
            return whole._replace(text=f"signext {whole.text}") if parameter.kind == "i8" else whole
        real = code.convert("fptrunc", number, F32) if parameter.kind in ("f32", "&c64") else number
        return _complex_on_stack(emitter, real) if parameter.is_complex else real

    supplied = map(passed, routine.operands, arguments[len(arguments) - len(routine.operands) :])
    values = [next(supplied) if p.fixed is None else constant(p.fixed, SCALARS[p.kind]) for p in routine.parameters]
    symbol = SYMBOL_PREFIX + call.attributes["routine"]
    if routine.convention in (Convention.PYTHON, Convention.GUFUNC, Convention.FOURIER):
        emitter.procedure.module.declarations[symbol] = f"@{symbol} = external global i8"
        callee_and_words = [Value(f"@{symbol}", None), code.record(values)]
        if routine.convention is Convention.PYTHON:
            status = code.call("prong_call_python", [FRAME, *callee_and_words], I32)
        else:
            status = code.call(f"prong_call_{routine.convention.name.lower()}", callee_and_words, I32)
        return resize(code, status, I64)
    with _in_openblas(emitter, routine.convention) if routine.convention is not Convention.C else nullcontext():
        if routine.returns:
            result = code.call(symbol, values, SCALARS[routine.returns])
            return result if routine.returns == "f64" else resize(code, result, I64)
        code.do(code.call_text(symbol, values, "void"))
    return None


@contextmanager
def _in_openblas(emitter: Emitter, convention: Convention = Convention.OPENBLAS) -> Iterator[None]:
    """Hold one of the slots that limit how many threads are in it at once."""
    slot = emitter.code.call(
        "prong_scipy_acquire" if convention is Convention.SCIPY else "prong_blas_acquire", [], None
    )
    yield
    emitter.code.do(f"store atomic i64 0, {slot} release, align 8")


def _complex_on_stack(emitter: Emitter, real: Value) -> Value:
    assert real.scalar is not None
    code = emitter.code
    pair = code.at_entry(f"alloca {real.type}, i32 2", None)
    code.do(f"store {real}, {pair}")
    code.do(f"store {constant(0, real.scalar)}, {code.offset(pair, real.scalar.size)}")
    return pair


def _gemm(emitter: Emitter, call: Call, *arguments: Value) -> None:
    code, element = emitter.code, SCALARS[call.attributes["element"]]
    c, a, b = map(code.offset, arguments[:3], arguments[3:6])
    m, n, k, c_step, a_step, b_step, a_is_flipped, b_is_flipped = arguments[6:]
    forms = [code.binary("add", resize(code, flag, I32), _NOT_TRANSPOSED) for flag in (a_is_flipped, b_is_flipped)]
    # A small result of a long sum is made slab by slab, for which OpenBLAS has kernels that copy nothing.
    cells = code.extreme("max", code.binary("mul", m, n), constant(1))
    slab = code.select(
        code.binary("icmp sle", cells, _FEW_CELLS), code.binary("sdiv", constant(_SMALL_PRODUCT), cells), k
    )
    a_stride = code.select(code.binary("icmp ne", a_is_flipped, 0), a_step, constant(1))
    b_stride = code.select(code.binary("icmp ne", b_is_flipped, 0), constant(1), b_step)

    def multiply(state: list[Value]) -> list[Value]:
        done, kept = state
        left, right = (
            code.offset(matrix, code.binary("mul", code.binary("mul", done, stride), element.size))
            for matrix, stride in ((a, a_stride), (b, b_stride))
        )
        depth = code.extreme("min", slab, code.binary("sub", k, done))
        *sizes, lda, ldb, ldc = (resize(code, value, I32) for value in (m, n, depth, a_step, b_step, c_step))
        passed = [constant(_ROW_MAJOR, I32), *forms, *sizes, constant(1, element), left, lda, right, ldb, kept, c, ldc]
        code.do(code.call_text(f"prong_{'s' if element is F32 else 'd'}gemm", passed, "void"))
        return [code.binary("add", done, code.extreme("max", depth, constant(1))), constant(1, element)]

    with _in_openblas(emitter):
        end = code.extreme("max", k, constant(1))  # with no terms, one call clears the result
        code.loop([constant(0), constant(0, element)], lambda state: code.binary("icmp slt", state[0], end), multiply)


def _atomic(emitter: "Emitter", call: Call, table: Value, at: Value, number: Value) -> None:
    monoid, is_unsigned = call.attributes["monoid"], call.arguments[2].scalar.limits[0] == 0
    operation = f"u{monoid}" if is_unsigned and monoid in ("min", "max") else monoid
    emitter.code.do(f"atomicrmw {operation} {emitter.code.offset(table, at)}, {number} monotonic")


LOWERINGS: dict[str, Callable[..., Value | None]] = {
    "view": lambda e, _, pointer, offset: e.code.offset(pointer, offset),
    "nothing": lambda e, _: e.code.convert("inttoptr", constant(0), None),
    "gemm": _gemm,
    "atomic": _atomic,
    "native": _native,
    "ufunc": emit_ufunc,
    "ufunc_raises": emit_raises,
    "call": lambda e, call, *arguments: emit_real_call(e, call, arguments),
    "absolute": lambda *_: ABSOLUTE,
    "object_heap": _object_heap,
    "text": _text,
    "roots": lambda e, _: e.code.load(_last_roots(e), I64),
    "push_roots": _push_roots,
    "pop_roots": lambda e, _, outer: e.code.set_word(_last_roots(e), 0, outer),
    "address": lambda e, _, region, member: _integer(e, member),
    "distance": lambda e, _, a, b: e.code.binary("sub", _integer(e, a), _integer(e, b)),
    "reserve": _reserve,
    "allocate": lambda e, call, size: checked(
        e, call, e.code.call("prong_heap_allocate", [_heap(e), size], None), size
    ),
    "allocate_result": _new_result,
    "allocate_zeros": _new_result,
    "mark": lambda e, _: e.code.call("prong_heap_mark", [_heap(e)], I64),
    "release": _release,
    "split": lambda *_: None,  # these only order tokens
    "join": lambda *_: None,
}
