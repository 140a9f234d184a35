"""Put a transfer wherever one device needs what the other has written.

    before                                   after
    fork t < steps:                          fetch u to the GPU
        kernel: write u[i], ...              fork t < steps:
    return u                                     kernel: write u[i], ...
                                             fetch u to the CPU

This pass follows, for each buffer that `colouring` has given twins, which of them are up to date. A write leaves only
its own, and a new array starts with both.

Before a loop, each buffer goes to all that read it there; one that the loop writes goes to its last writer, which is
how an iteration leaves it. So a transfer is in a loop only if the two devices take turns. A fork that overwrites a
whole array needs none, nor does the host for one element. A transfer starts just after the statement that it waits for.

A written argument is brought home when its last name dies, before the host raises, or at the end. A view's source is
not written while it lives, so a view that is only read can keep an account of its own. One that is written changes its
source behind that one's account. Its family is *mirrored* instead: every write is followed by a copy to the other twin.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from prong.compiler.analysis.coverage import overwrites_all
from prong.compiler.analysis.dependence import array_name
from prong.compiler.analysis.gpu import may_fail_on_gpu
from prong.compiler.analysis.ranges import Facts
from prong.compiler.ir.function import Function, Transfer
from prong.compiler.ir.loops import Carry, Fork, Loop
from prong.compiler.ir.nodes import Node, sizes_in, variables_in
from prong.compiler.ir.queries import defined_in, is_marked, is_on_gpu, used_in, walk
from prong.compiler.ir.statements import Alloc, Bind, Block, Call, Check, If, Read, Statement
from prong.compiler.ir.types import CUDA, HOST
from prong.compiler.passes.legalize.colouring import (
    ON_HOST,
    Colours,
    Devices,
    holds_kernel,
    home_of,
    is_array,
    touches_of,
)
from prong.compiler.passes.legalize.transfers import other
from prong.errors import NOWHERE, Span


def place_transfers(function: Function, colours: Colours) -> None:
    _Tracker(function, colours).run()


@dataclass
class _State:
    fresh: dict[Node, Devices] = field(default_factory=dict)  # by buffer
    homes: dict[Node, Devices] = field(default_factory=dict)  # of the arguments that a live buffer may be

    def copy(self) -> "_State":
        return _State(dict(self.fresh), dict(self.homes))


class _Tracker:
    def __init__(self, function: Function, colours: Colours) -> None:
        self._function, self._colours = function, colours
        self._identity, self._family = colours.buffers.identity, colours.buffers.family
        self._facts = Facts(function.assumptions)
        self._may_fail_on_gpu = may_fail_on_gpu(function.body)
        self._state = _State()
        self._out: Block = []
        self._loops = 0
        self._ahead: list[Block] = []  # what follows each branch that is open, back to the nearest loop
        self._writers: dict[Node, Span] = {}  # by family
        self._in_host_loop = False
        self._ends: dict[Statement | Node, int] = {}  # when each statement ends, and each buffer is last used
        self._clock = 0
        self._number(function.body)
        self._note_uses(function.returns)

    def _number(self, block: Block) -> None:
        for statement in block:
            self._note_uses(statement.operands)
            for inner in statement.blocks:
                self._number(inner)
            # A loop comes back to the arrays from outside it.
            inside = defined_in([statement]) if isinstance(statement, Loop) else None
            again = [] if inside is None else [a for a in used_in([statement]) if self._identity(a) not in inside]
            self._note_uses([*statement.yields, *again])
            self._ends[statement] = self._clock

    def _note_uses(self, values: Sequence[Node]) -> None:
        self._clock += 1
        self._ends.update((self._identity(array), self._clock) for array in filter(is_array, values))

    def run(self) -> None:
        function, state = self._function, self._state
        for param in filter(is_array, function.params):
            state.fresh[param] = frozenset([home := home_of(param, function)])
            if self._is_mirrored(param):
                self._copy(param, other(home), NOWHERE, len(self._out))
        state.homes = {param: home for param, home in state.fresh.items() if param in self._colours.written}
        self._block(function.body)
        for array in filter(is_array, function.returns):
            self._fetch(array, frozenset([self._colours.destination(array)]), self._last_write(array))
        self._send_home(list(self._state.homes))
        function.body = self._out

    def _fetch(self, array: Node, devices: Devices, span: Span, if_argument: bool = False) -> None:
        buffer = self._identity(array)
        for device in sorted(devices - self._state.fresh[buffer]):
            self._state.fresh[buffer] |= set() if if_argument else {device}
            if not self._is_mirrored(array):
                self._copy(array, device, span, self._earliest(buffer), if_argument)

    def _copy(self, array: Node, device: str, span: Span, position: int, if_argument: bool = False) -> None:
        fetch = Call((), "fetch", (self._identity(array),), {"to": device, "if_argument": if_argument}, span=span)
        self._out.insert(position, fetch)
        self._function.transfers.append(Transfer(span, array_name(array), device, self._loops > 0, bool(self._ahead)))

    def _is_mirrored(self, array: Node) -> bool:
        return is_array(array) and self._family(array) in self._colours.mirrored

    def _mirror(self, statement: Statement) -> None:
        """After a statement that ran on one device. A loop of the host alone counts as one."""
        is_driver = isinstance(statement, If) or (holds_kernel(statement) and not is_on_gpu(statement))
        only_names = isinstance(statement, Alloc | Bind) or (
            isinstance(statement, Call) and statement.operation.only_names
        )
        if is_driver or only_names or self._in_host_loop:
            return
        changed = list(filter(self._is_mirrored, statement.results))
        if isinstance(statement, Loop) and not is_on_gpu(statement):  # it may drop an argument that it has written
            families = set(map(self._family, changed))
            changed += [param for param in self._function.params if self._family(param) in families]
        for array in {self._identity(array): array for array in changed}.values():
            self._copy(array, HOST if is_on_gpu(statement) else CUDA, statement.span, len(self._out))

    def _last_write(self, array: Node) -> Span:
        return self._writers.get(self._family(array), NOWHERE)

    def _earliest(self, buffer: Node) -> int:
        """After the last statement that makes or changes an array of its family, or another transfer."""
        family, sizes = self._family(buffer), set(variables_in(sizes_in(buffer)))
        for position in reversed(range(len(self._out))):
            statement = self._out[position]
            changed = (array for inner in walk([statement]) for array in (*inner.consumes, *inner.results))
            if (
                _has_transfer(statement)
                or family in map(self._family, changed)
                or not sizes.isdisjoint(statement.results)
            ):
                return position + 1
        return 0

    def _send_home(self, buffers: list[Node]) -> None:
        for buffer in buffers:
            is_argument = buffer in self._function.params
            self._fetch(buffer, self._state.homes.pop(buffer), self._last_write(buffer), if_argument=not is_argument)

    def _send_home_if_failing(self, check: Check) -> None:
        outer, state, reported = self._out, self._state, len(self._function.transfers)
        self._out, self._state = [], state.copy()
        self._send_home(list(state.homes))
        outer += [If(~check.condition, self._out, [], [], span=check.span)] if self._out else []
        self._out, self._state = outer, state
        del self._function.transfers[reported:]

    def _next_user(self, array: Node) -> Devices:
        """Within the loop at hand. Empty if nothing more touches it there."""
        later = (touch for rest in self._ahead[::-1] for statement in rest for touch in touches_of(statement))
        return next((frozenset([t.device]) for t in later if self._family(t.array) is self._family(array)), frozenset())

    def _block(self, block: Block) -> None:
        for position, statement in enumerate(block):
            self._writers.update(dict.fromkeys(map(self._family, statement.consumes), statement.span))
            if isinstance(statement, If):
                self._ahead.append(block[position + 1 :])
                self._branch(statement)
                self._ahead.pop()
            elif is_on_gpu(statement):
                self._access(statement)
            elif isinstance(statement, Loop):
                self._loop(statement)
            elif isinstance(statement, Read) and is_array(statement.array):
                if HOST not in self._state.fresh[self._identity(statement.array)]:
                    self._colours.far_reads.add(statement)
            elif isinstance(statement, Check):
                self._send_home_if_failing(statement)
            elif not isinstance(statement, Bind):
                self._access(statement)
            self._out.append(statement)
            if self._colours.mirrored:
                self._mirror(statement)

    def _access(self, statement: Statement) -> None:
        fresh = self._state.fresh
        touches = [t for t in touches_of(statement) if is_array(t.array) and self._identity(t.array) in fresh]
        # A kernel may reach an array through a view or a choice that it makes.
        lent = [array for array in self._mentioned(statement) if is_on_gpu(statement)]
        for array, device in [*((t.array, t.device) for t in touches), *((array, CUDA) for array in lent)]:
            self._supply(statement, array, frozenset([device]))
        fresh.update((self._identity(touch.array), frozenset([touch.device])) for touch in touches if touch.writes)
        for array in (result for result in statement.results if is_array(result) and self._identity(result) is result):
            is_empty = isinstance(statement, Alloc) or (
                isinstance(statement, Call) and statement.operation.is_placeholder
            )
            is_view = isinstance(statement, Call) and statement.operation.borrows
            source = self._identity(statement.operands[0]) if is_view else None
            fresh[array] = self._colours.of(array) if is_empty else ON_HOST if source is None else fresh[source]
        if isinstance(statement, Call) and statement.operation.takes_all:
            self._state.homes.pop(self._identity(statement.arguments[1]), None)

    def _supply(self, user: Statement, array: Node, devices: Devices) -> None:
        buffer = self._identity(array)
        buffers, is_stale = self._colours.buffers, not devices <= self._state.fresh[buffer]
        # After a kernel has failed, the later ones do nothing, and the twin still goes home.
        may_be_skipped = self._may_fail_on_gpu and buffers.may_be_from_outside(buffer)
        if is_stale and not may_be_skipped and overwrites_all(user, buffer, buffers, self._facts):
            self._state.fresh[buffer] = devices
        self._fetch(array, devices, user.span)

    def _mentioned(self, statement: Statement) -> list[Node]:
        """The buffers from outside that it uses in any way."""
        buffers = (self._identity(array) for array in used_in([statement]) if is_array(array))
        return [buffer for buffer in dict.fromkeys(buffers) if buffer in self._state.fresh]

    def _chooses(self, result: Node) -> bool:
        return is_array(result) and self._identity(result) is result

    def _branch(self, branch: If) -> None:
        outer, before = self._out, self._state
        ends: list[tuple[Block, _State]] = []
        for block in branch.blocks:
            self._out, self._state = [], before.copy()
            self._block(block)
            ends.append((self._out, self._state))
        after = _State()
        chosen = [merge for merge in branch.merges if self._chooses(merge.result)]
        for merge in (merge for merge in chosen if merge.result in self._colours.written):
            sides = (merge.if_true, merge.if_false)
            homes = [state.homes.pop(self._identity(side), None) for (_, state), side in zip(ends, sides, strict=True)]
            after.homes.update({merge.result: frozenset().union(*filter(None, homes))} if any(homes) else {})
        alive = [buffer for buffer in before.homes if all(buffer in state.homes for _, state in ends)]
        after.homes.update((buffer, before.homes[buffer]) for buffer in alive)
        # A name that has died may have passed its buffer on, so nothing may be copied under it.
        after.fresh = dict(before.fresh)
        later = (buffer for buffer in before.fresh if buffer in alive or self._ends.get(buffer, 0) > self._ends[branch])
        kept = [(buffer, (buffer, buffer)) for buffer in later]
        for buffer, sides in [*kept, *((m.result, (m.if_true, m.if_false)) for m in chosen)]:
            first, second = (state.fresh[self._identity(side)] for (_, state), side in zip(ends, sides, strict=True))
            # Where they differ, both suit the next user. Failing that, the side that has moved it brings it back.
            wanted = first & second | (first | second) & (self._next_user(buffer) if first != second else first)
            after.fresh[buffer] = wanted or _one(before.fresh.get(buffer, second))
            for (self._out, self._state), side in zip(ends, sides, strict=True):
                self._fetch(side, after.fresh[buffer], branch.span)
        for self._out, self._state in ends:
            self._send_home([buffer for buffer in self._state.homes if buffer not in alive])
        branch.then, branch.otherwise = (block for block, _ in ends)
        self._out, self._state = outer, after

    def _prepare(self, loop: Loop, chosen: list[Carry]) -> dict[Node, Devices]:
        """Bring each buffer to where an iteration starts with it. Gives that for the families of `chosen`."""
        fresh, nowhere = self._state.fresh, frozenset[str]()
        users: dict[Node, Devices] = defaultdict(frozenset)  # by family
        writers: dict[Node, Devices] = {}  # the last, by buffer
        family_writers: dict[Node, Devices] = {}
        for touch in (touch for touch in touches_of(loop, in_loop=self._in_host_loop) if is_array(touch.array)):
            users[self._family(touch.array)] |= {touch.device}
            if touch.writes:
                writers[self._identity(touch.array)] = family_writers[self._family(touch.array)] = frozenset(
                    [touch.device]
                )
        heads: dict[Node, Devices] = {}
        for carry in chosen:
            family, as_it_is = self._family(carry.param), _one(fresh[self._identity(carry.init)])
            heads.setdefault(family, family_writers.get(family) or users[family] or as_it_is)
        moved = {self._identity(carry.init) for carry in chosen}
        for buffer in self._mentioned(loop):
            readers = nowhere if buffer in moved else users[self._family(buffer)]
            self._supply(loop, buffer, writers.get(buffer) or heads.get(self._family(buffer), nowhere) | readers)
            fresh[buffer] = writers.get(buffer, fresh[buffer])
        return heads

    def _loop(self, loop: Loop) -> None:
        state, is_plain, mentioned = self._state, not holds_kernel(loop), self._mentioned(loop)
        chosen = [carry for carry in loop.carries if self._chooses(carry.param)]
        heads = self._prepare(loop, chosen)
        homes: dict[Node, Devices] = defaultdict(frozenset)
        # An argument that is passed on and not written again can go home under its old name.
        written = [carry for carry in chosen if carry.param in self._colours.written]
        for carry in written:
            homes[self._family(carry.param)] |= state.homes.pop(self._identity(carry.init), frozenset())

        def enter(name: Callable[[Carry], Node]) -> None:
            for carry in chosen:
                self._state.fresh[name(carry)] = heads[family := self._family(carry.param)]
                self._state.homes.update({name(carry): homes[family]} if carry in written and homes[family] else {})

        outer, was_in_host_loop = self._out, self._in_host_loop
        self._out, self._state, self._loops, self._in_host_loop = [], state.copy(), self._loops + 1, is_plain
        enter(lambda carry: carry.param)
        ahead, self._ahead = self._ahead, []
        self._block(loop.body)
        self._ahead = ahead
        for buffer in mentioned:
            self._fetch(buffer, state.fresh[buffer], loop.span)
        for carry in chosen:
            self._fetch(carry.next, heads[self._family(carry.param)], loop.span)
            if carry in written:
                self._state.homes.pop(self._identity(carry.next), None)
        self._send_home([buffer for buffer in self._state.homes if buffer not in state.homes])
        loop.body = self._out
        if isinstance(loop, Fork) and is_marked(loop) and _has_transfer(loop):  # only the calling thread has the GPU
            why = "before one of its checks raises, an array must be copied between the devices"
            loop.dims = tuple(replace(dim, parallel=False, lanes=1, why_serial=why) for dim in loop.dims)
        self._out, self._state, self._loops, self._in_host_loop = outer, state, self._loops - 1, was_in_host_loop
        enter(lambda carry: carry.result)


def _has_transfer(statement: Statement) -> bool:
    return any(isinstance(inner, Call) and inner.callee == "fetch" for inner in walk([statement]))


def _one(devices: Devices) -> Devices:
    return frozenset([CUDA]) if CUDA in devices else ON_HOST
