"""Compile and run one case, and compare it with the uncompiled function. This may crash: see worker.py."""

import importlib.util
import signal
import traceback
from contextlib import contextmanager, nullcontext
from pathlib import Path

import prong
from conformance.oracle import kinds, mismatch, outcome, public_type
from fuzz.case import IMPORTS
from fuzz.latitude import Latitude
from fuzz.schedules import Step
from support import small_grains, threads

PROGRAM_ERRORS = (IndexError, ValueError, ZeroDivisionError, OverflowError, TypeError, UnboundLocalError)
PYTHON_SECONDS = 2  # shrinking can make a `while` loop endless


class _TooSlowError(Exception):
    pass


@contextmanager
def _time_limit():
    def stop(*_):
        raise _TooSlowError

    signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, PYTHON_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def load(source, folder):
    """The function `f`, from a file of its own, because Prong reads the source."""
    path = Path(folder) / f"program_{hash(source) % 2**64:x}.py"
    path.write_text(f"{IMPORTS}\n{source}\n")
    module = importlib.util.module_from_spec(importlib.util.spec_from_file_location(path.stem, path))
    exec(compile(path.read_text(), path, "exec"), vars(module))
    return module.f


class Trial:
    """`tell` hears of each step before it is tried and after, so that a crash leaves a record."""

    def __init__(self, case, folder, tell):
        self._case, self._tell = case, tell
        self._function = load(case.source, folder)
        schedule = self._schedule if isinstance(case.schedule, tuple) else case.schedule
        self._options = {"schedule": schedule, "fp": case.fp, "device": case.device}
        self._want_args = case.arguments()
        with _time_limit():
            self._want, self._want_error = outcome(self._function, self._want_args)

    def _schedule(self, s):
        self._tell("schedule", None)
        for step in self._case.schedule:
            lines = step.aims(s.loop_names, s.array_names, self._case.source) if isinstance(step, Step) else [step]
            for line in lines:
                self._tell("trying", line)
                try:
                    exec(line, {"s": s})
                    break
                except prong.ScheduleError:
                    self._tell("refused", line)

    @contextmanager
    def _threads(self):
        with threads(self._case.threads), small_grains() if self._case.has_small_grains else nullcontext():
            yield

    def verdict(self):
        """A status and its detail."""
        if self._want_error and not isinstance(self._want_error, PROGRAM_ERRORS):
            return "skipped", repr(self._want_error)
        compiled, args = prong.jit(self._function, **self._options), self._case.arguments()
        with self._threads():
            # Compiling comes first, so that the compiler's own IndexError cannot pass for the program's.
            report, error = outcome(compiled.explain, args)
            if isinstance(error, prong.CompileError) and not isinstance(error, prong.ScheduleError):
                return "refused", error.summary
            if error:
                return "internal error", _describe(error)
            self._tell("taken", report.schedule)
            if self._case.replays and (reason := self._replay(compiled, report.schedule, args)):
                return "internal error", reason
            return self._compare(*outcome(compiled, args), args)

    def _replay(self, compiled, schedule, args):
        """Why the report's schedule does not give the same code, if it does not."""
        exec(schedule, scope := {})
        again = prong.jit(self._function, **{**self._options, "schedule": scope["schedule"]})
        source, error = outcome(again.source, args)
        if error:
            return _describe(error)
        return None if source == compiled.source(*args) else f"the replay gives other code\n{schedule}"

    def _compare(self, got, error, args):
        want, want_error = self._want, self._want_error
        if error and not isinstance(error, PROGRAM_ERRORS):
            return "internal error", _describe(error)
        if error and want_error:
            if isinstance(error, public_type(want_error)) or self._case.schedule != "none":
                return "raised", repr(want_error)
            reason = f"wanted {want_error!r}, got {error!r}"
        elif error or want_error:
            reason = f"wanted a result, got {error!r}" if error else f"wanted {want_error!r}, got a result"
        else:
            reason = mismatch(want, self._want_args, got, args, rounding=False)
            if not reason and kinds(want) != kinds(got):
                reason = f"wanted {want!r:.80}, got {got!r:.80}"
        if not reason:
            return "agreed", ""
        latitude = Latitude(self._case)
        if latitude.reads_unset_memory(want, self._want_args):
            return "skipped", "it reads an element of np.empty"
        if isinstance(error, OverflowError) and latitude.has_wide_integers:
            return "skipped", "a Python int outgrows 64 bits"
        if latitude.rounds:
            return "skipped", "a sum is rounded, so its order matters"
        if latitude.has_tied_zeros and not (error or want_error or mismatch(want, self._want_args, got, args, True)):
            return "skipped", "NumPy leaves the sign of a zero open"
        return "wrong answer", reason

    def first_broken_pass(self):
        from prong.debug import first_broken_pass

        def is_right(result, error, arguments):
            return self._compare(result, error, arguments)[0] in ("agreed", "raised", "skipped")

        with self._threads():
            return first_broken_pass(self._function, self._case.arguments, is_right, **self._options)


def _describe(error):
    """The first line says where it was raised, which tells one cause from another."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    trace = "".join(traceback.format_exception(error, limit=-4))
    return f"{type(error).__name__} in {Path(place.filename).name}, {place.name}\n{trace}"
