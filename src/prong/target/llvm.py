"""Turn LLVM IR text into an object file.

Each module is compiled in an LLVM context of its own, and nothing touches LLVM's global options, so Numba can share
the process.
"""

import marshal
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import astuple
from enum import Enum, auto
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from prong.target import locks, memo
from prong.target.description import ObjectCode, Target


class Effort(Enum):
    LEAST = auto()
    CODEGEN = auto()  # good code from the IR as it is written
    FULL = auto()


def toolchain(target: Target) -> tuple[object, ...]:
    """All that the machine code for a text depends on, besides this file."""
    return llvmlite.__version__, llvm.llvm_version_info, astuple(target)


def object_code(text: str, target: Target, effort: Effort = Effort.FULL) -> ObjectCode:
    with _prepared(text, target, effort) as (module, machine):
        values = [*module.functions, *module.global_variables]
        declared = tuple(value.name for value in values if value.is_declaration)
        defined = tuple(value.name for value in values if not value.is_declaration)
        exported = tuple(value.name for value in values if not value.is_declaration and _is_exported(value))
        return ObjectCode(machine.emit_object(module), declared, defined, exported)


def remembered_code(folder: str, text: str, target: Target, effort: Effort) -> ObjectCode:
    """As `object_code`, through the cache."""
    key = text, effort.name, toolchain(target), Path(__file__).read_bytes(), marshal.version
    stored = memo.remembered(folder, key, lambda: marshal.dumps(tuple(object_code(text, target, effort))), False)
    return ObjectCode(*marshal.loads(stored))


def assembly(text: str, target: Target) -> str:
    with _prepared(text, target, Effort.FULL) as (module, machine):
        return str(machine.emit_assembly(module))


def target_machine(target: Target, level: int = 2) -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    # The linker keeps a module's sections together, so the small code model reaches all of them.
    kind = llvm.Target.from_triple(target.triple)
    return kind.create_target_machine(target.cpu, target.features, level, reloc="pic", codemodel="small")


@contextmanager
def _prepared(text: str, target: Target, effort: Effort) -> Iterator[tuple[Any, Any]]:
    """Hold the lock and give a module that is ready for code generation, with its target machine."""
    with (
        locks.LLVM,
        closing(llvm.create_context()) as context,
        closing(target_machine(target, 0 if effort is Effort.LEAST else 2)) as machine,
        closing(llvm.parse_assembly(text, context)) as module,
    ):
        module.triple, module.data_layout = target.triple, str(machine.target_data)
        module.verify()
        if effort is Effort.FULL:
            _optimize(module, machine)
        yield module, machine


def _optimize(module: Any, machine: Any) -> None:
    """Run O2, less the vectorizers and the unroller: Prong has made those choices already."""
    with closing(llvm.create_pipeline_tuning_options(speed_level=2)) as options:
        options.loop_vectorization = False
        options.slp_vectorization = False
        options.loop_interleaving = False
        options.loop_unrolling = False
        with closing(llvm.create_pass_builder(machine, options)) as builder:
            passes = builder.getModulePassManager()
            try:
                passes.run(module, builder)
            finally:
                # `close` would find the empty `_dispose` of the manager's first base class, and leak the pipeline.
                llvm.newpassmanagers.NewPassManager._dispose(passes)
                passes.detach()


def _is_exported(value: Any) -> bool:
    hidden = (llvm.Linkage.internal, llvm.Linkage.private, llvm.Linkage.available_externally, llvm.Linkage.appending)
    return value.linkage not in hidden
