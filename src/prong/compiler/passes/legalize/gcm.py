"""Global code motion and legalization, after Hercules.

    before                                   after
    b = fork i < n - 1, from a:              t = reserve 8 * (n - 1)
        write b[i + 1], read a[i]            fork i < n - 1: store t + 8 * i, load a + 8 * i
                                             fork i < n - 1: store a + 8 * i + 8, load t + 8 * i

Each step runs once: clones, fix-ups, interleaving, kernels for the steps between kernels, devices, transfers,
allocation and placement.
"""

from dataclasses import replace

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.gpu import kernels_in
from prong.compiler.analysis.residence import is_placed_on_gpu, keeps_its_arrays
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Fork
from prong.compiler.ir.queries import walk
from prong.compiler.ir.statements import Bind
from prong.compiler.passes.cleanup.simplify import simplify
from prong.compiler.passes.forks.fork_split import split_forks
from prong.compiler.passes.legalize.allocation import kernels_that_allocate, plan_allocation
from prong.compiler.passes.legalize.bufferize import bufferize
from prong.compiler.passes.legalize.clones import insert_clones
from prong.compiler.passes.legalize.colouring import colour
from prong.compiler.passes.legalize.fix_ups import fix_up
from prong.compiler.passes.legalize.interleaving import interleave
from prong.compiler.passes.legalize.outlining import outline_steps
from prong.compiler.passes.legalize.placement import place_nodes
from prong.compiler.passes.legalize.read_motion import lift_reads
from prong.compiler.passes.legalize.transfer_placement import place_transfers
from prong.target.gpu import Gpu


def gcm(function: Function, gpu: Gpu, uses_arena: bool = True) -> None:
    """Without the arena, every scratch array is allocated where the program makes it, and can fail only there."""
    if any(isinstance(statement, Bind) for statement in walk(function.body)):
        simplify(function)
    split_forks(function)
    uses_gpu = bool(function.gpu_arguments) or any(map(is_placed_on_gpu, walk(function.body)))
    rewrites = lift_reads(function) + insert_clones(function)
    if uses_gpu:
        _recall_kernels(function)
    rewrites += fix_up(function) + interleave(function) + (outline_steps(function) if uses_gpu else 0)
    colours = colour(function, uses_gpu)
    if uses_gpu:
        place_transfers(function, colours)
    bufferize(function, plan_allocation(function, uses_arena, colours, gpu), colours)
    function.rewrites["gcm"] += rewrites + len(function.transfers) + place_nodes(function)


def _recall_kernels(function: Function) -> None:
    """Only now, with the clones in place, is it known which kernels would need to manage memory."""
    buffers, kernels = Buffers(function.body), list(kernels_in(function.body))
    reasons = {k: "it chooses between arrays that outlive it" for k in kernels if not keeps_its_arrays(k, buffers)}
    for kernel in kernels_that_allocate(function):
        reasons[kernel] = "it makes arrays whose sizes or lifetimes are not known before it starts"
    for kernel, why in reasons.items():
        function.note_on_host(kernel.span, why)
        for fork in (statement for statement in walk([kernel]) if isinstance(statement, Fork)):
            fork.dims = (replace(fork.dim, device=None, lanes=1),)
