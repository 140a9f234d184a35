"""What to tell a user whose call the library cannot compile: the name of what is missing, and the nearest thing."""

import difflib
import inspect
from collections.abc import Collection
from typing import Any, NoReturn

from prong.library import registry
from prong.staging.context import Context

# Where the nearest function is not the one with the nearest name.
_ADVICE: dict[str | None, str] = {
    "np.lib.stride_tricks.as_strided": "use `np.lib.stride_tricks.sliding_window_view`, `np.broadcast_to` or a slice",
    "np.fromiter": "pass a list comprehension to `np.array`",
    "np.frompyfunc": "use `np.vectorize`, or a loop",
    "np.nditer": "loop over `.flat`, `np.ndenumerate` or `np.ndindex`",
    **dict.fromkeys(("np.matrix", "np.asmatrix"), "use a 2-D array, and `@` for products"),
    **dict.fromkeys(("np.float16", "np.longdouble"), "use `np.float32` or `np.float64`"),
    **dict.fromkeys(
        ("print", "open", "input", "np.load", "np.save"), "do input and output outside the compiled function"
    ),
    "np.row_stack": "use `np.vstack`",
    "np.unique_values": "use `np.unique`",
    "np.packbits": "sum the flags times powers of two, along a last axis of 8",
    "np.sort_complex": "use `np.sort`",
    "np.roots": "use `np.linalg.eigvals` of the companion matrix",
    "sorted": "use `np.sort`",
    "map": "write a loop, or a generator expression",
}


def refuse_function(context: Context, target: Any, label: str) -> NoReturn:
    name, module = getattr(target, "__name__", label), getattr(target, "__module__", None) or ""
    spelled = registry.spelling(target)
    if "random" in module or "random" in label:
        fix: str | None = "draw the numbers outside and pass them in"
    elif spelled in _ADVICE:
        fix = _ADVICE[spelled]
    elif near := _nearest_function(name, (spelled or "np.").removesuffix(name)):
        fix = f"the nearest function that is supported is `{near}`"
    else:
        fix = "call it outside the compiled function, and pass the result in"
    context.refuse(f"`{label or name}` is not supported in compiled code", fix)


def _nearest_function(name: str, prefix: str) -> str | None:
    """Of several with one name, the one from the same module."""
    spellings = sorted(filter(None, map(registry.spelling, registry.FUNCTIONS)), key=lambda s: s.startswith(prefix))
    by_name = {spelled.rpartition(".")[2]: spelled for spelled in spellings if not spelled.startswith("operator.")}
    return next((by_name[near] for near in difflib.get_close_matches(name, by_name, 1, cutoff=0.7)), None)


def refuse_arguments(
    context: Context, target: object, label: str, count: int, keywords: Collection[str], error: TypeError
) -> NoReturn:
    """A call with `count` positional arguments does not fit the parameters that the library has for `target`."""
    parameters = registry.signature_of(target).parameters.values()
    kinds = {parameter.kind for parameter in parameters}
    by_name = [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    by_position = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    unknown = [] if inspect.Parameter.VAR_KEYWORD in kinds else [name for name in keywords if name not in by_name]
    if count > len(by_position) and inspect.Parameter.VAR_POSITIONAL not in kinds:
        unknown += _original_parameters(target)[len(by_position) : count]
    fix = f"it takes {', '.join(f'`{p.name}`' for p in parameters) or 'no arguments'}"
    if not unknown:
        context.refuse(f"this call of `{label}` is not supported: {error}", fix)
    if unknown[0] in by_name:
        context.refuse(f"`{unknown[0]}` of `{label}` is not supported by position", f"write `{unknown[0]}=`")
    if near := difflib.get_close_matches(unknown[0], by_name, 1):
        fix = f"did you mean `{near[0]}`?"
    context.refuse(f"the argument `{unknown[0]}` of `{label}` is not supported", fix)


def _original_parameters(target: Any) -> list[str]:
    try:
        parameters = inspect.signature(target).parameters.values()
    except (TypeError, ValueError):  # older NumPy has no signatures for what it writes in C
        return []
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
