"""One compilation of a function, with the test that tells whether it serves a call. Nothing here needs the compiler."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from prong import signature
from prong.runtime import formulas, locks

if TYPE_CHECKING:
    from prong.results import Recipe
    from prong.runtime.machine import ObjectCode
    from prong.runtime.workspace import Workspace


class Runnable(Protocol):
    def run(
        self, values: Sequence[Any], owners: list[NDArray[Any]], recipe: Recipe, workspace: Workspace, threads: int
    ) -> Any: ...


class Loadable(Protocol):
    """Code for some device. To be cached, it must be a record that `persistence.encoding` accepts."""

    def load(self) -> Runnable: ...


class Conditions(NamedTuple):
    """`Blueprint.test` as LLVM IR, for native entries."""

    text: str
    declarations: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Blueprint:
    """What remains of a compilation, as immutable data."""

    image: Loadable
    recipe: Recipe
    slots: tuple[int, ...]  # for each parameter, its place among the raw values of the leaves
    written: tuple[int, ...]  # leaves
    regions: tuple[tuple[int, ...], ...]  # the leaves in each
    has_overlap: bool  # whether the example's arrays overlapped
    tables: tuple[tuple[int, NDArray[Any]], ...]  # leaves, with the contents that the code is compiled for
    test: str  # a formula from the parameters and the thread count: whether the assumptions hold, and the arena's size
    conditions: Conditions | None  # None where the code can have no native entry

    def allows_overlap(self, first: int, second: int) -> bool:
        return any(first in region and second in region for region in self.regions)


@dataclass(frozen=True)
class Form:
    """What the calls of one native entry have in common, beyond what their variant assumes."""

    key: signature.Key
    positional: int
    keywords: tuple[str, ...]
    extents: tuple[int, ...] | None  # from `signature.small_extents`
    has_any_extents: bool  # the function gets no more specializations, so `extents` is not tested


class EntryImage(NamedTuple):
    """A native entry before it is linked."""

    code: ObjectCode
    objects: tuple[object, ...]  # those that the code refers to, by position
    owners: int  # how many slots, the first ones, hold arrays that a result may point into
    slots: int


@dataclass(eq=False)
class Variant:
    blueprint: Blueprint
    watches: Sequence[signature.Watch]  # their leaves follow the arguments'
    speculates: bool  # this and the next are what was asked for; see `fallback`
    specializes: bool
    is_for_large_calls: bool

    def __post_init__(self) -> None:
        self._test = formulas.defined(self.blueprint.test)
        self.entries: dict[Form, tuple[object, ...]] = {}  # native ones
        self._executable: Runnable | None = None

    @property
    def executable(self) -> Runnable:
        """Under Python 3.11, `cached_property` has a lock of its own, which a forked child could inherit held."""
        if self._executable is None:
            with locks.COMPILING:
                self._executable = self._executable or self.blueprint.image.load()
        return self._executable

    @property
    def serves_large_calls(self) -> bool:
        """General code that was compiled for a small call must not keep a large one from getting better code."""
        return self.speculates or self.is_for_large_calls

    def leaves_if_current(self, argument_leaves: list[Any]) -> list[Any] | None:
        """The leaves with those of the globals after them; None if a global is no longer what was compiled."""
        leaves = list(argument_leaves)
        return leaves if all(watch.holds(leaves) for watch in self.watches) else None

    def admit(self, leaves: list[Any], threads: int) -> tuple[list[Any], int] | None:
        """The parameters' values and the size of the arena, if all that this variant assumes is true."""
        blueprint = self.blueprint
        raw = signature.raw_values(leaves)
        values = [raw[slot] for slot in blueprint.slots]
        holds, arena_bytes = self._test(*values, threads)
        if not (holds and all(np.array_equal(leaves[leaf], table) for leaf, table in blueprint.tables)):
            return None
        pairs = signature.overlaps(leaves, blueprint.written)
        if not all(blueprint.allows_overlap(*pair) for pair in pairs):
            return None
        return None if blueprint.has_overlap and not pairs else (values, arena_bytes)

    def run(self, leaves: list[Any], values: Sequence[Any], workspace: Workspace, threads: int) -> Any:
        owners = [leaf for leaf in leaves if isinstance(leaf, np.ndarray)]
        return self.executable.run(values, owners, self.blueprint.recipe, workspace, threads)
