"""Make whether a function compiles depend on the call at hand alone.

The dispatcher chooses a specialization for speed, by the size of the data and by the variants that exist. But some
programs need a fact: `model(x, *p)` compiles only if `len(p)` is a constant. So a refusal is final only once each kind
of specialization that the dispatcher could have chosen has been refused too.

    asked for     nothing is constant                refused: the number of items must be a constant
    then          `x.shape[0]` and `p.shape[0]` are  accepted
    compiled      `p.shape[0]` is                    serves every `x`, and each call tests that `len(p)` is the same
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from prong.compiler.frontend.request import GENERAL, NO_EXTENTS, SHORT_EXTENTS, SMALL_EXTENTS, Request, Specialization
from prong.compiler.frontend.stager import stage
from prong.compiler.pipeline import deep_stack
from prong.errors import CompileError, FinalRefusal, ScheduleError

T = TypeVar("T")


@deep_stack()
def compile_with_fallback(request: Request, compile_: Callable[[Request], T]) -> T:
    """`compile_(request)`, under another specialization if its own is refused."""
    asked = request.specialization
    refusals: dict[Specialization, CompileError] = {}
    fullest = Specialization(extents=SMALL_EXTENTS)
    kinds = [Specialization(extents=extents) for extents in (asked.extents, NO_EXTENTS, SMALL_EXTENTS, SHORT_EXTENTS)]
    for kind in dict.fromkeys([asked, *kinds, GENERAL]):
        if kind in (kinds[-1], GENERAL) and isinstance(refusals[fullest], ScheduleError):
            break  # a step is judged on the code that it was written for, and not on other code that would admit it
        if kind == kinds[-1]:
            fullest = kind
        if same := next((refusal for own, refusal in refusals.items() if _are_alike(own, kind, refusal)), None):
            refusals[kind] = same
            continue
        try:
            other = replace(request, specialization=kind)
            if kind not in (asked, GENERAL):
                with suppress(ScheduleError):  # a step may need more than the front end does
                    return compile_(_pruned(other, asked))
            return compile_(other)
        except FinalRefusal:
            raise
        except CompileError as refusal:
            refusals[kind] = refusal
    # The others may complain only of what they were not told.
    raise refusals[fullest].with_traceback(None)


def _are_alike(refused: Specialization, other: Specialization, refusal: CompileError) -> bool:
    """Whether the front end would get the same answers from both."""
    if refusal.extents is None or replace(refused, extents=other.extents) != other:
        return False
    return all((extent in refused.extents) == (extent in other.extents) for extent in refusal.extents)


def _pruned(request: Request, asked: Specialization) -> Request:
    """`request` without the constants that were not asked for, unless the front end needs them."""
    staged, kind = stage(request), replace(request.specialization, fixes_tables=asked.fixes_tables)
    unasked = [name for name, extent in staged.constant_extents.items() if extent not in asked.extents]
    for name in [*unasked, *sorted(asked.variables.intersection(guard.name for guard in staged.guards))]:
        with suppress(CompileError):
            fewer = replace(kind, variables=kind.variables | {name})
            stage(replace(request, specialization=fewer))
            kind = fewer
    return replace(request, specialization=kind)
