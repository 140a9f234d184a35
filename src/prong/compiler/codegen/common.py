"""What the back ends share. Memory tokens only order things and have no machine value, so both leave them out."""

from dataclasses import dataclass

from prong.compiler.analysis.buffers import UnionFind
from prong.compiler.ir.loops import Carry, Loop
from prong.compiler.ir.nodes import Node
from prong.compiler.ir.queries import walk
from prong.compiler.ir.statements import Block, Failure, If, Merge
from prong.compiler.ir.types import BOOL, U8, MemType, Scalar
from prong.errors import Span


def data_of(loop: Loop) -> list[Carry]:
    return [carry for carry in loop.carries if not isinstance(carry.param.type, MemType)]


def merges_of(branch: If) -> list[Merge]:
    return [merge for merge in branch.merges if not isinstance(merge.result.type, MemType)]


def exchanged_chains(block: Block) -> UnionFind[object]:
    """Joins the chains whose tokens change places in a branch or a loop."""
    sets: UnionFind[object] = UnionFind()
    for statement in walk(block):
        pairs = [(m.if_true, m.if_false) for m in statement.merges] if isinstance(statement, If) else []
        pairs += [(c.param, c.next) for c in statement.carries] if isinstance(statement, Loop) else []
        for a, b in pairs:
            if isinstance(a.type, MemType):
                sets.union(a.type, b.type)
    return sets


def scalar_of(node: Node) -> Scalar | None:
    """None for a pointer."""
    return node.type if isinstance(node.type, Scalar) else None


def stored_type(type_: Scalar) -> Scalar:
    return U8 if type_ is BOOL else type_


@dataclass(frozen=True)
class FailureSite:
    failure: Failure
    span: Span
    types: tuple[Scalar, ...]
