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

A call takes the chains of all that it touches, and so does an allocation that may reuse their bytes.
"""

from collections import defaultdict

from prong.compiler.analysis.buffers import UnionFind
from prong.compiler.ir import callees
from prong.compiler.ir.function import Function
from prong.compiler.ir.nodes import Node, Var
from prong.compiler.ir.statements import Call, If, Loop, Statement, walk
from prong.compiler.ir.types import HOST, MemType, PointerType
from prong.compiler.passes.memory.threading import Threader


def _is_pointer(value: Node) -> bool:
    return isinstance(value.type, PointerType)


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
        self._slots: dict[tuple[str, Node], Node] = {}
        for statement in self._statements:
            self._scan(statement)
        while any([self._unify(statement) for statement in self._statements if statement.blocks]):
            pass
        self._types: dict[Node, MemType] = {}
        self._related: dict[Node, set[MemType]] = defaultdict(set)
        for origin in self.origins:
            self._related[self._flows.find(origin)].add(self.of(origin))
        marks = (s.device for s in self._statements if isinstance(s, Call) and s.callee == "mark")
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
        elif isinstance(statement, Call) and statement.callee in ("view", "address"):
            self._views.append(statement.arguments[0])
            self._join(*filter(_is_pointer, (*statement.arguments, *statement.outputs)))
        elif isinstance(statement, Call) and (
            statement.effects.allocates or statement.callee in ("absolute", "nothing")
        ):
            self.origins.append(pointer := statement.outputs[0])
            self._on_heap += [pointer] if statement.callee == "allocate" else []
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
        if firsts == seconds and len(firsts) == len(pairs) and firsts.isdisjoint(map(self._sets.find, self._views)):
            return False
        return any([self._join(a, b) for a, b in _choices(statement)])

    def touched_by(self, statement: Statement) -> list[MemType]:
        if not statement.mem_in:
            return []
        pointers = [value for value in (*statement.operands, *statement.results) if _is_pointer(value)]
        callee = statement.callee if isinstance(statement, Call) else ""
        takes_from_heap = callee == "call" and any(map(_is_pointer, statement.results))
        device = statement.device if isinstance(statement, Call) else HOST
        chains = {self._heaps[device]} if takes_from_heap or callee in ("allocate", "mark", "release") else set()
        freed = [pointer for pointer in self._on_heap if callee == "release" and self.of(pointer).space == device]
        for pointer in pointers + freed:
            may_reuse = (
                takes_from_heap or callee == "release" or (isinstance(statement, Call) and statement.effects.allocates)
            )
            chains |= self._related[self._flows.find(pointer)] if may_reuse else {self.of(pointer)}
        return list(chains)

    def exchanged_by(self, statement: Statement) -> dict[MemType, MemType]:
        return {self.of(a): self.of(b) for a, b in _choices(statement) if self.of(a) != self.of(b)}

    @property
    def every(self) -> list[MemType]:
        return [*self._types.values(), *self._heaps.values()]


def mem_sep(function: Function) -> None:
    chains = _Chains(function)
    for statement in walk(function.body):
        if isinstance(statement, If):
            statement.merges = [merge for merge in statement.merges if not isinstance(merge.result.type, MemType)]
        elif isinstance(statement, Loop):
            statement.carries = [carry for carry in statement.carries if not isinstance(carry.param.type, MemType)]
    tokens = {chain: Var(chain) for chain in chains.every}
    by_space = {whole: [chain for chain in tokens if MemType(chain.space) == whole.type] for whole in function.mem_in}
    splits = [
        Call((), "split", (), mem_in=(whole,), mem_out=tuple(tokens[c] for c in own))
        for whole, own in by_space.items()
        if own
    ]
    Threader(chains.touched_by, chains.exchanged_by).thread(function.body, tokens)
    function.mem_out = tuple(whole.fresh() if own else whole for whole, own in by_space.items())
    ends = zip(by_space.values(), function.mem_out, strict=True)
    joins = [Call((), "join", (), mem_in=tuple(tokens[c] for c in own), mem_out=(end,)) for own, end in ends if own]
    function.body = [*splits, *function.body, *joins]
    names: dict[MemType, dict[str, None]] = defaultdict(dict)
    for origin in chains.origins:
        names[chains.of(origin)].update({origin.name: None} if origin.name else {})
    # An array with a copy on each device is listed once.
    function.chains = list(map(list, dict.fromkeys(tuple(group) for group in names.values() if group)))
    function.rewrites["mem-sep"] += len(tokens)
