"""From a legalized function to an LLVM module: the entry point, and one worker function for each parallel fork."""

from collections.abc import Callable

from prong.abi.frame import ENTRY, HEADER_WORDS, THREADS
from prong.compiler.analysis.barriers import needs_barrier
from prong.compiler.codegen.common import scalar_of
from prong.compiler.codegen.cpu import callees, failures
from prong.compiler.codegen.cpu.calls import emit_call
from prong.compiler.codegen.cpu.emitter import ABSOLUTE, Emitter, Procedure
from prong.compiler.codegen.cpu.launching import BEGIN, END, THREAD, WORKER, Launch
from prong.compiler.codegen.cpu.module import FRAME, Module, from_word, to_word, word_type
from prong.compiler.codegen.cpu.polling import Poller
from prong.compiler.codegen.cpu.vectorizer import Vectorizer
from prong.compiler.codegen.llvm import arithmetic
from prong.compiler.codegen.llvm.text import Value, constant, type_text
from prong.compiler.ir.fold import ceil_div
from prong.compiler.ir.function import Function
from prong.compiler.ir.nodes import Node
from prong.compiler.ir.statements import Block, Call, Fork, Statement
from prong.compiler.ir.types import I64
from prong.target.description import Target

# Reassociation is left out even here: it would cancel the error terms that keep long sums accurate.
_FAST_FLAGS = " contract arcp"
_CALLER = constant(0)  # the number of its thread


def generate(function: Function, target: Target, fp: str | None) -> Module:
    module = module_for(function, target, fp)
    emit_function(Emitter(procedure_for(module, function.body)), function, f"i32 @{ENTRY}")
    return module


def module_for(function: Function, target: Target, fp: str | None, extra_parameters: int = 0) -> Module:
    """With the function's callees in it."""
    values_word = HEADER_WORDS + len(function.params) + extra_parameters + len(function.returns)
    module = Module(target, _FAST_FLAGS if fp == "fast" else "", values_word, bool(function.callees))
    for callee in function.callees:
        own, spare = (Emitter(procedure_for(module, body)) for body in (callee.body, []))
        callees.emit_callee(own, spare, callee)
    return module


def emit_function(emitter: Emitter, function: Function, header: str) -> None:
    """One that takes its parameters from the frame, and leaves its results there."""
    module, code = emitter.procedure.module, emitter.code
    if module.has_callees:
        callees.enter_from_python(emitter)
    for word, param in [*enumerate(function.params, HEADER_WORDS), (THREADS, function.threads)]:
        assert param is not None
        type_ = scalar_of(param)
        emitter.bind([param], [from_word(code, code.word(FRAME, word, word_type(type_)), type_)])
    results = emitter.run(function.body, [(node, node) for node in function.returns])
    for word, value in enumerate(results, module.values_word - len(results)):
        code.set_word(FRAME, word, to_word(code, value))
    module.functions.append(code.function(f"{header}(ptr %frame) nounwind"))


def procedure_for(
    module: Module, body: Block, worker: Value = _CALLER, capture: Callable[[Node], Value | None] = lambda _: None
) -> Procedure:
    code = module.new_code()
    return Procedure(module, code, Poller(code, module), module.alias_scopes(body), worker, {}, capture, _special)


def _special(emitter: Emitter, statement: Statement) -> bool:
    if isinstance(statement, Call):
        emit_call(emitter, statement)
    elif isinstance(statement, Fork) and statement.dim.parallel:
        _on_threads(emitter, statement)
    elif isinstance(statement, Fork) and statement.dim.lanes > 1:
        Vectorizer(emitter.procedure, statement).emit(constant(0), emitter.value(statement.dim.extent))
    else:
        return False
    return True


def _on_threads(caller: Emitter, fork: Fork) -> None:
    """The worker loads what it needs of the caller's values from an array of words, which starts with the frame."""
    module, code = caller.procedure.module, caller.code
    captured: dict[Node, Value] = {}

    def capture(node: Node) -> Value | None:
        outer = caller.known.get(node)
        if outer is None or outer == ABSOLUTE:
            return outer
        if node not in captured:
            place = worker.code.at_entry(f"getelementptr i64, ptr %words, i64 {len(captured) + 1}", None)
            captured[node] = worker.code.at_entry(f"load {type_text(outer.scalar)}, {place}", outer.scalar)
        return captured[node]

    worker, name = Emitter(procedure_for(module, fork.body, THREAD, capture)), module.worker_name()
    worker.code.prologue.append("  %frame = load ptr, ptr %words")
    worker.procedure.poller.position = failures.position_of(worker.code, BEGIN)
    if module.has_callees:
        callees.enter_worker(worker)
    begin, end, lanes = BEGIN, END, fork.dim.lanes
    if lanes > 1:
        # Threads share out whole vectors, so that only the last one is partial.
        begin, end = (worker.code.binary("mul", bound, lanes) for bound in (begin, end))
        end = arithmetic.simple(worker.code, "min", I64, [end, worker.value(fork.dim.extent)])
        Vectorizer(worker.procedure, fork).emit(begin, end)
    else:
        worker.fork(fork, begin, end)
    module.functions.append(worker.code.function(f"internal i32 @{name}{WORKER}"))

    words = code.record([FRAME, *(caller.known[node] for node in captured)])
    assert fork.grain is not None
    counts = (fork.dim.extent, fork.grain)
    count, grain = (caller.value(ceil_div(size.max(0), lanes) if lanes > 1 else size) for size in counts)
    if any(needs_barrier(earlier.fork, fork) for earlier in caller.procedure.launches):
        caller.flush()
    caller.procedure.launches.append(Launch(fork, name, words, count, grain))
