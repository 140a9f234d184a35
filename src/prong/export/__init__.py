"""`prong export`: a function as a shared library, a C header and a Python module, none of which needs Prong.

interface       what the function takes and gives, in terms of C
sizing          the extents that it is scheduled for
variants        its machine code, for each level of processor
header, glue    the C text that is particular to it; `runtime.c` has the rest
linking         all of that as one library
python_module   the module, which is `caller.py` and a description of the function
"""

import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from prong.dispatch import Compiled
from prong.errors import CompileError, ExportError
from prong.export import glue, header, linking, python_module
from prong.export.interface import MARK, Interface
from prong.export.variants import compile_variants


def export(
    function: Compiled[..., Any], name: str, positional: Sequence[Any], named: Mapping[str, Any], folder: Path
) -> tuple[list[Path], list[CompileError]]:
    """The arguments are examples, with an `ArrayType` for each array. Gives the files, and why some calls will fail."""
    python_module.check_name(name)
    for path in (folder / f"{name}.py", folder / f"{name}.h"):
        if path.exists() and MARK.encode() not in path.read_bytes()[:500]:
            raise ExportError(
                f"{path} was not written by `prong export`, and will not be overwritten: choose another --out"
            )
    compiler, interface = linking.c_compiler(), Interface.of(function.py_func, name, positional, named)
    variants = compile_variants(function._dispatcher.loader, interface)
    for variant in variants:
        interface.include(variant.declared)
    with tempfile.TemporaryDirectory(prefix="prong-export-") as scratch:
        (done := Path(scratch, "done")).mkdir()
        (done / f"{name}.h").write_text(declarations := header.text(interface), encoding="utf-8")
        (done / f"{name}.py").write_text(python_module.text(interface), encoding="utf-8")
        linking.link(compiler, interface, variants, declarations, glue.text(interface, variants), done)
        return _install(done, folder), list(interface.limits.values())


def _install(source: Path, folder: Path) -> list[Path]:
    """Each file is renamed into place, since a process may have the old one mapped."""
    written = []
    for file in sorted(path for path in source.rglob("*") if path.is_file()):
        (path := folder / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        os.replace(shutil.copy(file, path.with_name(f".{path.name}.tmp")), path)
        written.append(path)
    return written
