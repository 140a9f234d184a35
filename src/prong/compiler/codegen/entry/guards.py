"""The `admit` function of an entry: the tests of `dispatch` and `Variant.admit`, which end by filling in the frame."""

import sys
from collections.abc import Iterator, Sequence
from types import FunctionType

from prong.abi import references
from prong.abi.artifact import Artifact, Form
from prong.abi.frame import HEADER_WORDS
from prong.abi.signature.guards import Guard
from prong.abi.signature.keys import Key
from prong.abi.signature.leaves import LARGE_CALL, SMALL_EXTENT
from prong.abi.signature.overlap import pairs_at_risk
from prong.compiler.codegen.cpu.module import to_word
from prong.compiler.codegen.entry.arrays import ArrayLeaf
from prong.compiler.codegen.entry.conditions import CONDITIONS
from prong.compiler.codegen.entry.unboxing import Unboxer
from prong.compiler.codegen.entry.writer import FRAME, NULL, Tables, Writer
from prong.compiler.codegen.llvm.text import Value
from prong.compiler.ir.types import I32, I64

_HEADER = "@admit(ptr %objects, ptr %held, ptr %frame, ptr %args, i64 %count, ptr %keywords)"
_ARGS, _COUNT, _KEYWORDS = Value("%args", None), Value("%count", I64), Value("%keywords", None)


def admit_function(
    tables: Tables,
    function: FunctionType,
    artifact: Artifact,
    guards: Sequence[Guard],
    serves_large_calls: bool,
    form: Form,
    first_slot: int,
) -> str:
    """`first_slot` is where the arrays that are passed in are held."""
    code = Writer(tables)
    unboxer = Unboxer(code, first_slot)
    _require_spelling(code, form)
    for value, key in _arguments(unboxer, function, form):
        unboxer.unbox(value, key)
    _require_sizes(code, list(unboxer.arrays.values()), serves_large_calls, form)
    for guard in guards:
        unboxer.guarded(guard)
    _require_overlaps(code, unboxer.arrays, artifact)
    for leaf, table in artifact.tables:
        unboxer.arrays[leaf].require_contents(table)
    for word, slot in enumerate(artifact.slots, HEADER_WORDS):
        code.set_word(FRAME, word, to_word(code, unboxer.raw[slot]))
    return code.text(_HEADER, code.let(f"call i32 {CONDITIONS}", I32))


def _require_spelling(code: Writer, form: Form) -> None:
    has_keywords = code.test("ne" if form.keywords else "eq", _KEYWORDS, NULL)
    code.require(code.all_of([code.test("eq", _COUNT, form.positional), has_keywords]))
    if form.keywords:
        code.require(code.test("eq", code.length(_KEYWORDS), len(form.keywords)))
    for position, name in enumerate(form.keywords):
        code.require(code.equals(code.item(_KEYWORDS, position), sys.intern(name)))


def _arguments(unboxer: Unboxer, function: FunctionType, form: Form) -> Iterator[tuple[Value, Key]]:
    """Each parameter's object and key, in order. A `*` or `**` parameter gives its items."""
    code, parameters = unboxer.code, references.parameters_of(function)
    bound = parameters.bind(*range(form.positional), **{n: k for k, n in enumerate(form.keywords, form.positional)})
    for (name, parameter), key in zip(parameters.parameters.items(), form.key, strict=True):
        if parameter.kind is parameter.VAR_POSITIONAL:
            for position, item_key in zip(bound.arguments.get(name, ()), key[2:], strict=True):
                yield code.field(_ARGS, 8 * position), item_key
        elif parameter.kind is parameter.VAR_KEYWORD:
            for position, item_key in zip(bound.arguments.get(name, {}).values(), key[3::2], strict=True):
                yield code.field(_ARGS, 8 * position), item_key
        elif name in bound.arguments:
            yield code.field(_ARGS, 8 * bound.arguments[name]), key
        else:
            yield code.keep(unboxer.read(references.Default(function, name))), key


def _require_sizes(code: Writer, arrays: Sequence[ArrayLeaf], serves_large_calls: bool, form: Form) -> None:
    """As `signature.is_large` and `signature.small_extents`."""
    is_large = code.any_of(code.test("uge", array.size, LARGE_CALL) for array in arrays)
    if not serves_large_calls:
        code.require(code.negated(is_large))
    if form.has_any_extents:
        return
    extents = [extent for array in arrays for extent in array.shape]

    def is_small(extent: Value) -> Value:
        return code.test("ult", code.binary("sub", extent, 1), SMALL_EXTENT)

    if form.extents is None:
        code.require(code.negated(code.all_of([is_large, code.any_of(map(is_small, extents))])))
    else:
        pairs = zip(extents, form.extents, strict=True)
        same = [code.test("eq", n, wanted) if wanted > 0 else code.negated(is_small(n)) for n, wanted in pairs]
        code.require(code.all_of([is_large, *same]))


def _require_overlaps(code: Writer, arrays: dict[int, ArrayLeaf], artifact: Artifact) -> None:
    expected, forbidden = [], []
    for first, second in pairs_at_risk(arrays, artifact.written):
        if not artifact.allows_overlap(first, second):
            forbidden.append(arrays[first].overlaps(arrays[second]))
        elif artifact.has_overlap:
            expected.append(arrays[first].overlaps(arrays[second]))
    code.require(code.negated(code.any_of(forbidden)))
    if artifact.has_overlap:
        code.require(code.any_of(expected))
