"""Change one statement of a function at a time.

An edit builds its replacement apart and splices it in at the end, so one that raises leaves the function as it was. The
replacement binds the old results, so nothing after it needs to change, and an edit costs only what it touches.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.ranges import Facts
from prong.compiler.builder.builder import Builder
from prong.compiler.builder.outlining import Outlined, renamed, variables_used_by
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir.function import Function
from prong.compiler.ir.kernels import is_driver
from prong.compiler.ir.loops import Fork, Loop, While
from prong.compiler.ir.nodes import Node, Var, is_collection, order, sizes_in, variables_in
from prong.compiler.ir.queries import defined_in, runs_at_once, walk
from prong.compiler.ir.statements import Bind, Block, If, Statement


def name_of(loop: Loop) -> str:
    assert isinstance(loop, Fork | While)
    return loop.dims[0].name if isinstance(loop, Fork) else loop.name


def name_loops(block: Block, is_taken: Callable[[str], bool] = lambda _: False) -> set[str]:
    """Make loop names unique: the second `i` in program order becomes `i#1`. Returns them all."""
    repeats: Counter[str] = Counter()
    given: set[str] = set()

    def unique(stem: str) -> str:
        name = stem
        while name in given or is_taken(name):
            repeats[stem] += 1
            name = f"{stem}#{repeats[stem]}"
        given.add(name)
        return name

    for statement in walk(block):
        if isinstance(statement, Fork):
            statement.dims = tuple(replace(dim, name=unique(dim.name)) for dim in statement.dims)
        elif isinstance(statement, While):
            statement.name = unique(statement.name)
    return given


class Editor:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.retired: dict[str, str] = {}  # names that no loop may take again, with what replaced their loops
        self.latest: Block = []  # what the last edit put in
        self.work = 0  # how many statements it has been given, as a measure of effort
        self._undo: list[tuple[Block, int, Sequence[Statement], int]] = []
        self.reindex()

    def reindex(self) -> None:
        """Start again from the function, after a pass has rebuilt it."""
        self.loops: dict[str, Loop] = {}
        self._homes: dict[Statement, tuple[Block, Statement | None]] = {}
        self._buffers: Buffers | None = None
        self._uses: dict[Statement, set[Var]] = {}
        self._assumed = Facts(self.function.assumptions)
        self._index(self.function.body, self.function.body, None)

    @property
    def buffers(self) -> Buffers:
        """Of the whole function, as it is now."""
        self._buffers = self._buffers or Buffers(self.function.body)
        return self._buffers

    def _index(self, statements: Block, home: Block, owner: Statement | None) -> None:
        self.work += len(statements)
        for statement in statements:
            self._homes[statement] = home, owner
            if isinstance(statement, Loop):
                self.loops[name_of(statement)] = statement
            for block in statement.blocks:
                self._index(block, block, statement)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Undo the edits made inside if it raises. They may nest, and a pass may rebuild the function meanwhile."""
        start, before = len(self._undo), (self.function.body, self.function.returns)
        try:
            yield
        except Exception:
            if len(self._undo) > start or self.function.body is not before[0]:
                while len(self._undo) > start:
                    home, position, olds, count = self._undo.pop()
                    home[position : position + count] = olds
                self.function.body, self.function.returns = before
                self.reindex()
            raise

    def holds(self, statement: Statement) -> bool:
        return statement in self._homes

    def kernel_of(self, statement: Statement) -> Statement:
        """The one that holds it; or itself, if it has only drivers round it."""
        return next((outer for outer in self.ancestors(statement) if not is_driver(outer)), statement)

    def block_of(self, statement: Statement) -> Block:
        return self._homes[statement][0]

    def ancestors(self, statement: Statement) -> list[Statement]:
        """The branches and loops round it, outermost first."""
        owner = self._homes[statement][1]
        return [] if owner is None else [*self.ancestors(owner), owner]

    def has_to_itself(self, statement: Statement, array: Node) -> bool:
        """Whether it may write any element back unchanged: none is read-only, or another thread's or lane's."""
        buffers = self.buffers
        shared = (init for outer in self.ancestors(statement) if runs_at_once(outer) for init in outer.consumes)
        return buffers.is_made_here(array) and buffers.family(array) not in map(buffers.family, shared)

    def facts_at(self, statement: Statement) -> Facts:
        """What holds just before it."""
        facts = self._assumed.copy()
        path = [*self.ancestors(statement), statement]
        for outer, inner in pairwise(path):
            if isinstance(outer, If):
                facts.assume(outer.condition, self.block_of(inner) is outer.then)
            elif isinstance(outer, Loop):
                facts.enter(outer)
        return facts

    def replace(self, old: Statement | Sequence[Statement], emit: Callable[[Rewriter], Sequence[Node]]) -> None:
        """Put what `emit` builds in place of adjacent statements. It returns the values of their results."""
        olds = [old] if isinstance(old, Statement) else old
        builder = Builder(self.facts_at(olds[0]))
        builder.span = olds[0].span
        values = emit(Rewriter(builder))
        results = [result for statement in olds for result in statement.results]
        for result, value in sorted(zip(results, values, strict=True), key=lambda pair: is_collection(pair[0])):
            builder.emit(Bind(result, value))
        self._splice(olds, builder.block)

    def apply(self, olds: Sequence[Statement], run: Callable[[Function], object]) -> None:
        """Run a pass on adjacent statements alone. It must copy them before it changes any."""
        function, later = self.function, self.used_beside(olds, only_after=True)
        results = [result for statement in olds for result in statement.results if result in later]
        params = sorted(set().union(*map(self._variables_of, olds)) - defined_in(olds), key=order)
        kernel = Outlined(function.name, params, list(olds), list(results), facts=self.facts_at(olds[0]))
        kernel.rewrites, kernel.notes = function.rewrites, function.notes
        run(kernel)
        self._splice(olds, renamed(kernel.body, results, kernel.returns))

    def used_beside(self, statements: Sequence[Statement], only_after: bool = False) -> set[Var]:
        """The variables that the rest of their block uses, or gives."""
        home, owner = self._homes[statements[0]]
        yields = self.function.returns if owner is None else owner.yields
        others = home[home.index(statements[-1]) + 1 :] if only_after else (s for s in home if s not in statements)
        given = variables_in([*yields, *(size for value in yields for size in sizes_in(value))])
        return {*given}.union(*map(self._variables_of, others))

    def _variables_of(self, statement: Statement) -> set[Var]:
        if statement not in self._uses:
            self._uses[statement] = variables_used_by(statement)
        return self._uses[statement]

    def _splice(self, olds: Sequence[Statement], news: Block) -> None:
        home, owner = self._homes[olds[0]]
        for outer in self.ancestors(olds[0]):
            self._uses.pop(outer, None)
        for statement in walk(olds):
            del self._homes[statement]
            if isinstance(statement, Loop):
                self.loops.pop(name_of(statement), None)
        name_loops(news, lambda name: name in self.loops or name in self.retired)
        position = home.index(olds[0])
        home[position : position + len(olds)] = news
        self._undo.append((home, position, olds, len(news)))
        self._index(news, home, owner)
        self.latest, self._buffers = news, None
