"""Keep a transform that trades memory for time from asking for far more memory than the program did."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from operator import mul

from prong.compiler.analysis.ranges import Facts
from prong.compiler.builder.builder import Builder, depends_on
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir import fold
from prong.compiler.ir.loops import Loop, Role
from prong.compiler.ir.nodes import TRUE, ArrayType, Node
from prong.compiler.ir.queries import defined_in, walk
from prong.compiler.ir.statements import Read, Write
from prong.compiler.ir.types import F64

MOST_ENTRIES = 2**24
_FEW = 64  # times the size of an array that is there already


def with_scratch(
    builder: Builder,
    loop: Loop,
    shapes: Sequence[Sequence[Node]],
    fast: Callable[[], Sequence[Node]],
    pays: Node = TRUE,
) -> list[Node]:
    """The results of `fast`, which makes arrays of these shapes, or else of the loop as it is if they are too large."""

    def as_it_is() -> list[Node]:
        rewriter = Rewriter(builder)
        with rewriter.renaming(".large", Role.COPY):
            rewriter.block([loop])
        return rewriter.nodes(loop.results)

    doubtful = [shape for shape in shapes if not _is_modest(shape, loop, builder.facts)]
    fits = fold.all_of(reduce(mul, (size.cast(F64) for size in shape)) <= MOST_ENTRIES for shape in doubtful)
    return builder.branch(fits & pays, fast, as_it_is)


def _is_modest(shape: Sequence[Node], loop: Loop, facts: Facts) -> bool:
    """Whether it is small, or little larger than an array that the loop uses."""
    if math.prod(facts.interval(size)[1] for size in shape) <= MOST_ENTRIES:
        return True
    arrays = {s.array for s in walk([loop]) if isinstance(s, Read | Write) and isinstance(s.array.type, ArrayType)}
    varying = defined_in([loop])
    for extents in {array.array.shape for array in arrays}:
        axes, times = [extent for extent in extents if not depends_on(extent, varying)], 1.0
        for size in shape:
            if (axis := next((extent for extent in axes if facts.proves(size <= extent)), None)) is not None:
                axes.remove(axis)
            else:
                times *= facts.interval(size)[1]
        if times <= _FEW:
            return True
    return False
