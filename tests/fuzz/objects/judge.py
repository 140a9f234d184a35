"""Compile and run a case with objects, and compare all that a caller can see with Python. This may crash."""

import re
import sys
import warnings
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

import prong
from conformance.oracle import outcome
from fuzz.judge import PASSES, describe
from fuzz.objects.case import IMPORTS, ObjectCase
from fuzz.objects.rehearsal import UnfairError, rehearse
from likeness import behaviour
from prong.compiler.frontend.library.containers import collector

# Each version of Python has its own words for these.
BY_ZERO = re.compile(r"(float |integer )?(floor )?(division or modulo|division|modulo) by zero|float modulo")


@contextmanager
def _loaded(source, folder):
    """The function `f`, from a file of its own, because Prong reads the source."""
    path = Path(folder) / f"objects_{hash(source) % 2**64:x}.py"
    path.write_text(f"{IMPORTS}\n{source}\n")
    module = sys.modules[path.stem] = ModuleType(path.stem)
    module.__file__ = str(path)
    try:
        exec(compile(path.read_text(), path, "exec"), vars(module))
        yield module.f
    finally:
        del sys.modules[path.stem]


class ObjectTrial:
    def __init__(self, case, folder, _tell):
        self._case, self._folder = case, folder

    def verdict(self):
        """A status and its detail."""
        case = self._case
        try:
            errors = [rehearse((IMPORTS, case.source), partial(case.arguments, turn=turn)) for turn in case.turns]
        except UnfairError as reason:
            return "skipped", str(reason)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with _loaded(case.source, self._folder) as function:
                failure = _failure(function, case)
        return failure or (("raised", repr(errors[0])) if errors[0] else ("agreed", ""))


def _failure(function, case):
    """Or the refusal; None if every call is like Python's."""
    compiled = prong.jit(function, strict=True)
    for turn in case.turns:
        arguments = partial(case.arguments, function.__globals__, turn)
        with patch.object(collector, "IS_STRESSED", case.is_stressed):
            # Compiling comes first, so that the compiler's own IndexError cannot pass for the program's.
            _, error = outcome(compiled.explain, arguments())
            if isinstance(error, prong.CompileError):
                return "refused", error.summary
            if error:
                return "internal error", describe(error)
            try:
                got = _reworded(behaviour(compiled, arguments(), passing=prong.CompileError))
            except prong.CompileError as error:
                return "refused", error.summary
        wanted = _reworded(behaviour(function, arguments()))
        if parts := [part for part in wanted if wanted[part] != got[part]]:
            want, found = _first_difference(wanted[parts[0]], got[parts[0]])
            return "wrong answer", f"in {', '.join(parts)}, at turn {turn}\nPython: {want}\nProng:  {found}"
    return None


def _reworded(seen):
    if isinstance(seen, dict):
        return {part: _reworded(outline) for part, outline in seen.items()}
    if isinstance(seen, tuple):
        return tuple(map(_reworded, seen))
    return BY_ZERO.sub("division by zero", seen) if isinstance(seen, str) else seen


def _first_difference(wanted, got):
    """The smallest parts of two outlines that show it."""
    if isinstance(wanted, tuple) and isinstance(got, tuple) and len(wanted) == len(got) and wanted[0] == got[0]:
        pair = next(pair for pair in zip(wanted, got, strict=True) if pair[0] != pair[1])
        if isinstance(pair[0], tuple):
            return _first_difference(*pair)
    return wanted, got


def confirm(function, bindings, **options):
    """The last line of a failure's script."""
    parameters = function.__code__.co_varnames[: function.__code__.co_argcount]
    case = ObjectCase(f"def f({', '.join(parameters)}): pass", bindings, None, **options)
    status, detail = _failure(function, case) or ("agreed", "")
    assert status in PASSES, f"{status}: {detail}"
