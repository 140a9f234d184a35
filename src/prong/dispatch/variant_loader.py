"""Where new variants and their native entries come from: the disk cache if it has them, or else the compiler.

Both are imported late, the cache for a quick `import prong` and the compiler so that a hit never loads it.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from types import FunctionType
from typing import TYPE_CHECKING

from prong.abi import references
from prong.abi.artifact import EntryBinary, Form, Terms
from prong.abi.signature.leaves import is_large
from prong.dispatch import wrappers
from prong.dispatch.calls import Call
from prong.dispatch.settings import Settings
from prong.dispatch.variant import Variant
from prong.errors import CompileError
from prong.runtime.threads import get_num_threads
from prong.target import locks

if TYPE_CHECKING:
    from prong.cache.variant_store import VariantStore
    from prong.compiler.frontend.request import Request
    from prong.compiler.pipeline import Compilation, Options


@dataclass
class VariantLoader:
    function: FunctionType
    settings: Settings
    source_text: str  # of the function's file, when it was decorated
    terms: Terms
    changing_floats: set[str] = field(default_factory=set)  # names of globals, whose floats new variants pass

    def variant(self, call: Call, speculates: bool, specializes: bool, uses_arena: bool) -> Variant:
        import prong.runtime.workspace  # noqa: F401 - a call needs it next, and here no fork can land in the import

        variants = self._store(call, speculates, specializes, uses_arena)
        traits = speculates, specializes, is_large(call.leaves)
        if found := variants.find(call.leaves):
            return Variant(found.artifact, found.guards, *traits, found.stored, None)

        from prong.compiler.translation import translate

        self.changing_floats |= variants.changed_floats
        request = self._request(call, speculates, specializes, self.changing_floats)
        try:
            compilation, artifact = translate(request, self._options(uses_arena))
        except CompileError as refusal:
            if hint := wrappers.hint_for(self.function):
                refusal.add_note(hint)
            raise
        variant = Variant(artifact, compilation.staged.guards, *traits, None, compilation)
        self.keep(call, variant, variants)
        return variant

    def rescheduled(self, call: Call, variant: Variant, reversals: tuple[str, ...]) -> Variant:
        """The same, with these of the scheduler's choices the other way. It is not yet in the cache."""
        from prong.compiler.translation import translate

        with locks.COMPILING:
            options = replace(self._options_like(variant), reversals=reversals)
            compilation, artifact = translate(self._request_like(call, variant), options)
        return replace(
            variant, artifact=artifact, guards=compilation.staged.guards, stored=None, compilation=compilation
        )

    def keep(self, call: Call, variant: Variant, variants: VariantStore | None = None) -> None:
        """In the cache, in place of any that was compiled on the same assumptions."""
        from prong.compiler.translation import dependencies_of

        variants = variants or self._store(call, variant.speculates, variant.specializes, True)
        if variants.is_usable and (dependencies := dependencies_of(self.compilation(call, variant))):
            variant.stored = variants.keep(variant.artifact, dependencies, call.leaves)

    def _store(self, call: Call, speculates: bool, specializes: bool, uses_arena: bool) -> VariantStore:
        from prong.cache.variant_store import VariantStore

        settings = self.settings
        choices = (
            settings.device,
            settings.fp,
            speculates,
            specializes and call.extents,
            uses_arena,
            *call.opening,
        )
        return VariantStore(self.function, call.arguments, call.key, settings.steps, (*choices, *self.terms))

    def entry(self, variant: Variant, form: Form, arrays: int) -> EntryBinary:
        def build() -> EntryBinary:
            from prong.compiler.codegen.entry.building import build_entry
            from prong.target.host import host

            return build_entry(
                self.function, variant.artifact, variant.guards, variant.serves_large_calls, form, arrays, host()
            )

        return variant.stored.entry(form, variant.serves_large_calls, build) if variant.stored else build()

    def compilation(self, call: Call, variant: Variant) -> Compilation:
        """The cache keeps only the outcome, so a variant that came from there is compiled again."""
        from prong.compiler.translation import translate

        with locks.COMPILING:
            if variant.compilation is None:
                variant.compilation = translate(self._request_like(call, variant), self._options_like(variant))[0]
            return variant.compilation

    def ir(self, call: Call, variant: Variant, after: str | None) -> str:
        from prong.compiler.translation import ir_text

        with locks.COMPILING:
            return ir_text(self._request_like(call, variant), self._options_like(variant), after)

    def _request_like(self, call: Call, variant: Variant) -> Request:
        passed = (guard.name for guard in variant.guards if guard.passes_floats)
        return self._request(call, variant.speculates, variant.specializes, passed)

    def _request(self, call: Call, speculates: bool, specializes: bool, variables: Iterable[str]) -> Request:
        from prong.compiler.frontend.request import NO_EXTENTS, SMALL_EXTENTS, Request, Specialization
        from prong.target.host import host

        named = dict(zip(references.parameters_of(self.function).parameters, call.arguments, strict=True))
        device, fp = self.settings.device, self.settings.fp
        extents = SMALL_EXTENTS if specializes and speculates else NO_EXTENTS
        specialization = Specialization(speculates, extents, fixes_tables=speculates, variables=frozenset(variables))
        return Request(
            self.function, named, host(), fp, specialization, self.source_text, call.opening, device, self.terms
        )

    def _options(self, uses_arena: bool = True) -> Options:
        from prong.compiler.pipeline import Options

        return Options(self.settings.steps, uses_arena, get_num_threads())

    def _options_like(self, variant: Variant) -> Options:
        numbers, reversals = variant.artifact.choices
        return replace(self._options(), numbers=numbers, reversals=reversals)
