"""Compile the edge detector, check it against NumPy, and show the times and the report."""

import argparse
import sys
import time
import timeit
from collections.abc import Callable

import numpy as np

import prong
from prong.cli.demo.edges import Pixels, detect_edges
from prong.cli.demo.files import check_output, read_image, write_image
from prong.cli.demo.scene import draw_scene

REPEATS = 5


def run(options: argparse.Namespace) -> int:
    """Run the demo on the picture given, or on a drawn one; give the exit status."""
    source, out = options.image, options.out
    threads = prong.get_num_threads()
    check_output(out, source)
    image = draw_scene() if source is None else read_image(source)
    height, width, _ = image.shape
    print(f"Edges of {source or 'a drawn picture'}, {width} x {height} pixels\n", flush=True)

    start = time.perf_counter()
    compiled = prong.jit(detect_edges, cache=False)
    edges = compiled(image)
    first_call = time.perf_counter() - start
    # The detector sums nothing over an axis, so no rounding may differ.
    if not np.array_equal(edges, detect_edges(image)):
        print("prong demo: the compiled result differs from NumPy's, which is a bug in Prong", file=sys.stderr)
        return 1

    plain, native = _best_time(detect_edges, image), _best_time(compiled, image)
    on_threads = "on 1 thread" if threads == 1 else f"on {threads} threads"
    print(f"  compile {max(first_call - native, 0):8.2f} s")
    print(f"  NumPy   {plain * 1e3:8.2f} ms")
    print(f"  Prong   {native * 1e3:8.2f} ms   {plain / native:.1f}x NumPy's speed, {on_threads}")
    print(f"\nEach time is the best of {REPEATS} runs. The results are identical.\n")
    compiled.explain(image).show()
    write_image(edges, out)
    print(f"\nWrote {out}")
    return 0


def _best_time(function: Callable[[Pixels], Pixels], image: Pixels) -> float:
    return min(timeit.repeat(lambda: function(image), number=1, repeat=REPEATS))
