"""Run the compiler, and reduce what it gives to data that can outlive it."""

from prong.abi.artifact import Artifact, Dependencies, GpuBinary, GuardTrace, HostBinary
from prong.compiler import progress
from prong.compiler.codegen.cpu.executable import binary_of
from prong.compiler.codegen.cpu.module import Module
from prong.compiler.codegen.entry.conditions import conditions_of
from prong.compiler.fallback import compile_with_fallback
from prong.compiler.frontend.request import Request
from prong.compiler.frontend.stager import Attempt
from prong.compiler.ir import fold
from prong.compiler.ir.evaluator import evaluator_text
from prong.compiler.ir.function import Function
from prong.compiler.pipeline import FRONT_END, PIPELINE, Compilation, Options, compile_function, text_after
from prong.target import libraries

_REGISTERED = libraries.bindings()  # as the imports above found them


def translate(request: Request, options: Options) -> tuple[Compilation, Artifact]:
    steps = [FRONT_END, *(step.name for step in PIPELINE), "machine code"]

    def attempt(chosen: Request) -> tuple[Compilation, Artifact]:
        with progress.showing(request.function.__qualname__, steps) as advance:
            compilation = compile_function(chosen, options, lambda *_: advance())
            return compilation, _artifact(compilation)

    return compile_with_fallback(request, attempt)


def ir_text(request: Request, options: Options, after: str | None) -> str:
    return compile_with_fallback(request, lambda chosen: text_after(after, chosen, options))


def _artifact(compilation: Compilation) -> Artifact:
    staged, function, module = compilation.staged, compilation.function, compilation.module
    tested = [fold.all_of(function.assumptions), compilation.is_within_size, function.arena_bytes]
    regions = sorted(set(staged.regions.values()))
    return Artifact(
        binary=_binary(function, module, compilation.options.threads),
        recipe=staged.recipe,
        slots=tuple(staged.slots),
        written=tuple(staged.written),
        regions=tuple(tuple(leaf for leaf, own in staged.regions.items() if own == region) for region in regions),
        has_overlap=staged.has_overlap,
        tables=tuple(staged.tables.items()),
        test=evaluator_text(function.inputs[: len(function.params) + 1], tested),
        choices=compilation.choices,
        conditions=conditions_of(function, compilation.is_within_size, module.target) if module.cuda is None else None,
    )


def _binary(function: Function, module: Module, threads: int) -> HostBinary | GpuBinary:
    if module.cuda is None:
        return binary_of(function, module, threads)
    from prong.compiler.codegen.cuda.generate import gpu_binary_of

    return gpu_binary_of(function, module, threads)


def dependencies_of(compilation: Compilation) -> Dependencies | None:
    """None if the code may depend on how NumPy was patched earlier, which another process could not check."""
    if not libraries.bindings() >= _REGISTERED:
        return None
    staged = compilation.staged
    *attempts, last = staged.attempts
    last = last._replace(answers={**last.answers, compilation.is_within_size: True})
    return Dependencies(staged.guards, staged.unguarded, tuple(map(_trace, [*attempts, last])))


def _trace(attempt: Attempt) -> GuardTrace:
    return GuardTrace(
        evaluator_text(attempt.params, list(attempt.answers)),
        tuple(attempt.slots),
        tuple(attempt.answers.values()),
        attempt.leaf_count,
        tuple(attempt.written),
        tuple(attempt.overlaps),
    )
