"""Where the variants for one function, signature and set of options are stored, and the look-up among them.

variants/<what is known before compiling>/<what compiling found>
entries/<the variant, and the form of the call>
"""

import marshal
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from prong.abi.artifact import Artifact, Dependencies, EntryBinary, Form
from prong.abi.references import Within
from prong.abi.signature.guards import Guard, Reference, constant_floats, follow
from prong.abi.signature.keys import INTEGERS, Key, Opening, describe, extras_in
from prong.abi.signature.leaves import SMALL_EXTENT, is_table
from prong.cache import installation, policy, store
from prong.cache.encoding import decode, encode
from prong.cache.object_table import Description, Indescribable, ObjectTable
from prong.cache.schedules import describe_schedule
from prong.errors import CompileError
from prong.target.host import host
from prong.target.llvm import toolchain
from prong.target.systems import SYSTEM


@dataclass(frozen=True)
class Stored:
    """A variant that is in the cache, whose native entries can be there too."""

    contents: str  # a digest: two compilations need not lay out their frames alike, so the name would not do
    object_table: ObjectTable

    def entry(self, form: Form, serves_large_calls: bool, build: Callable[[], EntryBinary]) -> EntryBinary:
        # Equal values, such as two floats, may be one object in one process and two in another.
        identities = [self.object_table.number_of(held) for held in self.object_table.objects]
        call = form.positional, form.keywords, form.extents, form.has_any_extents, serves_large_calls
        name = f"entries/{store.digest((self.contents, identities, call))}"
        if contents := store.read(name):
            store.mark_used(name)
            binary: EntryBinary = decode(contents, self.object_table)
            return binary
        binary = build()
        with suppress(Indescribable):
            _write(name, encode(binary, self.object_table))
        return binary


class Found(NamedTuple):
    artifact: Artifact
    guards: list[Guard]
    stored: Stored


class VariantStore:
    """`choices` are the options and whatever else selects code, apart from the schedule."""

    def __init__(
        self, function: FunctionType, arguments: tuple[Any, ...], key: Key, schedule: object, choices: Description
    ) -> None:
        self._object_table, self._group = ObjectTable(), None
        self.changed_floats: set[str] = set()  # names that `find` saw compiled for other floats than they now hold
        # Under `python -O`, code objects lack the assertions that their source has.
        if policy.is_in_use() and not sys.flags.optimize and (installed := installation.description()):
            with suppress(Indescribable, CompileError):
                call = [_describe(self._object_table, *pair) for pair in zip(arguments, key, strict=True)]
                request = self._object_table.describe(function), call, describe_schedule(schedule), choices
                self._group = f"variants/{store.digest((installed, _platform(), request))}"

    @property
    def is_usable(self) -> bool:
        return self._group is not None

    def find(self, leaves: list[Any]) -> Found | None:
        for name in store.names_in(self._group) if self._group else ():
            if contents := store.read(name):
                with suppress(Indescribable, CompileError):
                    if found := self._replay(contents, leaves):
                        store.mark_used(name)
                        return found
        return None

    def _replay(self, contents: bytes, leaves: list[Any]) -> Found | None:
        observations, guard_count, traces, artifact = marshal.loads(contents)
        observer = _Observer(self._object_table.copy(), list(leaves))
        guards, changed = [], set()
        for label, reference, terms, (form, floats) in observations:
            guard, found = observer.observe(label, decode(reference, observer.object_table), *terms)
            if found[0] != form:
                return None
            if found[1] != floats:
                changed.add(label)
            guards.append(guard)
        self.changed_floats |= changed
        if changed or not all(trace.agrees_with(observer.leaves) for trace in decode(traces, observer.object_table)):
            return None
        stored = Stored(store.digest((self._group, contents)), observer.object_table)
        return Found(decode(artifact, observer.object_table), guards[:guard_count], stored)

    def keep(self, artifact: Artifact, dependencies: Dependencies, leaves: list[Any]) -> Stored | None:
        observer, observations = _Observer(self._object_table.copy(), list(leaves)), []
        reads = [
            *((w.name, w.read, w) for w in dependencies.guards),
            *(("", read, None) for read in dependencies.unguarded),
        ]
        try:
            for label, read, compiled_for in reads:
                reference = encode(read, observer.object_table)
                terms = (compiled_for.passes_floats, compiled_for.opening.lists) if compiled_for else (False, True)
                guard, outcome = observer.observe(label, read, *terms)
                if compiled_for and guard.key != compiled_for.key:
                    return None  # another thread has changed it
                observations.append((label, reference, terms, outcome))
            traces, body = (encode(part, observer.object_table) for part in (dependencies.traces, artifact))
        except (Indescribable, CompileError):
            return None
        name = f"{self._group}/{store.digest(([outcome for *_, outcome in observations], dependencies.traces))}"
        _write(name, contents := marshal.dumps((observations, len(dependencies.guards), traces, body)))
        return Stored(store.digest((self._group, contents)), observer.object_table)


@dataclass
class _Observer:
    object_table: ObjectTable
    leaves: list[Any]

    def observe(
        self, name: str, read: Reference, passes_floats: bool, opens_lists: bool
    ) -> tuple[Guard, tuple[str, str]]:
        """A guard on it, and digests of what is there now: of all but its floats, and of those if constant."""
        first, value = len(self.leaves), follow(read, self.leaves)
        guard = Guard.of(name, read, value, self.leaves, passes_floats, Opening(lists=opens_lists))
        arrays = [_specializable(leaf) for leaf in self.leaves[first:] if isinstance(leaf, np.ndarray)]
        if isinstance(read, Within):
            form = _describe(self.object_table, value, guard.key), [small for small, _ in arrays]
        else:
            form = _describe(self.object_table, value, describe(value, [], INTEGERS, guard.opening)), arrays
        floats = [self.object_table.describe(number.held) for number in constant_floats(guard.key)]
        self.object_table.add(guard.fixed)
        return guard, (store.digest(form), store.digest(floats))


def _describe(object_table: ObjectTable, value: object, key: Key) -> Description:
    return object_table.describe_key(key), [name for _, name in extras_in(value, key)]


def _specializable(array: np.ndarray[Any, Any]) -> Description:
    """What code may be compiled for, of a global array."""
    small = [extent if 0 < extent <= SMALL_EXTENT else None for extent in array.shape]
    return small, is_table(array) and (array.shape, array.tobytes())


def _platform() -> Description:
    return toolchain(host()), SYSTEM.c_library_release()


def _write(name: str, contents: bytes) -> None:
    if installation.is_unchanged():
        store.write(name, contents)
