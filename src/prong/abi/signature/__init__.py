"""What selects compiled code: the types of the arguments, and of the globals that were read.

The `entry` package makes the same tests in native code, so a change here needs one there.
"""

from prong.abi.signature.guards import CHANGEABLE, Guard, constant_floats
from prong.abi.signature.keys import (
    ARRAY,
    CONSTANT,
    GROUP,
    INTEGERS,
    NARROW,
    ArrayKey,
    Constant,
    Key,
    Named,
    Nesting,
    describe,
    extras_in,
    has_key,
    items_of,
)
from prong.abi.signature.leaves import (
    LARGE_CALL,
    SHORT_EXTENT,
    SMALL_EXTENT,
    is_large,
    is_table,
    raw_values,
    small_extents,
)
from prong.abi.signature.overlap import OVERLAP_EFFORT, overlaps, pairs_at_risk
from prong.abi.signature.records import field_names, is_frozen_dataclass, is_record_class, oddity_of

__all__ = [
    "ARRAY",
    "CHANGEABLE",
    "CONSTANT",
    "GROUP",
    "INTEGERS",
    "LARGE_CALL",
    "NARROW",
    "OVERLAP_EFFORT",
    "SHORT_EXTENT",
    "SMALL_EXTENT",
    "ArrayKey",
    "Constant",
    "Guard",
    "Key",
    "Named",
    "Nesting",
    "constant_floats",
    "describe",
    "extras_in",
    "field_names",
    "has_key",
    "is_frozen_dataclass",
    "is_large",
    "is_record_class",
    "is_table",
    "items_of",
    "oddity_of",
    "overlaps",
    "pairs_at_risk",
    "raw_values",
    "small_extents",
]
