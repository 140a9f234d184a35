"""Split each address space's token into independent chains, after jlm.

    before                                   after
    x, m1 = load a, m0                       ma, mb = split m0
    m2 = store b, x, m1                      x, ma1 = load a, ma
                                             mb1 = store b, x, mb
                                             m2 = join ma1, mb1

Each argument, arena slot and heap site starts as a chain of its own. Pointers that may overlap then share one: a view
and its source, the members of a region, and whatever a branch or loop chooses between. The exception is a permutation,
as in `u, v = v, u`: the buffers stay distinct, so they keep their chains and the tokens are swapped with them. That is
sound because `gcm` leaves no pointer in use after it has been passed on, unless through a view.

A call takes the chains of all that it touches, and so does an allocation that may reuse their bytes. The order within a
chain is read off the edges that `add-mem` made, and a branch or a loop passes on only the chains that it touches.
"""

from collections import defaultdict
from collections.abc import Iterable

from prong.compiler.analysis.buffers import UnionFind
from prong.compiler.ir import callees
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Carry, Loop
from prong.compiler.ir.nodes import Node, Var
from prong.compiler.ir.queries import walk
from prong.compiler.ir.statements import Block, Call, If, Merge, Statement
from prong.compiler.ir.types import MemType, PointerType


def _is_pointer(value: Node) -> bool:
    return isinstance(value.type, PointerType)


def _is_token(value: Node) -> bool:
    return isinstance(value.type, MemType)


def _choices(statement: Statement) -> list[tuple[Node, Node]]:
    """For each pointer that a branch or loop yields, its two sources."""
    if isinstance(statement, If):
        return [(merge.if_true, merge.if_false) for merge in statement.merges if _is_pointer(merge.result)]
    carries = statement.carries if isinstance(statement, Loop) else []
    return [(carry.param, carry.next) for carry in carries if _is_pointer(carry.param)]


class _Chains:
    def __init__(self, function: Function) -> None:
        self._sets: UnionFind[Node] = UnionFind()
        self._flows: UnionFind[Node] = UnionFind()  # coarser: also joins the chains that are permuted
        self._statements = list(walk(function.body))
        self.origins: list[Var] = [param for param in function.params if _is_pointer(param)]
        self._on_heap: list[Node] = []
        self._views: list[Node] = []
        self._inside: dict[Statement, list[MemType]] = {}
        self._slots: dict[tuple[str, Node], Node] = {}
        for statement in self._statements:
            self._scan(statement)
        while any([self._unify(statement) for statement in self._statements if statement.blocks]):
            pass
        self._types: dict[Node, MemType] = {}
        self._related: dict[Node, set[MemType]] = defaultdict(set)
        for origin in self.origins:
            self._related[self._flows.find(origin)].add(self.of(origin))
        marks = (s.device for s in self._statements if isinstance(s, Call) and s.operation.uses_heap)
        devices = sorted({*marks, *(self.of(pointer).space for pointer in self._on_heap)})
        self._heaps = {device: MemType(device, len(self._types) + k) for k, device in enumerate(devices)}

    def of(self, pointer: Node) -> MemType:
        assert isinstance(pointer.type, PointerType)
        return self._types.setdefault(self._sets.find(pointer), MemType(pointer.type.space, len(self._types)))

    def _join(self, *pointers: Node) -> bool:
        self._flows.union(*pointers)
        return self._sets.union(*pointers)

    def _scan(self, statement: Statement) -> None:
        for first, second in _choices(statement):
            self._flows.union(first, second)
        if isinstance(statement, If):
            for merge in (merge for merge in statement.merges if _is_pointer(merge.result)):
                self._join(merge.if_true, merge.result)
        elif isinstance(statement, Loop):
            for carry in (carry for carry in statement.carries if _is_pointer(carry.param)):
                self._join(carry.init, carry.param, carry.result)
        elif isinstance(statement, Call) and (statement.operation.borrows or statement.operation.takes_all):
            self._views.append(statement.arguments[0])
            self._join(*filter(_is_pointer, (*statement.arguments, *statement.outputs)))
        elif isinstance(statement, Call) and statement.operation.results in ("p", "M", "R"):
            self.origins.append(pointer := statement.outputs[0])
            self._on_heap += [pointer] if statement.operation.uses_heap else []
            if statement.callee == "reserve":
                self._join(self._slots.setdefault((statement.device, statement.arguments[0]), pointer), pointer)
        elif callees.is_call(statement) and (returned := [*filter(_is_pointer, statement.outputs)]):
            self.origins += returned
            self._on_heap += returned
            if (lenders := callees.borrowed_operands(statement)) is not None:
                self._views += returned
                self._join(*lenders, *returned)

    def _unify(self, statement: Statement) -> bool:
        pairs = {(self._sets.find(a), self._sets.find(b)) for a, b in _choices(statement)}
        firsts, seconds = {a for a, _ in pairs}, {b for _, b in pairs}
        permutes = firsts == seconds and len(firsts) == len(pairs) and any(map(_is_token, statement.results))
        if permutes and firsts.isdisjoint(map(self._sets.find, self._views)):
            return False
        return any([self._join(a, b) for a, b in _choices(statement)])

    def touched_by(self, statement: Statement) -> set[MemType]:
        pointers = [value for value in (*statement.operands, *statement.results) if _is_pointer(value)]
        if not isinstance(statement, Call):
            return set(map(self.of, pointers))
        leaves_memory = callees.is_call(statement) and any(map(_is_pointer, statement.results))
        uses_heap = leaves_memory or statement.operation.uses_heap
        if not (uses_heap or statement.operation.allocates):
            return set(map(self.of, pointers))
        if statement.callee == "release":
            pointers += [pointer for pointer in self._on_heap if self.of(pointer).space == statement.device]
        reused = {chain for pointer in pointers for chain in self._related[self._flows.find(pointer)]}
        return reused | {self._heaps[statement.device]} if uses_heap else reused

    def exchanged_by(self, statement: Statement) -> dict[MemType, MemType]:
        return {self.of(a): self.of(b) for a, b in _choices(statement) if self.of(a) != self.of(b)}

    def inside(self, statement: Statement) -> list[MemType]:
        """Those that it touches or exchanges, with all that it holds."""
        if statement not in self._inside:
            own = self.touched_by(statement) if statement.mem_in else self.exchanged_by(statement)
            nested = (chain for block in statement.blocks for inner in block for chain in self.inside(inner))
            self._inside[statement] = _in_order([*own, *nested])
        return self._inside[statement]

    @property
    def every(self) -> list[MemType]:
        return [*self._types.values(), *self._heaps.values()]


_Split = dict[MemType, Var]  # the tokens of the chains that stand for one of a whole address space


def _in_order(chains: Iterable[MemType]) -> list[MemType]:
    return sorted(set(chains), key=lambda chain: (chain.space, chain.chain))


class _Splitter:
    def __init__(self, chains: _Chains) -> None:
        self._chains = chains
        self.splits: dict[Node, _Split] = {}

    def block(self, block: Block) -> None:
        for statement in block:
            if isinstance(statement, If):
                self._branch(statement)
            elif isinstance(statement, Loop):
                self._loop(statement)
            elif statement.mem_in:
                before = {chain: own for whole in statement.mem_in for chain, own in self.splits[whole].items()}
                after = {chain: Var(chain) for chain in _in_order(self._chains.touched_by(statement) & before.keys())}
                for old, new in zip(statement.mem_in, statement.mem_out, strict=True):
                    self._advance(old, new, after)
                statement.mem_in, statement.mem_out = tuple(map(before.__getitem__, after)), tuple(after.values())

    def _advance(self, old: Node, new: Node, tokens: _Split) -> None:
        split = self.splits[old]
        self.splits[new] = split | {chain: token for chain, token in tokens.items() if chain in split}

    def _branch(self, branch: If) -> None:
        self.block(branch.then + branch.otherwise)
        wholes, source = [m for m in branch.merges if _is_token(m.result)], self._chains.exchanged_by(branch)
        branch.merges = [merge for merge in branch.merges if merge not in wholes]
        for whole in wholes:
            then, otherwise = self.splits[whole.if_true], self.splits[whole.if_false]
            sides = {chain: (then[chain], otherwise[source.get(chain, chain)]) for chain in _in_order(then)}
            after = {chain: Var(chain) for chain, (first, second) in sides.items() if first is not second}
            branch.merges += [Merge(result, *sides[chain]) for chain, result in after.items()]
            self._advance(whole.if_true, whole.result, after)

    def _loop(self, loop: Loop) -> None:
        wholes, source = [c for c in loop.carries if _is_token(c.param)], self._chains.exchanged_by(loop)
        inside = self._chains.inside(loop)
        loop.carries = [carry for carry in loop.carries if carry not in wholes]
        for whole in wholes:
            self._advance(whole.init, whole.param, {chain: Var(chain) for chain in inside})
        self.block(loop.body)
        for whole in wholes:
            inits, params, nexts = (self.splits[token] for token in (whole.init, whole.param, whole.next))
            after = {chain: Var(chain) for chain in inside if chain in inits}
            loop.carries += [
                Carry(inits[chain], params[chain], nexts[source.get(chain, chain)], result, whole.reduction)
                for chain, result in after.items()
            ]
            self._advance(whole.init, whole.result, after)


def mem_sep(function: Function) -> None:
    chains = _Chains(function)
    splitter, every, ends = _Splitter(chains), chains.every, list(function.mem_out)
    for whole in function.mem_in:
        splitter.splits[whole] = {chain: Var(chain) for chain in every if MemType(chain.space) == whole.type}
    splitter.block(function.body)
    starts = [(whole, tuple(split.values())) for whole in function.mem_in if (split := splitter.splits[whole])]
    function.body[:0] = [Call((), "split", (), mem_in=(whole,), mem_out=tokens) for whole, tokens in starts]
    for position, end in enumerate(function.mem_out):
        if tokens := tuple(splitter.splits[end].values()):
            ends[position] = end.fresh()
            function.body.append(Call((), "join", (), mem_in=tokens, mem_out=(ends[position],)))
    function.mem_out = tuple(ends)
    names: dict[MemType, dict[str, None]] = defaultdict(dict)
    for origin in chains.origins:
        names[chains.of(origin)].update({origin.name: None} if origin.name else {})
    # An array with a copy on each device is listed once.
    function.chains = list(map(list, dict.fromkeys(tuple(group) for group in names.values() if group)))
    function.rewrites["mem-sep"] += len(every)
