"""The `admit` function of an entry: the tests of `dispatch` and `Variant.admit`, which end by filling in the frame."""

import inspect
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import FunctionType

from prong import places, signature
from prong.analysis.ranges import static_interval
from prong.backends.cpu import arithmetic
from prong.backends.cpu.module import ARENA, HEADER_WORDS, THREADS, to_word
from prong.backends.cpu.text import Value, constant
from prong.entry.arrays import ArrayLeaf
from prong.entry.brevity import is_brief
from prong.entry.unboxing import Unboxer
from prong.entry.writer import FRAME, NULL, Tables, Writer
from prong.frontend.stager import Staged
from prong.ir.nodes import Const, Node, operands_first
from prong.ir.types import I32, I64
from prong.signature import LARGE_CALL, SMALL_EXTENT, Key
from prong.variant import Variant

_HEADER = "@admit(ptr %objects, ptr %held, ptr %frame, ptr %args, i64 %count, ptr %keywords)"
_ARGS, _COUNT, _KEYWORDS = Value("%args", None), Value("%count", I64), Value("%keywords", None)
_ADMITTED, _ADMITTED_AND_BRIEF = constant(1, I32), constant(2, I32)


@dataclass(frozen=True)
class Form:
    """What the calls of one entry have in common, beyond what their variant assumes."""

    key: Key
    positional: int
    keywords: tuple[str, ...]
    extents: tuple[int, ...] | None  # from `signature.small_extents`
    has_any_extents: bool  # the function gets no more specializations, so `extents` is not tested


def admit_function(tables: Tables, function: FunctionType, variant: Variant, form: Form) -> str:
    code, staged = Writer(tables), variant.compilation.staged
    unboxer = Unboxer(code, first_slot=len(variant.compilation.module.result_elements))
    _require_spelling(code, form)
    for value, key in _arguments(unboxer, function, form):
        unboxer.unbox(value, key)
    _require_sizes(code, list(unboxer.arrays.values()), variant, form)
    for watch in staged.watches:
        unboxer.watched(watch)
    _require_overlaps(code, unboxer.arrays, staged)
    for leaf, table in staged.tables.items():
        unboxer.arrays[leaf].require_contents(table)

    compiled = staged.function
    known: dict[Node, Value] = {p: unboxer.raw[slot] for p, slot in zip(compiled.params, staged.slots, strict=True)}
    for word, value in enumerate(known.values(), HEADER_WORDS):
        code.set_word(FRAME, word, to_word(code, value))
    assert compiled.threads is not None
    known[compiled.threads] = code.field(FRAME, 8 * THREADS, I64)
    code.require(code.all_of([_evaluate(code, known, assumption) for assumption in compiled.assumptions]))
    code.set_word(FRAME, ARENA, _evaluate(code, known, compiled.arena_bytes))
    brief = _evaluate(code, known, is_brief(compiled))
    return code.text(_HEADER, code.select(brief, _ADMITTED_AND_BRIEF, _ADMITTED))


def _require_spelling(code: Writer, form: Form) -> None:
    has_keywords = code.test("ne" if form.keywords else "eq", _KEYWORDS, NULL)
    code.require(code.all_of([code.test("eq", _COUNT, form.positional), has_keywords]))
    if form.keywords:
        code.require(code.test("eq", code.length(_KEYWORDS), len(form.keywords)))
    for position, name in enumerate(form.keywords):
        code.require(code.equals(code.item(_KEYWORDS, position), sys.intern(name)))


def _arguments(unboxer: Unboxer, function: FunctionType, form: Form) -> Iterator[tuple[Value, Key]]:
    """Each parameter's object and key, in order. A `*` parameter gives its items."""
    code, parameters = unboxer.code, inspect.signature(function, follow_wrapped=False)
    bound = parameters.bind(*range(form.positional), **{n: k for k, n in enumerate(form.keywords, form.positional)})
    for (name, parameter), key in zip(parameters.parameters.items(), form.key, strict=True):
        if parameter.kind is parameter.VAR_POSITIONAL:
            for position, item_key in zip(bound.arguments.get(name, ()), key[2:], strict=True):
                yield code.field(_ARGS, 8 * position), item_key
        elif name in bound.arguments:
            yield code.field(_ARGS, 8 * bound.arguments[name]), key
        else:
            yield code.keep(unboxer.read(places.Default(function, name))), key


def _require_sizes(code: Writer, arrays: Sequence[ArrayLeaf], variant: Variant, form: Form) -> None:
    """As `signature.is_large` and `signature.small_extents`."""
    is_large = code.any_of(code.test("uge", array.size, LARGE_CALL) for array in arrays)
    if not variant.serves_large_calls:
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


def _require_overlaps(code: Writer, arrays: dict[int, ArrayLeaf], staged: Staged) -> None:
    expected, forbidden = [], []
    for first, second in signature.pairs_at_risk(arrays, staged.written):
        if not staged.allows_overlap(first, second):
            forbidden.append(arrays[first].overlaps(arrays[second]))
        elif staged.has_overlap:
            expected.append(arrays[first].overlaps(arrays[second]))
    code.require(code.negated(code.any_of(forbidden)))
    if staged.has_overlap:
        code.require(code.any_of(expected))


def _evaluate(code: Writer, known: dict[Node, Value], root: Node) -> Value:
    """Python's evaluator does not wrap, so an overflow is left to it."""
    for node in operands_first([root], set(known)):
        if isinstance(node, Const):
            known[node] = constant(node.value, node.scalar)
            continue
        operands = [known[arg] for arg in node.args]
        if node.type is I64 and node.op in ("add", "sub", "mul") and max(map(abs, static_interval(node))) >= 2**62:
            code.require(code.negated(arithmetic.simple(code, f"{node.op}_overflows", I64, operands)))
        known[node] = arithmetic.operation(code, node, operands)
    return known[root]
