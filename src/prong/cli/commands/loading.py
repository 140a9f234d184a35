"""Find the function that `FILE.py:FUNCTION` names, by running the file as a module."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from prong.cli.commands import CommandError
from prong.dispatch import Compiled, jit


def compiled_function(target: str, **options: Any) -> Compiled[..., Any]:
    """It keeps the options that its decorator gave it, but for those that are given here."""
    function = _load_function(target)
    settings = function._settings._asdict() if isinstance(function, Compiled) else {}
    try:
        compiled: Compiled[..., Any] = jit(function, **settings | {name: own for name, own in options.items() if own})
    except TypeError as error:
        raise CommandError(str(error)) from None
    return compiled


def _load_function(target: str) -> Any:
    file, _, name = target.rpartition(":")
    if not (file and name):
        raise CommandError(f"{target!r} does not name a function: write FILE.py:FUNCTION")
    found: Any = _load_module(Path(file))
    for part in name.split("."):
        if not hasattr(found, part):
            others = [key for key, value in getattr(found, "__dict__", {}).items() if _is_function(value)]
            raise CommandError(f"{file} has no function `{name}`" + f": it has {', '.join(others)}" * bool(others))
        found = getattr(found, part)
    if not callable(found):
        raise CommandError(f"`{name}` is of type {type(found).__name__}, not a function")
    return found


def describe_failure(error: BaseException, file: str) -> str:
    """The exception, with the last line of `file` that it came through."""
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == file]
    return f"{file}, line {lines[-1]}: " * bool(lines) + f"{type(error).__name__}: {error}"


def _is_function(value: object) -> bool:
    return isinstance(value, FunctionType | partial | Compiled)


def _load_module(path: Path) -> ModuleType:
    try:
        source = path.read_bytes()
    except OSError as error:
        raise CommandError(f"cannot read {path}: {error.strerror}") from None
    file, root, packages = str(path.absolute()), path.resolve().parent, list[str]()
    while (root / "__init__.py").is_file() and root != root.parent:
        root, packages = root.parent, [root.name, *packages]
    name = ".".join([*packages, path.stem])
    module = ModuleType(f"_explained_{name}" if name in sys.modules or name == "__main__" else name)
    module.__file__, module.__package__ = file, ".".join(packages)
    try:
        code = compile(source, file, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        line = f", line {error.lineno}" if isinstance(error, SyntaxError) and error.lineno else ""
        raise CommandError(f"{path}{line}: {type(error).__name__}: {getattr(error, 'msg', error)}") from None
    sys.modules[module.__name__] = module
    try:
        with _as_script(path, root):
            exec(code, module.__dict__)
    except SystemExit:
        raise CommandError(f'{path} exits when imported: put that under `if __name__ == "__main__":`') from None
    except Exception as error:
        raise CommandError(f"the import failed: {describe_failure(error, file)}") from None
    return module


@contextmanager
def _as_script(path: Path, root: Path) -> Iterator[None]:
    """It can import its neighbours, does not see our options, and prints apart from the report."""
    argv, search_path = sys.argv, sys.path
    sys.argv, sys.path = [str(path)], [str(root), str(path.resolve().parent), *search_path, str(Path.cwd())]
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.argv, sys.path = argv, search_path
