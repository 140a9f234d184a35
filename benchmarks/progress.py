"""What a progress `print` at every tenth step costs the time-stepping programs: `python -m benchmarks.progress`."""

import contextlib
import copy
import inspect
import io
import re
import runpy
import tempfile
import time
from pathlib import Path

import prong
from benchmarks.catalog import load_program, program_names

TIME_LOOP = re.compile(r"^    for (\w+) in range\(steps\):\n", re.MULTILINE)
PRINT = '        if {0} % 10 == 0:\n            print(f"step {{{0}}} of {{steps}}")\n'


def with_a_print(program, folder):
    text = TIME_LOOP.sub(lambda loop: loop[0] + PRINT.format(loop[1]), inspect.getsource(program))
    (path := Path(folder) / f"{program.__name__}.py").write_text(text)
    return runpy.run_path(str(path))["kernel"]


def seconds_of(function, inputs):
    args = copy.deepcopy(inputs)
    with contextlib.redirect_stdout(io.StringIO()):
        start = time.perf_counter()
        function(*args)
    return time.perf_counter() - start


def main():
    with tempfile.TemporaryDirectory() as folder:
        for name in program_names():
            if TIME_LOOP.search(inspect.getsource((program := load_program(name)).kernel)):
                pair = prong.jit(program.kernel, strict=True), prong.jit(with_a_print(program, folder))
                inputs = program.inputs("bench")
                silent, printing = map(
                    min, zip(*([seconds_of(f, inputs) for f in pair] for _ in range(8)), strict=True)
                )
                print(f"{name:24}{silent * 1e3:8.1f} ms{printing * 1e3:8.1f} ms{silent / printing:6.2f}x", flush=True)


if __name__ == "__main__":
    main()
