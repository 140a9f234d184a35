"""Compile a function for declared types, with its globals as they are now: for `f.callback` and `prong export`."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np

from prong.abi import references
from prong.abi.artifact import Artifact, HostBinary
from prong.abi.declarations import ArrayType, parts_of
from prong.abi.signature.keys import Opening
from prong.compiler.frontend.request import Request, Specialization
from prong.compiler.frontend.syntax.source import definition_of
from prong.compiler.pipeline import Compilation, Options
from prong.compiler.translation import translate
from prong.dispatch import calls
from prong.dispatch.variant_loader import VariantLoader
from prong.errors import CompileError, Span
from prong.runtime.threads import get_num_threads
from prong.target import locks
from prong.target.description import Target

GENERAL = Specialization(speculates=False, fixes_tables=False)


@dataclass(frozen=True)
class Declared:
    loader: VariantLoader
    call: calls.Call  # with the examples
    compilation: Compilation
    artifact: Artifact
    leaves: list[Any]  # the examples', and then those of the globals

    @property
    def binary(self) -> HostBinary:
        assert isinstance(self.artifact.binary, HostBinary)
        return self.artifact.binary

    def refuse(self, summary: str, fix: str | None = None, about: str | None = None) -> NoReturn:
        """At the first mention of a name; or else at the function's last `return`."""
        function = self.loader.function
        nodes = list(ast.walk(definition := definition_of(function, self.loader.source_text)))
        mentions = [node for node in nodes if isinstance(node, ast.Name) and node.id == about]
        returns = [node for node in nodes if isinstance(node, ast.Return) and about is None]
        node = min(mentions, key=_line, default=None) or max(returns, key=_line, default=definition)
        raise CompileError(summary, at=Span(function.__code__.co_filename, node.lineno, function.__name__), fix=fix)


def _line(node: ast.expr | ast.stmt) -> int:
    return node.lineno


def request_for(
    loader: VariantLoader, types: Sequence[Any], examples: Sequence[Any], target: Target, kind: Specialization
) -> Request:
    """`types` and `examples` have a value for each parameter. Nothing is left to the interpreter."""
    function, settings = loader.function, loader.settings
    if settings.device != "cpu":
        raise CompileError(f'`{function.__name__}` has device="{settings.device}", and this needs device="cpu"')
    names = list(references.parameters_of(function).parameters)
    arrays = [part for pair in zip(names, types, strict=True) for part in parts_of(*pair)]
    fixed = frozenset(
        f"{name}.shape[{axis}]"
        for name, array in arrays
        for axis, extent in enumerate(array.shape if isinstance(array, ArrayType) else ())
        if extent is not None
    )
    request = Request(function, dict(zip(names, examples, strict=True)), target, settings.fp, kind, loader.source_text)
    return replace(request, fixed_extents=fixed)


def compile_declared(loader: VariantLoader, request: Request) -> Declared:
    with locks.compiling(), np.errstate(all="ignore"):
        options = Options(loader.settings.steps, threads=get_num_threads())
        compilation, artifact = translate(request, options)
        call = calls.describe_call(tuple(request.arguments.values()), Opening())
        leaves = list(call.leaves)
        for guard in compilation.staged.guards:
            guard.holds(leaves)
    declared = Declared(loader, call, compilation, artifact, leaves)
    if artifact.sharing is not None:
        name = name_of_leaf(declared, artifact.sharing.leaves[0])
        declared.refuse(f"`{name}` is an object that Python must copy for each call", "use a tuple or an array", name)
    return declared


def name_of_leaf(declared: Declared, position: int) -> str:
    """That of the global that has it."""
    leaves = list(declared.call.leaves)
    with np.errstate(all="ignore"):
        found = (
            guard for guard in declared.compilation.staged.guards if guard.holds(leaves) and position < len(leaves)
        )
        return next(found).name if position >= len(leaves) else "an argument"
