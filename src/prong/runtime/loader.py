"""Link object files into this process.

Each is linked by a linker of its own, and nothing touches LLVM's global symbol table, so Numba can share the process.
Linking also sees the calls that code generation adds (`memcpy`, `pow`), so every unresolved symbol is an exception.
"""

import ctypes
import weakref
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from string import Template
from typing import Any

import llvmlite.binding as llvm

from prong.target import locks
from prong.target.description import ObjectCode
from prong.target.host import host
from prong.target.llvm import Effort, object_code, object_codes, target_machine
from prong.target.systems import SYSTEM
from prong.target.systems.base import System, address_in

# Windows has several C libraries in a process, and LLVM's own search would take the first.
_ADDED_BY_LLVM = {"memcpy", "memmove", "memset", "memcmp", "fma", "fmaf", "__chkstk"}
_unused: list[Any] = []  # LLVM objects of collected modules, to be closed in this order


class NativeModule:
    """Linked machine code, from object files or IR text, valid as long as this object lives. The last file exports.

    External names resolve to `symbols`, then to the process's own (libc, libm). Raises `RuntimeError` for invalid IR
    or an unresolved name.
    """

    def __init__(self, source: Sequence[ObjectCode] | str, symbols: Mapping[str, int]) -> None:
        files = [object_code(source, host())] if isinstance(source, str) else source
        declared = {name for file in files for name in file.declared}
        defined = {name for file in files for name in file.defined}
        exported = files[-1].exported
        outside = {name for name in (declared | _ADDED_BY_LLVM) - defined if not name.startswith("llvm.")}
        addresses = {name: symbols.get(name) or _address_in_process(name) for name in outside}
        with locks.LLVM, closing(target_machine(host())) as machine:
            _close_unused()
            library = llvm.JITLibraryBuilder().add_current_process()
            for file in files:
                library.add_object_img(file.contents)
            for name, address in addresses.items():
                if address:
                    library.import_symbol(name, address)
            for name in exported:
                library.export_symbol(name)
            # On Windows, llvmlite has only the older of LLVM's two linkers.
            linker = llvm.create_lljit_compiler(machine, use_jit_link=not host().is_windows, suppress_errors=True)
            try:
                code = library.link(linker, "prong")
            except RuntimeError as error:
                linker.close()
                missing = sorted(name for name in declared & outside if not addresses[name])
                names = ", ".join(missing) or "probably a helper that code generation calls, such as __divti3"
                raise RuntimeError(f"cannot link native code; unresolved: {names}") from error
            self.exports: dict[str, int] = {name: code[name] for name in exported}
        # Daemon threads may still be running the code at exit.
        weakref.finalize(self, _discard, code, linker).atexit = False

    def address(self, name: str) -> int:
        """The address of a function or variable that the module exports; `KeyError` for any other name."""
        return self.exports[name]


def source_of(filenames: str, **constants: object) -> str:
    """Some of this package's `.ll` files as one, with each `$name` filled in."""
    texts = ((Path(__file__).parent / name).read_text(encoding="utf-8") for name in filenames.split())
    return Template("".join(texts)).substitute(constants)


def system_source(system: System = SYSTEM) -> str:
    return source_of(f"systems/{system.runtime_file}", **system.runtime_constants())


def load(text: str, symbols: Mapping[str, int] = {}, effort: Effort = Effort.CODEGEN) -> NativeModule:
    """A part of the runtime, which may call the functions of `systems/`. The code is never unmapped."""
    return _load(text, {**system_symbols(), **symbols}, effort)


def system_symbols() -> dict[str, int]:
    return _system().exports


@locks.once
def _system() -> NativeModule:
    return _load(system_source(), {}, Effort.CODEGEN)


def _load(text: str, symbols: Mapping[str, int], effort: Effort) -> NativeModule:
    module = NativeModule(object_codes([text], host(), 1, effort, "runtime"), symbols)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(module))  # outlive the interpreter's teardown, as native threads do
    return module


@cache
def _address_in_process(name: str) -> int | None:
    return address_in(ctypes.pythonapi, name) if name.startswith(("Py", "_Py")) else SYSTEM.c_function(name)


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
