"""Choose which loops of a nest go on SIMD lanes, by estimating the cycles with each candidate and with none."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from prong.analysis.cost import arithmetic_cost
from prong.analysis.lanes import natural_lanes
from prong.analysis.uniformity import Uniformity
from prong.ir import polynomial
from prong.ir.function import byte_offset
from prong.ir.nodes import Node, operands_first, value_of, variables_in
from prong.ir.ops import OPS
from prong.ir.statements import Block, Fork, Loop, Read, Statement, Write, is_scalar, walk
from prong.ir.types import I64
from prong.schedule.naming import is_remainder

_LONG, _SHORT = 128, 6  # the trips assumed of a loop whose extent follows from sizes, and from data
_LINE = 64
_MISS = 6.0  # cycles, for an access that moves to another cache line every time
_GATHER, _SCATTER, _SHUFFLE = 1.4, 2.5, 0.4  # for each lane
_LATENCY = 3.0  # of a float that goes round a loop
_DIVERGENCE = 1.5, 3.0  # for lanes that idle in a `while`, and in a fork, whose accesses are masked gathers too
_ENTRY = 20.0  # to start and finish a vector loop


@dataclass(frozen=True)
class Plan:
    cycles: float
    lanes: dict[Fork, int]


def stride_of(access: Read | Write, index: Node) -> int | None:
    """The bytes that the access moves when `index` gains one; None if that is not a constant."""
    factor, rest = polynomial.of(byte_offset(access.array, access.index)).split(index)
    return None if index in variables_in(rest.atoms()) else factor.value


def is_far(access: Read | Write, index: Node) -> bool:
    factor, _ = polynomial.of(byte_offset(access.array, access.index)).split(index)
    return factor.value is None or abs(factor.value) >= _LINE


class LaneModel:
    def __init__(self, vector_bytes: int, may_vectorize: Callable[[Fork], bool]) -> None:
        self._vector_bytes, self._may_vectorize = vector_bytes, may_vectorize

    def plan(self, loop: Loop, indices: frozenset[Node] = frozenset()) -> Plan:
        """`indices` are those of the loops round it."""
        trips, inside = self._trips(loop, indices), indices | {*loop.params}
        seen: set[Node] = set()
        own, inner, lanes = 1.0, 0.0, {}
        for statement in _outside_loops(loop.body):
            own += arithmetic_cost(
                [*statement.operands, *(() if isinstance(statement, Loop) else statement.yields)], seen
            )
            if isinstance(statement, Loop):
                nested = self.plan(statement, inside)
                inner += nested.cycles
                lanes.update(nested.lanes)
            elif isinstance(statement, Read | Write):
                own += 1 + _MISS * (isinstance(loop, Fork) and is_far(statement, loop.dim.index))
        own += arithmetic_cost(loop.yields, seen)
        scalar = Plan(trips * (max(own * 0.6, _LATENCY * _carries_floats(loop)) + inner), lanes)
        if not (isinstance(loop, Fork) and self._may_vectorize(loop)):
            return scalar
        width = self._width(loop, trips)
        rounds = math.ceil(trips / width) if value_of(loop.dim.extent) is not None else trips / width + 0.5
        body = _VectorCost(self, loop, width, natural_lanes(loop, self._vector_bytes)).of_body(loop, inside)
        vector = Plan(_ENTRY + rounds * body, {loop: width})
        return vector if vector.cycles < scalar.cycles else scalar

    def _width(self, fork: Fork, trips: float) -> int:
        """Several registers wide where each one would wait for its own last result."""
        natural = natural_lanes(fork, self._vector_bytes)
        inner = [statement for statement in walk(fork.body) if isinstance(statement, Loop)]
        accumulators = max(sum(map(is_scalar, loop.results)) for loop in (fork, *inner))
        registers = 1 if not accumulators else 2 if accumulators > 2 or not inner else 4
        width = min(natural * registers, 32)
        while width > 2 and width >= 2 * trips:
            width //= 2
        return width

    def _trips(self, loop: Loop, indices: frozenset[Node]) -> float:
        if not isinstance(loop, Fork):
            return 4 * _SHORT
        extent = loop.dim.extent
        if is_remainder(loop.dim.name):
            return 2
        if (known := value_of(extent)) is not None:
            return max(known, 0)
        if extent.op == "min" and (limit := value_of(extent.args[1])) is not None:
            return min(limit, _LONG)
        from_data = [v for v in variables_in([extent]) if not v.is_known_at_entry and v not in indices]
        return (
            _SHORT
            if from_data and indices and any(v.id > min(index.id for index in indices) for v in from_data)
            else _LONG
        )


class _VectorCost:
    def __init__(self, model: LaneModel, fork: Fork, width: int, natural: int) -> None:
        self._model, self._fork, self._width = model, fork, width
        self._registers = max(width / natural, 1)
        self._uniformity = Uniformity(fork)
        self._seen: set[Node] = set()

    def of_body(self, loop: Loop, indices: frozenset[Node]) -> float:
        own, inner = 1.0, 0.0
        for statement in _outside_loops(loop.body):
            own += self._arithmetic([*statement.operands, *(() if isinstance(statement, Loop) else statement.yields)])
            if isinstance(statement, Loop):
                waste = _DIVERGENCE[isinstance(statement, Fork)] if self._uniformity.is_divergent(statement) else 1
                inner += (
                    waste
                    * self._model._trips(statement, indices)
                    * self.of_body(statement, indices | {*statement.params})
                )
            elif isinstance(statement, Read | Write):
                own += self._access(statement, loop)
            elif self._uniformity.is_divergent(statement):
                own += 4 * self._registers
        return max((own + self._arithmetic(list(loop.yields))) * 0.6, _LATENCY * _carries_floats(loop)) + inner

    def _arithmetic(self, roots: list[Node]) -> float:
        total = 0.0
        for node in operands_first(filter(is_scalar, roots), self._seen):
            if (
                node.args
                and not node.is_known_at_entry
                and (node.type is not I64 or self._uniformity.step(node) is None)
            ):
                one_by_one = node.op in ("floordiv", "mod", "ratio", "fmod", "mul_overflows") and value_of(
                    node.args[1]
                ) not in (2, 4, 8)
                scale = 1 if not self._uniformity.is_varying(node) else self._width if one_by_one else self._registers
                total += OPS[node.op].cost * scale
        return total

    def _access(self, access: Read | Write, loop: Loop) -> float:
        size = (access.result if isinstance(access, Read) else access.value).scalar.size
        step = self._uniformity.step(byte_offset(access.array, access.index))
        stride = None if step is None else value_of(step)
        moves_far = isinstance(loop, Fork) and is_far(access, loop.dim.index)
        if stride == 0:
            return 1 + _MISS * moves_far
        if stride is not None and abs(stride) == size:
            return self._registers + _MISS * moves_far * max(1, self._width * size / _LINE)
        if isinstance(access, Read) and stride is not None and 0 < stride <= 4 * size:
            return self._width * (_SHUFFLE + _MISS * moves_far * stride / _LINE)
        return self._width * ((_GATHER if isinstance(access, Read) else _SCATTER) / 0.6 + _MISS * moves_far)


def _outside_loops(block: Block) -> list[Statement]:
    """The statements of a block and of its branches."""
    found = []
    for statement in block:
        found.append(statement)
        for inner in () if isinstance(statement, Loop) else statement.blocks:
            found += _outside_loops(inner)
    return found


def _carries_floats(loop: Loop) -> bool:
    return any(is_scalar(result) and result.scalar.is_float for result in loop.results)
