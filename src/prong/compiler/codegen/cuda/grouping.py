"""When a kernel that gives each iteration a warp would do better with one thread for each, or with a block."""

from prong.compiler.analysis.gpu import BLOCK, WARP, group_size
from prong.compiler.codegen.cuda.cost import cycles_of
from prong.compiler.ir import fold
from prong.compiler.ir.loops import Fork
from prong.compiler.ir.nodes import FALSE, Node
from prong.compiler.ir.queries import holds_cooperation, is_marked, loops_in, walk
from prong.target.gpu import Gpu

_CLEARLY = 0.8  # the model is not trusted with a closer call


def other_groups(kernel: Fork, gpu: Gpu) -> list[tuple[Node, int]]:
    """Conditions for the host to test in turn, each with the size of group that is best under it."""
    if group_size(kernel) != WARP or holds_cooperation(kernel):
        return []
    # Other loops on lanes are cut into kernels by `widen`, where the grid is small.
    may_need_blocks = any(map(is_marked, walk(loop for loop in loops_in(kernel.body) if not is_marked(loop))))
    others = {group: cycles_of(kernel, group, gpu) for group in (1, BLOCK)[: 1 + may_need_blocks]}
    limits = [cycles_of(kernel, WARP, gpu) * _CLEARLY, *others.values()]
    choices = ((fold.all_of(own <= limit for limit in limits if limit is not own), g) for g, own in others.items())
    return [(condition, group) for condition, group in choices if condition is not FALSE]
