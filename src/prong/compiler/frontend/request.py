"""What a compilation is asked for, and how much of one call's sizes and values it takes as given."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

from prong.abi.artifact import Terms
from prong.abi.signature.keys import Opening
from prong.abi.signature.leaves import SHORT_EXTENT, SMALL_EXTENT
from prong.compiler.ir.types import HOST
from prong.errors import Obstacle
from prong.target.description import Target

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


@dataclass(frozen=True)
class Request:
    function: FunctionType
    arguments: Mapping[str, Any]  # every parameter, defaults included
    target: Target
    fp: str | None = None
    specialization: Specialization = field(default_factory=Specialization)
    source_text: str | None = None
    opening: Opening = Opening()  # noqa: RUF009 - of the arguments; it is immutable
    device: str = HOST  # for which the library shapes its loops
    terms: Terms = field(default_factory=Terms)
    fixed_extents: frozenset[str] = frozenset()  # by name; the caller sees to it that they are the example's
    may_overlap: bool = False  # any two arrays, whatever the examples do
    declined: Obstacle | None = None  # asks for code that only tests what the attempt assumed, and declines the call
    surveys: bool = False  # goes on after a refusal, to find the others
