"""Where the variants for one function, signature and set of options are stored, and the look-up among them.

variants/<what is known before compiling>/<what compiling found>
entries/<the variant, and the form of the call>
"""

import marshal
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from prong import signature
from prong.cache import installation, policy, store
from prong.errors import CompileError
from prong.persistence.encoding import decode, encode
from prong.persistence.roster import Description, Indescribable, Roster
from prong.persistence.schedules import describe_schedule
from prong.runtime import formulas, machine
from prong.signature import Key, Watch
from prong.variant import Blueprint, EntryImage, Form

Place = Callable[[], Any]


class Inquiry(NamedTuple):
    """What one attempt of the front end asked about the leaves, and the answers.

    A variant may admit calls that would answer otherwise. But their own code might round differently.
    """

    questions: str  # a formula
    slots: tuple[int, ...]  # of its arguments, among the raw values
    answers: tuple[bool, ...]
    leaf_count: int
    written: tuple[int, ...]
    overlaps: tuple[tuple[int, int], ...]

    def agrees_with(self, leaves: list[Any]) -> bool:
        raw = signature.raw_values(leaves)
        answers = formulas.defined(self.questions)(*(raw[slot] for slot in self.slots))
        overlaps = signature.overlaps(leaves[: self.leaf_count], self.written)
        return (tuple(map(bool, answers)), tuple(overlaps)) == (self.answers, self.overlaps)


class Findings(NamedTuple):
    """All that a compilation learned beyond the call's key."""

    watches: Sequence[Watch]
    unwatched: Sequence[Place]
    inquiries: tuple[Inquiry, ...]


@dataclass(frozen=True)
class Stored:
    """A variant that is in the cache, whose native entries can be there too."""

    contents: str  # a digest: two compilations need not lay out their frames alike, so the name would not do
    roster: Roster

    def entry(self, form: Form, serves_large_calls: bool, build: Callable[[], EntryImage]) -> EntryImage:
        # Equal values, such as two floats, may be one object in one process and two in another.
        identities = [self.roster.number_of(held) for held in self.roster.objects]
        call = form.positional, form.keywords, form.extents, form.has_any_extents, serves_large_calls
        name = f"entries/{store.digest((self.contents, identities, call))}"
        if contents := store.read(name):
            store.mark_used(name)
            image: EntryImage = decode(contents, self.roster)
            return image
        image = build()
        with suppress(Indescribable):
            _write(name, encode(image, self.roster))
        return image


class Found(NamedTuple):
    blueprint: Blueprint
    watches: list[Watch]
    stored: Stored


class Shelf:
    """`choices` are the options and whatever else selects code, apart from the schedule."""

    def __init__(
        self, function: FunctionType, arguments: tuple[Any, ...], key: Key, schedule: object, choices: Description
    ) -> None:
        self._roster, self._group = Roster(), None
        self.changed_floats: set[str] = set()  # names that `find` saw compiled for other floats than they now hold
        # Under `python -O`, code objects lack the assertions that their source has.
        if policy.is_in_use() and not sys.flags.optimize and (installed := installation.description()):
            with suppress(Indescribable, CompileError):
                call = [_describe(self._roster, *pair) for pair in zip(arguments, key, strict=True)]
                request = self._roster.describe(function), call, describe_schedule(schedule), choices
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
        observations, watch_count, inquiries, blueprint = marshal.loads(contents)
        observer = _Observer(self._roster.copy(), list(leaves))
        watches, changed = [], set()
        for label, place, passes_floats, (form, floats) in observations:
            watch, found = observer.observe(label, decode(place, observer.roster), passes_floats)
            if found[0] != form:
                return None
            if found[1] != floats:
                changed.add(label)
            watches.append(watch)
        self.changed_floats |= changed
        if changed or not all(inquiry.agrees_with(observer.leaves) for inquiry in decode(inquiries, observer.roster)):
            return None
        stored = Stored(store.digest((self._group, contents)), observer.roster)
        return Found(decode(blueprint, observer.roster), watches[:watch_count], stored)

    def keep(self, blueprint: Blueprint, findings: Findings, leaves: list[Any]) -> Stored | None:
        observer, observations = _Observer(self._roster.copy(), list(leaves)), []
        reads = [*((w.name, w.read, w) for w in findings.watches), *(("", read, None) for read in findings.unwatched)]
        try:
            for label, read, compiled_for in reads:
                place = encode(read, observer.roster)
                passes_floats = compiled_for is not None and compiled_for.passes_floats
                watch, outcome = observer.observe(label, read, passes_floats)
                if compiled_for and watch.key != compiled_for.key:
                    return None  # another thread has changed it
                observations.append((label, place, passes_floats, outcome))
            inquiries, body = (encode(part, observer.roster) for part in (findings.inquiries, blueprint))
        except (Indescribable, CompileError):
            return None
        name = f"{self._group}/{store.digest(([outcome for *_, outcome in observations], findings.inquiries))}"
        _write(name, contents := marshal.dumps((observations, len(findings.watches), inquiries, body)))
        return Stored(store.digest((self._group, contents)), observer.roster)


@dataclass
class _Observer:
    roster: Roster
    leaves: list[Any]

    def observe(self, name: str, read: Place, passes_floats: bool) -> tuple[Watch, tuple[str, str]]:
        """A watch on the place, and digests of what is there now: of all but its floats, and of those if constant."""
        first, value = len(self.leaves), read()
        watch = Watch.of(name, read, value, self.leaves, passes_floats)
        arrays = [_specializable(leaf) for leaf in self.leaves[first:] if isinstance(leaf, np.ndarray)]
        form = _describe(self.roster, value, signature.describe(value, [], signature.INTEGERS)), arrays
        floats = [self.roster.describe(number.held) for number in signature.constant_floats(watch.key)]
        self.roster.add(watch.fixed)
        return watch, (store.digest(form), store.digest(floats))


def _describe(roster: Roster, value: object, key: Key) -> Description:
    return roster.describe_key(key), [name for _, name in signature.extras_in(value, key)]


def _specializable(array: np.ndarray[Any, Any]) -> Description:
    """What code may be compiled for, of a global array."""
    small = [extent if 0 < extent <= signature.SMALL_EXTENT else None for extent in array.shape]
    return small, signature.is_table(array) and (array.shape, array.tobytes())


def _platform() -> Description:
    """A folded constant may hold what the C library gave."""
    has_glibc = "CS_GNU_LIBC_VERSION" in os.confstr_names
    return machine.toolchain(), has_glibc and os.confstr("CS_GNU_LIBC_VERSION")


def _write(name: str, contents: bytes) -> None:
    if installation.is_unchanged():
        store.write(name, contents)
