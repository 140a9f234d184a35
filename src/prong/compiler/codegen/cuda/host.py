"""The host's side of a function that uses the GPU: ordinary CPU code, with launches, transfers and waits among it."""

from functools import partial, reduce

from prong.compiler.analysis.effects import may_run_long
from prong.compiler.analysis.gpu import BLOCK, WARP, group_size, may_fail_on_gpu, most_groups, only_multiplies
from prong.compiler.builder.builder import depends_on
from prong.compiler.codegen.common import stored_type
from prong.compiler.codegen.cpu.calls import checked
from prong.compiler.codegen.cpu.emitter import Emitter, Procedure
from prong.compiler.codegen.cpu.module import to_word
from prong.compiler.codegen.cuda.cooperation import WarpPrinter, meets_on_keys
from prong.compiler.codegen.cuda.effects import (
    BOOKKEEPING,
    ON_GPU,
    host_accesses,
    independent_kernels,
    needs_gpu,
    only_launches,
    tokens_of,
)
from prong.compiler.codegen.cuda.grouping import other_groups
from prong.compiler.codegen.cuda.kernel import Kernel, Printer
from prong.compiler.codegen.cuda.products import BLOCKS_TO_ADD_A_TILE, PARTIALS, PARTS, AddingParts, Multiplying, Stack
from prong.compiler.codegen.cuda.staging import Staging
from prong.compiler.codegen.cuda.streams import DOWNLOADS, MAIN, SIDE, UPLOADS, Streams
from prong.compiler.codegen.llvm.text import Value, constant
from prong.compiler.ir import fold
from prong.compiler.ir.fold import ceil_div
from prong.compiler.ir.loops import Fork, Loop, While
from prong.compiler.ir.nodes import ONE, Node, const
from prong.compiler.ir.placed import Let, Load, Store
from prong.compiler.ir.queries import defined_in, walk
from prong.compiler.ir.statements import Block, Call, Statement
from prong.compiler.ir.types import BOOL, CUDA, HOST, I32, I64, SCALARS

_MOST_THREADS = 2**22  # a few times what the largest GPU holds at once; each takes further iterations in turn
_THREADS_TO_FILL = 2**16  # with fewer, small blocks reach more of the multiprocessors


class Host(Emitter):
    def __init__(self, procedure: Procedure, body: Block, session: Value, is_aligned: bool) -> None:
        super().__init__(procedure)
        self.kernels: list[Kernel] = []
        self._session, self._is_aligned = session, is_aligned
        self._streams = Streams(self.code, body, self._runtime)
        self._gpu, self._staging = procedure.module.target.gpu, Staging(procedure.module)
        self._on_the_side = independent_kernels(body)
        self._may_fail = may_fail_on_gpu(body)
        self._is_unchecked = self.code.record([constant(0)])  # whether a kernel with checks may still be running
        indices = {fork.dim.index for fork in walk(body) if isinstance(fork, Fork)}
        self._data = defined_in(body) - indices
        self._is_plain = False  # whether the statement at hand is inside one that has nothing to do with the GPU
        self._defers = False  # whether it is inside a loop that only launches

    def _runtime(self, name: str, *arguments: Value | int) -> None:
        values = [constant(a) if isinstance(a, int) else a for a in arguments]
        self.code.pass_on_failure(self.code.call(f"prong_cuda_{name}", [self._session, *values], I32))

    def statement(self, statement: Statement) -> None:
        if self._is_plain or isinstance(statement, Let):
            return super().statement(statement)
        if needs_gpu(statement):
            self.flush()
            return self._on_gpu(statement)
        is_driver = any(map(needs_gpu, walk([statement])))
        if self._may_fail and self._may_rely_on_checks(statement, is_driver):
            self._await_checks()
        if is_driver:
            return self._drive(statement)
        if not (isinstance(statement, Call) and statement.callee in BOOKKEEPING):
            self._streams.wait_for_all(tokens_of(statement, HOST))
        self._is_plain = True
        super().statement(statement)
        self._is_plain = False
        return None

    def _may_rely_on_checks(self, statement: Statement, is_driver: bool) -> bool:
        """A kernel's check may be all that keeps it from running for ever, or from writing outside an array.

        In a loop of launches, which would lose its graphs, the wait before the loop serves what no data steer.
        """
        own = host_accesses(statement)
        if is_driver:
            return isinstance(statement, While) or (isinstance(statement, Loop) and bool(own) and not self._defers)
        if self._defers:
            own = [a for a in own if not isinstance(a, Load | Store) or depends_on(a.offset, self._data)]
        return bool(own) or may_run_long(statement)

    def _await_checks(self) -> None:
        def wait() -> None:
            self._runtime("synchronize", MAIN)
            self.code.set_word(self._is_unchecked, 0, constant(0))

        self.code.branch(self.code.binary("icmp ne", self.code.word(self._is_unchecked, 0), 0), wait)

    def _drive(self, statement: Statement) -> None:
        """The runtime replays a loop's deferred launches as graphs, and launches the last few singly."""
        if self._defers or not (isinstance(statement, Loop) and only_launches(statement)):
            return super().statement(statement)
        self._defers = True
        super().statement(statement)
        self._defers = False
        return self._runtime("flush")

    def _on_gpu(self, statement: Statement) -> None:
        if isinstance(statement, Fork):
            stream = SIDE if statement in self._on_the_side else MAIN
            start = self._multiply if only_multiplies(statement) else self._start
            self._streams.submit(stream, tokens_of(statement, CUDA), partial(start, statement, stream))
            if may_fail_on_gpu([statement]):
                self.code.set_word(self._is_unchecked, 0, constant(1))
        elif isinstance(statement, Load):
            self._load_from_gpu(statement)
        elif isinstance(statement, Call) and statement.callee == "transfer":
            self._transfer(statement)
        elif isinstance(statement, Call):
            # Bytes pass from one chain to another here, so all that use the heap meet on the main stream.
            if statement.callee != "reserve":
                self._streams.submit(MAIN, statement.mem_in, lambda: None)
            self._manage_memory(statement)

    def _transfer(self, transfer: Call) -> None:
        code, (to, source, offset, size) = self.code, map(self.value, transfer.arguments)
        name, stream = ("upload", UPLOADS) if transfer.arguments[0].type == ON_GPU else ("download", DOWNLOADS)
        ends = code.offset(to, offset), code.offset(source, offset)
        host, device = ends[::-1] if stream == UPLOADS else ends
        buffers = self._staging.buffers(code, self._session, host, size)

        def in_chunks() -> None:
            self._streams.wait_for_all(tokens_of(transfer, HOST))
            self._staging.transfer(code, name, self._session, buffers, host, device, size)

        is_staged = code.let(f"icmp ne {buffers}, null", BOOL)
        whole = partial(self._runtime, name, stream, *ends, size)
        self._streams.submit(stream, transfer.mem_in, lambda: code.branch(is_staged, in_chunks, whole))

    def _load_from_gpu(self, load: Load) -> None:
        code, type_ = self.code, load.result.scalar
        word, address = code.record([constant(0)]), self.address(load.pointer, self.value(load.offset))
        self._streams.submit(MAIN, load.mem_in, lambda: self._runtime("download", MAIN, word, address, type_.size))
        self._runtime("synchronize", MAIN)
        self.known[load.result] = self.from_memory(code.load(word, stored_type(type_)), type_)

    def _manage_memory(self, call: Call) -> None:
        code, arguments = self.code, [self.value(argument) for argument in call.arguments]
        if call.callee == "reserve":
            self.bind(call.outputs, [code.offset(code.word(self._session, 0, None), arguments[0])])
        elif call.callee == "mark":
            self.bind(call.outputs, [code.call("prong_cuda_mark", [self._session], I64)])
        elif call.callee == "release":
            self._release(arguments[0], arguments[1:])
        else:  # a result too: its block leaves the heap at the end
            unit = 1 if call.callee == "allocate" else SCALARS[call.attributes["element"]].size
            size = self.value(fold.product([const(unit), *call.arguments]))
            self.bind(call.outputs, [self._allocate(call, size)])

    def _allocate(self, call: Call, size: Value) -> Value:
        return checked(self, call, self.code.call("prong_cuda_allocate", [self._session, size], None), size)

    def _release(self, mark: Value, survivors: list[Value]) -> None:
        arguments = [self._session, mark, self.code.record(survivors), constant(len(survivors))]
        self.code.do(self.code.call_text("prong_cuda_release", arguments, "void"))

    def _start(self, fork: Fork, stream: int) -> None:
        """Where the sizes decide how many threads take an iteration, there is a kernel for each number."""

        def choose(others: list[tuple[Node, int]]) -> None:
            printer = WarpPrinter if meets_on_keys(fork) else Printer
            if not others:
                self._launch(fork, stream, group_size(fork), printer)
                return
            (condition, group), *rest = others
            with self.scope():
                launch = partial(self._launch, fork, stream, group, printer)
                self.code.branch(self.value(condition), launch, partial(choose, rest))

        choose(other_groups(fork, self._gpu))

    def _launch(self, fork: Fork, stream: int, group: int, printer: type[Printer], blocks_for_each: Node = ONE) -> None:
        code, number, failures = self.code, len(self.kernels), self.procedure.module.failures
        kernel = printer(fork, failures, self.known.__contains__, self._is_aligned, group).kernel(f"kernel{number}")
        self.kernels.append(kernel)
        scratch = (call.arguments[1] for call in walk(fork.body) if isinstance(call, Call) and call.callee == "reserve")
        groups = reduce(Node.min, map(most_groups, scratch), fork.dim.extent.max(0).min(_MOST_THREADS // group))
        threads = groups * group
        usual = fold.select(threads < _THREADS_TO_FILL, const(2 * WARP), const(BLOCK))
        block = const(BLOCK) if group == BLOCK else usual.min(ceil_div(threads, kernel.in_step) * kernel.in_step).max(1)
        blocks = fold.select(threads > 0, ceil_div(threads, block), const(0))
        with self.scope():
            fixed = [code.word(self._session, word) for word in range(3)]
            words = [*fixed, self.value(groups), *(to_word(code, self.known[node]) for node in kernel.captured)]
            shape = map(self.value, (blocks, blocks_for_each, block, ONE))
            self._runtime("defer" if self._defers else "launch", number, stream, *shape, code.record(words), len(words))

    def _multiply(self, fork: Fork, stream: int) -> None:
        """cuBLAS takes a large product, where it is installed. Otherwise a launch or two do the whole stack."""
        code, stack = self.code, Stack(fork, self._gpu)
        call, extent, parts = stack.call, self.value(fork.dim.extent), self.value(stack.parts)
        has_blas = code.binary("icmp ne", code.call("prong_cuda_has_blas", [self._session], I32), 0)

        def one_by_cublas(state: list[Value]) -> list[Value]:
            with self.scope():
                self.bind([fork.dim.index], state)
                values = [self.value(argument) for argument in call.arguments]
                matrices = map(code.offset, values[:3], values[3:6])
                self._runtime("gemm", stream, int(call.attributes["element"] == "f64"), *matrices, *values[6:])
            return [code.binary("add", state[0], 1)]

        def by_cublas() -> None:
            code.loop([constant(0)], lambda state: code.binary("icmp slt", state[0], extent), one_by_cublas)

        def by_kernels() -> None:
            with self.scope():
                is_cut, size = code.binary("icmp sgt", parts, 1), self.value(stack.partial_bytes)
                mark = code.call("prong_cuda_mark", [self._session], I64)
                (partials,) = code.branch(is_cut, lambda: [self._allocate(call, size)], lambda: [Value("null", None)])
                self.bind([PARTIALS, PARTS], [partials, parts])
                self._launch(fork, stream, BLOCK, Multiplying, stack.tiles * stack.parts)
                blocks = stack.tiles * BLOCKS_TO_ADD_A_TILE
                code.branch(is_cut, partial(self._launch, fork, stream, BLOCK, AddingParts, blocks))
                self._release(mark, [])

        code.branch(code.binary("and", self.value(stack.suits_cublas), has_blas), by_cublas, by_kernels)
