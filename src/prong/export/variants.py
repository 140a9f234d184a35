"""The machine code of an exported function. For each level of processor, it has up to three variants:

usual      for dense arrays, on the assumptions that `jit` would make
dense      for the rest of those
any        for any strides, sizes, alignment and overlap
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from prong.abi.declarations import ArrayType, replaced
from prong.abi.routines import c_functions
from prong.abi.routines.table import Convention
from prong.abi.signature.keys import NARROW
from prong.compiler.frontend.request import SMALL_EXTENTS, Request, Specialization
from prong.compiler.frontend.stager import stage
from prong.compiler.ir.native import routine_of
from prong.compiler.ir.queries import walk
from prong.compiler.ir.statements import Call
from prong.compiler.ir.types import MAX_EXTENT
from prong.compiler.pipeline import deep_stack
from prong.dispatch import calls
from prong.dispatch.declared import GENERAL, Declared, compile_declared, name_of_leaf, request_for
from prong.dispatch.variant_loader import VariantLoader
from prong.errors import CompileError
from prong.export.interface import Interface
from prong.export.sizing import dense_examples
from prong.target.description import Target
from prong.target.host import host

_V2 = "+sse4.2"
_V3 = f"{_V2},+avx2,+fma,+f16c"
_X86_LEVELS = {"x86-64-v2": _V2, "x86-64-v3": _V3, "x86-64-v4": f"{_V3},+avx512f"}
_USUAL = Specialization(extents=SMALL_EXTENTS)
SORTS = ("sort_", "argsort_", "partition", "argpartition")  # the routines that `sorting.c` has


class Variant(NamedTuple):
    level: int
    declared: Declared


def levels() -> list[Target]:
    """From the oldest. `runtime.c` tells which the processor has. The schedules suit this machine's cores and cache."""
    triple = host().triple
    if host().is_arm:
        is_apple = "apple" in triple
        processors = {"apple-m1" if is_apple else "generic": ""}
        triple = "arm64-apple-macosx11.0.0" if is_apple else triple
    else:
        processors = _X86_LEVELS
    return [
        replace(host(), triple=triple, cpu=cpu, features=own, memory_bytes=MAX_EXTENT)
        for cpu, own in processors.items()
    ]


def compile_variants(loader: VariantLoader, interface: Interface) -> list[Variant]:
    """In the order in which a call tries them."""
    bound, memory, targets = interface.bound, np.zeros(4, np.int64), levels()
    types = bound.args, list(bound.kwargs.values())

    def arguments(values: Any) -> tuple[Any, ...]:
        return calls.bind(loader.function, values[0], dict(zip(bound.kwargs, values[1], strict=True)))

    def request(examples: Any, level: int, kind: Specialization) -> Request:
        return request_for(loader, arguments(types), arguments(examples), targets[level], kind)

    def variant(examples: Any, level: int, kind: Specialization) -> Variant:
        _check_self_contained(declared := compile_declared(loader, request(examples, level, kind)))
        return Variant(level, declared)

    def awkward(part: Any) -> Any:
        if isinstance(part, ArrayType):
            return part.awkward(memory)
        return type(part)(NARROW) if type(part) in (int, np.int64) and abs(part) < NARROW else part

    with deep_stack(), np.errstate(all="ignore"):
        dense, variants = dense_examples(types, lambda examples: stage(request(examples, 0, _USUAL))), []
    for level in range(len(targets)):
        variants.append(usual := variant(dense, level, _USUAL))
        for examples in [dense] * bool(usual.declared.compilation.function.assumptions) + [replaced(types, awkward)]:
            try:
                variants.append(variant(examples, level, GENERAL))
            except CompileError as refusal:
                interface.limits.setdefault(refusal.summary, refusal)
    return variants


def _check_self_contained(declared: Declared) -> None:
    statements = (own for function in declared.compilation.function.with_callees for own in walk(function.body))
    if needy := [own for own in statements if isinstance(own, Call) and _needs_python(own)]:
        span = next((own.span for own in needy if own.span.line), None)
        summary = "this cannot be exported, because it calls code in Python, NumPy or SciPy"
        if span is None:
            declared.refuse(summary)
        raise CompileError(summary, at=span, fix="do it before or after the function that is exported")
    for leaf in (leaf for leaf in declared.artifact.written if leaf >= len(declared.call.leaves)):
        name = name_of_leaf(declared, leaf)
        declared.refuse(
            f"`{name}` is written, and an exported function's globals are frozen", "pass it as an argument", name
        )
    if declared.compilation.staged.has_effects:
        declared.refuse("an exported function cannot draw random numbers", "draw them outside, and pass them in")


def _needs_python(call: Call) -> bool:
    if call.callee != "native":
        return call.callee.startswith("ufunc")
    name = call.attributes["routine"]
    return not (
        routine_of(call).convention is Convention.OPENBLAS or name in c_functions.C_LIBRARY or name.startswith(SORTS)
    )
