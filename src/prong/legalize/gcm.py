"""Global code motion and legalization, after Hercules.

    before                                   after
    b = fork i < n - 1, from a:              t = reserve 8 * (n - 1)
        write b[i + 1], read a[i]            fork i < n - 1: store t + 8 * i, load a + 8 * i
                                             fork i < n - 1: store a + 8 * i + 8, load t + 8 * i

Each step runs once. Only the CPU exists as a device so far: colouring objects by device belongs between the clones and
the allocation, which then plans one arena for each.
"""

from prong.ir.function import Function
from prong.ir.statements import Bind, walk
from prong.legalize.allocation import plan_allocation
from prong.legalize.bufferize import bufferize
from prong.legalize.clones import insert_clones
from prong.legalize.fix_ups import fix_up
from prong.legalize.placement import place_nodes
from prong.legalize.read_motion import lift_reads
from prong.transforms.fork_split import split_forks
from prong.transforms.simplify import simplify


def gcm(function: Function, uses_arena: bool = True) -> None:
    """Without the arena, every scratch array is allocated where the program makes it, and can fail only there."""
    if any(isinstance(statement, Bind) for statement in walk(function.body)):
        simplify(function)
    split_forks(function)
    rewrites = lift_reads(function) + insert_clones(function) + fix_up(function)
    bufferize(function, plan_allocation(function, uses_arena))
    function.rewrites["gcm"] += rewrites + place_nodes(function)
