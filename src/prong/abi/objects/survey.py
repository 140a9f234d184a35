"""Find the types of the objects that a call passes in. Each slot's values are looked at together."""

import itertools
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from prong.abi import references
from prong.abi.objects import types
from prong.abi.objects.classes import SETTINGS, field_values, why_not_plain
from prong.abi.objects.types import Case, Slot, Types
from prong.abi.signature.groups import items_of
from prong.abi.signature.keys import ARRAY, CONSTANT, NUMBER, Constant, describe
from prong.abi.signature.leaves import Opaque
from prong.errors import CompileError

LONGEST_GROUP = 16  # a longer tuple is a sequence, and a dict with more keys is no record
_MOST_LENGTHS = 2  # tuples of more, in one slot, are sequences too
_DEEPEST = 6
_MOST_TYPES = 32  # of one class, or a linked list would have one for each node
_SMALL_EXTENT = 4  # a larger one is no constant, or each size of the data would be compiled for


class Survey:
    def __init__(self, roots: Sequence[object], attributes: Sequence[str]) -> None:
        self.types, self._attributes = Types(), attributes
        self.seen: dict[int, int] = {}  # the type of each object, by its identity
        self._made: dict[type, list[int]] = {}
        self.size = 0  # how many values it has met
        self.arrays: list[np.ndarray[Any, Any]] = []
        self._pending: list[tuple[int, list[Any]]] = []
        self.slots = [(self._objects(type(root), [root], None),) for root in roots]
        while self._pending:
            self._look_into(*self._pending.pop())

    def _slot(self, values: Sequence[Any], known: Slot, depth: int = 0) -> Slot:
        """`known` is what the slot has so far."""
        classes, self.size = set(map(type, values)), self.size + len(values)
        groups = {cls: values if len(classes) == 1 else [v for v in values if type(v) is cls] for cls in classes}
        order = sorted(classes, key=lambda cls: (str(cls.__module__), cls.__qualname__))
        return tuple(case for cls in order for case in self._cases(cls, groups[cls], known, depth))

    def _cases(self, cls: type, values: Sequence[Any], known: Slot, depth: int) -> Iterable[Case]:
        if cls is str:
            return [types.TextCase()]
        if cls is int:
            return [types.NumberCase(cls) if min(values) >= -(2**63) and max(values) < 2**63 else types.OpaqueCase(cls)]
        if cls is np.ndarray:
            return self._arrays(values)
        if cls is tuple and (len(lengths := set(map(len, values))) > _MOST_LENGTHS or max(lengths) > LONGEST_GROUP):
            return [self._objects(cls, values, known)]
        if (cls in types.CONTAINERS and cls is not tuple) or not (why_not_plain(cls) or callable(values[0])):
            return [self._objects(cls, values, known)]
        try:
            rows = values if cls is tuple else [] if callable(values[0]) else list(map(items_of, values))
        except CompileError:
            rows = []
        if rows and rows[0] is not None:
            return (
                self._groups(cls, rows, known, depth) if depth < _DEEPEST else [self._sequence_or_opaque(cls, values)]
            )
        tag = describe(values[0], [])[0]
        if tag == CONSTANT and cls is not range:
            return [types.FixedCase(constant) for constant in dict.fromkeys(map(Constant, _distinct(values)))]
        return [types.NumberCase(cls) if tag == NUMBER else types.OpaqueCase(cls)]

    def _sequence_or_opaque(self, cls: type, values: Sequence[Any]) -> Case:
        return self._objects(cls, values, None) if cls is tuple else types.OpaqueCase(cls)

    def _groups(self, cls: type, rows: Sequence[Any], known: Slot, depth: int) -> Iterable[Case]:
        for length in sorted(set(map(len, rows))):
            form = types.TupleCase, cls, length
            old = next(
                (case.items for case in known if isinstance(case, types.TupleCase) and types.form_of(case) == form),
                None,
            )
            columns = zip(*(row for row in rows if len(row) == length), strict=True)
            yield types.TupleCase(
                cls, tuple(self._slot(column, old[k] if old else (), depth + 1) for k, column in enumerate(columns))
            )

    def _arrays(self, values: Sequence[Any]) -> Iterable[Case]:
        groups: dict[Hashable, list[Any]] = {}
        for array in values:
            groups.setdefault((array.dtype, array.ndim), []).append(array)
        for group in groups.values():
            odd = [array for array in group if not array.flags.c_contiguous]
            keys = [describe(array, []) for array in (group[0], *odd)]
            if any(key[0] != ARRAY or key[1].names or key[4] is None for key in keys):  # no order: it overlaps itself
                yield types.OpaqueCase(np.ndarray)
                continue
            self.arrays += group
            axes = map(set, zip(*{array.shape for array in group}, strict=True))
            extents = tuple(min(axis) if len(axis) == 1 and 0 < min(axis) <= _SMALL_EXTENT else None for axis in axes)
            yield types.ArrayCase(group[0].dtype, extents, not odd, all(array.flags.writeable for array in group))

    def _objects(self, cls: type, values: Sequence[Any], known: Slot | None) -> Case:
        earlier = [case.type for case in known or () if isinstance(case, types.ObjectCase) and case.cls is cls]
        made = self._made.setdefault(cls, [])
        if not earlier and len(made) < _MOST_TYPES:
            made.append(self.types.new(cls, types.OUTSIDE, types.SEEN))
        number = earlier[0] if earlier else made[-1]
        by_identity = dict(zip(map(id, values), values, strict=True))
        for identity in by_identity.keys() & self.seen.keys():
            self.types.merge(number, self.seen[identity])
            del by_identity[identity]
        self.seen.update(dict.fromkeys(by_identity, number))
        self._pending += [(number, list(by_identity.values()))] if by_identity else []
        return types.ObjectCase(cls, number)

    def _look_into(self, number: int, objects: list[Any]) -> None:
        def widen(name: str, values: Sequence[Any]) -> None:
            self.types.widen(number, name, self._slot(values, self.types[number].slot(name)))

        def chained(parts: Iterable[Iterable[Any]]) -> list[Any]:
            return objects[0] if parts is objects and cls is list and len(objects) == 1 else [*itertools.chain(*parts)]

        if (cls := type(objects[0])) is dict:
            keys = tuple(itertools.islice(objects[0], LONGEST_GROUP + 1))
            is_record = len(keys) <= LONGEST_GROUP and set(map(type, keys)) == {str}
            self.types.have_keys(number, keys if is_record and all(tuple(own) == keys for own in objects) else ())
        kind = self.types[number].kind
        if kind in types.ENTRIES:
            widen(types.ENTRIES[kind][0], chained(objects))
        if kind == "mapping":
            widen("value", chained(mapping.values() for mapping in objects))
        names = self._attributes if kind == "instance" else [SETTINGS[cls]] if cls in SETTINGS else []
        for name in self.types[number].fields if kind == "record" else (f".{name}" for name in names):
            widen(name, field_values(objects, name))

    def leaves_among(self, leaves: Sequence[Any]) -> tuple[int, ...]:
        """The objects that it has met, and the arrays that may overlap one that it has."""
        bounds = np.array([byte_bounds(array) for array in self.arrays], np.int64).reshape(-1, 2)

        def is_among(leaf: object) -> bool:
            if isinstance(leaf, np.ndarray) and self.arrays:
                low, high = byte_bounds(leaf)
                return bool(np.any((bounds[:, 0] < high) & (low < bounds[:, 1])))
            return isinstance(leaf, Opaque) and id(leaf.held) in self.seen

        return tuple(number for number, leaf in enumerate(leaves) if is_among(leaf))


def _distinct(values: Sequence[Any]) -> Iterable[Any]:
    return dict(zip(map(id, values), values, strict=True)).values()


@dataclass(frozen=True, eq=False)
class Contents(references.OfLeaves):
    """As a reference, it gives the types of the objects that some leaves lead to: a text, and what that names."""

    leaves: tuple[int, ...]
    attributes: tuple[str, ...]  # that are looked at, in any instance

    def survey(self, leaves: Sequence[Any]) -> Survey:
        return Survey([leaves[leaf].held for leaf in self.leaves], self.attributes)

    def __call__(self, leaves: Sequence[Any]) -> object:
        survey, named = self.survey(leaves), dict[Constant, int]()

        def text(part: Any) -> str:
            if isinstance(part, tuple):
                return f"({' '.join(map(text, part))})"
            if isinstance(part, types.ObjectType | Case):
                return type(part).__name__ + text(tuple(vars(part).values()))
            if isinstance(part, type | Constant):
                return f"#{named.setdefault(part if isinstance(part, Constant) else Constant(part), len(named))}"
            return repr(part)

        schema, slots = survey.types.schema(survey.slots)
        return text((schema, tuple(slots), survey.leaves_among(leaves))), *(constant.held for constant in named)
