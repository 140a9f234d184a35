"""The form of the sample calls, and the inputs that they run on. The tests and the function benchmark share them."""

import ast
import cmath
import importlib
import itertools
import linecache
import math
import operator
import pkgutil
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import prong.compiler.frontend.library  # noqa: F401
from prong.compiler.frontend.library.common import registry

FLOAT = "f8 f4"
INTEGER = "i8 i4 i2 i1 u8 u4 u1"
COMPLEX = "c16 c8"
INEXACT = f"{FLOAT} {COMPLEX}"
REAL = f"{FLOAT} {INTEGER} ?"
ANY = f"{REAL} {COMPLEX}"

MODULES = {"np": np, "math": math, "cmath": cmath, "operator": operator}
# Longer than a vector, and no two alike, so that a wrong axis shows.
SHAPES = {0: (), 1: (37,), 2: (5, 19), 3: (3, 4, 18), 4: (2, 3, 4, 5)}
SPECIAL = [math.nan, math.inf, -math.inf, 0.0, -0.0, 1.0, -1.0]
SCALARS = {
    "f": [*SPECIAL, 0.3, -0.7, 0.5, 2.5, -3.0, 20.25, 710.5, -800.0, 1e-9, 1e-310, 1e300, -1.5e308],
    "i": [0, 1, -1, 2, 3, 7, -12, 18, 20],
    "b": [False, True],
}
SCALARS["c"] = [complex(*parts) for parts in itertools.product([*SPECIAL, 0.3, -2.5, 1e-9, 710.0, -1e300], repeat=2)]


@dataclass(frozen=True)
class Calls:
    """Sample calls, one on each line of `text`. A line is an expression, or statements and then one, joined by `;`.

    A line may use:
        a, b, c     arrays of the dtype and rank under test, all of one shape
        out         another such array, to be written
        m           a boolean array of that shape
        v, w        1-D arrays of that dtype, as long as the last axis
        i           a 1-D int64 array of indices that suit every axis, with repeats and negatives
        x, y        Python numbers of the dtype's kind; a line without arrays runs on a grid of awkward ones
        n           the Python int 3, known only at run time
        AXIS, AXES  a literal axis; or one, a tuple of them, or None

    A line that ends in `# timed` is benchmarked, as is the first one whose outermost call is a given function.
    """

    text: str
    dtypes: str = ANY  # the first is benchmarked
    ranks: tuple[int, ...] = (2, 1, 3)  # the first is benchmarked
    given: str = ""  # uncompiled statements that add inputs or replace them; they may use `rng`
    rounding: bool = False  # floats may differ by rounding; otherwise they match exactly
    inputs: str = "plain special empty"  # special: NaN, infinities and zeros, or the ends of an integer's range
    draws: int = 1  # how many combinations of dtype and rank the default run tries
    elements: int = 10**6  # in `a`, for the benchmark; 0 leaves these lines out of it
    refused: str = ""  # every line must raise a CompileError that contains this text

    @property
    def lines(self):
        return [line.strip() for line in self.text.splitlines() if line.strip()]


def each(form, names):
    """A line of this form for each of the names."""
    return "".join(f"{form.format(name)}\n" for name in names.split())


def groups():
    """The samples, by the name of their file."""
    folder = Path(__file__).with_name("samples")
    names = [module.name for module in pkgutil.iter_modules([str(folder)])]
    return {name: importlib.import_module(f"{__package__}.samples.{name}").SAMPLES for name in names}


def public_functions():
    """What must have a sample, with its spelling: everything registered but Python's builtins."""
    spelled = {target: registry.spelling(target) or "" for target in registry.FUNCTIONS}
    return {target: name for target, name in spelled.items() if "." in name and not name.startswith("operator.")}


def target_of(node):
    """The registry's key for what a call or a subscript names, if it can be told from the text."""
    named = node.func if isinstance(node, ast.Call) else node.value if isinstance(node, ast.Subscript) else None
    if not isinstance(named, ast.Attribute):
        return None
    if not re.fullmatch(rf"({'|'.join(MODULES)})(\.\w+)+", ast.unparse(named)):
        return getattr(np.ndarray, named.attr, None)
    owner = eval(ast.unparse(named.value), dict(MODULES))
    return getattr(np.ufunc if isinstance(owner, np.ufunc) else owner, named.attr, None)


def targets_in(line):
    return [target for node in ast.walk(ast.parse(line)) if (target := target_of(node)) is not None]


def is_available(line):
    """Whether the installed NumPy and Python have every function that the line names."""
    try:
        for name in re.findall(rf"\b(?:{'|'.join(MODULES)})(?:\.\w+)+", line):
            eval(name, dict(MODULES))
    except AttributeError:
        return False
    return True


def with_axes(line, rank):
    """The line, once for each literal that its placeholders can stand for."""
    singles = [*range(rank), *range(-rank, 0)] or [0]
    several = [None, *singles, *([(0, -1), tuple(range(rank))[::-1]] if rank > 1 else [])]
    spelled = (line.replace("AXIS", repr(axis)).replace("AXES", repr(axes)) for axes in several for axis in singles)
    return list(dict.fromkeys(spelled))


def _values(rng, dtype, shape, special):
    if dtype.kind == "c":
        values = np.empty(shape, dtype)
        values.real, values.imag = (_values(rng, values.real.dtype, shape, special) for _ in range(2))
        return values
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind == "f":
        values, awkward = rng.uniform(-3, 3, shape), SPECIAL
    else:
        values, awkward = rng.integers(-9 * (dtype.kind == "i"), 10, shape), [np.iinfo(dtype).min, np.iinfo(dtype).max]
    values = np.asarray(values).astype(dtype)
    if special:
        np.copyto(values, rng.choice(np.array(awkward, dtype), shape), where=rng.random(shape) < 0.25)
    return values


def make_inputs(calls, dtype, shape, special=False):
    """Every name that a line may use, with its value."""
    rng, dtype = np.random.default_rng(len(shape)), np.dtype(dtype)
    length, shortest = (shape[-1], min(shape)) if shape else (1, 1)
    x, y = {"b": (True, False), "f": (0.75, -1.5), "c": (0.75 - 2j, -1.5 + 0.5j)}.get(dtype.kind, (2, 5))
    names = {
        **{name: _values(rng, dtype, shape, special) for name in ("a", "b", "c", "out")},
        **{name: _values(rng, dtype, (length,), special) for name in "vw"},
        "m": np.asarray(rng.random(shape) < 0.5),
        "i": rng.integers(-shortest, shortest, length) if shortest else np.zeros(0, np.int64),
        "x": x,
        "y": y,
        "n": 3,
    }
    scope = {**MODULES, "rng": rng, **names}
    with np.errstate(all="ignore"):
        exec(textwrap.dedent(calls.given), scope)
    return {name: value for name, value in scope.items() if name not in (*MODULES, "rng", "__builtins__")}


def names_in(lines, inputs):
    used = {node.id for line in lines for node in ast.walk(ast.parse(line)) if isinstance(node, ast.Name)}
    return [name for name in inputs if name in used]


def function_of(lines, parameters, _numbers=itertools.count()):  # noqa: B008
    """A function that runs the lines and returns the value of each. Prong finds its source in `linecache`."""
    source = [f"def sample({', '.join(parameters)}):"]
    for number, line in enumerate(lines):
        *statements, last = map(ast.unparse, ast.parse(line).body)
        source += [f"    {statement}" for statement in (*statements, f"result{number} = {last}")]
    source.append(f"    return {', '.join(f'result{number}' for number in range(len(lines)))}")
    text, file = "\n".join(source) + "\n", f"<sample {next(_numbers)}>"
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    scope = {**MODULES, "__name__": "samples"}
    exec(compile(text, file, "exec"), scope)
    return scope["sample"]
