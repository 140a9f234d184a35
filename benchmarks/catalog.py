"""Find the programs, and build each one's kernel for a compiler."""

import importlib
import importlib.util
import inspect
from pathlib import Path

TWIN = "twin"
ROUNDS = [f"{nth}_round" for nth in ("first", "second", "third", "fourth", "fifth")]  # written with no look at Prong
LABELS = {"prong": "Prong", "fast": 'fp="fast"', "numpy": "NumPy", "numba": "Numba", "jax": "JAX", TWIN: "twin"}


def program_names(folder="programs"):
    return sorted(path.stem for path in (Path(__file__).parent / folder).glob("[!_]*.py"))


def load_program(name, folder="programs"):
    """A module with `kernel`, `inputs(size)` for "small" and "bench", and `STYLE`, which is "array" or "loops"."""
    return importlib.import_module(f"benchmarks.{folder}.{name}")


def has_jax_port(name):
    return name in program_names("jax_ports")


def build(compiler, name, folder):
    program = load_program(name, folder)
    if compiler in ("prong", "fast"):
        import prong

        return (
            prong.jit(program.kernel, fp="fast", strict=True)
            if compiler == "fast"
            else prong.jit(program.kernel, strict=True)
        )
    if compiler == "numba":
        return _under_numba(program).kernel
    if compiler == "jax":
        import jax

        jax.config.update("jax_platforms", "cpu")
        jax.config.update("jax_enable_x64", True)
        return load_program(name, "jax_ports").kernel
    return load_program(name, "numba_tuned").kernel if compiler == TWIN else program.kernel


def _under_numba(program):
    """A second copy of the module with every function under `njit`, so that the first still builds the inputs."""
    import numba

    copy = importlib.util.module_from_spec(program.__spec__)
    program.__spec__.loader.exec_module(copy)
    vars(copy).update({name: numba.njit(value) for name, value in vars(copy).items() if inspect.isfunction(value)})
    return copy
