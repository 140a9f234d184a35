"""Put the small steps between kernels in kernels of their own, and keep their numbers in the GPU's memory.

    before                                   after
    s = fork k < parts, on the GPU: ...      c = alloc 1
    check s != 0                             kernel of one thread:
    kernel i < n:                                s = fork k < parts: ...; check s != 0; write c[0], s
        write x[i], r / s                    kernel i < n:
                                                 write x[i], r / read c[0]

`analysis.residence` chooses the steps. A number that leaves such a kernel goes through a *cell*, an array of one
element, which the host reads if it needs the number. A loop of the host carries the cell in place of the number.
Afterwards every outermost fork on the GPU is parallel, and carries only arrays that it updates in place.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby

from prong.compiler.analysis.gpu import is_product
from prong.compiler.analysis.residence import Residence, is_grid, is_placed_on_gpu, numbers_used_by
from prong.compiler.builder.builder import Builder
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir.function import Function, dense
from prong.compiler.ir.loops import PARALLEL, Carry, Dim, Fork, Loop, Role
from prong.compiler.ir.nodes import ONE, ZERO, Node, Var, is_collection, is_scalar, variables_in
from prong.compiler.ir.queries import walk
from prong.compiler.ir.statements import Alloc, Bind, Block, If, Merge, Read, Statement, Write
from prong.compiler.ir.types import CUDA, I64
from prong.errors import Span


def outline_steps(function: Function) -> int:
    outliner = _Outliner(function)
    function.body = outliner.block(function.body)
    return outliner.count


def _cell_for(number: Var) -> Var:
    return Var(dense(number.scalar, (ONE,)))


class _Outliner:
    def __init__(self, function: Function) -> None:
        self._residence = residence = Residence(function)
        self._drivers = set(residence.drivers)
        self._cells: dict[Node, Node] = {}
        self._identity: Callable[[Node], Node] = residence.buffers.identity
        self._users: dict[Node, set[Statement | None]] = {var: {None} for var in variables_in(function.returns)}
        for statement in walk(function.body):
            self._note_uses(statement)
        self.count = 0

    def _note_uses(self, statement: Statement) -> None:
        sizes = (size for result in statement.results for size in getattr(result.type, "shape", ()))
        for var in variables_in([*statement.operands, *statement.yields, *sizes]):
            self._users.setdefault(var, set()).add(statement)

    def block(self, block: Block) -> Block:
        opened = [new for statement in block for new in self._with_cells(statement)]
        result: Block = []
        for is_step, run in groupby(opened, self._residence.on_gpu.__contains__):
            for statements in [list(run)] if is_step else ([statement] for statement in run):
                result += self._once(statements) if is_step else self._other(statements[0])
        return result

    def _other(self, statement: Statement) -> Block:
        if is_product(statement) and is_placed_on_gpu(statement):
            return self._once([statement])
        if (
            isinstance(statement, Fork)
            and is_grid(statement)
            and not self._cells.keys().isdisjoint(numbers_used_by([statement]))
        ):
            rewriter = self._copy(statement.body, statement.yields)
            statement.carries = [replace(carry, next=rewriter.node(carry.next)) for carry in statement.carries]
            statement.body = rewriter.builder.block
        elif isinstance(statement, If) and statement in self._drivers:
            statement.then, statement.otherwise = self.block(statement.then), self.block(statement.otherwise)
        elif isinstance(statement, Loop) and statement in self._drivers:
            statement.body = self.block(statement.body)
        return [statement]

    def _with_cells(self, driver: Statement) -> Block:
        """A driver passes on cells in place of resident numbers. Returns it, with what goes round it."""
        before: Block = []
        after: Block = []
        resident = self._residence.resident

        def new_cell(number: Var) -> Var:
            before.append(Alloc(cell := _cell_for(number), span=driver.span))
            return cell

        def store(block: Block, cell: Var, value: Node) -> Var:
            block.append(write := Write(cell.fresh(), cell, (ZERO,), value, span=driver.span))
            self._residence.on_gpu.add(write)
            self._note_uses(write)
            self._users[write.result] = {driver}
            return write.result

        if isinstance(driver, If) and driver in self._drivers:
            for position, merge in enumerate(driver.merges):
                if merge.result in resident:
                    cell = new_cell(merge.result)
                    sides = store(driver.then, cell, merge.if_true), store(driver.otherwise, cell, merge.if_false)
                    driver.merges[position] = Merge(cell.fresh(), *sides)
                    self._cells[merge.result] = driver.merges[position].result
        elif isinstance(driver, Loop) and driver in self._drivers:
            cells = {carry: new_cell(carry.param) for carry in driver.carries if carry.param in resident}
            for carry, cell in cells.items():
                param, result = cell.fresh(), cell.fresh()
                new = Carry(store(before, cell, carry.init), param, store(driver.body, param, carry.next), result)
                driver.carries[driver.carries.index(carry)] = new
                self._cells[carry.param] = param
                if carry.result in resident:
                    self._cells[carry.result] = result
                else:
                    after.append(Read(carry.result, result, (ZERO,), span=driver.span))
        return [*before, driver, *after]

    def _copy(self, block: Block, yields: Sequence[Node], arrays: Sequence[tuple[Node, Node]] = ()) -> Rewriter:
        """Copy the statements into a new block, which first reads the cells that they need."""
        rewriter = Rewriter(builder := Builder())
        builder.span = block[0].span
        for number in dict.fromkeys([*numbers_used_by(block), *variables_in(filter(is_scalar, yields))]):
            if number in self._cells:
                rewriter.bind([number], [builder.read(self._cells[number], (ZERO,))])
        for old, new in arrays:
            rewriter.bind([old], [new])
        rewriter.block(block)
        return rewriter

    def _once(self, steps: Block) -> Block:
        self.count += 1
        span, inside = steps[0].span, set(walk(steps))
        results = [result for step in steps for result in step.results]
        leaving = [var for var in results if is_scalar(var) and not self._users.get(var, set()) <= inside]
        versions: dict[Node, list[Var]] = {}
        firsts: dict[Node, Node] = {}
        for step in steps:
            for old, new in _updates(step, self._identity):
                key = next((first for first, own in versions.items() if old in own), old)
                versions.setdefault(key, []).append(new)
                firsts.setdefault(key, Var(old.type, getattr(old, "name", "")))
        rewriter = self._copy(steps, (), list(firsts.items()))
        carries = [
            Carry(old, param, rewriter.node(versions[old][-1]), versions[old][-1], PARALLEL)
            for old, param in firsts.items()
            if isinstance(param, Var)
        ]
        before: Block = []
        after: Block = [Bind(early, own[-1], span=span) for own in versions.values() for early in own[:-1]]
        for number in leaving:
            before.append(Alloc(cell := _cell_for(number), span=span))
            param, filled = cell.fresh(), cell.fresh()
            carries.append(
                Carry(cell, param, rewriter.builder.write(param, (ZERO,), rewriter.node(number)), filled, PARALLEL)
            )
            if number in self._residence.resident:
                self._cells[number] = filled
            else:
                after.append(Read(number, filled, (ZERO,), span=_span_of(number, steps)))
        dim = Dim(Var(I64, "once", (0, 0)), ONE, "~once", parallel=True, device=CUDA, role=Role.ONCE)
        return [*before, Fork(carries, rewriter.builder.block, (dim,), independent=True, span=span), *after]


def _updates(step: Statement, identity: Callable[[Node], Node]) -> list[tuple[Node, Var]]:
    """For each array that it gives, the one that it was given."""
    if not step.blocks:
        return list(zip(step.consumes, step.results, strict=False))
    given = [array for inner in walk([step]) for array in (*inner.consumes, *filter(is_collection, inner.yields))]
    made = {result for inner in walk([step]) for result in (*inner.results, *inner.params)}
    outer = {identity(array): array for array in given if array not in made}
    return [(outer[identity(result)], result) for result in step.results if is_collection(result)]


def _span_of(number: Var, steps: Block) -> Span:
    return next(step.span for step in steps if number in step.results)
