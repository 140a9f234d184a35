"""One compilation of a function, with the test that tells whether it serves a call."""

from collections.abc import Sequence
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
        # A watched value that holds nothing changeable needs no second look while it is the same object.
        self._watches = [
            (w.read, w.key, w.key[1].held if w.key[0] == signature.CONSTANT else self) for w in self._staged.watches
        ]

    @cached_property
    def _executable(self) -> Executable:
        return Executable(self.compilation.function, self.compilation.module)

    def leaves_if_current(self, argument_leaves: list[Any]) -> list[Any] | None:
        """The leaves with those of the globals after them; None if a global is no longer what was compiled."""
        leaves = list(argument_leaves)
        for read, key, constant in self._watches:
            value = read()
            try:
                if value is not constant and signature.describe(value, leaves, constant_numbers=True) != key:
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
        if not holds:
            return None
        pairs = signature.overlaps(leaves, staged.written)
        if any(staged.regions.get(first, -1) != staged.regions.get(second, -2) for first, second in pairs):
            return None
        return None if staged.has_overlap and not pairs else (values, arena_bytes)

    def run(self, leaves: list[Any], values: Sequence[Any], workspace: Workspace, threads: int) -> Any:
        owners = [leaf for leaf in leaves if isinstance(leaf, np.ndarray)]
        return self._executable.run(values, owners, self._staged.recipe, workspace, threads)
