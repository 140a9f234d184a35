"""The whole compiler, as one list of passes."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

import prong.library  # noqa: F401 - fills the registry
from prong.backends.cpu.generate import generate
from prong.backends.cpu.module import Module
from prong.errors import CompileError
from prong.frontend.stager import Request, Staged, stage
from prong.ir.function import Function
from prong.ir.printer import print_function
from prong.ir.verifier import verify
from prong.legalize.gcm import gcm
from prong.memory.add_mem import add_mem
from prong.memory.mem_sep import mem_sep
from prong.runtime.machine import host
from prong.schedule.automatic import schedule_automatically
from prong.schedule.steps import Schedule
from prong.transforms.fork_fusion import fuse_forks
from prong.transforms.fork_split import split_forks
from prong.transforms.forkify import forkify
from prong.transforms.promotion import promote_elements
from prong.transforms.simplify import simplify
from prong.transforms.split_reductions import split_reductions

FRONT_END = "frontend"
_STACK_DEPTH = 20_000  # the walks are recursive, and expressions nest as deep as a function is long


@dataclass(frozen=True)
class Options:
    schedule: Callable[[Schedule], object] | Literal["none"] | None = None
    uses_arena: bool = True


@dataclass
class Compilation:
    staged: Staged
    options: Options
    schedule: str = ""
    seconds: dict[str, float] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    snapshot: str | None = None
    module: Module = field(init=False)

    @property
    def function(self) -> Function:
        return self.staged.function


@dataclass(frozen=True)
class Pass:
    name: str
    run: Callable[[Compilation], None]
    reorders: bool = False  # so `schedule="none"` leaves it out


def _schedule(compilation: Compilation) -> None:
    steps = Schedule(compilation.function, host().vector_bytes)
    if compilation.options.schedule != "none":
        schedule_automatically(steps)
    steps.finish()
    compilation.schedule = steps.source
    compilation.function.rewrites["schedule"] += len(steps.lines)


PIPELINE = [
    Pass("simplify", lambda c: simplify(c.function)),
    Pass("forkify", lambda c: forkify(c.function)),  # counters become indices before dependences are asked for
    Pass("promote", lambda c: promote_elements(c.function), reorders=True),  # accumulators become reductions
    Pass("fork-fusion", lambda c: fuse_forks(c.function), reorders=True),  # needs array statements in one piece
    Pass("fork-split", lambda c: split_forks(c.function)),  # a schedule names each dimension
    Pass("simplify", lambda c: simplify(c.function)),
    Pass("schedule", _schedule),
    Pass("split-reductions", lambda c: split_reductions(c.function)),  # needs the marks for threads and lanes
    Pass("simplify", lambda c: simplify(c.function)),
    Pass("gcm", lambda c: gcm(c.function, c.options.uses_arena)),
    Pass("add-mem", lambda c: add_mem(c.function)),
    Pass("mem-sep", lambda c: mem_sep(c.function)),
]
PASS_NAMES = list(dict.fromkeys(step.name for step in PIPELINE))


def compile_function(request: Request, options: Options, snapshot_after: str | None = None) -> Compilation:
    """With `snapshot_after`, keep the text of the IR after the last pass of that name."""
    names = [FRONT_END, *PASS_NAMES]
    if snapshot_after is not None and snapshot_after not in names:
        raise ValueError(f"there is no pass named {snapshot_after!r}; the passes are {', '.join(names)}")
    seconds: dict[str, float] = {}
    with _deep_stack():
        with _running(FRONT_END, request, seconds):
            compilation = Compilation(stage(request), options, seconds=seconds)
        for step in (Pass(FRONT_END, lambda _: None), *PIPELINE):
            with _running(step.name, request, seconds):
                if not (step.reorders and options.schedule == "none"):
                    step.run(compilation)
                if os.environ.get("PRONG_VERIFY"):
                    verify(compilation.function)
            if step.name == snapshot_after:
                compilation.snapshot = print_function(compilation.function)
        with _running("codegen", request, seconds):
            compilation.module = generate(compilation.function, request.fp)
    return compilation


@contextmanager
def _running(name: str, request: Request, seconds: dict[str, float]) -> Iterator[None]:
    start = time.perf_counter()
    try:
        yield
    except CompileError as refusal:
        raise refusal.with_traceback(None) from None
    except Exception as error:
        error.add_note(f"This is a bug in Prong: `{name}` failed on `{request.function.__qualname__}`.")
        raise
    seconds[name] = seconds.get(name, 0.0) + time.perf_counter() - start


@contextmanager
def _deep_stack() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _STACK_DEPTH))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
