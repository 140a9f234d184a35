"""Real calls. A callee is `i32 @name(ptr frame, ptr stack, i64 depth, ptr results, parameters...)`.

It gives the same status as a worker, so a failure unwinds through both. `depth` is how many calls may still be made.

Nothing is known of a thread's native stack, so recursion takes only a few pages of it. A callee that finds itself below
the *floor* starts again on a segment from `malloc`. So depth is bounded by Python's limit and by memory, as it is in
CPython. `stack` points to five words: the floor, the number of segments in use, the number of the thread, the address
that it polls, and the position of the piece of a parallel loop that it runs.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from prong.abi.frame import RECURSION_LIMIT, SWEEPER, THREADS
from prong.compiler.codegen.common import scalar_of
from prong.compiler.codegen.cpu.emitter import Emitter
from prong.compiler.codegen.cpu.module import FRAME
from prong.compiler.codegen.llvm.text import Code, Value, constant, type_text
from prong.compiler.ir.callees import split_operands
from prong.compiler.ir.function import Function
from prong.compiler.ir.nodes import Var, is_scalar
from prong.compiler.ir.statements import Call, Failure
from prong.compiler.ir.types import BOOL, I32, I64, POINTER, MemType
from prong.errors import NOWHERE, Span

_NATIVE_BYTES = 8 << 10
_SEGMENT_BYTES = 5 << 20
_RESERVE_BYTES = 3 << 19  # under a segment's floor, for the last activation and the libraries that it calls
_MOST_SEGMENTS = 128
_STACK_ENDS = 8, 16  # the upper and the lower, from the register `gs`
_MOST_LINES_INLINED = 500
_FLOOR, _SEGMENTS, _THREAD, _WATCHED, _POSITION, _WORDS = range(6)
_TOO_DEEP = Failure(RecursionError, "maximum recursion depth exceeded")

# An emitter holds these like values of the IR, so that its workers can capture them.
_STACK, _DEPTH = Var(POINTER, "stack"), Var(I64, "depth")
_FIXED = FRAME, Value("%stack", None), Value("%depth", I64), Value("%results", None)
_IS_LOW = Value("%is_low", BOOL)
_HAS_OWN_FRAME = Value("%has_own_frame", BOOL)  # `_unrolled` writes a constant for it


def enter_from_python(emitter: Emitter) -> None:
    code = emitter.code
    limit = code.word(FRAME, RECURSION_LIMIT)
    emitter.bind([_STACK, _DEPTH], [_native_stack(emitter, constant(0)), limit])


def enter_worker(worker: Emitter) -> None:
    """The pool's thread 0 is whichever one started the loop, so there the stack and the heap stay the caller's."""
    code, thread, poller = worker.code, worker.procedure.worker, worker.procedure.poller
    outer = worker.value(_STACK)
    # Either this loop or one round it runs alone, and so at position 0.
    poller.position = code.binary("add", poller.position, code.word(outer, _POSITION))
    used = code.select(code.binary("icmp eq", thread, 0), outer, _native_stack(worker, thread))
    stack = code.record([*(code.word(used, word) for word in range(_POSITION)), poller.position])
    worker.bind([_STACK], [stack])
    worker.procedure.worker = code.word(stack, _THREAD)


def emit_real_call(emitter: Emitter, call: Call, arguments: Sequence[Value]) -> None:
    code, (arrays, offsets, scalars) = emitter.code, split_operands(call, arguments)
    depth = code.binary("sub", emitter.value(_DEPTH), frames := call.attributes.get("frames", 1))
    if frames:
        with code.leaving_if(code.binary("icmp slt", depth, 0)):
            emitter.report(_TOO_DEEP, call.span, [])
    results = code.at_entry(f"alloca i64, i32 {len(call.outputs)}", None)
    passed = [FRAME, emitter.value(_STACK), depth, results, *map(code.offset, arrays, offsets), *scalars]
    code.pass_on_failure(_call(code, _symbol(call.attributes["function"]), passed, call.attributes.get("cold", False)))
    values = [code.word(results, position, scalar_of(output)) for position, output in enumerate(call.outputs)]
    emitter.bind(call.outputs, values)


def emit_callee(emitter: Emitter, spare: Emitter, callee: Function) -> None:
    """`spare` is a second emitter, for the function that attends to signals, or moves the call to a new segment."""
    code, name, (_, stack, depth, results) = emitter.code, _symbol(callee.name), _FIXED
    params = sorted(callee.params, key=is_scalar)
    passed = [*_FIXED, *(Value(f"%parameter{number}", scalar_of(param)) for number, param in enumerate(params))]
    parameters = ", ".join(map(str, passed))

    def look_around() -> None:
        is_low = code.binary("icmp ult", _stack_pointer(code), code.word(stack, _FLOOR))
        must_move = code.binary("or", is_low, emitter.procedure.poller.is_due(exactly=True))
        code.branch(must_move, lambda: _hand_over(code, f"{name}.deeper", [*passed, is_low]), is_rare=True)

    emitter.procedure.poller.watched = code.word(stack, _WATCHED, None)
    for own in (emitter, spare):
        own.procedure.poller.position = own.code.word(stack, _POSITION)
    if not callee.is_runtime:  # which never calls itself
        code.branch(_HAS_OWN_FRAME, look_around)
    assert callee.threads is not None
    emitter.procedure.worker = code.word(stack, _THREAD)
    emitter.bind([_STACK, _DEPTH, callee.threads], [stack, depth, code.word(FRAME, THREADS)])
    emitter.bind(params, passed[len(_FIXED) :])
    returns = [(node, node) for node in callee.returns if not isinstance(node.type, MemType)]
    code.set_words(results, emitter.run(callee.body, returns))
    if callee.is_runtime:
        emitter.procedure.module.functions.append(code.function(f"internal i32 @{name}({parameters}) nounwind"))
        return

    spare.procedure.poller.attend()
    spare.code.branch(_IS_LOW, list, lambda: _hand_over(spare.code, name, passed))
    _call_on_new_segment(spare, name, passed, next((s.span for s in callee.body if s.span.line), NOWHERE))
    emitter.procedure.module.functions += [
        *_unrolled(code, name, f"({parameters}) nounwind"),
        spare.code.function(f"internal i32 @{name}.deeper({parameters}, {_IS_LOW}) nounwind cold noinline optnone"),
    ]


def _unrolled(code: Code, name: str, header: str) -> list[str]:
    """A short callee has itself inlined once, which halves its calls. LLVM inlines no recursion on its own."""

    def function(symbol: str, attributes: str, has_own_frame: str) -> str:
        return code.function(f"internal i32 @{symbol}{header}{attributes}").replace(_HAS_OWN_FRAME.text, has_own_frame)

    whole, step = function(name, "", "true"), f"call i32 @{name}("
    if len(code.lines) * whole.count(step) > _MOST_LINES_INLINED:
        return [whole]
    return [whole.replace(step, f"call i32 @{name}.inlined("), function(f"{name}.inlined", " alwaysinline", "false")]


def _call_on_new_segment(emitter: Emitter, name: str, passed: Sequence[Value], span: Span) -> None:
    """LLVM must leave this as it is. The `alloca` of a variable size makes it find locals by a frame pointer."""
    code, (frame, stack, *others) = emitter.code, passed
    segments = code.binary("add", code.word(stack, _SEGMENTS), 1)
    with code.leaving_if(code.binary("icmp ugt", segments, _MOST_SEGMENTS)):
        emitter.report(_TOO_DEEP, span, [])
    segment = code.call("malloc", [constant(_SEGMENT_BYTES)], None)
    start = code.convert("ptrtoint", segment, I64)
    with code.leaving_if(code.binary("icmp eq", start, 0)):
        emitter.report(_TOO_DEEP, span, [])
    record = code.let(f"alloca i64, {code.binary('add', segments, _WORDS)}", None)
    inherited = code.word(stack, _THREAD), code.word(stack, _WATCHED, None), code.word(stack, _POSITION)
    code.set_words(record, [code.binary("add", start, _RESERVE_BYTES), segments, *inherited])
    saved = code.call("llvm.stacksave.p0", [], None)
    with _known_to_windows(code, start) if code.target.is_windows else nullcontext():
        code.do(code.call_text("llvm.stackrestore.p0", [code.offset(segment, _SEGMENT_BYTES - 4096)], "void"))
        status = _call(code, name, [frame, record, *others])
        code.do(code.call_text("llvm.stackrestore.p0", [saved], "void"))
    code.do(code.call_text("free", [segment], "void"))

    def count_for_sweeper() -> None:
        """`malloc` may keep the pages."""
        emitter.procedure.module.declarations[SWEEPER] = f"@{SWEEPER} = external global i64"
        code.do(f"atomicrmw add ptr @{SWEEPER}, i64 {_SEGMENT_BYTES} monotonic")

    code.branch(code.binary("icmp ugt", segments, 1), count_for_sweeper)
    code.pass_on_failure(status)


@contextmanager
def _known_to_windows(code: Code, segment: Value) -> Iterator[None]:
    """A thread's information block has the ends of its stack. A large frame probes each page down from the lower."""
    places = [f"ptr addrspace(256) inttoptr (i64 {offset} to ptr addrspace(256))" for offset in _STACK_ENDS]
    usual = [code.let(f"load volatile i64, {place}", I64) for place in places]
    for place, end in zip(places, (code.binary("add", segment, _SEGMENT_BYTES), segment), strict=True):
        code.do(f"store volatile {end}, {place}")
    yield
    for place, end in zip(places, usual, strict=True):
        code.do(f"store volatile {end}, {place}")


def _native_stack(emitter: Emitter, thread: Value) -> Value:
    code = emitter.code
    floor = code.binary("sub", _stack_pointer(code), _NATIVE_BYTES)
    return code.record(
        [floor, constant(0), thread, emitter.procedure.poller.watched, emitter.procedure.poller.position]
    )


def _stack_pointer(code: Code) -> Value:
    return code.convert("ptrtoint", code.call("llvm.stacksave.p0", [], None), I64)


def _call(code: Code, name: str, arguments: Sequence[Value], is_cold: bool = False) -> Value:
    """Never as a jump: alias scopes hold for one activation, and the next may swap its arrays."""
    return code.let(
        f"notail call {type_text(I32)} @{name}({', '.join(map(str, arguments))}){' cold noinline' * is_cold}", I32
    )


def _hand_over(code: Code, name: str, arguments: Sequence[Value]) -> None:
    """Return whatever this call does."""
    code.do(f"ret {_call(code, name, arguments)}")
    code.begin(code.name("unreached"))


def _symbol(name: str) -> str:
    return f"callee.{name}"
