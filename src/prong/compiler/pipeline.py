"""The whole compiler, as one list of passes."""

import gc
import os
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import prong.compiler.frontend.library  # noqa: F401 - fills the registry
from prong.abi.artifact import Choices
from prong.compiler.analysis.workload import SMALL_CALL, iterations_of, most_iterations
from prong.compiler.builder.editor import name_loops
from prong.compiler.codegen.cpu.generate import generate
from prong.compiler.codegen.cpu.module import Module
from prong.compiler.frontend.library.float_errors.handling import is_signal
from prong.compiler.frontend.request import Request
from prong.compiler.frontend.stager import Staged, stage
from prong.compiler.ir import fold
from prong.compiler.ir.evaluator import evaluator
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Fork
from prong.compiler.ir.nodes import TRUE, Node, is_scalar, variables_in
from prong.compiler.ir.printer import print_function
from prong.compiler.ir.queries import is_on_gpu, walk
from prong.compiler.ir.summation import REORDERING_MODES
from prong.compiler.ir.types import CUDA, HOST, MemType
from prong.compiler.ir.verifier import verify
from prong.compiler.passes.cleanup.forkify import forkify
from prong.compiler.passes.cleanup.hoisting import hoist
from prong.compiler.passes.cleanup.simplify import simplify
from prong.compiler.passes.derivatives.differentiate import differentiate
from prong.compiler.passes.legalize.gcm import gcm
from prong.compiler.passes.legalize.roots import add_roots
from prong.compiler.passes.memory.add_mem import add_mem
from prong.compiler.passes.memory.mem_sep import mem_sep
from prong.compiler.passes.parallel.fma import contract_sums
from prong.compiler.passes.parallel.fuse_cooperation import fuse_cooperation
from prong.compiler.passes.parallel.narrowing import narrow_carries
from prong.compiler.passes.parallel.speculation import speculate
from prong.compiler.passes.parallel.split_reductions import split_reductions
from prong.compiler.passes.parallel.spreading import spread_loops
from prong.compiler.passes.parallel.widening import widen_kernels
from prong.compiler.schedule.automatic.search import search
from prong.compiler.schedule.callees import as_one_function
from prong.compiler.schedule.devices import assign_devices
from prong.compiler.schedule.state import State
from prong.compiler.schedule.steps import Schedule
from prong.errors import CompileError, ScheduleError
from prong.target.description import Target

FRONT_END = "frontend"
SCHEDULE_TRANSFORMS = (
    "fork-fusion", "fork-split", "fork-coalesce", "fork-dim-merge", "fork-chunk", "fork-extend",
    "fork-interchange", "fork-unroll", "fork-peel", "fork-fission", "fork-bufferize", "privatize",
    "scalarize", "pack", "promote", "band", "private-copies", "fork-skew", "transpose", "stream", "blas",
    "forward", "version", "arbitrate", "precheck", "shrink", "reuse", "window", "cap", "unclip", "segment",
    "slide", "tabulate", "atomic-updates", "scan", "sort-updates",
)  # fmt: skip
_PACKAGE = os.path.dirname(os.path.dirname(__file__))  # an error from elsewhere comes from the user's schedule
_OBJECTS_BETWEEN_COLLECTIONS = 200_000
_STACK_DEPTH = 20_000  # the walks are recursive, and expressions nest as deep as a function is long


@dataclass(frozen=True)
class Options:
    schedule: Callable[[Schedule], object] | Literal["none"] | None = None
    uses_arena: bool = True
    threads: int = 1  # that may run LLVM at once
    numbers: tuple[float, ...] = ()  # of the call to schedule for, in place of the example's
    reversals: tuple[str, ...] | None = None  # of the scheduler's usual choices, in place of a search


@dataclass
class Compilation:
    staged: Staged
    options: Options
    target: Target
    asked_device: str
    fp: str | None
    schedule: str = ""
    seconds: dict[str, float] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    loop_names: set[str] = field(default_factory=set)  # as written, before any has folded away
    choices: Choices = field(default_factory=Choices)
    other_choices: list[str] = field(default_factory=list)  # that could be reversed too, the most promising first
    cycles: float = 0.0  # by the model, where the sizes were known
    is_within_size: Node = TRUE  # whether a call is small enough for the schedule
    is_lasting: bool = True  # so it may be kept on disk
    module: Module = field(init=False)

    @property
    def function(self) -> Function:
        return self.staged.function

    @property
    def device(self) -> str:
        """Of the loops that no step places."""
        return HOST if self.options.schedule == "none" else self.asked_device


@dataclass(frozen=True)
class Pass:
    name: str
    run: Callable[[Compilation], None]
    reorders: bool = False  # so `schedule="none"` leaves it out
    includes: tuple[str, ...] = ()  # the transforms that it calls


class _ScheduleDoesNotFit(CompileError):
    def __init__(self, lead_in: str, refusal: ScheduleError) -> None:
        super().__init__(refusal.summary)
        self.lead_in = lead_in


Observer = Callable[[Pass, Compilation], object]


def _each(run: Callable[[Function], object]) -> Callable[[Compilation], None]:
    return lambda compilation: compilation.function.apply_to_all(run)


def _schedule(compilation: Compilation) -> None:
    sizes = _sizes_for(compilation)
    with as_one_function(compilation.function):
        _take_steps(compilation, sizes)
    assign_devices(compilation.function, compilation.device)


def _sizes_for(compilation: Compilation) -> dict[Node, float]:
    """The call's numbers, if it is large enough for the scheduler to go by. The code then assumes no far larger one."""
    staged, options = compilation.staged, compilation.options
    is_automatic = options.schedule is None or (callable(options.schedule) and staged.has_overlap)
    is_chosen = is_automatic and compilation.device == HOST and staged.numbers
    if not is_chosen or (iterations := iterations_of(staged.function)) is None:
        return {}
    # They are kept in the cache, so a float that no loop's extent needs is left out.
    extents = (dim.extent for fork in walk(staged.function.body) if isinstance(fork, Fork) for dim in fork.dims)
    needed = set[Node](variables_in([iterations, *extents]))
    needed |= {param for param in staged.numbers if is_scalar(param) and not param.scalar.is_float}
    values = options.numbers or [value if param in needed else 0 for param, value in staged.numbers.items()]
    numbers = dict(zip(staged.numbers, values, strict=True))
    (now,) = evaluator([*numbers], [iterations])(*numbers.values())
    compilation.is_within_size = iterations <= most_iterations(now)
    compilation.choices = Choices(tuple(numbers.values()))
    return {param: value for param, value in numbers.items() if param in needed and now > SMALL_CALL}


def _take_steps(compilation: Compilation, sizes: Mapping[Node, float]) -> None:
    staged, schedule = compilation.staged, compilation.options.schedule
    state = State(staged.function, compilation.target, staged.sources, compilation.loop_names)
    state.is_aligned, state.device = staged.is_aligned, compilation.device
    state.fp, state.remarks = compilation.fp, compilation.remarks
    if callable(schedule) and staged.has_overlap:
        compilation.remarks.append("the schedule was not applied, because the arguments overlap")
    elif callable(schedule):
        _follow(schedule, state)
    if schedule == "none":
        if compilation.asked_device != HOST:
            compilation.remarks.append('the loops run on the CPU, because schedule="none" keeps them in order')
        Schedule(state).done()
    elif not state.is_complete:
        state, reversals, compilation.other_choices, compilation.cycles = search(
            state, sizes, compilation.options.reversals
        )
        compilation.choices = compilation.choices._replace(reversals=tuple(sorted(reversals)))
    state.finish(promotes=schedule != "none")
    vars(staged.function).update(vars(state.function))  # the best rollout may have had a copy
    compilation.remarks = state.remarks
    compilation.schedule = state.source
    staged.function.rewrites["schedule"] += len(state.lines)


def _follow(schedule: Callable[[Schedule], object], state: State) -> None:
    is_recorded, signals = _is_recorded(schedule), any(map(is_signal, walk(state.function.body)))
    state.is_by_hand = not is_recorded
    try:
        schedule(Schedule(state))
    except ScheduleError as refusal:
        if is_recorded:
            raise _ScheduleDoesNotFit("the recorded schedule no longer fits", refusal) from None
        if signals:  # it was written for loops that have no such checks
            raise _ScheduleDoesNotFit("under this `np.errstate` the schedule does not fit", refusal) from None
        raise
    state.is_by_hand = False


def _is_recorded(schedule: Callable[[Schedule], object]) -> bool:
    """Whether it opens and closes as the automatic one does in a report. Its steps are then nobody's request."""
    names = getattr(getattr(schedule, "__code__", None), "co_names", ())
    return (names[:1], names[-1:]) == (("fuse_arrays",), ("done",))


def _differentiate(compilation: Compilation) -> None:
    differentiate(compilation.function, reorders=compilation.fp != "exact")


def _contract(compilation: Compilation) -> None:
    if compilation.fp in REORDERING_MODES and compilation.target.has_fma:
        compilation.function.apply_to_all(contract_sums)


PIPELINE = [
    Pass("differentiate", _differentiate),
    Pass("simplify", _each(simplify)),
    Pass("forkify", _each(forkify)),
    Pass("hoist", _each(hoist)),
    Pass("fuse-cooperation", _each(partial(fuse_cooperation, explains=False)), reorders=True),
    Pass("schedule", _schedule, includes=SCHEDULE_TRANSFORMS),
    Pass("fuse-cooperation", _each(fuse_cooperation), reorders=True),
    Pass("spread", _each(spread_loops), reorders=True),
    Pass("speculate", _each(speculate)),
    Pass("widen", lambda c: c.function.apply_to_all(lambda f: widen_kernels(f, c.target.gpu)), reorders=True),
    Pass("split-reductions", _each(split_reductions), includes=("clean-monoid-reduces",)),
    Pass("simplify", _each(simplify)),
    Pass("contract", _contract, reorders=True),
    Pass("narrow", _each(narrow_carries)),
    Pass("gcm", lambda c: c.function.apply_to_all(lambda f: gcm(f, c.target.gpu, c.options.uses_arena))),
    Pass("roots", lambda c: add_roots(c.function)),
    Pass("add-mem", _each(add_mem)),
    Pass("mem-sep", _each(mem_sep)),
]
# (earlier, later, why): some run of the first comes before some run of the second. A test holds the list to this.
ORDER = [
    ("differentiate", "simplify", "no other pass knows its operations, or the functions that are rules"),
    ("simplify", "forkify", "a counter is recognized in its folded form"),
    ("forkify", "schedule", "counters must be indices before dependences are asked for"),
    ("hoist", "schedule", "the model would count such a loop in every iteration"),
    ("fuse-cooperation", "schedule", "a step that cuts a loop would part its calls"),
    ("schedule", "fuse-cooperation", "fused and unrolled loops bring more calls together"),
    ("schedule", "spread", "the steps do not look after its marks"),
    ("schedule", "speculate", "it acts on lanes, and must know which loops are on threads"),
    ("schedule", "split-reductions", "it cuts the forks that are on threads, in whole vectors"),
    ("schedule", "widen", "it cuts kernels, which the schedule has chosen"),
    ("widen", "split-reductions", "its pieces are pairwise sums too"),
    ("spread", "split-reductions", "a spread sum has longer blocks"),
    ("split-reductions", "simplify", "the pieces leave clamps that the ranges decide"),
    ("simplify", "contract", "a dead use of an accumulator would hide that it is only a sum"),
    ("contract", "narrow", "casts round a carried value hide its reduction"),
    ("narrow", "gcm", "passes before it rewrite array values, and it leaves none"),
    ("gcm", "roots", "a value is live by where it is placed"),
    ("gcm", "add-mem", "tokens order loads and stores"),
    ("add-mem", "mem-sep", "it splits those tokens"),
]
PASS_NAMES = list(dict.fromkeys(name for step in PIPELINE for name in (*step.includes, step.name)))


def compile_function(request: Request, options: Options, observe: Observer = lambda *_: None) -> Compilation:
    """`observe` is called after the front end and after each pass."""
    try:
        return _compile(request, options, observe)
    except _ScheduleDoesNotFit as misfit:
        name = request.function.__qualname__
        remark = f"{misfit.lead_in} `{name}`, so the automatic one is used: {misfit.summary}"
    code = request.function.__code__
    warnings.warn_explicit(remark, UserWarning, code.co_filename, code.co_firstlineno)
    compilation = _compile(request, replace(options, schedule=None), observe)
    compilation.remarks.append(remark)
    return compilation


def _compile(request: Request, options: Options, observe: Observer) -> Compilation:
    seconds: dict[str, float] = {}
    with deep_stack():
        with _running(FRONT_END, request, seconds):
            compilation = Compilation(
                stage(request), options, request.target, request.device, request.fp, seconds=seconds
            )
            compilation.loop_names = name_loops(
                [s for f in compilation.function.with_callees if not f.is_runtime for s in f.body]
            )
        for step in (Pass(FRONT_END, lambda _: None), *PIPELINE):
            with _running(step.name, request, seconds):
                if not (step.reorders and options.schedule == "none"):
                    step.run(compilation)
                if os.environ.get("PRONG_VERIFY"):
                    verify(compilation.function)
            observe(step, compilation)
        with _running("codegen", request, seconds):
            compilation.module = _generate(compilation, request.terms.marks_lines)
    return compilation


def _generate(compilation: Compilation, marks_lines: bool) -> Module:
    function, fp = compilation.function, compilation.fp
    has_gpu_memory = MemType(CUDA) in (token.type for token in function.mem_in)
    if compilation.asked_device == HOST and not has_gpu_memory and not any(map(is_on_gpu, walk(function.body))):
        return generate(function, compilation.target, fp, marks_lines)
    from prong.compiler.codegen.cuda.generate import generate as generate_for_cuda

    return generate_for_cuda(function, compilation.target, fp, compilation.staged.is_aligned)


def text_after(name: str | None, request: Request, options: Options) -> str:
    """The IR after the last pass that has or includes this name; for None, at the end."""
    if name not in (None, FRONT_END, *PASS_NAMES):
        raise ValueError(f"there is no pass named {name!r}; the passes are {', '.join([FRONT_END, *PASS_NAMES])}")
    texts = []

    def keep(step: Pass, compilation: Compilation) -> None:
        if (name or PIPELINE[-1].name) in (step.name, *step.includes):
            texts.append(print_function(compilation.function))

    compile_function(request, options, keep)
    return texts[-1]


@contextmanager
def _running(name: str, request: Request, seconds: dict[str, float]) -> Iterator[None]:
    start = time.perf_counter()
    try:
        yield
    except CompileError as refusal:
        raise refusal.with_traceback(None) from None
    except Exception as error:
        if traceback.extract_tb(error.__traceback__)[-1].filename.startswith(_PACKAGE):
            error.add_note(f"This is a bug in Prong: `{name}` failed on `{request.function.__qualname__}`.")
        raise
    seconds[name] = seconds.get(name, 0.0) + time.perf_counter() - start


@contextmanager
def deep_stack() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _STACK_DEPTH))
    # Nodes are many and mostly alive, so at its usual pace the collector would scan them again and again.
    pace = gc.get_threshold()
    gc.set_threshold(max(pace[0], _OBJECTS_BETWEEN_COLLECTIONS) if pace[0] else 0, *pace[1:])
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        gc.set_threshold(*pace)
        fold.apply.cache_clear()
