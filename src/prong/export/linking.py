"""Link an exported function's variants, the runtime and the glue into one shared library."""

import ctypes
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path

from prong.abi import frame
from prong.abi.frame import ENTRY
from prong.abi.routines.table import ROUTINES, SYMBOL_PREFIX
from prong.compiler.codegen.entry.conditions import conditions_of
from prong.compiler.ir.nodes import TRUE
from prong.errors import ExportError
from prong.export import header
from prong.export.glue import frozen_arrays, string
from prong.export.interface import Interface
from prong.export.variants import SORTS, Variant, levels
from prong.runtime import blas, heap, loader, pool
from prong.runtime.threads import MAX_THREADS, get_num_threads
from prong.target.description import CACHE_LINE
from prong.target.llvm import object_codes
from prong.target.systems import SYSTEM

_FOLDER = Path(__file__).parent
_OF_THE_FRAME = "FAILURE", "ARENA", "HEAPS", "THREADS", "NEW_RESULT", "RECURSION_LIMIT", "SITE_BITS", "HEAP_BYTES"
_PRODUCTS = {f"prong_{name}": f"scipy_cblas_{name}" for name in ("sgemm", "dgemm")}


def c_compiler() -> list[str]:
    command = shlex.split(os.environ.get("CC", "")) or ["cc"]
    if not SYSTEM.can_export:
        raise ExportError(f"exporting is not supported on {SYSTEM.name}")
    if (found := shutil.which(command[0])) is None:
        raise ExportError(
            f"exporting needs a C compiler, and `{command[0]}` was not found: install one, or name it in CC"
        )
    return [os.path.abspath(found), *command[1:]]


def link(
    compiler: list[str], interface: Interface, variants: Sequence[Variant], declarations: str, glue: str, folder: Path
) -> None:
    """Into `folder`, whose parent is for scratch files."""
    targets, scratch, name = levels(), folder.parent, f"lib{interface.name}.so"
    parts = [part for _, own in variants for part in own.compilation.module.with_kernels]
    imports = {symbol: text for part in parts for symbol, text in part.declarations.items()}
    thunks, of_openblas = _thunks(imports)
    texts: list[list[str]] = [[] for _ in targets]
    for number, variant in enumerate(variants):
        texts[variant.level] += _modules(number, variant)
    texts[0] += [loader.system_source(), pool.source(targets[0]), heap.source(), blas.source(), thunks]
    texts[0] += [(_FOLDER / "attend.ll").read_text(encoding="utf-8"), _frozen(variants)]
    # Variants share a kernel that is the same in both.
    codes = [
        code
        for own, target in zip(texts, targets, strict=True)
        for code in object_codes([*dict.fromkeys(own)], target, get_num_threads())
    ]
    for number, code in enumerate(codes):
        (scratch / f"{number}.o").write_bytes(code.contents)

    settings = {
        **{macro: str(getattr(frame, macro)) for macro in _OF_THE_FRAME},
        "MOST_THREADS": str(MAX_THREADS),
        "LEVEL_NAMES": ", ".join(string(target.cpu) for target in targets),
        "OPENBLAS_FILE": string(_copy_openblas(folder, f"{interface.name}.libs") if of_openblas else ""),
        "OPENBLAS_SYMBOLS": "".join(f"{string(symbol)}, " for symbol in of_openblas),
    }
    has_sorts = any(symbol.removeprefix(SYMBOL_PREFIX).startswith(SORTS) for symbol in imports)
    sources = [(_FOLDER / file).read_text(encoding="utf-8") for file in ["runtime.c", *["sorting.c"] * has_sorts]]
    definitions = ["#define _GNU_SOURCE", *(f"#define {macro} {value}" for macro, value in settings.items())]
    (scratch / "library.c").write_text("\n".join([*definitions, declarations, *sources, glue]), encoding="utf-8")
    files = ["library.c", *(f"{number}.o" for number in range(len(codes)))]
    options = SYSTEM.library_options(name, header.symbols(interface.name), scratch)
    command = [*compiler, "-O2", "-fPIC", "-fno-strict-aliasing", "-o", str(folder / name), *files, *options]
    done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise ExportError(f"`{compiler[0]}` failed: {done.stderr[:2000]}")


def _modules(number: int, variant: Variant) -> Iterator[str]:
    """With symbols of their own. No call is too large for its schedule, since there is no other."""
    compilation = variant.declared.compilation
    conditions = conditions_of(compilation.function, TRUE, compilation.target)
    yield "\n".join(
        [
            conditions.text.replace("@conditions(", f"@prong_conditions{number}("),
            *dict(conditions.declarations).values(),
        ]
    )
    for part in compilation.module.with_kernels:
        yield part.text.replace("@kernel.", f"@kernel{variant.level}.").replace(f"@{ENTRY}(", f"@{ENTRY}{number}(")


def _thunks(imports: dict[str, str]) -> tuple[str, list[str]]:
    """A function for each routine that is imported. Those of OpenBLAS go by a table, of the symbols that it gives."""
    lines, of_openblas = ["@prong_openblas = external global [0 x ptr]"], list[str]()
    for symbol, declaration in imports.items():
        name = symbol.removeprefix(SYMBOL_PREFIX)
        if symbol not in _PRODUCTS and (name == symbol or name.startswith(SORTS)):
            continue
        (returns, types), place = (
            re.findall(r"declare (\S+) @\S+?\((.*)\)", declaration)[0],
            _PRODUCTS.get(symbol) or ROUTINES[name].locate,
        )
        parameters = ", ".join(
            f"{type_}{' signext' * (type_ == 'i8')} %p{k}" for k, type_ in enumerate(types.split(", "))
        )
        if isinstance(place, str):
            address = f"load ptr, ptr getelementptr (ptr, ptr @prong_openblas, i64 {len(of_openblas)})"
            of_openblas.append(place)
        else:
            address = f"getelementptr i8, ptr @{name}, i64 0"
            lines.append(f"declare {returns} @{name}({types})")
        call = f"tail call {returns} %callee({parameters}) nobuiltin"
        body = [call, "ret void"] if returns == "void" else [f"%result = {call}", f"ret {returns} %result"]
        lines += [f"define {returns} @{symbol}({parameters}) nounwind {{", f"%callee = {address}", *body, "}"]
    return "\n".join(lines), of_openblas


def _frozen(variants: Sequence[Variant]) -> str:
    lines = []
    for (low, high), symbol in frozen_arrays(variants).items():
        contents = bytes((ctypes.c_char * (high - low)).from_address(low)) + b"\0"
        escaped = "\\" + contents.hex("\\")
        lines.append(f'@{symbol} = constant [{len(contents)} x i8] c"{escaped}", align {CACHE_LINE}')
    return "\n".join([*lines, "@prong_none_hash = constant i64 0", "@prong_sweeper = global i64 0"])


def _copy_openblas(folder: Path, subfolder: str) -> str:
    """With its licence, and the libraries that some releases need, in their places. Gives its own."""
    path = blas.library_path()
    packages = path.parents[2]
    for file in metadata.files("scipy-openblas32") or ():
        if SYSTEM.library_suffix in file.suffixes or "LICENSE" in file.name:
            (copy := folder / subfolder / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(packages / file, copy)
    return f"{subfolder}/{path.relative_to(packages).as_posix()}"
