"""Which of the small steps between kernels run on the GPU, so that the host need not wait for their numbers.

    alpha = rho / dot(p, q)      on the GPU: only kernels use it
    if error < limit: break      the host needs `error`, and waits for it

The *drivers* are the host's loops and branches that launch kernels. Every other statement among them is a *step*. A
number is *resident* if a step on the GPU makes it and nothing on the host needs it. The host needs what steers a
driver, sizes an array or is returned, and the inputs of whatever computes those.

A check may go to the GPU, where it fails later than it stands. That is safe because no host code has been simplified on
its word: one that bounds an integer stays on the host. Run after the clones, when each array is updated in place.
"""

from collections.abc import Iterable

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.dependence import accesses_in
from prong.compiler.analysis.effects import bounds_an_integer
from prong.compiler.analysis.gpu import WARP, blocker_of_gpu, holds_product, is_product
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Fork, Loop, While
from prong.compiler.ir.nodes import ArrayType, Node, Var, is_collection, is_scalar, sizes_in, value_of, variables_in
from prong.compiler.ir.queries import defined_in, is_marked, is_on_gpu, used_in, walk
from prong.compiler.ir.statements import Alloc, Block, Call, If, Read, Statement
from prong.compiler.ir.types import CUDA, HOST


def numbers_used_by(statements: Block) -> list[Var]:
    """Those that are defined outside them."""
    inside = defined_in(statements)
    return [var for var in variables_in(filter(is_scalar, used_in(statements))) if var not in inside]


def is_grid(statement: Statement) -> bool:
    """Whether it is a kernel as it stands."""
    return is_on_gpu(statement) and statement.dim.parallel


def is_placed_on_gpu(statement: Statement) -> bool:
    return is_on_gpu(statement) or (isinstance(statement, Call) and is_product(statement) and statement.device == CUDA)


class Residence:
    def __init__(self, function: Function) -> None:
        self.buffers = Buffers(function.body)
        self.drivers: list[Statement] = []
        self.on_gpu: set[Statement] = set()  # steps
        self.resident: set[Node] = set()
        self._steps: list[Statement] = []
        self._sources: dict[Node, list[Node]] = {}  # of what drivers carry and merge
        self._finals: dict[Node, Node] = {}  # what a loop ends with can be fetched once, after it
        self._needed: list[Node] = [*function.returns, *(size for p in function.params for size in sizes_in(p))]
        self._used_there = {self.buffers.family(array) for array in function.gpu_arguments}
        self._made_there = set(self._used_there)
        for statement in filter(is_placed_on_gpu, walk(function.body)):
            self._made_there.update(map(self.buffers.family, statement.consumes))
            self._used_there.update(self._families([statement]))
        self._survey(function.body)
        self._decide()

    def _families(self, statements: Block) -> set[Node]:
        return {self.buffers.family(access.array) for access in accesses_in(statements)}

    def _survey(self, block: Block) -> None:
        for statement in block:
            self._needed += (size for value in statement.results for size in sizes_in(value))
            if is_grid(statement) or is_product(statement):
                # The host launches it, and may hand a product to cuBLAS.
                self._needed += numbers_used_by([statement]) if holds_product(statement) else statement.operands
            elif self._is_driver(statement):
                self._survey_driver(statement)
            else:
                self._steps.append(statement)

    def _is_driver(self, statement: Statement) -> bool:
        if is_on_gpu(statement) or not statement.blocks:
            return False
        is_for_the_host = isinstance(statement, If) and not self._may_move(statement) and _depth([statement]) == 0
        return is_for_the_host or any(map(is_placed_on_gpu, walk([statement])))

    def _survey_driver(self, driver: Statement) -> None:
        self.drivers.append(driver)
        if isinstance(driver, If):
            self._needed += driver.operands
            self._sources.update((merge.result, [merge.if_true, merge.if_false]) for merge in driver.merges)
        elif isinstance(driver, Loop):
            self._needed += [driver.condition] if isinstance(driver, While) else driver.operands[:1]
            self._needed += (size for param in driver.params for size in sizes_in(param))
            for carry in driver.carries:
                self._sources[carry.param] = [carry.init, carry.next]
                self._finals[carry.result] = carry.param
        for block in driver.blocks:
            self._survey(block)

    def _may_move(self, step: Statement) -> bool:
        """Whether a kernel of one thread could do it."""
        for inner in walk([step]):
            is_cpu_loop = isinstance(inner, Fork) and (is_marked(inner) or inner.dim.device == HOST)
            if is_cpu_loop or isinstance(inner, Alloc) or is_product(inner):
                return False
        return not (isinstance(step, Call) or blocker_of_gpu(step) or bounds_an_integer(step)) and (
            keeps_its_arrays(step, self.buffers)
        )

    def _is_light(self, step: Statement) -> bool:
        """Whether it does far less than would a transfer of the arrays that it touches."""
        arrays = (a.array for a in accesses_in([step]) if self.buffers.family(a.array) in self._used_there)
        ranks = (sum(value_of(extent) is None for extent in array.array.shape) for array in arrays)
        return _depth([step]) < max([1, *ranks])

    def _decide(self) -> None:
        floating, drawn, on_host = [], set(), []
        for step in self._steps:
            if is_on_gpu(step):
                self.on_gpu.add(step)
            elif self._may_move(step) and self._is_light(step):
                floating.append(step)
            else:
                on_host.append(step)
        held_by_host = self._families([step for step in on_host if step.blocks]) - self._used_there
        for step in list(floating):
            written = {self.buffers.family(a.array) for a in accesses_in([step]) if a.is_write}
            touches_gpu_array = written & self._used_there or self._families([step]) & self._made_there
            if written & held_by_host:
                floating.remove(step)
                on_host.append(step)
            elif touches_gpu_array and isinstance(step, Read):
                drawn.add(step)  # unless the host needs the element, and can fetch just that
            elif touches_gpu_array:
                floating.remove(step)
                self.on_gpu.add(step)
        inputs = {step: numbers_used_by([step]) for step in floating}
        needed = self._closure([*self._needed, *used_in(on_host)], inputs)
        free = [step for step in floating if needed.isdisjoint(step.results)]
        self.on_gpu.update(drawn.intersection(free))
        count = -1
        while count != len(self.resident) + len(self.on_gpu):
            count = len(self.resident) + len(self.on_gpu)
            self.on_gpu.update(step for step in free if not self.resident.isdisjoint(inputs[step]))
            made: list[Node] = [result for step in self.on_gpu for result in step.results]
            made += [var for var, own in self._sources.items() if not self.resident.isdisjoint(variables_in(own))]
            made += [result for result, param in self._finals.items() if param in self.resident]
            self.resident.update(var for var in made if is_scalar(var) and var not in needed)

    def _closure(self, roots: Iterable[Node], inputs: dict[Statement, list[Var]]) -> set[Node]:
        sources = dict(self._sources)
        sources.update((var, [*own]) for step, own in inputs.items() for var in step.results)
        needed: set[Node] = set()
        pending = list(roots)
        while pending:
            found = variables_in(filter(is_scalar, pending), needed)
            pending = [source for var in found for source in sources.get(var, ())]
        return needed


def keeps_its_arrays(statement: Statement, buffers: Buffers) -> bool:
    """Whether every array that it gives is one that it was given: a kernel cannot tell the host which it chose."""
    inside = defined_in([statement])
    arrays = (result for result in statement.results if is_collection(result))
    return all(
        isinstance(array.type, ArrayType)
        and buffers.identity(array) not in inside
        and inside.isdisjoint(variables_in(sizes_in(array)))
        for array in arrays
    )


def _depth(block: Block) -> int:
    """Of its loops, the short ones not counted."""

    def is_long(statement: Statement) -> bool:
        is_short = isinstance(statement, Fork) and (value_of(statement.dim.extent) or WARP) < WARP
        return isinstance(statement, Loop) and not is_short

    return max((is_long(statement) + _depth(inner) for statement in block for inner in statement.blocks), default=0)
