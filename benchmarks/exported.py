"""Export the twenty programs, and time each from C and from a Python that has only NumPy, against `prong.jit`.

Each contender has a process of its own, and they take turns. A figure is the best of all its calls, and counts only if
the results and the written arguments are NumPy's. An extent is fixed where it is part of the problem, as the 3 of a
position is. The others are `:`, or with --typical the size of the data, as in `f64[:5000]`.
"""

import argparse
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

import numpy as np

from benchmarks.catalog import load_program, program_names
from tests.conformance.oracle import difference, leaves
from tests.export import c_driver

ROUNDS, CALLS, LARGEST_FIXED = 3, 3, 9
PYTHON_DRIVER = """
import copy, pickle, sys, time
import numpy

start = time.perf_counter()
{load}
imported, best = time.perf_counter() - start, float("inf")
given = pickle.load(open("arguments.pickle", "rb"))
for _ in range({calls} + 1):
    arguments, result = copy.deepcopy(given), None
    start = time.perf_counter()
    result = kernel(*arguments)
    best = min(best, time.perf_counter() - start)
pickle.dump((best, imported, result, arguments), open("outcome.pickle", "wb"))
"""


def spelled(value, is_typical):
    if isinstance(value, tuple):
        return f"({', '.join(spelled(item, is_typical) for item in value)},)"
    if not isinstance(value, np.ndarray):
        return f"{value.dtype}({value})" if isinstance(value, np.generic) else repr(value)
    extents = (str(n) if n <= LARGEST_FIXED else f":{n if is_typical else ''}" for n in value.shape)
    return f"{value.dtype}[{','.join(extents)}]"


def bare_python(folder):
    """An environment with NumPy alone."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    for path in Path(np.__file__).parents[1].glob("numpy*"):
        (packages / path.name).symlink_to(path)
    return folder / "bin" / "python"


def in_python(python, load, folder):
    subprocess.run([python, "-c", PYTHON_DRIVER.format(load=load, calls=CALLS)], cwd=folder, check=True)
    return pickle.loads((folder / "outcome.pickle").read_bytes())


def measure(name, size, is_typical, python, folder):
    """The seconds of `jit`, of the module, of C, of the import and of the export."""
    program, start = load_program(name), time.perf_counter()
    types = [spelled(value, is_typical) for value in program.inputs("bench")]
    command = [sys.executable, "-m", "prong", "export", f"{program.__file__}:kernel", *types, "--out", folder]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    exporting, arguments = time.perf_counter() - start, program.inputs(size)
    (folder / "arguments.pickle").write_bytes(pickle.dumps(arguments))
    driver = c_driver.Driver(folder, "kernel", arguments)
    jit = f"sys.path.insert(0, {str(Path(__file__).parents[1])!r}); from benchmarks.catalog import build; "
    jit += f"kernel = build('prong', {name!r}, 'programs')"
    turns = [
        (
            in_python(sys.executable, jit, folder),
            in_python(python, "from kernel import kernel", folder),
            driver.run(CALLS + 1),
        )
        for _ in range(ROUNDS)
    ]
    by_jit, by_module, by_c = turns[-1]
    # At the full size the interpreter would take hours over the loops, so there `jit` stands for it.
    want = by_jit[2:] if size == "bench" else (program.kernel(*arguments), arguments)
    flat = [leaf for leaf in leaves(want[0]) if leaf is not None], [a for a in leaves(want[1]) if np.ndim(a)]
    if why := difference(want, by_module[2:], True) or c_driver.difference(flat, by_c[1:]):
        sys.exit(f"{name}: {why}")
    return *(min(turn[k][0] for turn in turns) for k in range(3)), min(turn[1][1] for turn in turns), exporting


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=program_names())
    parser.add_argument("--size", choices=("small", "bench"), default="bench")
    parser.add_argument("--typical", action="store_true", help="tell the export the size of the data")
    options, ratios = parser.parse_args(), []
    print(f"{'':22}{'jit ms':>8}{'Python':>8}{'C':>8}{'import ms':>11}{'export s':>10}")
    with tempfile.TemporaryDirectory() as scratch:
        python = bare_python(Path(scratch, "environment"))
        for name in options.names:
            with tempfile.TemporaryDirectory() as folder:
                jit, module, c, imported, exporting = measure(name, options.size, options.typical, python, Path(folder))
            ratios.append((jit / module, jit / c))
            print(
                f"{name:22}{jit * 1e3:8.1f}{jit / module:8.2f}{jit / c:8.2f}{imported * 1e3:11.1f}{exporting:10.1f}",
                flush=True,
            )
    print(
        f"{'geometric mean':30}"
        + "".join(f"{statistics.geometric_mean(own):8.2f}" for own in zip(*ratios, strict=True))
    )


if __name__ == "__main__":
    main()
