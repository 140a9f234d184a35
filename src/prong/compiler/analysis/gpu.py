"""What can run on the GPU, and how a kernel's threads are grouped.

A kernel is a fork whose iterations go to the grid. Each iteration is run by a *group*: one thread, or a warp or a
block if a loop inside is on lanes. All the threads of a group run what lies outside such loops, and share out the rest.
"""

from collections.abc import Iterator

from prong.compiler.ir.loops import Fork
from prong.compiler.ir.monoids import CHECKED_ADD
from prong.compiler.ir.nodes import Node, const, is_region, operands_first
from prong.compiler.ir.placed import Let
from prong.compiler.ir.queries import is_on_gpu, walk
from prong.compiler.ir.statements import Block, Call, Check, Statement
from prong.compiler.ir.types import F16

WARP, BLOCK = 32, 256
MOST_FAILURE_VALUES = 15
_MOST_GROUPS_WITH_SCRATCH, _MOST_SCRATCH_BYTES = 2**17, 2**28


def blocker_of_gpu(statement: Statement) -> str | None:
    """Why it cannot be in a kernel, with all that is inside it. Whether its arrays can be had is for `gcm` to say."""
    seen: set[Node] = set()
    for inner in walk([statement]):
        if isinstance(inner, Call) and inner.operation.off_gpu:
            return inner.operation.off_gpu
        if any(is_region(value) for value in (*inner.operands, *inner.results)):
            return "its arrays may overlap"
        if any(node.type is F16 for node in operands_first([*inner.operands, *inner.yields, *inner.results], seen)):
            return "it uses float16"
        if isinstance(inner, Check) and len(inner.values) > MOST_FAILURE_VALUES:
            return f"the message of an error has more than {MOST_FAILURE_VALUES} numbers"
    return None


def is_product(statement: Statement) -> bool:
    return isinstance(statement, Call) and statement.callee == "gemm"


def only_multiplies(fork: Fork) -> bool:
    """Whether each iteration is one matrix product. No other kernel can hold one, since it takes many blocks."""
    work = [statement for statement in fork.body if not isinstance(statement, Let)]
    return len(work) == 1 and is_product(work[0])


def holds_product(statement: Statement) -> bool:
    return any(map(is_product, walk([statement])))


def kernels_in(block: Block) -> Iterator[Fork]:
    for statement in block:
        if is_on_gpu(statement):
            yield statement
        else:
            for inner in statement.blocks:
                yield from kernels_in(inner)


def group_size(kernel: Fork) -> int:
    lanes = max((inner.dim.lanes for inner in walk(kernel.body) if isinstance(inner, Fork)), default=1)
    return 1 if lanes == 1 else WARP if lanes <= WARP else BLOCK


def most_groups(scratch_bytes: Node) -> Node:
    """How many run at once, in a kernel where each needs an array of this size."""
    return (const(_MOST_SCRATCH_BYTES) // scratch_bytes.max(1)).min(_MOST_GROUPS_WITH_SCRATCH).max(1)


def may_fail_on_gpu(block: Block) -> bool:
    inside = (statement for kernel in kernels_in(block) for statement in walk([kernel]))
    return any(
        isinstance(s, Check) or any(c.reduction == CHECKED_ADD for c in getattr(s, "carries", ())) for s in inside
    )
