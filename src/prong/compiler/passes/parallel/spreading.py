"""In a cooperation, mark the loops that depend on the key alone, so that all the lanes share their iterations.

    before                                   after
    cooperate on m:                          cooperate on m:
        s = fork k < count[m]: s + w[m, k]       s = fork k < count[m], spread: s + w[m, k]
        give s * own                             give s * own

A loop is marked if its iterations are free and it only reduces; on the CPU a sum may keep its written order.
Whether the lanes agree on all its inputs depends on which loop is on lanes, so the back ends decide that, and run it as
any other loop if they do not.
"""

from dataclasses import replace

from prong.compiler.analysis.lanes import blocker_of_lanes
from prong.compiler.analysis.reductions import classify
from prong.compiler.builder.editor import Editor
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Fork
from prong.compiler.ir.nodes import is_scalar, value_of
from prong.compiler.ir.queries import is_marked, is_on_gpu, walk
from prong.compiler.ir.statements import Cooperate

_FEWEST_ITERATIONS = 8


def spread_loops(function: Function) -> None:
    regions = [statement for statement in walk(function.body) if isinstance(statement, Cooperate)]
    if not regions:
        return
    editor, with_lanes = Editor(function), set()
    for region in regions:
        outer = (fork for fork in editor.ancestors(region) if isinstance(fork, Fork))
        if any(fork.dims[-1].lanes > 1 or is_on_gpu(fork) for fork in outer):
            with_lanes.add(region.name)
    for region in (region for region in regions if region.name not in with_lanes):
        function.notes.append((region.span, "runs `alone`, because no loop round it is on lanes"))
    for fork in dict.fromkeys(fork for region in regions for fork in walk(region.then) if isinstance(fork, Fork)):
        is_short = any((value_of(dim.extent) or _FEWEST_ITERATIONS) < _FEWEST_ITERATIONS for dim in fork.dims)
        if is_short or len(fork.dims) > 1 or is_marked(fork) or not all(map(is_scalar, fork.results)):
            continue
        dependences = classify(fork, editor.facts_at(fork))
        in_order = None if any(map(is_on_gpu, editor.ancestors(fork))) else dependences.in_order
        reductions = in_order or dependences.reductions
        if (in_order or not dependences.blocker) and not blocker_of_lanes(fork, reductions):
            for carry, reduction in zip(fork.carries, reductions, strict=True):
                carry.reduction = reduction
            fork.dims = (replace(fork.dim, is_spread=True),)
            function.rewrites["spread"] += 1
