"""The functions of SciPy, NumPy and the standard library, as programs that nobody wrote for Prong.

They are staged, and never run. As a script, this file stages them all, and lists the internal errors.
"""

import ast
import importlib
import inspect
import random
import sys
import sysconfig
import traceback
import warnings
from collections import Counter, defaultdict
from pathlib import Path
from types import FunctionType

import numpy as np
import scipy

from prong import CompileError
from prong.abi import references
from prong.compiler.frontend.request import Request
from prong.compiler.frontend.stager import stage
from prong.compiler.ir.verifier import verify
from prong.compiler.pipeline import deep_stack
from prong.dispatch import calls
from prong.target.host import host

# Importing these does nothing but define names.
STANDARD = [
    "argparse", "ast", "base64", "bisect", "calendar", "codecs", "collections", "colorsys", "configparser",
    "contextlib", "copy", "csv", "dataclasses", "datetime", "difflib", "dis", "email.utils", "enum", "fnmatch",
    "fractions", "functools", "gettext", "graphlib", "heapq", "inspect", "ipaddress", "json", "locale", "logging",
    "numbers", "pathlib", "pickle", "pickletools", "plistlib", "posixpath", "pprint", "quopri", "random", "re", "shlex",
    "statistics", "string", "tarfile", "textwrap", "tokenize", "traceback", "typing", "unittest", "urllib.parse",
    "uuid", "zipfile", "_pydecimal", "_pyio",
]  # fmt: skip
NUMERICAL = ["numpy", "numpy.ma", "numpy.polynomial", "scipy.linalg", "scipy.special", "scipy.signal", "scipy.stats"]
MORE = [
    f"scipy.{name}"
    for name in ["cluster", "constants", "fft", "integrate", "interpolate", "io", "ndimage", "optimize", "spatial"]
]

KINDS = {
    "vector": lambda: np.linspace(1, 2, 5),
    "matrix": lambda: np.eye(3) + 1,
    "float": lambda: 0.5,
    "int": lambda: 3,
    "indices": lambda: np.arange(4),
    "complex": lambda: np.ones(4) * 1j,
    "bool": lambda: True,
    "tuple": lambda: (2, 3),
    "list": lambda: [1.0, 2.5],
    "str": lambda: "ab",
    "None": lambda: None,
    "function": lambda: np.sin,
}
PLAUSIBLE = ("vector", "matrix", "float", "int")


def functions_of(packages):
    """Those of the packages and of the modules that they load, with methods and what decorators wrap."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for package in packages:
            importlib.import_module(package)
    prefixes = tuple(f"{package}." for package in packages)
    modules = [module for name, module in sorted(sys.modules.items()) if f"{name}.".startswith(prefixes)]
    members = [member for module in modules for member in vars(module).values()]
    members += [method for cls in members if issubclass(type(cls), type) for method in vars(cls).values()]
    members += [inspect.getattr_static(member, "__wrapped__", None) for member in members]
    found = {member.__code__: member for member in members if type(member) is FunctionType}
    return [found[code] for code in sorted(found, key=lambda c: (c.co_filename, c.co_firstlineno, c.co_qualname))]


def draw_kinds(function, rng):
    """For each parameter that has no default: all of one plausible kind, and then a mixture of any."""
    parameters = references.parameters_of(function).parameters.values()
    names = [p.name for p in parameters if p.default is p.empty and p.kind is not p.VAR_KEYWORD]
    draws = [dict.fromkeys(names, kind) for kind in PLAUSIBLE]
    draws += [{name: rng.choice(kinds) for name in names} for kinds in (PLAUSIBLE, list(KINDS), list(KINDS))]
    return list({tuple(draw.values()): draw for draw in draws}.values())


def is_staged(function, kinds):
    """False if it is refused. Any exception is an internal error."""
    parameters = references.parameters_of(function).parameters
    named = {name: KINDS[kind]() for name, kind in kinds.items()}
    by_position = [name for name in named if parameters[name].kind is not inspect.Parameter.KEYWORD_ONLY]
    values = calls.bind(function, tuple(map(named.pop, by_position)), named)
    with warnings.catch_warnings(), deep_stack():
        warnings.simplefilter("ignore")
        try:
            verify(stage(Request(function, dict(zip(parameters, values, strict=True)), host())).function)
        except CompileError as refusal:
            assert str(refusal)
            return False
    return True


def source_files():
    standard = Path(sysconfig.get_path("stdlib"))
    files = [*standard.glob("*.py"), *standard.glob("asyncio/*.py")]
    for package in (np, scipy):
        files += [path for path in Path(package.__file__).parent.rglob("*.py") if "tests" not in path.parts]
    return sorted(files)


def definitions_in(path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(path.read_bytes())
    return [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.Lambda)]


def main(share=1.0):
    rng, counts, errors = random.Random(0), Counter(), defaultdict(list)
    functions = functions_of([*STANDARD, *NUMERICAL, *MORE])
    for function in (functions := [function for function in functions if rng.random() < share]):
        for kinds in draw_kinds(function, rng):
            try:
                counts["staged" if is_staged(function, kinds) else "refused"] += 1
            except Exception as error:
                counts["internal errors"] += 1
                frames = [frame for frame in traceback.extract_tb(error.__traceback__) if "prong" in frame.filename]
                place = f"{type(error).__name__} at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""
                errors[place].append(f"{function.__module__}.{function.__qualname__} {kinds}: {error!r:.200}")
    for place, examples in errors.items():
        print(f"{len(examples)} times {place}", *examples[:2], sep="\n    ")
    print(f"{len(functions)} functions; calls: {dict(counts)}")
    return bool(errors)


if __name__ == "__main__":
    sys.exit(main(*map(float, sys.argv[1:])))
