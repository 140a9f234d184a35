"""One program under one compiler: what runs inside each measuring process."""

import ctypes
import gc
import re
import statistics
import time
from pathlib import Path

import numpy as np

from benchmarks import work
from benchmarks.catalog import build, load_program
from benchmarks.resize import inputs

TURN_SECONDS = 0.2
MOST_ELEMENTS_CHECKED = 16_000_000  # more than any result at the bench size
SAMPLE_STRIDE = 101


class Contender:
    def __init__(self, compiler, name, folder):
        self.name, self.program = name, load_program(name, folder)
        self.kernel = build(compiler, name, folder)

    def load(self, size):
        self.originals = inputs(self.program, size)
        self.args = [self.own(value) for value in self.originals]
        self.result = None

    def own(self, value):
        return value.copy(order="K") if isinstance(value, np.ndarray) else value

    def call(self):
        """The seconds that one call takes, without those for freeing the result before."""
        self.result = None
        start = time.perf_counter()
        self.result = self.kernel(*self.args)
        return time.perf_counter() - start

    def turn(self):
        """The median of as many calls as fit in a turn, each on the arguments as they were at first."""
        written, times = list(written_arguments(self.originals, self.args)), []
        end = time.perf_counter() + TURN_SECONDS
        while not times or time.perf_counter() < end:
            for position in written:
                np.copyto(self.args[position], self.originals[position])
            times.append(self.call())
        return statistics.median(times)

    def output(self):
        return output_of(self.result, self.originals, self.args)

    def work(self):
        return work.count(self.name, self.originals, self.output())

    def weighed_call(self):
        """A call's seconds, and how far it raises the resident memory, without compiling. It needs Linux and glibc."""
        if hasattr(self.kernel, "explain"):
            self.kernel.explain(*self.args)
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)  # else the call would reuse freed pages unseen
        Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
        before = _status_bytes("VmRSS")
        return self.call(), _status_bytes("VmHWM") - before


class JaxContender(Contender):
    """Arguments go to JAX before the clock starts. A port that `REPLACES` an argument returns its new value."""

    def __init__(self, compiler, name, folder):
        super().__init__(compiler, name, folder)
        import jax

        self.jax, port = jax, self.kernel
        self.kernel = lambda *args: jax.block_until_ready(port(*args))
        self.replaced = getattr(load_program(name, "jax_ports"), "REPLACES", None)

    def own(self, value):
        return self.jax.device_put(value).block_until_ready() if isinstance(value, np.ndarray) else value

    def output(self):
        result, args = self.jax.tree.map(lambda array: np.asarray(array)[()], self.result), list(self.originals)
        if self.replaced is not None:
            result, args[self.replaced] = None, result
        return output_of(result, self.originals, args)


def written_arguments(originals, args):
    pairs = enumerate(zip(originals, args, strict=True))
    return (k for k, (old, new) in pairs if isinstance(new, np.ndarray) and not np.array_equal(old, new))


def output_of(result, originals, args):
    """What a call did: its result, and the arguments that it changed."""
    return _sampled((result, [(position, args[position]) for position in written_arguments(originals, args)]))


def _sampled(value):
    if type(value) in (tuple, list):
        return type(value)(map(_sampled, value))
    if isinstance(value, np.ndarray) and value.size > MOST_ELEMENTS_CHECKED:
        return value.shape, value.flat[::SAMPLE_STRIDE]
    return value


def _status_bytes(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[1])
