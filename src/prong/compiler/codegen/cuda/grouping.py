"""When a kernel that gives each iteration a warp would do better with one thread for each."""

from prong.compiler.analysis.gpu import WARP, group_size
from prong.compiler.builder.builder import depends_on
from prong.compiler.ir import fold, polynomial
from prong.compiler.ir.loops import Fork
from prong.compiler.ir.nodes import FALSE, TRUE, Node
from prong.compiler.ir.placed import Load, Store
from prong.compiler.ir.queries import defined_in, holds_cooperation, walk

_ENOUGH_THREADS = 2**15  # to hide the latency of memory


def suits_single_threads(kernel: Fork) -> Node:
    """A condition that the host can test: the grid is large, and lanes would idle or scatter their accesses."""
    if group_size(kernel) != WARP or holds_cooperation(kernel):
        return FALSE
    inside = defined_in([kernel])

    def wastes_lanes(loop: Fork) -> Node:
        if not _runs_along_memory(loop):
            return TRUE
        return FALSE if depends_on(loop.dim.extent, inside) else loop.dim.extent < WARP

    shared = (loop for loop in walk(kernel.body) if isinstance(loop, Fork) and loop.dim.lanes > 1)
    return fold.all_of([kernel.dim.extent >= _ENOUGH_THREADS, *map(wastes_lanes, shared)])


def _runs_along_memory(loop: Fork) -> bool:
    """Whether some access takes small steps with it, and none takes large ones."""
    accesses = (access for access in walk(loop.body) if isinstance(access, Load | Store))
    steps = {polynomial.of(access.offset).split(loop.dim.index)[0].value for access in accesses} - {0}
    return bool(steps) and None not in steps
