"""Turn LLVM IR text into code that runs on this machine.

    text -> parse, verify -> optimize -> object file -> link -> addresses

Each module is compiled in an LLVM context of its own and linked by a linker of its own. Nothing touches LLVM's
global context, options or symbol table, so Numba can share the process. Linking an object file also sees the calls
that code generation adds (`memcpy`, `pow`), so every unresolved symbol is an exception.

One lock covers all use of LLVM.
"""

from __future__ import annotations

import ctypes
import functools
import marshal
import os
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from string import Template
from typing import Any, NamedTuple, TypeVar

import llvmlite
import llvmlite.binding as llvm

from prong.cache import policy, store
from prong.runtime import locks

T = TypeVar("T")
CACHE_LINE = 64  # bytes

_unused: list[Any] = []  # LLVM objects of collected modules, to be closed in this order


def once(make: Callable[[], T]) -> Callable[[], T]:
    """Cache a function's result. Unlike `functools.cache`, racing threads never call it twice."""
    made: list[T] = []

    @functools.wraps(make)
    def get() -> T:
        if not made:
            with locks.LLVM:
                if not made:
                    made.append(make())
        return made[0]

    return get


@dataclass(frozen=True)
class Host:
    """The processor that this process runs on, in LLVM's terms."""

    triple: str
    cpu: str
    features: str
    vector_bytes: int
    data_layout: str
    cache_bytes: int  # of the largest cache that a core has to itself
    memory_bytes: int  # rounded up to a power of two, because the exact figure varies from boot to boot

    @property
    def has_mask_registers(self) -> bool:
        return self.vector_bytes == 64


@once
def host() -> Host:
    """Describe this machine."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, cpu = llvm.get_process_triple(), llvm.get_host_cpu_name()
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every system; the CPU's name then implies them
        features = ""
    enabled = features.split(",")
    vector_bytes = 64 if "+avx512f" in enabled else 32 if "+avx2" in enabled else 16
    memory_bytes = 1 << (os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") - 1).bit_length()
    with closing(_target_machine(triple, cpu, features)) as machine:
        return Host(triple, cpu, features, vector_bytes, str(machine.target_data), _second_level_cache(), memory_bytes)


def _second_level_cache() -> int:
    try:
        size = Path("/sys/devices/system/cpu/cpu0/cache/index2/size").read_text(encoding="ascii").strip()
        return min(max(int(size.removesuffix("K")) * 1024, 2**18), 2**21)
    except (OSError, ValueError):
        return 2**19


def toolchain() -> tuple[object, ...]:
    """All that the machine code for a text depends on."""
    return llvmlite.__version__, llvm.llvm_version_info, astuple(host())


class ObjectCode(NamedTuple):
    """An object file. It holds no address, so another process can link it."""

    contents: bytes
    declared: tuple[str, ...]
    defined: tuple[str, ...]
    exported: tuple[str, ...]


def object_code(text: str, optimize: bool = True, quickly: bool = False) -> ObjectCode:
    """`optimize=False` skips the IR passes but still generates good code, unless it is asked to work `quickly`."""
    with _prepared(text, optimize, quickly) as (module, machine):
        values = [*module.functions, *module.global_variables]
        declared = tuple(value.name for value in values if value.is_declaration)
        defined = tuple(value.name for value in values if not value.is_declaration)
        exported = tuple(value.name for value in values if not value.is_declaration and _is_exported(value))
        return ObjectCode(machine.emit_object(module), declared, defined, exported)


class NativeModule:
    """Linked machine code, from an object file or from IR text, valid as long as this object lives.

    External names resolve to `symbols`, then to the process's own (libc, libm). Raises `RuntimeError` for invalid IR
    or an unresolved name.
    """

    def __init__(self, source: ObjectCode | str, symbols: Mapping[str, int], optimize: bool = True) -> None:
        contents, declared, defined, exported = object_code(source, optimize) if isinstance(source, str) else source
        here = host()
        with locks.LLVM, closing(_target_machine(here.triple, here.cpu, here.features)) as machine:
            _close_unused()
            library = llvm.JITLibraryBuilder().add_object_img(contents).add_current_process()
            for name, address in symbols.items():
                if name not in defined:
                    library.import_symbol(name, address)
            for name in exported:
                library.export_symbol(name)
            linker = llvm.create_lljit_compiler(machine, use_jit_link=True, suppress_errors=True)
            try:
                code = library.link(linker, "prong")
            except RuntimeError as error:
                linker.close()
                missing = sorted(name for name in declared if name not in symbols and not _is_provided(name))
                names = ", ".join(missing) or "probably a helper that code generation calls, such as __divti3"
                raise RuntimeError(f"cannot link native code; unresolved: {names}") from error
            self._addresses: dict[str, int] = {name: code[name] for name in exported}
        # Daemon threads may still be running the code at exit.
        weakref.finalize(self, _discard, code, linker).atexit = False

    def address(self, name: str) -> int:
        """The address of a function or variable that the module exports; `KeyError` for any other name."""
        return self._addresses[name]


def assembly(text: str) -> str:
    """The host assembly of the code that `NativeModule(text, ...)` runs."""
    with _prepared(text, optimize=True) as (module, machine):
        return str(machine.emit_assembly(module))


def load_permanently(
    filename: str, symbols: Mapping[str, int] | None = None, quickly: bool = False, **constants: object
) -> NativeModule:
    """Compile one of this package's `.ll` files, with each `$name` filled in. The code is never unmapped."""
    text = Template((Path(__file__).parent / filename).read_text(encoding="utf-8")).substitute(constants)
    code = _cached_code(text, quickly) if policy.is_in_use() else object_code(text, False, quickly)
    module = NativeModule(code, symbols or {})
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(module))  # outlive the interpreter's teardown, as native threads do
    return module


def _cached_code(text: str, quickly: bool) -> ObjectCode:
    name = f"runtime/{store.digest((text, quickly, toolchain(), Path(__file__).read_bytes(), marshal.version))}"
    if contents := store.read(name):
        store.mark_used(name)
        return ObjectCode(*marshal.loads(contents))
    code = object_code(text, False, quickly)
    store.write(name, marshal.dumps(tuple(code)))
    return code


def _target_machine(triple: str, cpu: str, features: str, level: int = 2) -> Any:
    # The linker keeps a module's sections together, so the small code model reaches all of them.
    target = llvm.Target.from_triple(triple)
    return target.create_target_machine(cpu=cpu, features=features, opt=level, reloc="pic", codemodel="small")


@contextmanager
def _prepared(text: str, optimize: bool, quickly: bool = False) -> Iterator[tuple[Any, Any]]:
    """Hold the lock and give a module that is ready for code generation, with its target machine."""
    here = host()
    with (
        locks.LLVM,
        closing(llvm.create_context()) as context,
        closing(_target_machine(here.triple, here.cpu, here.features, 0 if quickly else 2)) as machine,
        closing(llvm.parse_assembly(text, context)) as module,
    ):
        module.triple = here.triple
        module.data_layout = here.data_layout
        module.verify()
        if optimize:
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


def _is_provided(name: str) -> bool:
    return name.startswith("llvm.") or hasattr(ctypes.CDLL(None), name)


def _discard(code: Any, linker: Any) -> None:
    """Unmap a module now, or at the next compilation: the collector can run anywhere, so it must not wait."""
    _unused.extend((code, linker))
    if locks.LLVM.acquire(blocking=False):
        try:
            _close_unused()
        finally:
            locks.LLVM.release()


def _close_unused() -> None:
    while _unused:
        _unused.pop(0).close()
