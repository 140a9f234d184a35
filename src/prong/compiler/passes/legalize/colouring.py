"""Give every array its devices, after Hercules.

    before                                   after
    kernel: write t[i], a[i]                 a: the CPU, where it is given, and the GPU
    kernel: write r[i], t[i]                 t: the GPU
    return r                                 r: the GPU, and the CPU, where it is returned

Arrays that may flow together are coloured together, so that a pointer never has two possible devices. An object lives
on one device: a family that both touch has a *twin* on each, and the host passes the two pointers on together, so a
swap of two arrays swaps their twins. `transfer_placement` then keeps the twins up to date.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.coverage import may_be_written
from prong.compiler.analysis.dependence import array_name
from prong.compiler.analysis.gpu import kernels_in
from prong.compiler.ir.callees import is_call
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Loop
from prong.compiler.ir.nodes import ArrayType, Node
from prong.compiler.ir.queries import defined_in, is_on_gpu, used_in, walk
from prong.compiler.ir.statements import Call, Read, Statement, Write
from prong.compiler.ir.types import CUDA, HOST
from prong.errors import CompileError

Devices = frozenset[str]
ON_HOST: Devices = frozenset([HOST])


@dataclass
class Colours:
    buffers: Buffers
    families: dict[Node, Devices] = field(default_factory=dict)
    results: dict[Node, str] = field(default_factory=dict)  # where each returned family must end
    written: set[Node] = field(default_factory=set)  # buffers
    mirrored: set[Node] = field(default_factory=set)  # families whose twins must always be equal
    far_reads: set[Read] = field(default_factory=set)  # by the host, of the GPU's memory

    def of(self, array: Node) -> Devices:
        return self.families.get(self.buffers.family(array), ON_HOST) if is_array(array) else ON_HOST

    def destination(self, array: Node) -> str:
        return self.results.get(self.buffers.family(array), HOST) if is_array(array) else HOST


def is_array(value: Node) -> bool:
    return isinstance(value.type, ArrayType)


@dataclass(frozen=True)
class Touch:
    array: Node
    device: str
    writes: bool


def touches_of(statement: Statement, device: str = HOST, in_loop: bool = False) -> Iterator[Touch]:
    """In program order. A read that the host makes once is left out, since it can reach either device."""
    device = CUDA if is_on_gpu(statement) else device
    if isinstance(statement, Read) and (in_loop or device == CUDA):
        yield Touch(statement.array, device, False)
    elif isinstance(statement, Write) or (isinstance(statement, Call) and not statement.operation.only_names):
        yield from (Touch(array, device, array in statement.consumes) for array in filter(is_array, statement.operands))
    repeats = in_loop or (isinstance(statement, Loop) and not holds_kernel(statement))
    for inner in (inner for block in statement.blocks for inner in block):
        yield from touches_of(inner, device, repeats)


def holds_kernel(statement: Statement) -> bool:
    return any(map(is_on_gpu, walk([statement])))


def home_of(argument: Node, function: Function) -> str:
    return CUDA if argument in function.gpu_arguments else HOST


def colour(function: Function, uses_gpu: bool) -> Colours:
    colours = Colours(buffers := Buffers(function.body))
    if not uses_gpu:
        return colours
    homes: dict[Node, set[str]] = defaultdict(set)
    for argument in filter(is_array, function.params):
        homes[buffers.family(argument)].add(home_of(argument, function))
    _refuse_regions_on_gpu(function, buffers, homes)
    for array in filter(is_array, function.returns):
        if len(own := homes[buffers.family(array)]) > 1:
            raise CompileError(
                f"the result `{array_name(array)}` may be an argument in the CPU's memory or one in the GPU's",
                fix="return a `.copy()` of it",
            )
        colours.results[buffers.family(array)] = next(iter(own), CUDA if function.gpu_arguments else HOST)
    for array, device in [*_uses(function), *colours.results.items()]:
        family = buffers.family(array)
        colours.families[family] = colours.families.get(family, frozenset()) | {device}
    # A check stops each write to a read-only argument, but the copy back would run even if nothing was written.
    colours.written = may_be_written(function.body, buffers) - {*function.read_only}
    written_views = (view for view in buffers.lenders if buffers.identity(view) in colours.written)
    colours.mirrored = {buffers.family(view) for view in written_views if len(colours.of(view)) > 1}
    return colours


def _uses(function: Function) -> Iterator[tuple[Node, str]]:
    yield from ((argument, home_of(argument, function)) for argument in filter(is_array, function.params))
    yield from ((touch.array, touch.device) for statement in function.body for touch in touches_of(statement))
    for call in filter(is_call, walk(function.body)):
        yield from ((array, HOST) for array in call.results if is_array(array))
    for kernel in kernels_in(function.body):
        yield from ((array, CUDA) for array in filter(is_array, (*used_in([kernel]), *defined_in([kernel]))))


def _refuse_regions_on_gpu(function: Function, buffers: Buffers, homes: dict[Node, set[str]]) -> None:
    """A region is memory by address, and only the host's."""
    for call in (statement for statement in walk(function.body) if isinstance(statement, Call)):
        if call.operation.takes_all and CUDA in homes[buffers.family(array := call.arguments[1])]:
            raise CompileError(
                f"`{array_name(array)}` is on the GPU, and may overlap an array that is written",
                at=call.span,
                fix="pass a copy of it, or pass NumPy arrays",
            )
