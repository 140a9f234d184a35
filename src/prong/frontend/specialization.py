"""How much of one call's sizes and values a compilation takes as given."""

from dataclasses import dataclass

from prong.signature import SHORT_EXTENT, SMALL_EXTENT

NO_EXTENTS = range(0)
SMALL_EXTENTS = range(1, SMALL_EXTENT + 1)  # worth knowing, for speed
SHORT_EXTENTS = range(SHORT_EXTENT + 1)  # for a function that does not compile without them


@dataclass(frozen=True)
class Specialization:
    speculates: bool = True  # makes assumptions, which each call tests first
    extents: range = NO_EXTENTS  # these are constants, by assumption
    fixes_tables: bool = True  # so are the contents of global arrays of a few small integers
    fixes_floats: bool = True  # so are the floats of globals, cells and defaults
    variables: frozenset[str] = frozenset()  # exceptions, by name: an extent, as `a.shape[0]`, or a global's floats


GENERAL = Specialization(speculates=False, fixes_tables=False, fixes_floats=False)
