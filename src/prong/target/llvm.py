"""Turn LLVM IR text into an object file.

Each module is compiled in an LLVM context of its own, and nothing touches LLVM's global options, so Numba can share
the process. LLVM lets threads work in separate contexts at once, so the two long calls go round llvmlite's lock.
"""

import ctypes
import marshal
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from contextvars import copy_context
from dataclasses import astuple
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
from llvmlite.binding import ffi

from prong.target import locks, memo
from prong.target.description import ObjectCode, Target

_TEXT_FOR_A_THREAD = 5_000  # characters: some milliseconds of work


class Effort(Enum):
    LEAST = auto()
    CODEGEN = auto()  # good code from the IR as it is written
    FULL = auto()


def toolchain(target: Target) -> tuple[object, ...]:
    """All that the machine code for a text depends on, besides this file."""
    return llvmlite.__version__, llvm.llvm_version_info, astuple(target)


def object_code(text: str, target: Target, effort: Effort = Effort.FULL) -> ObjectCode:
    with locks.LLVM:
        return _object_code(text, target, effort)


def object_codes(
    texts: Sequence[str], target: Target, threads: int, effort: Effort = Effort.FULL, folder: str = "kernels"
) -> tuple[ObjectCode, ...]:
    """Those that the cache lacks are compiled on several threads."""
    tools = effort.name, toolchain(target), Path(__file__).read_bytes(), marshal.version
    pending, done, errors = sorted(texts, key=len), dict[str, ObjectCode](), list[BaseException]()

    def build(text: str) -> bytes:
        return marshal.dumps(tuple(_object_code(text, target, effort)))

    def work() -> None:
        try:
            while not errors and (text := next(longest_first, None)):
                done[text] = ObjectCode(
                    *marshal.loads(memo.remembered(folder, (text, tools), partial(build, text), False))
                )
        except BaseException as error:
            errors.append(error)

    longest_first, count = reversed(pending), min(threads, len(texts), sum(map(len, texts)) // _TEXT_FOR_A_THREAD)
    helpers = [threading.Thread(target=copy_context().run, args=(work,)) for _ in range(count - 1)]
    with locks.LLVM:
        with suppress(RuntimeError):  # the system, or an interpreter that is ending, refuses a thread
            for helper in helpers:
                helper.start()
        work()
        for helper in filter(threading.Thread.is_alive, helpers):
            helper.join()
    if errors:
        raise errors[0]
    return tuple(done[text] for text in texts)


def _object_code(text: str, target: Target, effort: Effort) -> ObjectCode:
    with _prepared(text, target, effort) as (module, machine), ffi.OutputString() as error:
        values = [*module.functions, *module.global_variables]
        declared = tuple(value.name for value in values if value.is_declaration)
        defined = tuple(value.name for value in values if not value.is_declaration)
        exported = tuple(value.name for value in values if not value.is_declaration and _is_exported(value))
        if not (buffer := ffi.lib.LLVMPY_TargetMachineEmitToMemory._cfn(machine, module, True, error)):
            raise RuntimeError(str(error))
        contents = ctypes.string_at(ffi.lib.LLVMPY_GetBufferStart(buffer), ffi.lib.LLVMPY_GetBufferSize(buffer))
        ffi.lib.LLVMPY_DisposeMemoryBuffer(buffer)
        return ObjectCode(contents, declared, defined, exported)


def assembly(text: str, target: Target) -> str:
    with locks.LLVM, _prepared(text, target, Effort.FULL) as (module, machine):
        return str(machine.emit_assembly(module))


def target_machine(target: Target, level: int = 2) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    if target.is_windows:
        # LLVM links ELF files in memory best. For Windows they get no table of offsets, so addresses have 64 bits.
        kind = llvm.Target.from_triple(f"{target.triple}-elf")
        return kind.create_target_machine(target.cpu, target.features, level, reloc="static", codemodel="large")
    # The linker keeps a module's sections together, so the small code model reaches all of them.
    kind = llvm.Target.from_triple(target.triple)
    return kind.create_target_machine(target.cpu, target.features, level, reloc="pic", codemodel="small")


@contextmanager
def _prepared(text: str, target: Target, effort: Effort) -> Iterator[tuple[Any, Any]]:
    """A module that is ready for code generation, with its target machine."""
    with (
        closing(llvm.create_context()) as context,
        closing(target_machine(target, 0 if effort is Effort.LEAST else 2)) as machine,
        closing(llvm.parse_assembly(text, context)) as module,
    ):
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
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
                ffi.lib.LLVMPY_RunNewModulePassManager._cfn(passes, module, builder)
            finally:
                # `close` would find the empty `_dispose` of the manager's first base class, and leak the pipeline.
                llvm.newpassmanagers.NewPassManager._dispose(passes)
                passes.detach()


def _is_exported(value: Any) -> bool:
    hidden = (llvm.Linkage.internal, llvm.Linkage.private, llvm.Linkage.available_externally, llvm.Linkage.appending)
    return value.linkage not in hidden
