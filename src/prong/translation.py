"""Run the compiler, and reduce what it gives to data that can outlive it."""

from prong import progress
from prong.backends.cpu.executable import image_of
from prong.backends.cpu.module import Module
from prong.cache import libraries
from prong.entry.conditions import conditions_of
from prong.fallback import compile_with_fallback
from prong.frontend.stager import Attempt, Request, Staged
from prong.ir import fold
from prong.ir.evaluator import evaluator_text
from prong.ir.function import Function
from prong.persistence.shelf import Findings, Inquiry
from prong.pipeline import FRONT_END, PIPELINE, Compilation, Options, compile_function, text_after
from prong.variant import Blueprint, Loadable

_REGISTERED = libraries.bindings()  # as the imports above found them


def translate(request: Request, options: Options) -> tuple[Compilation, Blueprint]:
    steps = [FRONT_END, *(step.name for step in PIPELINE), "machine code"]

    def attempt(chosen: Request) -> tuple[Compilation, Blueprint]:
        with progress.showing(request.function.__qualname__, steps) as advance:
            compilation = compile_function(chosen, options, lambda *_: advance())
            return compilation, _blueprint(compilation)

    return compile_with_fallback(request, attempt)


def ir_text(request: Request, options: Options, after: str | None) -> str:
    return compile_with_fallback(request, lambda chosen: text_after(after, chosen, options))


def _blueprint(compilation: Compilation) -> Blueprint:
    staged, function, module = compilation.staged, compilation.function, compilation.module
    tested = [fold.all_of(function.assumptions), function.arena_bytes]
    regions = sorted(set(staged.regions.values()))
    return Blueprint(
        image=_image(function, module),
        recipe=staged.recipe,
        slots=tuple(staged.slots),
        written=tuple(staged.written),
        regions=tuple(tuple(leaf for leaf, own in staged.regions.items() if own == region) for region in regions),
        has_overlap=staged.has_overlap,
        tables=tuple(staged.tables.items()),
        test=evaluator_text(function.inputs[: len(function.params) + 1], tested),
        conditions=conditions_of(function) if module.cuda is None else None,
    )


def _image(function: Function, module: Module) -> Loadable:
    if module.cuda is None:
        return image_of(function, module)
    from prong.backends.cuda.executable import gpu_image_of

    return gpu_image_of(function, module)


def findings_of(staged: Staged) -> Findings | None:
    """None if the code may depend on how NumPy was patched earlier, which another process could not check."""
    if not libraries.bindings() >= _REGISTERED:
        return None
    return Findings(staged.watches, staged.unwatched, tuple(map(_inquiry, staged.attempts)))


def _inquiry(attempt: Attempt) -> Inquiry:
    return Inquiry(
        evaluator_text(attempt.params, list(attempt.answers)),
        tuple(attempt.slots),
        tuple(attempt.answers.values()),
        attempt.leaf_count,
        tuple(attempt.written),
        tuple(attempt.overlaps),
    )
