"""What each statement of the host's code has to do with the GPU."""

from prong.compiler.analysis.effects import may_run_long
from prong.compiler.analysis.gpu import may_fail_on_gpu, only_multiplies
from prong.compiler.ir.loops import Loop
from prong.compiler.ir.nodes import Var
from prong.compiler.ir.placed import Load
from prong.compiler.ir.queries import is_on_gpu, walk
from prong.compiler.ir.statements import Block, Call, If, Statement
from prong.compiler.ir.types import CUDA, HOST, MemType, PointerType

ON_GPU = PointerType(CUDA)
BOOKKEEPING = ("reserve", "split", "join")  # calls that touch no element
_OF_THE_HEAP = ("allocate", "mark", "release")


def tokens_of(statement: Statement, space: str) -> list[Var]:
    tokens = (token for inner in walk([statement]) for token in inner.mem_in)
    return [token for token in tokens if isinstance(token.type, MemType) and token.type.space == space]


def needs_gpu(statement: Statement) -> bool:
    if isinstance(statement, Call):
        manages_memory = statement.device == CUDA and statement.operation.accesses_memory
        return manages_memory or statement.callee == "transfer"
    return is_on_gpu(statement) or (isinstance(statement, Load) and statement.pointer.type == ON_GPU)


def host_accesses(statement: Statement) -> list[Statement]:
    """Its loads, stores and calls that the host's own code does to elements."""
    if needs_gpu(statement) or (isinstance(statement, Call) and statement.callee in (*BOOKKEEPING, *_OF_THE_HEAP)):
        return []
    if statement.blocks:
        return [access for block in statement.blocks for inner in block for access in host_accesses(inner)]
    return [statement] if tokens_of(statement, HOST) else []


def only_launches(statement: Statement, is_in_branch: bool = False) -> bool:
    """Whether the host gets through it without waiting or work of its own, so that its launches can be put off.

    A branch that waits may be seldom taken, and it flushes them when it is.
    """
    if needs_gpu(statement):
        waits = isinstance(statement, Load) or (isinstance(statement, Call) and statement.callee == "transfer")
        return is_in_branch or not waits
    if isinstance(statement, Loop) and not any(map(needs_gpu, walk(statement.body))):
        return False
    if isinstance(statement, Call):
        return statement.callee in (*BOOKKEEPING, *_OF_THE_HEAP)
    is_in_branch = is_in_branch or isinstance(statement, If)
    return all(only_launches(inner, is_in_branch) for block in statement.blocks for inner in block)


def independent_kernels(block: Block) -> set[Statement]:
    """Those that may run beside the kernel before them. In a loop, the events would cost more than that gains.

    Checks stay on the main stream, so that whatever follows a failed one sees the flag. Products do too, since they
    use the heap.
    """
    found: set[Statement] = set()
    previous: Statement | None = None
    for statement in block:
        if is_on_gpu(statement):
            chains = [
                {token.type for token in tokens_of(kernel, CUDA)} for kernel in (statement, previous or statement)
            ]
            if (
                chains[0].isdisjoint(chains[1])
                and previous not in found
                and not (may_run_long(statement) or may_fail_on_gpu([statement]) or only_multiplies(statement))
            ):
                found.add(statement)
            previous = statement
        elif not isinstance(statement, Loop):
            found.update(kernel for inner in statement.blocks for kernel in independent_kernels(inner))
    return found
