"""Which of a function's variants serves a call, and what kind of variant is added when none does."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from prong.abi.signature.keys import Key
from prong.abi.signature.leaves import is_large
from prong.cache import policy
from prong.dispatch import calls
from prong.dispatch.calls import Call
from prong.dispatch.variant import Variant
from prong.dispatch.variant_loader import VariantLoader
from prong.errors import CompileError
from prong.target import locks

_MOST_SPECULATIONS = 4  # for one signature; then a general variant serves
_MOST_SPECIALIZATIONS = 4  # sets of small extents, for one signature
_MOST_VARIANTS = 64  # for one signature, and signatures for one function; the oldest is dropped


class Match(NamedTuple):
    variant: Variant
    leaves: list[Any]
    values: list[Any]
    arena_bytes: int

    @property
    def arrays(self) -> int:
        return sum(isinstance(leaf, np.ndarray) for leaf in self.leaves)


@dataclass
class _Family:
    """The variants for one signature, by their small extents."""

    variants: dict[tuple[int, ...] | None, list[Variant]] = field(default_factory=dict)
    without_arena: list[Variant] = field(default_factory=list)
    needs_whole_closures: bool = False  # so another family serves its calls

    def bucket_for(self, extents: tuple[int, ...] | None) -> tuple[int, ...] | None:
        """These extents, if they have or can get variants of their own."""
        is_full = sum(key is not None for key in list(self.variants)) >= _MOST_SPECIALIZATIONS
        return None if is_full and extents not in self.variants else extents


class Selector:
    def __init__(self, loader: VariantLoader) -> None:
        self._loader, self._function = loader, loader.function
        self._families: dict[Key, _Family] = {}

    def resolve(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Call, Match]:
        """Closures are taken apart, unless that leads to a refusal: the function may compare them, or return them."""
        arguments = calls.bind(self._function, args, kwargs)
        call = calls.describe_call(self._function, arguments, opens_closures=True)
        family = self._family_of(call)
        try:
            if not family.needs_whole_closures:
                return call, self.find(call)
        except CompileError:
            if calls.describe_call(self._function, arguments, opens_closures=False).key == call.key:
                raise
        call = calls.describe_call(self._function, arguments, opens_closures=False)
        match = self.find(call)
        family.needs_whole_closures = True
        return call, match

    def find(self, call: Call, uses_arena: bool = True) -> Match:
        family = self._family_of(call)
        bucket = family.bucket_for(call.extents) if uses_arena else None
        variants = family.variants.setdefault(bucket, []) if uses_arena else family.without_arena
        if match := _first_match(variants, call):
            return match
        with locks.COMPILING, policy.wanting(self._loader.settings.cache):
            return _first_match(variants, call) or self._add_variant(call, variants, bucket is not None, uses_arena)

    def replace(self, call: Call, old: Variant, new: Variant) -> None:
        for variants in self._family_of(call).variants.values():
            variants[:] = [new if variant is old else variant for variant in variants]

    def _family_of(self, call: Call) -> _Family:
        return self._families.get(call.key) or self._families.setdefault(call.key, _Family())

    def _add_variant(self, call: Call, variants: list[Variant], specializes: bool, uses_arena: bool) -> Match:
        # Small calls have their own allowance, so that edge cases cannot use up that of the calls where speed matters.
        leaves, large = call.leaves, is_large(call.leaves)
        current = ((v, v.leaves_if_current(leaves)) for v in variants if v.is_for_large_calls == large)
        rivals = [variant for variant, own in current if own is not None and not variant.is_outgrown(own)]
        self._note_changed_floats(self._family_of(call))
        variant = self._loader.variant(call, len(rivals) < _MOST_SPECULATIONS, specializes, uses_arena)
        variants[:] = sorted([*variants[1 - _MOST_VARIANTS :], variant], key=lambda v: not v.speculates)
        for stale in list(self._families)[:-_MOST_VARIANTS]:
            del self._families[stale]
        match = _first_match([variant], call)
        if match is None:
            raise CompileError(f"a global that `{self._function.__name__}` reads changed while it was being compiled")
        return match

    def _note_changed_floats(self, family: _Family) -> None:
        """A float is a constant until it is seen to change. From then on it is passed, which gives the same bits."""
        variants = [variant for bucket in list(family.variants.values()) for variant in bucket]
        self._loader.changing_floats |= {w.name for v in variants for w in v.guards if w.has_new_floats()}


def _first_match(variants: list[Variant], call: Call) -> Match | None:
    for variant in variants:
        if not variant.serves_large_calls and is_large(call.leaves):
            continue
        leaves = variant.leaves_if_current(call.leaves)
        if leaves is not None and (admitted := variant.admit(leaves, call.threads)):
            return Match(variant, leaves, *admitted)
    return None
