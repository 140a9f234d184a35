"""The accesses with which each lane fills or reads a record, such as a complex number or a point, and share vectors.

    before                                   after, for 4 lanes
    store p + 16 * i, x                      store p + 16 * i, <x0 y0 x1 y1 x2 y2 x3 y3>
    store p + 16 * i + 8, y

All of a group of stores wait for its last member, so nothing between them may touch the same memory, or leave the
block. A load takes in the fields beside it that are sure to be loaded too, and LLVM then finds the vectors equal.
"""

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from prong.compiler.analysis.uniformity import Uniformity
from prong.compiler.codegen.cpu.usual_cases import usual_index
from prong.compiler.ir import polynomial
from prong.compiler.ir.nodes import value_of, variables_in
from prong.compiler.ir.placed import Let, Load, Store
from prong.compiler.ir.queries import defined_in, used_in
from prong.compiler.ir.statements import Block, Check, Statement

WIDEST_RECORD = 8  # fields


def store_groups(block: Block, uniformity: Uniformity) -> list[tuple[Store, list[Store]]]:
    """Each as its last member, and its members by their addresses."""
    groups, waiting = [], dict[Hashable, dict[int, Store]]()
    for statement in block:
        if isinstance(statement, Load | Store):
            for key, fields in list(waiting.items()):
                if any(_may_meet(statement, earlier) for earlier in fields.values()):
                    del waiting[key]
        elif not isinstance(statement, Let):
            waiting.clear()
        if isinstance(statement, Store) and not uniformity.is_varying(statement.pointer):
            size, step = statement.value.scalar.size, uniformity.step(statement.offset)
            count, rest = divmod(int(step is not None and (value_of(step) or 0)), size)
            field = polynomial.of(statement.offset).terms.get((), 0)
            fields = waiting.setdefault(key := (statement.pointer, statement.offset - field, size), {})
            fields[field] = statement
            if (
                1 < count <= WIDEST_RECORD
                and not rest
                and sorted(fields) == [min(fields) + k * size for k in range(count)]
            ):
                groups.append((statement, [fields[field] for field in sorted(waiting.pop(key))]))
    return groups


def neighbouring_fields(block: Block) -> dict[Load, list[int]]:
    """For each load, the distances in bytes to the loads that run whenever it does, with itself among them."""
    records, run = defaultdict[Hashable, dict[Load, int]](dict), 0
    for statement in block:
        run += not isinstance(statement, Let | Load | Store)
        if isinstance(statement, Load):
            field = polynomial.of(statement.offset).terms.get((), 0)
            records[run, statement.pointer, statement.offset - field, statement.result.type][statement] = field
    return {
        load: [other - own for other in fields.values()] for fields in records.values() for load, own in fields.items()
    }


class Pair(NamedTuple):
    second: Load
    checks: list[Check]  # between the two, which can come before both
    gap: int  # the bytes from the first to the second, but at an edge


def gathered_pairs(block: Block, uniformity: Uniformity) -> dict[Load, Pair]:
    """The loads by the data whose neighbour is loaded too, as when interpolating. One load can then fetch both."""
    pairs: dict[Load, Pair] = {}
    waiting: dict[Hashable, tuple[Load, list[Statement]]] = {}
    for statement in block:
        if not isinstance(statement, Let | Load | Check):
            waiting.clear()
        for _, since in waiting.values():
            since.append(statement)
        if not isinstance(statement, Load) or uniformity.is_varying(statement.pointer):
            continue
        if uniformity.usual_step(statement.offset) is not None or uniformity.step(statement.offset) is not None:
            continue
        size, usual = statement.result.scalar.size, usual_index(statement.offset, uniformity.is_varying)
        kind = statement.pointer, statement.result.type
        for gap in (gap for gap in (size, -size) if (*kind, usual - gap) in waiting):
            first, since = waiting[*kind, usual - gap]
            checks = [check for check in since if isinstance(check, Check)]
            if {first.result, *defined_in(since)}.isdisjoint(variables_in([statement.offset, *used_in(checks)])):
                pairs[first] = Pair(statement, checks, gap)
                del waiting[*kind, usual - gap]
                break
        else:
            waiting[*kind, usual] = statement, []
    return pairs


def _may_meet(access: Load | Store, store: Store) -> bool:
    if access.mem_in[0].type != store.mem_in[0].type:
        return False
    gap = (polynomial.of(access.offset) - polynomial.of(store.offset)).value
    size = max((access.value if isinstance(access, Store) else access.result).scalar.size, store.value.scalar.size)
    return access.pointer is not store.pointer or gap is None or not size <= abs(gap) < 2**32
