"""Memory tokens only order things and have no machine value, so both back ends leave them out."""

from prong.ir.statements import Carry, If, Loop, Merge
from prong.ir.types import MemType


def data_of(loop: Loop) -> list[Carry]:
    return [carry for carry in loop.carries if not isinstance(carry.param.type, MemType)]


def merges_of(branch: If) -> list[Merge]:
    return [merge for merge in branch.merges if not isinstance(merge.result.type, MemType)]
