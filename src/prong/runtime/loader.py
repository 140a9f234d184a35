"""Link object files into this process.

Each is linked by a linker of its own, and nothing touches LLVM's global symbol table, so Numba can share the process.
Linking also sees the calls that code generation adds (`memcpy`, `pow`), so every unresolved symbol is an exception.
"""

import ctypes
import weakref
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from string import Template
from typing import Any

import llvmlite.binding as llvm

from prong.target import locks
from prong.target.description import ObjectCode
from prong.target.host import host
from prong.target.llvm import Effort, object_code, object_codes, target_machine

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
        with locks.LLVM, closing(target_machine(host())) as machine:
            _close_unused()
            library = llvm.JITLibraryBuilder().add_current_process()
            for file in files:
                library.add_object_img(file.contents)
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
                missing = sorted(name for name in declared - defined if name not in symbols and not _is_provided(name))
                names = ", ".join(missing) or "probably a helper that code generation calls, such as __divti3"
                raise RuntimeError(f"cannot link native code; unresolved: {names}") from error
            self.exports: dict[str, int] = {name: code[name] for name in exported}
        # Daemon threads may still be running the code at exit.
        weakref.finalize(self, _discard, code, linker).atexit = False

    def address(self, name: str) -> int:
        """The address of a function or variable that the module exports; `KeyError` for any other name."""
        return self.exports[name]


def load_permanently(
    filenames: str, symbols: Mapping[str, int] | None = None, effort: Effort = Effort.CODEGEN, **constants: object
) -> NativeModule:
    """Compile some of this package's `.ll` files as one, with each `$name` filled in. The code is never unmapped."""
    texts = ((Path(__file__).parent / name).read_text(encoding="utf-8") for name in filenames.split())
    text = Template("".join(texts)).substitute(constants)
    (code,) = object_codes([text], host(), 1, effort, "runtime")
    module = NativeModule([code], symbols or {})
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(module))  # outlive the interpreter's teardown, as native threads do
    return module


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
