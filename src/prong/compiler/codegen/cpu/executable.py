"""Compile a module to machine code, and say how to call it in terms that need no compiler."""

from collections.abc import Iterable

from prong.abi.artifact import FailureRecord, HostBinary
from prong.abi.frame import ENTRY
from prong.compiler.codegen.common import FailureSite, scalar_of
from prong.compiler.codegen.cpu.module import Module
from prong.compiler.ir.function import Function
from prong.compiler.ir.types import U64, Scalar
from prong.target.llvm import object_codes


def binary_of(function: Function, module: Module, threads: int) -> HostBinary:
    parts = module.with_kernels
    return HostBinary(
        code=object_codes([part.text for part in parts], module.target, threads),
        entry=ENTRY,
        imports=tuple(dict.fromkeys(name for part in parts for name in part.declarations)),
        inputs=_format(map(scalar_of, function.params)),
        outputs=_format(map(scalar_of, function.returns)),
        values_word=module.values_word,
        failures=tuple(map(_failure, module.failures)),
        result_elements=tuple((element.dtype, rank) for element, rank in module.result_elements),
    )


def _failure(site: FailureSite) -> FailureRecord:
    failure, flags = site.failure, tuple(type_.dtype.kind == "b" for type_ in site.types)
    return FailureRecord(failure.error, failure.message, site.span, _format(site.types), flags)


def _format(types: Iterable[Scalar | None]) -> str:
    return "".join("Q" if type_ in (None, U64) else "d" if type_ and type_.is_float else "q" for type_ in types)
