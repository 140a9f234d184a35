"""In a fork on lanes, give each lane a column of the arrays that an iteration makes for itself.

    before                                   after
    fork i < n, on 8 lanes:                  fork i < n, on 8 lanes:
        t = alloc m                              t = alloc m, 8
        fork k < m: write t[k], f(i, k)          fork k < m: write t[k, i % 8], f(i, k)

The back end makes the array once for a whole vector, and where the lanes agree on an index their access is contiguous.
Where their sizes differ, it has the most that they can be.
It needs the clones in place, since those are such arrays too, and `analysis/lanes.py` to have accepted the fork.
"""

from prong.compiler.analysis.intervals import static_interval
from prong.compiler.analysis.lanes import makes_arrays
from prong.compiler.analysis.uniformity import Uniformity
from prong.compiler.ir.function import Function, dense
from prong.compiler.ir.loops import Fork
from prong.compiler.ir.nodes import ArrayType, const
from prong.compiler.ir.queries import defined_in, is_on_gpu, walk
from prong.compiler.ir.statements import Read, Write


def interleave(function: Function) -> int:
    """Returns how many arrays it has changed."""
    forks = (fork for fork in walk(function.body) if isinstance(fork, Fork) and fork.dim.lanes > 1)
    return sum(_interleave(fork) for fork in forks if not is_on_gpu(fork) and makes_arrays(fork))


def _interleave(fork: Fork) -> int:
    uniformity, lanes = Uniformity(fork), fork.dim.lanes
    for statement in walk(fork.body):
        if isinstance(statement, Read | Write) and uniformity.is_interleaved(statement.array):
            statement.index += (uniformity.lane,)
    for array in filter(uniformity.is_interleaved, defined_in(fork.body)):
        old = array.array
        if any(map(uniformity.is_varying, old.shape)):
            room = (const(max(static_interval(n)[1], 0)) if uniformity.is_varying(n) else n for n in old.shape)
            old = dense(old.element, tuple(room))
        strides = *(stride * lanes for stride in old.strides), const(old.element.size)
        array.type = ArrayType(old.element, (*old.shape, const(lanes)), strides)
    return len(uniformity.interleaved)
