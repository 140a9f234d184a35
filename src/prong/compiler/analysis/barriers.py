"""Which parallel forks need a barrier between them, as their memory chains tell.

    before                                   after
    parallel fork i < n: store u             parallel: fork i < n: store u; fork j < m: store v
    (barrier)                                (barrier)
    parallel fork j < m: store v

Two forks need none unless one writes on a chain that the other touches, or either may fail: the first must then be
complete, or the second not begun.
"""

from prong.compiler.ir.loops import Fork
from prong.compiler.ir.nodes import Type
from prong.compiler.ir.placed import Let, Load
from prong.compiler.ir.queries import may_fail, walk
from prong.compiler.ir.statements import Call, Statement


def _chains(fork: Fork) -> tuple[set[Type], set[Type]]:
    """Those that it touches, and those on which it does more than load."""
    accesses = [statement for statement in walk(fork.body) if not statement.blocks]
    touched = {token.type for access in accesses for token in access.mem_in}
    return touched, {token.type for access in accesses if not isinstance(access, Load) for token in access.mem_in}


def needs_barrier(first: Fork, second: Fork) -> bool:
    (touched, written), (other_touched, other_written) = _chains(first), _chains(second)
    return bool(written & other_touched or other_written & touched) or any(map(may_fail, walk([first, second])))


def may_precede_barrier(statement: Statement) -> bool:
    """Whether it can run before earlier forks have: it touches no memory that is in use."""
    is_new_array = isinstance(statement, Call) and statement.operation.allocates and not statement.operation.uses_heap
    return is_new_array or isinstance(statement, Let)
