"""From a legalized function to LLVM modules: the entry point, and a worker function for each kernel that it calls."""

from collections.abc import Callable, Sequence

from prong.abi.frame import ENTRY, HEADER_WORDS, THREADS
from prong.compiler.analysis.barriers import needs_barrier
from prong.compiler.codegen.common import data_of, scalar_of
from prong.compiler.codegen.cpu import callees, failures
from prong.compiler.codegen.cpu.calls import emit_call
from prong.compiler.codegen.cpu.emitter import ABSOLUTE, Emitter, Procedure
from prong.compiler.codegen.cpu.launching import BEGIN, END, THREAD, WORDS, Launch
from prong.compiler.codegen.cpu.module import FRAME, Module, read_word, to_word
from prong.compiler.codegen.cpu.polling import Poller
from prong.compiler.codegen.cpu.vectorizer import Vectorizer
from prong.compiler.codegen.llvm.text import Value, constant, type_text
from prong.compiler.ir.fold import ceil_div
from prong.compiler.ir.function import Function
from prong.compiler.ir.kernels import is_driver
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.nodes import Node
from prong.compiler.ir.queries import walk
from prong.compiler.ir.statements import Block, Call, Statement
from prong.compiler.ir.types import I32, I64, Scalar
from prong.errors import NOWHERE
from prong.target.description import Target

# Reassociation is left out even here: it would cancel the error terms that keep long sums accurate.
_FAST_FLAGS = " contract arcp"
_MOST_LOOPS_IN_ONE_PIECE = 60  # a smaller function keeps its serial kernels, which saves their calls
_CALLER = constant(0)  # the number of its thread


def generate(function: Function, target: Target, fp: str | None, marks_lines: bool = False) -> Module:
    module = module_for(function, target, fp, marks_lines=marks_lines)
    is_large = not function.callees and sum(isinstance(s, Loop) for s in walk(function.body)) > _MOST_LOOPS_IN_ONE_PIECE
    emit_function((_Driver if is_large else Emitter)(procedure_for(module, function.body)), function, f"i32 @{ENTRY}")
    return module


def module_for(
    function: Function, target: Target, fp: str | None, extra_parameters: int = 0, marks_lines: bool = False
) -> Module:
    """With the function's callees in it."""
    values_word = HEADER_WORDS + len(function.params) + extra_parameters + len(function.returns)
    module = Module(target, _FAST_FLAGS if fp == "fast" else "", values_word, bool(function.callees), marks_lines)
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
        emitter.bind([param], [read_word(code, FRAME, word, scalar_of(param))])
    results = emitter.run(function.body, [(node, node) for node in function.returns])
    emitter.mark(NOWHERE)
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


class _Kernel:
    """A worker function. It loads what it needs of its caller's values from an array of words."""

    _FIRST_CAPTURED = 2  # after the frame, and the number of the checks that come before its own

    def __init__(self, caller: Emitter, body: Block, thread: Value) -> None:
        self._caller, self._module = caller, caller.procedure.module.for_kernel()
        self._captured: dict[Node, Value] = {}
        self.emitter = Emitter(procedure_for(self._module, body, thread, self._capture))
        self.emitter.code.prologue.append("  %frame = load ptr, ptr %words")
        self._earlier = len(self._module.failures)
        if self._module is not caller.procedure.module:
            self._module.first_failure = self._earlier, self._word(1, I64)

    def _word(self, position: int, type_: Scalar | None) -> Value:
        place = self.emitter.code.at_entry(f"getelementptr i64, ptr %words, i64 {position}", None)
        return self.emitter.code.at_entry(f"load {type_text(type_)}, {place}", type_)

    def _capture(self, node: Node) -> Value | None:
        outer = self._caller.known.get(node) or self._caller.procedure.capture(node)
        if outer is None or outer == ABSOLUTE:
            return outer
        if node not in self._captured:
            self._captured[node] = self._word(self._FIRST_CAPTURED + len(self._captured), outer.scalar)
        return self._captured[node]

    def finish(self, results: Sequence[Value] = ()) -> tuple[str, Value]:
        """Its symbol and its words, the first of which it overwrites with the results."""
        caller, (earlier, first) = self._caller, self._caller.procedure.module.first_failure
        self.emitter.code.set_words(WORDS, results)
        name = caller.procedure.module.add_kernel(self._module, self.emitter.code)
        passed = [FRAME, caller.code.binary("add", first, self._earlier - earlier), *map(caller.value, self._captured)]
        return name, caller.code.record([*passed, *[constant(0)] * (len(results) - len(passed))])


class _Driver(Emitter):
    """Calls its serial kernels too."""

    def statement(self, statement: Statement) -> None:
        is_parallel = isinstance(statement, Fork) and statement.dim.parallel
        if not isinstance(statement, Loop) or is_parallel or is_driver(statement):
            return super().statement(statement)
        self.flush()
        kernel, results = _Kernel(self, [statement], _CALLER), [carry.result for carry in data_of(statement)]
        kernel.emitter.procedure.poller.is_owed = self.procedure.poller.is_owed
        name, words = kernel.finish(kernel.emitter.run([statement], [(result, result) for result in results]))
        self.code.pass_on_failure(self.code.call(name, [words, *[constant(0)] * 3], I32))
        return self.bind(results, [self.code.word(words, k, scalar_of(result)) for k, result in enumerate(results)])


def _on_threads(caller: Emitter, fork: Fork) -> None:
    kernel = _Kernel(caller, fork.body, THREAD)
    worker = kernel.emitter
    worker.procedure.poller.position = failures.position_of(worker.code, BEGIN)
    if caller.procedure.module.has_callees:
        callees.enter_worker(worker)
    worker.mark(fork.span)
    worker.marked = fork.span
    begin, end, lanes = BEGIN, END, fork.dim.lanes
    if lanes > 1:
        # Threads share out whole vectors, so that only the last one is partial.
        begin, end = (worker.code.binary("mul", bound, lanes) for bound in (begin, end))
        end = worker.code.extreme("min", end, worker.value(fork.dim.extent))
        Vectorizer(worker.procedure, fork).emit(begin, end)
    else:
        worker.fork(fork, begin, end)
    name, words = kernel.finish()
    assert fork.grain is not None
    counts = (fork.dim.extent, fork.grain)
    count, grain = (caller.value(ceil_div(size.max(0), lanes) if lanes > 1 else size) for size in counts)
    if any(needs_barrier(earlier.fork, fork) for earlier in caller.procedure.launches):
        caller.flush()
    caller.procedure.launches.append(Launch(fork, name, words, count, grain))
