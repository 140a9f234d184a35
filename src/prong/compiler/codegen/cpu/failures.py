"""Record a failed check in the frame, so that of several threads' failures the one that Python meets first is kept.

The frame's first word holds the number of the check, a lock bit, and above them the *position* of the piece of a
parallel loop that failed: its first iteration. A lower word wins, and stops only the pieces that come after it. An
exception of Python's makes the word negative, which stops them all.
"""

from collections.abc import Sequence

from prong.abi.frame import FAILURE, SITE_BITS
from prong.compiler.codegen.common import FailureSite
from prong.compiler.codegen.cpu.module import FRAME, Module, to_word
from prong.compiler.codegen.llvm.text import Code, Value, constant
from prong.compiler.ir.statements import Failure
from prong.compiler.ir.types import BOOL, I32, I64
from prong.errors import Span

OUTSIDE_THE_POOL = constant(0)  # the position of code that no other thread of the call runs beside
_LOCK = 1 << SITE_BITS
_LAST_ITERATION = 2**40  # later pieces tie, but the first of them is hours away
_RECORD = "prong.record_failure"


def position_of(code: Code, iteration: Value) -> Value:
    return code.binary("shl", code.extreme("min", iteration, constant(_LAST_ITERATION)), SITE_BITS + 1)


def report(code: Code, module: Module, position: Value, failure: Failure, span: Span, values: Sequence[Value]) -> None:
    module.failures.append(FailureSite(failure, span, tuple(value.scalar or I64 for value in values)))
    earlier, first = module.first_failure
    site, words = code.binary("add", first, len(module.failures) - earlier), [to_word(code, value) for value in values]
    if position == OUTSIDE_THE_POOL:
        kept = code.word(FRAME, FAILURE, I64)
        code.set_word(FRAME, FAILURE, code.select(code.binary("icmp slt", kept, 0), kept, site))
        return code.set_words(code.offset(FRAME, 8 * module.values_word), words)
    if not any(function.startswith(f"define internal i32 @{_RECORD}") for function in module.functions):
        module.functions.append(_recorder(module))
    arguments = FRAME, code.binary("or", position, site), code.record(words), constant(8 * len(words))
    code.let(f"call i32 @{_RECORD}({', '.join(map(str, arguments))})", I32)
    return None


def _recorder(module: Module) -> str:
    code, word, values, size = module.new_code(), Value("%word", I64), Value("%values", None), Value("%size", I64)
    locked = code.binary("or", word, _LOCK)

    def swap(old: Value, new: Value) -> Value:
        pair = code.let(f"cmpxchg {FRAME}, {old}, {new} acq_rel acquire", None)
        return code.let(f"extractvalue {{i64, i1}} {pair.text}, 1", BOOL)

    def is_waiting(_: list[Value]) -> Value:
        seen = code.let(f"load atomic i64, {FRAME} acquire, align 8", I64)
        with code.leaving_if(code.binary("and", code.binary("icmp ne", seen, 0), code.binary("icmp slt", seen, word))):
            pass
        return code.binary("xor", swap(code.binary("and", seen, ~_LOCK), locked), 1)

    code.loop([], is_waiting, lambda _: [])
    copy = [code.offset(FRAME, 8 * module.values_word), values, size, constant(False, BOOL)]
    code.do(code.call_text("llvm.memcpy.p0.p0.i64", copy, "void"))
    swap(locked, word)
    return code.function(f"internal i32 @{_RECORD}({FRAME}, {word}, {values}, {size}) nounwind cold noinline")
