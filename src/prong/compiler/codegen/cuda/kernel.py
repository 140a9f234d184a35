"""Print one kernel. `analysis/gpu.py` says how its threads are grouped.

    before                                   after
    fork i < n, on the GPU:                  for (i = this group; i < n; i += groups)
        s = fork j < m, on lanes: ...            for (j = this lane; j < m; j += 32) ...; s = all the lanes' s
        store p + 8 * i, s                       barrier; if (lane == 0) store; barrier

Outside its loops on lanes, the threads of a group agree on every value and branch, so barriers are safe there, and a
failed check ends them all. Inside one, a thread that fails leaves the loop, and the group ends at the barrier after it.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from prong.compiler.analysis.gpu import BLOCK, only_multiplies
from prong.compiler.codegen.common import FailureSite, data_of, merges_of, stored_type
from prong.compiler.codegen.cuda.reductions import Partials
from prong.compiler.codegen.cuda.slabs import WORD, interleaved_pointers
from prong.compiler.codegen.cuda.source import CppWriter
from prong.compiler.ir.loops import Fork, Loop, While
from prong.compiler.ir.monoids import CHECKED_ADD
from prong.compiler.ir.nodes import Node, Var
from prong.compiler.ir.placed import Let, Load, Store
from prong.compiler.ir.queries import walk
from prong.compiler.ir.statements import OVERFLOW, Call, Check, Cooperate, Failure, If, Statement
from prong.compiler.ir.types import BOOL, PointerType, Scalar
from prong.errors import Span

# Every kernel's first parameters: the arena, the flag and the record of a failure, and how many groups run.
FIXED_PARAMETERS = "char* arena, u32* flag, i64* record, i64 groups"
_MOST_CAPTURED = 400  # beyond this the kernel computes what it can, since parameters are limited to 4 KiB


@dataclass(frozen=True)
class Kernel:
    name: str
    text: str
    captured: list[Node]  # its further parameters, each one word
    in_step: int  # its blocks must have a multiple of this many threads


class Printer:
    def __init__(
        self, fork: Fork, failures: list[FailureSite], host_has: Callable[[Node], bool], is_aligned: bool, group: int
    ) -> None:
        """With a `group` of 1, loops on lanes run in order."""
        self._fork, self._failures, self._host_has = fork, failures, host_has
        self._alignment = "true" if is_aligned else "false"
        self._group = group
        self._interleaved = interleaved_pointers(fork) if group == 1 and is_aligned else set()
        self._captured: dict[Node, str] = {}
        self._shared: list[str] = []
        self.source = CppWriter(self._capture)
        self.escape: str | None = None  # where a thread goes if it fails and others are not sure to

    def _capture(self, node: Node) -> str | None:
        has_room = isinstance(node, Var) or len(self._captured) < _MOST_CAPTURED
        if node not in self._captured and has_room and self._host_has(node):
            self._captured[node] = f"p{len(self._captured)}"
        return self._captured.get(node)

    def kernel(self, name: str) -> Kernel:
        source, fork, group = self.source, self._fork, self._group
        preamble = [
            f"  const i64 group = (blockIdx.x * i64(blockDim.x) + threadIdx.x) / {group};",
            "  bool has_failed = false;",
            # Whatever follows a failed check may rely on it.
            f"  if (MAY_FAIL && prong::any<{self.in_step}>(*flag)) return;",
        ]
        self.share(fork, f"group < groups ? group : {source.value(fork.dim.extent)}", "groups", lambda: None)
        unshared = _unshared_pointers(fork, group)
        parameters, conversions = [FIXED_PARAMETERS], []
        for node, own in self._captured.items():
            if isinstance(node.type, Scalar):
                parameters.append(f"{'f64' if node.type.is_float else 'i64'} {own}_word")
                conversions.append(f"  const {node.type} {own} = {node.type}({own}_word);")
            else:
                parameters.append(f"char* {'__restrict__ ' * (node in unshared)}{own}")
        # Told nothing of the blocks that must fit, ptxas spills to reach full occupancy.
        header = f'extern "C" __global__ void __launch_bounds__({BLOCK}, 2) {name}({", ".join(parameters)}) {{'
        text = "\n".join([header, *self._shared, *conversions, *preamble, *source.lines, "}"])
        return Kernel(name, text, list(self._captured), self.in_step)

    @property
    def in_step(self) -> int:
        return self._group

    def share(self, fork: Fork, first: str, step: str, advance: Callable[[], None]) -> None:
        """The loop in which this thread takes its iterations of a fork."""
        source = self.source
        extent, index = source.value(fork.dim.extent), source.bind(fork.dim.index, source.name("at"))
        with source.braces(f"for (i64 {index} = {first}; {index} < {extent}; {index} += {step})"):
            self.block(fork.body)
            advance()

    def block(self, block: Iterable[Statement]) -> None:
        for statement in block:
            self._statement(statement)

    def _statement(self, statement: Statement) -> None:
        source = self.source
        match statement:
            case Let(node):
                source.value(node)
            case Load(result):
                source.define(result, self._access("load", statement, result.scalar) + " != 0" * (result.type is BOOL))
            case Store(_, _, value):
                self._store(self._access("store", statement, value.scalar, source.value(value)))
            case Check(condition, failure, values):
                with source.braces(f"if (!{source.value(condition)})"):
                    self._report(failure, statement.span, values)
                    source.line("return;" if self.escape is None else f"has_failed = true; goto {self.escape};")
            case Cooperate(otherwise=alone):
                self.block(alone)
                for merge in merges_of(statement):
                    source.bind(merge.result, source.value(merge.if_false))
            case If():
                self._branch(statement)
            case Fork() if statement.dim.lanes > 1 and self._group > 1:
                self._on_lanes(statement)
            case Loop():
                self._loop(statement)
            case Call():
                self._call(statement)

    def _access(self, verb: str, access: Load | Store, type_: Scalar, *value: str) -> str:
        address = self._address(access.pointer, access.offset)
        return f"prong::{verb}<{stored_type(type_)}, {self._alignment}>({', '.join([address, *value])})"

    def _address(self, pointer: Node, offset: Node) -> str:
        start, step = self.source.values([pointer, offset])
        return f"{start} + prong::interleaved({step}, groups)" if pointer in self._interleaved else f"{start} + {step}"

    def _store(self, text: str) -> None:
        if self._group == 1 or self.escape is not None:
            self.source.line(f"{text};")
        else:
            meet = f"prong::meet<{self._group}>();"
            self.source.line(f"{meet} if (threadIdx.x % {self._group} == 0) {text}; {meet}")

    def _report(self, failure: Failure, span: Span, values: Sequence[Node]) -> None:
        failures = self._failures
        failures.append(FailureSite(failure, span, tuple(value.scalar for value in values)))
        self.source.line(
            f"prong::fail({', '.join(['flag, record', str(len(failures)), *self.source.values(values)])});"
        )

    def _branch(self, branch: If) -> None:
        source, merges = self.source, merges_of(branch)
        condition, results = source.value(branch.condition), [merge.result for merge in merges]
        for result in results:
            source.define(result, "{}")
        with source.braces(f"if ({condition})"):
            self.block(branch.then)
            source.assign(results, [merge.if_true for merge in merges])
        if branch.otherwise or merges:
            with source.braces("else"):
                self.block(branch.otherwise)
                source.assign(results, [merge.if_false for merge in merges])

    def _loop(self, loop: Loop) -> None:
        source, carries = self.source, data_of(loop)
        for carry, init in zip(carries, source.values([carry.init for carry in carries]), strict=True):
            source.bind(carry.result, source.define(carry.param, init))
        header = "for (;;)"
        if isinstance(loop, Fork):
            extent, index = source.value(loop.dim.extent), source.bind(loop.dim.index, source.name("at"))
            header = f"for (i64 {index} = 0; {index} < {extent}; ++{index})"
        with source.braces(header):
            if isinstance(loop, While):
                source.line(f"if (!{source.value(loop.condition)}) break;")
            self.block(loop.body)
            source.assign([carry.param for carry in carries], [carry.next for carry in carries])

    def _on_lanes(self, fork: Fork) -> None:
        stores = any(isinstance(statement, Store) for statement in walk(fork.body))
        meet = f"prong::meet<{self._group}>();"
        self.source.line(meet * stores)
        self.reduce(fork, self._group)
        may_fail = any(isinstance(s, Check) for s in walk(fork.body)) or CHECKED_ADD in (
            c.reduction for c in fork.carries
        )
        self.source.line(f"if (prong::any<{self._group}>(has_failed)) return;" if may_fail else meet * stores)

    def reduce(self, fork: Fork, threads: int) -> None:
        """Share a fork among this many threads, which all get its results. Those are worthless if one has failed."""
        source, outer = self.source, self.escape

        def require_fit(condition: Node) -> None:
            with source.braces(f"if (!{source.value(condition)})"):
                self._report(OVERFLOW, fork.span, [])
                source.line("has_failed = true;")

        partials = Partials(source, fork, threads, require_fit)
        self.escape = source.name("after")
        self.share(fork, f"threadIdx.x % {threads}", str(threads), partials.advance)
        source.line(f"{self.escape}:;" * any(isinstance(statement, Check) for statement in walk(fork.body)))
        self.escape = outer
        partials.finish()

    def _call(self, call: Call) -> None:
        source, arguments = self.source, self.source.values(call.arguments)
        match call.callee:
            case "view":
                source.define(call.outputs[0], self._address(*call.arguments))
            case "nothing":
                source.define(call.outputs[0], "nullptr")
            case "reserve":
                step = WORD if call.outputs[0] in self._interleaved else arguments[1]
                source.define(call.outputs[0], f"arena + {arguments[0]} + {step} * group")
            case "share":
                assert self._group == BLOCK
                self._shared.append(f"  __shared__ u64 {(name := source.name('shared'))}[({arguments[0]} + 7) / 8];")
                source.define(call.outputs[0], f"(char*){name}")
            case "atomic":
                self._store(atomic_update(call, *arguments))
            case _:
                raise AssertionError(f"`{call.callee}` has no place in a kernel")


def atomic_update(call: Call, table: str, offset: str, term: str) -> str:
    monoid, type_ = call.attributes["monoid"], call.arguments[2].scalar
    word = type_ if monoid in ("min", "max") else f"u{8 * type_.size}"  # the rest have no signed form
    return f"atomic{monoid.title()}(({word}*)({table} + {offset}), {word}({term}))"


def _unshared_pointers(kernel: Fork, group: int) -> set[Node]:
    """Those that the chains show to be the only way to their memory, or to memory that the kernel does not write.

    Compilers may keep a `__restrict__` value in a register across a barrier, so what a group writes is left out.
    """
    statements = list(walk(kernel.body))
    carried = (carry.param for loop in statements if isinstance(loop, Loop) for carry in loop.carries)
    if any(isinstance(value.type, PointerType) for value in carried) or only_multiplies(kernel):
        return set()
    users: dict[object, set[Node]] = {}
    for access in (statement for statement in statements if isinstance(statement, Load | Store)):
        users.setdefault(access.mem_in[0].type, set()).add(access.pointer)
    written: set[object] = {store.mem_in[0].type for store in statements if isinstance(store, Store)}
    chooses = any(isinstance(m.result.type, PointerType) for s in statements if isinstance(s, If) for m in s.merges)
    alone = (own for chain, own in users.items() if chain not in written or (len(own) == 1 == group and not chooses))
    return set().union(*alone) - {pointer for chain in written if chooses for pointer in users[chain]}
