"""One compilation of a function, with the test that tells whether it serves a call."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from prong import signature
from prong.backends.cpu.executable import Executable
from prong.errors import CompileError
from prong.frontend.stager import Request
from prong.ir import fold
from prong.ir.evaluator import evaluator
from prong.pipeline import Options, compile_function
from prong.runtime.workspace import Workspace


class Variant:
    def __init__(self, request: Request, options: Options, is_for_large_calls: bool) -> None:
        self.is_for_large_calls = is_for_large_calls
        self.speculates, self.specializes = request.speculates, request.specializes
        self.compilation = compile_function(request, options)
        self._staged, function = self.compilation.staged, self.compilation.function
        self._entry_test = evaluator(
            function.inputs[: len(function.params) + 1], [fold.all_of(function.assumptions), function.arena_bytes]
        )
        self.entries: dict[Hashable, tuple[object, ...]] = {}  # native ones, by the form of the call

    @cached_property
    def executable(self) -> Executable:
        return Executable(self.compilation.function, self.compilation.module)

    @property
    def serves_large_calls(self) -> bool:
        """General code that was compiled for a small call must not keep a large one from getting better code."""
        return self.speculates or self.is_for_large_calls

    def leaves_if_current(self, argument_leaves: list[Any]) -> list[Any] | None:
        """The leaves with those of the globals after them; None if a global is no longer what was compiled."""
        leaves = list(argument_leaves)
        for _, read, key, fixed in self._staged.watches:
            value = read()
            try:
                if value is not fixed and signature.describe(value, leaves, constant_numbers=True) != key:
                    return None
            except CompileError:
                return None
        return leaves

    def admit(self, leaves: list[Any], threads: int) -> tuple[list[Any], int] | None:
        """The parameters' values and the size of the arena, if all that this variant assumes is true."""
        staged = self._staged
        raw = signature.raw_values(leaves)
        values = [raw[slot] for slot in staged.slots]
        holds, arena_bytes = self._entry_test(*values, threads)
        if not (holds and all(np.array_equal(leaves[leaf], table) for leaf, table in staged.tables.items())):
            return None
        pairs = signature.overlaps(leaves, staged.written)
        if not all(staged.allows_overlap(*pair) for pair in pairs):
            return None
        return None if staged.has_overlap and not pairs else (values, arena_bytes)

    def run(self, leaves: list[Any], values: Sequence[Any], workspace: Workspace, threads: int) -> Any:
        owners = [leaf for leaf in leaves if isinstance(leaf, np.ndarray)]
        return self.executable.run(values, owners, self._staged.recipe, workspace, threads)
