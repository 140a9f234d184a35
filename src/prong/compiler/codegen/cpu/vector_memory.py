"""The loads and stores of a fork on lanes. An inactive lane never touches the program's memory.

the lanes' addresses       all active                             under a mask
adjacent, either way       one vector                             one masked vector, where the target has those
a few elements apart       shuffles, for loads and whole records  as below
adjacent but at the edges  a test, and then one of the others     the same
anywhere, and next to it   both of a lane at once                 the same
anything else              lane by lane, which beats a gather     the same

Each lane has its own column of an interleaved array, so there an inactive one may read, and in a last vector write.
"""

from collections.abc import Callable, Sequence

from prong.compiler.analysis.buffers import UnionFind
from prong.compiler.codegen.common import data_of, merges_of, stored_type
from prong.compiler.codegen.cpu.emitter import Procedure
from prong.compiler.codegen.cpu.masks import fenced
from prong.compiler.codegen.cpu.records import Pair, gathered_pairs, neighbouring_fields, store_groups
from prong.compiler.codegen.cpu.vector_values import VectorValues
from prong.compiler.codegen.llvm.text import SPARE_BYTES, Value, constant, overload
from prong.compiler.ir import polynomial
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.nodes import FALSE, ZERO, Node, value_of
from prong.compiler.ir.placed import Load, Store
from prong.compiler.ir.queries import defined_in, walk
from prong.compiler.ir.statements import Call, If
from prong.compiler.ir.types import F32, I32, I64
from prong.target.description import CACHE_LINE

_WIDEST_SHUFFLED_STRIDE = 4
_FAR, _ROWS_AHEAD = 512, 12  # the bytes between rows from which to prefetch, and how early


class VectorMemory(VectorValues):
    def __init__(self, procedure: Procedure, fork: Fork) -> None:
        super().__init__(procedure, fork)
        # The reads that are alone in a loop: where there are several, they mostly share their lines.
        self._inner_loops = {
            loads[0]: inner
            for inner in walk(fork.body)
            if isinstance(inner, Fork) and len(loads := self._varying_loads(inner)) == 1
        }
        self._own_buffers = _made_in(fork)
        blocks = [fork.body, *(block for statement in walk(fork.body) for block in statement.blocks)]
        self._groups = {
            member: group for block in blocks for group in store_groups(block, self._uniformity) for member in group[1]
        }
        self._fields = {load: near for block in blocks for load, near in neighbouring_fields(block).items()}
        self._pairs = {load: pair for block in blocks for load, pair in gathered_pairs(block, self._uniformity).items()}
        self._present: Value | None = None  # the mask of a last vector

    def can_mask(self, size: int) -> bool:
        """Whether adjacent elements of this size can be accessed as one vector, under a mask."""
        return size >= 4 or (self.code.target.has_mask_registers and size * self._lanes >= 8)

    def _is_interleaved(self, access: Load | Store) -> bool:
        """Whether each lane goes to its own column. An array that they all share has none."""
        by_lane, rest = polynomial.of(access.offset).split(self._uniformity.lane)
        return (
            access.pointer in self._own_buffers and bool(by_lane.value) and not self._uniformity.is_varying(rest.node())
        )

    def _varying_loads(self, loop: Loop) -> list[Load]:
        return [s for s in loop.body if isinstance(s, Load) and self._uniformity.is_varying(s.offset)]

    def _stride(self, access: Load | Store, size: int) -> int | None:
        """In elements, if it is a constant."""
        step = None if self._uniformity.is_varying(access.pointer) else self._uniformity.step(access.offset)
        stride = None if step is None or self.value(access.offset).lanes > 1 else value_of(step)
        return None if stride is None or stride % size else int(stride) // size

    def _lane_addresses(self, access: Load | Store) -> Callable[[int], Value]:
        """An inactive lane gets a harmless address, which is cheaper than a branch for each lane."""
        code, pointer = self.code, self.value(access.pointer)
        # Neighbouring fields differ by a constant, which is added last so that they share the rest.
        field = polynomial.of(access.offset).terms.get((), 0)
        field = field if 0 <= field <= SPARE_BYTES - 16 else 0
        rest = access.offset - field
        if self._mask is not None:
            starts = code.splat(code.convert("ptrtoint", pointer, I64), self._lanes)
            bases = code.binary("add", starts, self._vector(rest))
            harmless = code.splat(code.convert("ptrtoint", code.spare, I64), self._lanes)
            chosen = self._masks.select(self._mask, bases, harmless)
            return lambda lane: code.offset(code.convert("inttoptr", code.lane(chosen, lane), None), field)
        offset = self.value(rest)
        step = self._uniformity.step(rest) if offset.lanes == 1 else None

        def address(lane: int) -> Value:
            at = code.lane(offset, lane)
            at = at if step is None else code.binary("add", at, code.binary("mul", self.value(step), lane))
            real = code.offset(code.lane(pointer, lane), at) if pointer.lanes > 1 else self.address(access.pointer, at)
            return code.offset(real, field)

        return address

    def _view(self, view: Call) -> None:
        pointer, offset = map(self._vector, view.arguments)
        self.bind(view.outputs, [self.code.let(f"getelementptr i8, {pointer}, {offset}", None, self._lanes)])

    def _contiguous(self, access: Load | Store, stride: int, size: int) -> tuple[Value, Callable[[Value], Value]]:
        """The lowest address, and the map between the order of lanes and that of memory."""
        first = self.code.binary("add", self.value(access.offset), min(stride, 0) * size * (self._lanes - 1))
        return self.address(
            access.pointer, first
        ), lambda v: v if stride > 0 else self.code.shuffle(v, range(self._lanes)[::-1])

    def load(self, load: Load) -> Value:
        if load.result in self.known:  # with its neighbour
            return self.known[load.result]
        if not any(map(self._uniformity.is_varying, load.operands)):
            return super().load(load)
        code, lanes, type_ = self.code, self._lanes, stored_type(load.result.scalar)
        stride = self._stride(load, type_.size)
        mask = None if self._is_interleaved(load) else self._mask

        def lane_by_lane() -> list[Value]:
            return [self._gathered(load)]

        if stride in (1, -1) and (mask is None or self.can_mask(type_.size)):
            address, ordered = self._contiguous(load, stride, type_.size)
            loaded = ordered(self._load_run(load, address, mask and ordered(mask)))
        elif stride is not None and 1 < stride <= _WIDEST_SHUFFLED_STRIDE and self._mask is None:
            loaded = self._load_field(load, stride)
        elif self._is_mostly_adjacent(load, type_.size):
            offsets = self._vector(load.offset)
            first = code.lane(offsets, 0)
            run = code.binary("add", code.splat(first, lanes), code.binary("mul", self._iota, type_.size))
            strays = self._masks.any(self._active(self._masks.of(code.binary("icmp ne", offsets, run))))
            start = self.address(load.pointer, first)
            (loaded,) = code.branch(strays, lane_by_lane, lambda: [self._load_run(load, start, mask)], is_rare=True)
        elif load in self._pairs and not self._is_interleaved(load):
            loaded = self._load_pair(load, self._pairs[load])
        else:
            loaded = self._gathered(load)
        return self.from_memory(loaded, load.result.scalar)

    def _gathered(self, load: Load) -> Value:
        addresses, type_ = self._lane_addresses(load), stored_type(load.result.scalar)
        return self.code.from_lanes(self._lanes, lambda lane: self.read(addresses(lane), type_, load))

    def _load_pair(self, first: Load, pair: Pair) -> Value:
        """The second is bound too. A check that fails early does no harm: the iterations are run again one by one."""
        code, lanes, type_ = self.code, self._lanes, stored_type(first.result.scalar)
        for check in pair.checks:
            self.check(check)
        self.flush()

        def apart() -> list[Value]:
            with self.scope():
                return [self._gathered(first), self._gathered(pair.second)]

        def together() -> list[Value]:
            with self.scope():
                addresses = self._lane_addresses(first if pair.gap > 0 else pair.second)
                both = code.joined([self.read(addresses(lane), type_, first, 2) for lane in range(lanes)])
            return [code.shuffle(both, range(k, 2 * lanes, 2)) for k in ((0, 1) if pair.gap > 0 else (1, 0))]

        is_at_an_edge = (pair.second.offset - first.offset).ne(pair.gap)
        if is_at_an_edge is FALSE:
            values = together()
        else:
            values = code.branch(
                self._masks.any(self._active(self._mask_of(is_at_an_edge))), apart, together, is_rare=True
            )
        self.bind([pair.second.result], [self.from_memory(values[1], first.result.scalar)])
        return values[0]

    def _load_field(self, load: Load, stride: int) -> Value:
        """From the first element that is loaded to the last and no further, so it stays inside the array."""
        code, lanes, type_ = self.code, self._lanes, stored_type(load.result.scalar)
        near = sorted(gap // type_.size for gap in self._fields.get(load, [0]) if gap % type_.size == 0)
        first = near[0] + (-near[0]) // stride * stride  # of its record, as they fall from the first field on
        first = first if first in near else 0
        span = (lanes - 1) * stride + max(field for field in near if field < first + stride) - first + 1
        start = self.address(load.pointer, code.binary("add", self.value(load.offset), first * type_.size))
        # Whole vectors, of which the last may overlap the one before.
        places = [min(place, span - lanes) for place in range(0, span, lanes)]
        parts = [self.read(code.offset(start, place * type_.size), type_, load, lanes) for place in places]
        wanted = (lane * stride - first for lane in range(lanes))
        picks = [at if at < (len(places) - 1) * lanes else at + (len(places) - 1) * lanes - places[-1] for at in wanted]
        return code.shuffle(code.joined(parts), picks)

    def _is_mostly_adjacent(self, load: Load, size: int) -> bool:
        is_one_array = not self._uniformity.is_varying(load.pointer) and self._uniformity.step(load.offset) is None
        return (
            is_one_array
            and self._uniformity.usual_step(load.offset) == size
            and (not self._mask or self.can_mask(size))
        )

    def _load_run(self, load: Load, address: Value, mask: Value | None) -> Value:
        code, lanes, type_ = self.code, self._lanes, stored_type(load.result.scalar)
        if mask is None:
            self._prefetch(load, address, lanes * type_.size)
            return self.read(address, type_, load, lanes)
        zeros = constant(0, type_, lanes)
        arguments = [address, constant(1, I32), self._masks.bits(mask), zeros]
        call = code.call_text(f"llvm.masked.load.{overload(zeros)}.p0", arguments, zeros.type)
        # LLVM 22 folds a `select` on the same mask into a bare one, and moves it there, past any store.
        return fenced(code, code.let(call + self.scopes_of(load), type_, lanes))

    def _prefetch(self, load: Load, address: Value, size: int) -> None:
        """The processor does not foresee a walk down a column. A prefetch cannot fault, wherever it points."""
        loop = self._inner_loops.get(load)
        step = ZERO if loop is None else polynomial.of(load.offset).split(loop.dim.index)[0].node()
        if step.is_known_at_entry and (value_of(step) is None or abs(value_of(step) or 0) >= _FAR):
            ahead = self.code.offset(address, self.value(step * _ROWS_AHEAD))
            for line in range(0, size + 1, CACHE_LINE):
                hints = [constant(hint, I32) for hint in (0, 3, 1)]  # to read, to keep, and data
                self.code.do(self.code.call_text("llvm.prefetch.p0", [self.code.offset(ahead, line), *hints], "void"))

    def store(self, store: Store) -> None:
        if not any(map(self._uniformity.is_varying, store.operands)) and store.pointer in self._own_buffers:
            return super().store(store)
        if store in self._groups and self._mask is None and self.value(store.offset).lanes == 1:
            last, fields = self._groups[store]
            return self._store_records(fields) if store is last else None
        code, value = self.code, self.to_memory(self._vector(store.value))
        size = store.value.scalar.size
        stride = self._stride(store, size)
        if stride in (1, -1) and self._mask in (None, self._present if self._is_interleaved(store) else None):
            address, ordered = self._contiguous(store, stride, size)
            self.write(address, ordered(value), store)
        elif stride in (1, -1) and self._mask is not None and self.can_mask(size):
            address, ordered = self._contiguous(store, stride, size)
            # LLVM 22 folds a narrowing into the store, and if it then knows that one lane is active, stores it wide.
            value = fenced(code, ordered(value)) if size < 8 and store.value.type is not F32 else ordered(value)
            arguments = [value, address, constant(1, I32), self._masks.bits(ordered(self._mask))]
            code.do(
                code.call_text(f"llvm.masked.store.{overload(value)}.p0", arguments, "void") + self.scopes_of(store)
            )
        else:
            addresses = self._lane_addresses(store)
            for lane in range(self._lanes):
                self.write(addresses(lane), code.lane(value, lane), store)
        return None

    def _store_records(self, fields: Sequence[Store]) -> None:
        code, lanes = self.code, self._lanes
        parts = [self.to_memory(self._vector(field.value)) for field in fields]
        parts = [code.convert("bitcast", part, parts[0].scalar) for part in parts]
        records = code.shuffle(
            code.joined(parts), [k * lanes + lane for lane in range(lanes) for k in range(len(fields))]
        )
        self.write(self.address(fields[0].pointer, self.value(fields[0].offset)), records, fields[0])


def _made_in(fork: Fork) -> set[Node]:
    """The pointers to the arrays that an iteration makes. `analysis/lanes.py` lets none of them meet another kind."""
    sets, made = UnionFind[Node](), list[Node]()
    for statement in walk(fork.body):
        made += statement.results if isinstance(statement, Call) and statement.operation.allocates else ()
        for carry in data_of(statement) if isinstance(statement, Loop) else ():
            sets.union(carry.init, carry.param, carry.next, carry.result)
        for merge in merges_of(statement) if isinstance(statement, If) else ():
            sets.union(merge.result, merge.if_true, merge.if_false)
    families = {*map(sets.find, made)}
    return {value for value in defined_in(fork.body) if sets.find(value) in families}
