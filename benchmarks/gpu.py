"""`make bench-cuda`: the twenty programs on a GPU, beside CuPy and JAX, with and without transfers.

CuPy runs the array programs with `cupy` in place of `numpy`, and JAX runs its ports. Neither can run the programs that
are written as loops. With transfers, a call takes NumPy arrays and ends when its results and writes are NumPy arrays
again. Without, all is on the GPU before and after. Every result is first checked against Prong's on the CPU.
"""

import argparse
import importlib.util
import statistics
import sys
import time
from contextlib import ExitStack

import numpy as np

import prong
from benchmarks.catalog import has_jax_port, load_program, program_names
from benchmarks.contender import TURN_SECONDS, output_of, written_arguments
from benchmarks.measure import take_turns
from benchmarks.process import Apart, Failure
from benchmarks.table import Column, figures
from prong.runtime.cuda import driver
from prong.runtime.cuda.arrays import DeviceArray
from tests.conformance.oracle import difference

TARGET = 1.5  # times the faster peer


def _mapped(convert, value):
    if isinstance(value, tuple | list):
        return type(value)(_mapped(convert, item) for item in value)
    return convert(value) if hasattr(value, "shape") and not isinstance(value, np.generic) else value


class OnGpu:
    """One program under one library. A subclass says how arrays get there and back, and how to wait."""

    takes_numpy = False

    def __init__(self, name, size, transfers):
        self.name, self.program, self.transfers = name, load_program(name), transfers
        self.originals, args = self.program.inputs(size), self.program.inputs(size)
        self.want = output_of(prong.jit(self.program.kernel, strict=True)(*args), self.originals, args)
        self.written = list(written_arguments(self.originals, args))
        self.kernel = self.build()

    def run(self, args):
        """The result, and the arguments as the call leaves them."""
        return self.kernel(*args), args

    def call(self):
        args = _mapped(np.copy if self.transfers else self.upload, list(self.originals))
        crosses = self.transfers and not self.takes_numpy
        self.wait(args)
        start = time.perf_counter()
        result, args = self.run(_mapped(self.upload, args) if crosses else args)
        changed = self.wait((result, [args[position] for position in self.written]))
        changed = _mapped(self.download, changed) if crosses else changed
        return time.perf_counter() - start, changed

    def check(self):
        result, written = _mapped(self.download, self.call()[1])
        args = list(self.originals)
        for position, array in zip(self.written, written, strict=True):
            args[position] = array
        if reason := difference(self.want, output_of(result, self.originals, args), rounding=True):
            raise Failure(reason)

    def turn(self):
        times, end = [], time.perf_counter() + TURN_SECONDS
        while not times or time.perf_counter() < end:
            times.append(self.call()[0])
        return statistics.median(times)


class Prong(OnGpu):
    takes_numpy = True
    upload = staticmethod(DeviceArray.from_numpy)

    def build(self):
        return prong.jit(self.program.kernel, device="cuda", strict=True)

    def download(self, array):
        return array.to_numpy() if isinstance(array, DeviceArray) else array

    def wait(self, value):
        return value  # a call returns when its work is complete


class CuPy(OnGpu):
    def build(self):
        import cupy

        self.cupy, self.upload = cupy, cupy.asarray
        copy = importlib.util.module_from_spec(self.program.__spec__)
        self.program.__spec__.loader.exec_module(copy)
        tables = {name: cupy.asarray(value) for name, value in vars(copy).items() if isinstance(value, np.ndarray)}
        vars(copy).update(tables, np=cupy)
        return copy.kernel

    def download(self, array):
        return self.cupy.asnumpy(array)[()]

    def wait(self, value):
        self.cupy.cuda.Device().synchronize()
        return value


class Jax(OnGpu):
    def build(self):
        import jax

        jax.config.update("jax_platforms", "cuda")
        jax.config.update("jax_enable_x64", True)
        jax.config.update("jax_default_matmul_precision", "highest")  # as the others multiply
        self.upload, self.wait, self.port = jax.device_put, jax.block_until_ready, load_program(self.name, "jax_ports")
        return self.port.kernel

    def run(self, args):
        result, replaced = self.kernel(*args), getattr(self.port, "REPLACES", None)
        return (result, args) if replaced is None else (None, [*args[:replaced], result, *args[replaced + 1 :]])

    def download(self, array):
        return np.asarray(array)[()]


def compare(name, size, transfers, rounds):
    libraries = {"Prong": Prong}
    if load_program(name).STYLE == "array":
        libraries |= {"CuPy": CuPy} | ({"JAX": Jax} if has_jax_port(name) else {})
    row, remotes = {}, {}
    with ExitStack() as stack:
        for label, library in libraries.items():
            remote = stack.enter_context(Apart(library, name, size, transfers))
            try:
                remote.ask("check")
                row[label], remotes[label] = {}, remote
            except Failure as failure:
                row[label] = {"failed": str(failure)}
        take_turns(remotes, row, rounds)
    return row


def _milliseconds(label):
    def cell(row):
        run = row.get(label)
        return run and ("failed" if "failed" in run else 1000 * run["seconds"])

    return Column(f"{label}, ms", cell, "{:.2f}", has_mean=False)


def _speed(row):
    peers = [run["seconds"] for label, run in row.items() if label != "Prong" and "seconds" in run]
    return min(peers) / row["Prong"]["seconds"] if peers and "seconds" in row["Prong"] else None


def main(argv=None):
    parser = argparse.ArgumentParser(prog="make bench-cuda", description=__doc__.splitlines()[0])
    parser.add_argument("programs", nargs="*", default=program_names(), help="default: all")
    parser.add_argument("--size", choices=("small", "bench"), default="bench")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args(argv)
    try:
        driver.load()
    except prong.DeviceError as error:
        return str(error)
    print(driver.describe() + "\nThese are times of the emulator, and say nothing of a GPU." * driver.is_emulated())
    columns = [*map(_milliseconds, ("Prong", "CuPy", "JAX")), Column("over the faster", _speed, "{:.2f}")]
    has_failed = False
    for title, transfers in (("on the GPU", False), ("with transfers", True)):
        rows = {name: compare(name, options.size, transfers, options.rounds) for name in options.programs}
        print(f"\n{figures(title, rows, columns, markdown=False)}")
        speeds = [speed for speed in map(_speed, rows.values()) if speed]
        if speeds:
            print(
                f"{statistics.geometric_mean(speeds):.2f}x the faster peer over {len(speeds)}; the target is {TARGET}x"
            )
        for name, row in rows.items():
            print(
                *(f"{name} under {label}: {run['failed']}\n" for label, run in row.items() if "failed" in run), end=""
            )
            has_failed |= "failed" in row["Prong"]
    return has_failed


if __name__ == "__main__":
    sys.exit(main())
