"""A loop that rejects bad input may be all that keeps a later loop from running for ever, so it must finish first."""

from collections.abc import Iterable

from prong.ir.callees import is_call
from prong.ir.nodes import variables_in
from prong.ir.statements import Check, Fork, Statement, While, defined_in, walk

MAY_NOT_END = "one loop rejects values on which a later one might never end"


def must_wait_for(later: Statement, earlier: Iterable[Statement]) -> bool:
    return may_not_end(later) and any(map(_may_reject, earlier))


def _may_reject(statement: Statement) -> bool:
    """By a `raise` or an `assert` of the user's."""
    return any(isinstance(s, Check) and s.failure.verbatim for s in walk([statement]))


def may_not_end(statement: Statement) -> bool:
    """An extent that it finds for itself may be any size, whether it is read, merged, reduced or a shared key."""
    statements = list(walk([statement]))
    dims = [dim for fork in statements if isinstance(fork, Fork) for dim in fork.dims]
    found = defined_in([statement]) - {dim.index for dim in dims}
    is_open_ended = any(isinstance(inner, While) or is_call(inner) for inner in statements)
    return is_open_ended or not found.isdisjoint(variables_in(dim.extent for dim in dims))
