"""Write and compile the entry for one variant and one form of call."""

import functools
from collections.abc import Sequence
from types import FunctionType

from prong.abi.artifact import Artifact, EntryBinary, Form, HostBinary
from prong.abi.frame import HEADER_WORDS
from prong.abi.signature.guards import Guard
from prong.compiler.codegen.entry.boxing import box_function
from prong.compiler.codegen.entry.guards import admit_function
from prong.compiler.codegen.entry.writer import Tables
from prong.target.description import ObjectCode, Target
from prong.target.llvm import Effort, object_code

_LINKED_OBJECTS = 4  # the first of the `Objects` of `entry.ll`, which `chain` supplies


def build_entry(
    function: FunctionType,
    artifact: Artifact,
    guards: Sequence[Guard],
    serves_large_calls: bool,
    form: Form,
    arrays: int,
    target: Target,
) -> EntryBinary:
    """`arrays` is how many there are among the arguments and globals."""
    assert isinstance(artifact.binary, HostBinary) and artifact.conditions is not None
    sites = artifact.binary.result_elements
    owners = len(sites) + arrays
    objects: list[object] = [*[None] * _LINKED_OBJECTS, *(part for site in sites for part in site)]
    tables = Tables(target, objects, owners, owners, dict(artifact.conditions.declarations))
    functions = [
        artifact.conditions.text,
        admit_function(tables, function, artifact, guards, serves_large_calls, form, first_slot=len(sites)),
        box_function(tables, artifact.recipe, HEADER_WORDS + len(artifact.slots)),
    ]
    code = _compiled("\n\n".join([*functions, *tables.declarations.values()]), target)
    return EntryBinary(code, tuple(objects[_LINKED_OBJECTS:]), owners, tables.slots)


@functools.lru_cache(maxsize=64)
def _compiled(text: str, target: Target) -> ObjectCode:
    return object_code(text, target, Effort.LEAST)
