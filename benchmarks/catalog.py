"""Find the programs, and build each one's kernel for a compiler."""

import importlib
import inspect
from pathlib import Path

TWIN = "twin"
LABELS = {"prong": "Prong", "numpy": "NumPy", "numba": "Numba", TWIN: "twin"}


def program_names():
    return sorted(path.stem for path in (Path(__file__).parent / "programs").glob("*.py"))


def load_program(name):
    """A module with `kernel`, `inputs(size)` and `STYLE`, which is "array" or "loops"."""
    return importlib.import_module(f"benchmarks.programs.{name}")


def build(compiler, name):
    """The kernel to time. For Numba this rebinds the program's functions, so call it in a process of its own."""
    if compiler == TWIN:
        return importlib.import_module(f"benchmarks.numba_tuned.{name}").kernel
    program = load_program(name)
    if compiler == "prong":
        import prong

        return prong.jit(program.kernel)
    if compiler == "numba":
        import numba

        for attribute, value in list(vars(program).items()):
            if inspect.isfunction(value) and attribute != "inputs":
                setattr(program, attribute, numba.njit(value))
    return program.kernel
