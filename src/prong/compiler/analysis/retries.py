"""Whether the iterations that share a vector can be run again, one by one, after a check has failed on some lane.

That is how lanes raise the error that Python meets first, with all that comes before it done. It needs the abandoned
attempt to have changed nothing that the second one reads. So a write that comes before a check is held back until the
last check has passed, or else it must be to an array that the iteration has not read by then.

The same rules serve array values, for the schedule, and buffers, for the back end.
"""

from collections.abc import Hashable
from typing import NamedTuple

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.ir.loops import Fork
from prong.compiler.ir.nodes import Node
from prong.compiler.ir.placed import Load, Store
from prong.compiler.ir.polynomial import differ_by_a_constant
from prong.compiler.ir.queries import defined_in, may_fail, walk
from prong.compiler.ir.statements import Block, Read, Statement, Write


class _Access(NamedTuple):
    statement: Statement
    memory: Hashable  # the same for accesses that may meet
    base: Node
    place: tuple[Node, ...]

    @property
    def is_write(self) -> bool:
        return isinstance(self.statement, Write | Store)

    def may_meet(self, other: "_Access") -> bool:
        return self.memory == other.memory and not (
            self.base is other.base and differ_by_a_constant(self.place, other.place)
        )


def order_for_retries(fork: Fork) -> Block | Statement:
    """The body with those writes held back, or else a write that would spoil a second attempt."""
    end = max((k + 1 for k, top in enumerate(fork.body) if any(map(may_fail, walk([top])))), default=0)
    before, buffers = fork.body[:end], Buffers([fork] if end else [])
    found = (access for statement in walk(before) if (access := _as_access(statement, buffers)))
    own = defined_in(before) - {buffers.identity(result) for result in fork.results}  # a second attempt makes them anew
    accesses = [access for access in found if not (access.is_write and access.base in own)]
    tops, held_back, staying = set(before), [], list[_Access]()
    for access in reversed(accesses):
        if access.is_write and access.statement in tops and not any(map(access.may_meet, staying)):
            held_back.append(access.statement)
        else:
            staying.append(access)
    reads = [access for access in staying if not access.is_write]
    for write in (access for access in staying if access.is_write):
        # In a loop, indices that differ by a constant may still meet, from one iteration to another.
        if any(write.memory == read.memory for read in reads):
            return write.statement
    return [*(top for top in before if top not in held_back), *reversed(held_back), *fork.body[end:]]


def _as_access(statement: Statement, buffers: Buffers) -> _Access | None:
    if isinstance(statement, Read | Write):
        return _Access(statement, buffers.family(statement.array), buffers.identity(statement.array), statement.index)
    if isinstance(statement, Load | Store):
        return _Access(statement, statement.mem_in[0].type, statement.pointer, (statement.offset,))
    return None
