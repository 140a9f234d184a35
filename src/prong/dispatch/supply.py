"""Where new variants and their native entries come from: the disk cache if it has them, or else the compiler.

Both are imported late, the cache for a quick `import prong` and the compiler so that a hit never loads it.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from types import FunctionType
from typing import TYPE_CHECKING

from prong import places, signature
from prong.dispatch import wrappers
from prong.dispatch.calls import Call
from prong.dispatch.settings import Settings
from prong.errors import CompileError
from prong.runtime import locks
from prong.variant import EntryImage, Form, Variant

if TYPE_CHECKING:
    from prong.frontend.stager import Request
    from prong.persistence.shelf import Stored
    from prong.pipeline import Compilation, Options


@dataclass(eq=False)
class Supplied(Variant):
    stored: Stored | None  # where it is in the disk cache
    compilation: Compilation | None  # None if it came from there


@dataclass
class Supplier:
    function: FunctionType
    settings: Settings
    source_text: str  # of the function's file, when it was decorated
    changing_floats: set[str] = field(default_factory=set)  # names of globals, whose floats new variants pass

    def variant(self, call: Call, speculates: bool, specializes: bool, uses_arena: bool) -> Supplied:
        from prong.persistence.shelf import Shelf

        schedule, device, fp, _ = self.settings
        choices = device, fp, speculates, specializes and call.extents, uses_arena, call.opens_closures
        shelf = Shelf(self.function, call.arguments, call.key, schedule, choices)
        traits = speculates, specializes, signature.is_large(call.leaves)
        if found := shelf.find(call.leaves):
            return Supplied(found.blueprint, found.watches, *traits, found.stored, None)

        from prong.translation import findings_of, translate

        self.changing_floats |= shelf.changed_floats
        request = self._request(call, speculates, specializes, self.changing_floats)
        try:
            compilation, blueprint = translate(request, self._options(uses_arena))
        except CompileError as refusal:
            if hint := wrappers.hint_for(self.function):
                refusal.add_note(hint)
            raise
        findings = findings_of(compilation.staged) if shelf.is_usable else None
        stored = shelf.keep(blueprint, findings, call.leaves) if findings else None
        return Supplied(blueprint, compilation.staged.watches, *traits, stored, compilation)

    def entry(self, variant: Supplied, form: Form, arrays: int) -> EntryImage:
        def build() -> EntryImage:
            from prong.entry.building import build_entry

            return build_entry(self.function, variant, form, arrays)

        return variant.stored.entry(form, variant.serves_large_calls, build) if variant.stored else build()

    def compilation(self, call: Call, variant: Supplied) -> Compilation:
        """The cache keeps only the outcome, so a variant that came from there is compiled again."""
        from prong.translation import translate

        with locks.COMPILING:
            if variant.compilation is None:
                variant.compilation = translate(self._request_like(call, variant), self._options())[0]
            return variant.compilation

    def ir(self, call: Call, variant: Supplied, after: str | None) -> str:
        from prong.translation import ir_text

        with locks.COMPILING:
            return ir_text(self._request_like(call, variant), self._options(), after)

    def _request_like(self, call: Call, variant: Variant) -> Request:
        passed = (watch.name for watch in variant.watches if watch.passes_floats)
        return self._request(call, variant.speculates, variant.specializes, passed)

    def _request(self, call: Call, speculates: bool, specializes: bool, variables: Iterable[str]) -> Request:
        from prong.frontend.specialization import NO_EXTENTS, SMALL_EXTENTS, Specialization
        from prong.frontend.stager import Request

        named = dict(zip(places.parameters_of(self.function).parameters, call.arguments, strict=True))
        _, device, fp, _ = self.settings
        extents = SMALL_EXTENTS if specializes and speculates else NO_EXTENTS
        specialization = Specialization(speculates, extents, fixes_tables=speculates, variables=frozenset(variables))
        return Request(self.function, named, fp, specialization, self.source_text, call.opens_closures, device)

    def _options(self, uses_arena: bool = True) -> Options:
        from prong.pipeline import Options

        return Options(self.settings.schedule, uses_arena)
