"""Fuse array statements, so that the arrays between them are never built.

    before                                   after
    t = fork i < n: a[i] * 2                 u, v = fork j < n:
    u = fork j < n: t[j] + b[j]                  x = a[j] * 2
    v = fork j < n: t[j] - b[j]                  x + b[j], x - b[j]

Two rewrites work together. `inlining` computes a producer where it is read, whatever the reader's shape, when that
repeats no real work. `merging` joins neighbours of equal extents, which serves a producer with several readers; what
it leaves with a single reader is then inlined.
"""

from collections.abc import Callable

from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Fork
from prong.compiler.passes.cleanup.dead_code import remove_dead_code
from prong.compiler.passes.forks.merging import merge_neighbours
from prong.compiler.passes.forks.producer_fusion import inline_producers


def fuse_forks(function: Function, may_change: Callable[[Fork], bool] = lambda _: True) -> None:
    for rewrite in (inline_producers, merge_neighbours, inline_producers):
        if count := rewrite(function, may_change):
            function.rewrites["fork-fusion"] += count
            remove_dead_code(function)
