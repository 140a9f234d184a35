"""Make one cooperation of several, after Slang, so that lanes are grouped once and common work is done once.

    before                                   after
    a = cooperate on m: f(m, e)              x = read t[i]
    write out[i], a                          a, b = cooperate on m: f(m, e), g(m, x)
    x = read t[i]                            write out[i], a
    b = cooperate on m: g(m, x)

What lies between two calls goes above both if the second needs it, and else below. That fails if one statement must do
both: it uses the first result, or overwrites what the first reads. A check that bounds an integer counts as needed,
since the second may have dropped its own. Where such a check fails, the first call runs before it raises, in case that
raises too. Calls are folded from the left, and the two sides are inlined pairwise, so
equal reads, operations, branches and loops become one.

A key that follows from the others is computed from them. Unrelated keys cut the lanes into more groups, each of which
runs both calls, so they are paired only if the common work outweighs that.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.cost import flat_cost
from prong.compiler.analysis.dependence import accesses_in, array_name
from prong.compiler.analysis.effects import Effects, bounds_an_integer
from prong.compiler.analysis.equivalence import Computed
from prong.compiler.builder.builder import Builder
from prong.compiler.builder.editor import Editor
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir import fold
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Loop, Role
from prong.compiler.ir.nodes import FALSE, Node, sizes_in, variables_in
from prong.compiler.ir.queries import defined_in, holds_cooperation, used_in, walk
from prong.compiler.ir.statements import Block, Check, Cooperate, Read, Statement
from prong.compiler.passes.cleanup.simplify import simplify

_GROUPS_IF_PAIRED = 1.5  # for each that one key makes


def fuse_cooperation(function: Function, explains: bool = True) -> None:
    if not any(map(holds_cooperation, function.body)):
        return
    editor = Editor(function)
    count = _fuse_within(function.body, editor, explains)
    function.rewrites["fuse-cooperation"] += count
    if count:
        simplify(function, thorough=False)


def _fuse_within(block: Block, editor: Editor, explains: bool) -> int:
    count = sum(_fuse_within(inner, editor, explains) for s in list(block) for inner in s.blocks)
    first: Cooperate | None = None
    for second in [statement for statement in block if isinstance(statement, Cooperate)]:
        outcome = None if first is None else _Pair(first, second, editor).fuse()
        if isinstance(outcome, str) and first and explains:
            editor.function.notes.append((second.span, f"not fused with the call at line {first.span.line}: {outcome}"))
        count += isinstance(outcome, Cooperate)
        first = outcome if isinstance(outcome, Cooperate) else second
    _rise_above_reads(block)
    return count


def _rise_above_reads(block: Block) -> None:
    """In `tally[k] += cooperate(...)` the read comes first, and would tie the call to the loop's serial part."""
    for region in [statement for statement in block if isinstance(statement, Cooperate)]:
        position, uses = block.index(region), set(variables_in(used_in([region])))
        while position and isinstance(read := block[position - 1], Read) and read.result not in uses:
            block[position - 1 : position + 1] = region, read
            position -= 1


@dataclass
class _Uses:
    """Of some statements together. Arrays go by their families."""

    buffers: Buffers
    defines: set[Node] = field(default_factory=set)
    uses: set[Node] = field(default_factory=set)
    reads: set[Node] = field(default_factory=set)
    writes: set[Node] = field(default_factory=set)

    def add(self, statement: Statement) -> "_Uses":
        sizes = (size for result in statement.results for size in sizes_in(result))
        self.defines.update(statement.results)
        self.uses.update(variables_in([*used_in([statement]), *sizes]))
        for access in accesses_in([statement]):
            (self.writes if access.is_write else self.reads).add(self.buffers.family(access.array))
        return self

    def is_needed_by(self, later: "_Uses") -> bool:
        clashes = self.writes & (later.reads | later.writes) or self.reads & later.writes
        return bool(clashes or self.defines & later.uses)


class _Pair:
    def __init__(self, first: Cooperate, second: Cooperate, editor: Editor) -> None:
        self._first, self._second, self._editor = first, second, editor
        self._block = block = editor.block_of(first)
        self._between = block[block.index(first) + 1 : block.index(second)]
        loops = [outer for outer in editor.ancestors(first) if isinstance(outer, Loop)]
        self._varying = defined_in(loops[:1])
        self._reads: dict[Node, Read] = {s.result: s for s in walk(loops[:1]) if isinstance(s, Read)}

    def fuse(self) -> Cooperate | str:
        """The one that has taken their place, or why none has."""
        above = self._above()
        if isinstance(above, str):
            return above
        keys = self._keys()
        is_related = {*keys} <= {*self._first.keys} or {*keys} <= {*self._second.keys}
        if not is_related and not self._pays(keys):
            return "their keys are unrelated, and they have too little work in common to pay for more groups"
        start, below = self._block.index(self._first), [s for s in self._between if s not in above]
        self._block[start : start + len(self._between) + 2] = [*above, self._first, self._second, *below]
        self._editor.reindex()
        for check in (statement for statement in above if not self._commute([statement], [self._first])):
            assert isinstance(check, Check)
            self._editor.replace(check, partial(self._fail_after_the_first, check))
        self._editor.replace([self._first, self._second], lambda rewriter: self._emit(rewriter.builder, keys))
        fused = (statement for statement in self._editor.latest if isinstance(statement, Cooperate))
        return next(fused, "nothing is left of them")

    def _commute(self, a: Block, b: Block) -> bool:
        return Effects.of(a, self._editor.buffers).commutes_with(Effects.of(b, self._editor.buffers))

    def _fail_after_the_first(self, check: Check, rewriter: Rewriter) -> list[Node]:
        def fail() -> list[Node]:
            with rewriter.renaming("~failing", Role.REMAINDER):
                rewriter.block(self._first.otherwise)
            rewriter.builder.emit(replace(check, condition=FALSE))
            return []

        return rewriter.builder.branch(~check.condition, fail, list)

    def _above(self) -> Block | str:
        """The statements between them that must run before the second."""
        buffers = self._editor.buffers

        first, needers = _Uses(buffers).add(self._first), _Uses(buffers).add(self._second)
        above: Block = []
        for statement in reversed(self._between):
            own = _Uses(buffers).add(statement)
            is_guard = bounds_an_integer(statement) or not self._commute([statement], [self._second, *above])
            if not (is_guard or own.is_needed_by(needers)):
                continue
            if overwritten := own.writes & first.reads:
                name = array_name(min(overwritten, key=lambda array: array.id))
                return f"line {statement.span.line} writes to `{name}` between them, and can move neither way"
            above.insert(0, statement)
            needers.add(statement)
        if first.defines & needers.uses:
            return "this call needs its result"
        if not self._commute([statement for statement in above if not isinstance(statement, Check)], [self._first]):
            return "it may raise, and what this call needs must not run before that"
        return above

    def _follows_from(self, node: Node, keys: Sequence[Node]) -> bool:
        for variable in variables_in([node], set(keys)):
            read = self._reads.get(variable)
            is_looked_up = (
                read and read.array not in self._varying and all(self._follows_from(at, keys) for at in read.index)
            )
            if variable in self._varying and not is_looked_up:
                return False
        return True

    def _keys(self) -> list[Node]:
        keys = list(dict.fromkeys([*self._first.keys, *self._second.keys]))
        for key in keys[::-1]:
            if self._follows_from(key, others := [other for other in keys if other is not key]):
                keys = others
        return keys

    def _pays(self, keys: Sequence[Node]) -> bool:
        self._emit(trial := Builder(self._editor.facts_at(self._first)), keys)
        fused, first, second = (
            sum(flat_cost(s.then, s.yields[::2]) for s in block if isinstance(s, Cooperate))
            for block in (trial.block, [self._first], [self._second])
        )
        return _GROUPS_IF_PAIRED * fused < first + second

    def _emit(self, builder: Builder, keys: Sequence[Node]) -> list[Node]:
        calls = self._first, self._second
        with builder.sharing(keys) as shared, builder.nested() as together:
            from_shared: dict[Node, Node] = dict(zip(keys, shared, strict=True))
            inliner = _Inliner(builder)
            for call in calls:
                inliner.bind(call.shared, [self._derived(key, from_shared, builder) for key in call.keys])
                inliner.block(call.then)
            firsts = inliner.nodes(merge.if_true for call in calls for merge in call.merges)
        with builder.nested() as alone:
            (inliner := _Inliner(builder)).block([*self._first.otherwise, *self._second.otherwise])
            seconds = inliner.nodes(merge.if_false for call in calls for merge in call.merges)
        builder.span, pairs = self._first.span, list(zip(firsts, seconds, strict=True))
        return builder.cooperate("+".join(call.name for call in calls), keys, shared, [together, alone], pairs)

    def _derived(self, node: Node, known: dict[Node, Node], builder: Builder) -> Node:
        """In terms of the shared keys. The lane that they came from has made the same reads, so they are in range."""
        if node not in known:
            if read := self._reads.get(node):
                known[node] = builder.read(read.array, tuple(self._derived(at, known, builder) for at in read.index))
            else:
                known[node] = (
                    fold.remake(node, [self._derived(arg, known, builder) for arg in node.args]) if node.args else node
                )
        return known[node]


class _Inliner(Rewriter):
    """Also leaves out a branch or a loop that an earlier one in the same block has computed."""

    def __init__(self, builder: Builder) -> None:
        super().__init__(builder)
        self._home = builder.block
        self._computed = Computed()

    def statement(self, statement: Statement) -> None:
        count = len(self.builder.block)
        super().statement(statement)
        if self.builder.block is not self._home or len(self._home) != count + 1 or not self._home[-1].blocks:
            return
        copy = self._home[-1]
        if earlier := self._computed.twin_of(copy):
            self._home.pop()
            same: dict[Node, Node] = dict(zip(copy.results, earlier.results, strict=True))
            self.bind(statement.results, [fold.substitute(self.node(result), same) for result in statement.results])
