"""Write and compile the entry for one variant and one form of call."""

import functools
from types import FunctionType

from prong.backends.cpu.module import HEADER_WORDS
from prong.entry.admission import admit_function
from prong.entry.boxing import box_function
from prong.entry.writer import Tables
from prong.runtime.executable import Image
from prong.runtime.machine import ObjectCode, object_code
from prong.variant import EntryImage, Form, Variant

_LINKED_OBJECTS = 4  # the first of the `Objects` of `entry.ll`, which `chain` supplies


def build_entry(function: FunctionType, variant: Variant, form: Form, arrays: int) -> EntryImage:
    """`arrays` is how many there are among the arguments and globals."""
    blueprint = variant.blueprint
    assert isinstance(blueprint.image, Image) and blueprint.conditions is not None
    sites = blueprint.image.result_elements
    owners = len(sites) + arrays
    objects: list[object] = [*[None] * _LINKED_OBJECTS, *(part for site in sites for part in site)]
    tables = Tables(objects, owners, owners, dict(blueprint.conditions.declarations))
    functions = [
        blueprint.conditions.text,
        admit_function(tables, function, variant, form, first_slot=len(sites)),
        box_function(tables, blueprint.recipe, HEADER_WORDS + len(blueprint.slots)),
    ]
    code = _compiled("\n\n".join([*functions, *tables.declarations.values()]))
    return EntryImage(code, tuple(objects[_LINKED_OBJECTS:]), owners, tables.slots)


@functools.lru_cache(maxsize=64)
def _compiled(text: str) -> ObjectCode:
    return object_code(text, optimize=False, quickly=True)
