"""A loop that rejects bad input may be all that keeps a later loop from running for ever, so it must finish first."""

from collections.abc import Iterable

from prong.ir.callees import is_call
from prong.ir.nodes import variables_in
from prong.ir.statements import Check, Fork, Load, Read, Statement, While, walk

MAY_NOT_END = "one loop rejects values on which a later one might never end"


def must_wait_for(later: Statement, earlier: Iterable[Statement]) -> bool:
    return may_not_end(later) and any(map(_may_reject, earlier))


def _may_reject(statement: Statement) -> bool:
    """By a `raise` or an `assert` of the user's."""
    return any(isinstance(s, Check) and s.failure.verbatim for s in walk([statement]))


def may_not_end(statement: Statement) -> bool:
    statements = list(walk([statement]))
    extents = set(variables_in(dim.extent for s in statements if isinstance(s, Fork) for dim in s.dims))
    return any(
        isinstance(s, While) or is_call(s) or (isinstance(s, Read | Load) and s.result in extents) for s in statements
    )
