"""Compile a module to machine code, and say how to call it in terms that need no compiler."""

from collections.abc import Iterable

from prong.backends.cpu.emitter import scalar_of
from prong.backends.cpu.module import ENTRY, FailureSite, Module
from prong.ir.function import Function
from prong.ir.types import U64, Scalar
from prong.runtime.executable import Failure, Image
from prong.runtime.machine import object_code


def image_of(function: Function, module: Module) -> Image:
    return Image(
        code=object_code(module.text()),
        entry=ENTRY,
        imports=tuple(module.declarations),
        inputs=_format(map(scalar_of, function.params)),
        outputs=_format(map(scalar_of, function.returns)),
        values_word=module.values_word,
        failures=tuple(map(_failure, module.failures)),
        result_elements=tuple((element.dtype, rank) for element, rank in module.result_elements),
    )


def _failure(site: FailureSite) -> Failure:
    failure, flags = site.failure, tuple(type_.dtype.kind == "b" for type_ in site.types)
    return Failure(failure.error, failure.message, failure.verbatim, site.span, _format(site.types), flags)


def _format(types: Iterable[Scalar | None]) -> str:
    return "".join("Q" if type_ in (None, U64) else "d" if type_ and type_.is_float else "q" for type_ in types)
