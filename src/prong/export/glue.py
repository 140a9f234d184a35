"""Write the C that joins an exported function's variants to `runtime.c`: its tests, its results and its messages."""

import os
import re
import struct
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from prong.abi import messages, results
from prong.abi.artifact import FailureRecord
from prong.abi.declarations import ArrayType
from prong.abi.frame import HEADER_WORDS
from prong.abi.signature.keys import NARROW, ArrayKey, describe
from prong.abi.signature.leaves import raw_values
from prong.abi.signature.overlap import pairs_at_risk
from prong.dispatch.declared import Declared
from prong.export import header
from prong.export.interface import Interface, Number, Result, case_of, words_of
from prong.export.variants import Variant

_MEMBERS = {"double": "f", "int64_t": "i", "uint64_t": "u"}  # of a Word


def string(text: str) -> str:
    """A C literal."""
    data = text.encode("utf-8", "backslashreplace")
    return '"' + "".join(chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in data) + '"'


def frozen_arrays(variants: Sequence[Variant]) -> dict[tuple[int, int], str]:
    """The memory of the global arrays, by its bounds, with a symbol for each."""
    leaves = (leaf for _, own in variants for leaf in own.leaves[len(own.call.leaves) :])
    spans = dict.fromkeys(_span(leaf) for leaf in leaves if isinstance(leaf, np.ndarray))
    return {span: f"prong_frozen{number}" for number, span in enumerate(spans)}


def _span(array: Any) -> tuple[int, int]:
    low, high = byte_bounds(array)
    return low, high


def text(interface: Interface, variants: Sequence[Variant]) -> str:
    name, frozen = interface.name, frozen_arrays(variants)
    parts = [f"extern const char {symbol}[];" for symbol in frozen.values()]
    rows = []
    for number, (level, declared) in enumerate(variants):
        binary = declared.binary
        checks = ", ".join(str(interface.failures[failure]) for failure in binary.failures) or "0"
        words = binary.values_word + max((len(failure.values) for failure in binary.failures), default=0)
        first = HEADER_WORDS + len(declared.artifact.slots)
        parts += [
            f"int prong_entry{number}(Word *), prong_conditions{number}(Word *);",
            f"static const int checks{number}[] = {{{checks}}};",
            _function(
                f"static int admit{number}(const Word *raw, const Array *arrays, Word *frame)",
                _admit(number, declared, frozen),
            ),
            _function(
                f"static void finish{number}(Call *call, const Word *frame, void *to)",
                [
                    f"{name}_result *result = to;",
                    f"const Word *out = frame + {first};",
                    *_finish(interface.result, declared.artifact.recipe),
                ],
            ),
        ]
        uses_heap = int(any(own.startswith("prong_heap") for own in binary.imports))
        functions = f"admit{number}, prong_entry{number}, finish{number}"
        rows.append(f"{level}, {functions}, {words}, {binary.values_word}, {uses_heap}, checks{number}")
    owners = [
        f"release(result->{field}.owner);"
        for field, own in interface.result.fields().items()
        if isinstance(own, ArrayType)
    ]
    freeing = ["if (!result) return;", *owners, "memset(result, 0, sizeof *result);"]
    return "\n".join([
        *parts,
        _table("Variant", "variants", rows),
        _table("Check", "checks", [*map(_check, interface.failures), "0"]),
        _function(f"void {name}_free({name}_result *result)", freeing),
        _function(header.prototype(interface, is_definition=True), _call(interface, len(variants))),
        f"void {name}_free_owner(void *owner) {{ release(owner); }}",
        f"void {name}_set_num_threads(int count) {{ set_threads(count); }}",
        f"void {name}_release_memory(void) {{ release_memory(); }}",
        f"const char *{name}_level(void) {{ return level_name(); }}\n",
    ])  # fmt: skip


def _function(head: str, lines: Any) -> str:
    return "\n".join([f"{head} {{", *(f"    {line}" for line in lines), "}"])


def _table(type_: str, name: str, rows: Sequence[str]) -> str:
    return f"static const {type_} {name}[] = {{\n" + "".join(f"    {{{row}}},\n" for row in rows) + "};"


def _call(interface: Interface, variant_count: int) -> Iterator[str]:
    """`raw` is as `raw_values` would give it. `arrays` has a place for each leaf."""
    name, at, leaves = interface.name, 0, interface.leaves
    count = sum(1 + 2 * len(own.shape) if isinstance(own, ArrayType) else len(words_of(type(own))) for _, own in leaves)
    yield f"Word raw[{count + 1}];"
    yield f"Array arrays[{len(leaves) + 1}] = {{{{0}}}};"
    yield f"{name}_result own = {{0}};"
    yield "if (result) *result = own;"
    for position, (label, part) in enumerate(leaves):
        if not isinstance(part, ArrayType):
            for k, word in enumerate(words_of(type(part))):
                yield f"raw[{at}].{_MEMBERS[word]} = p{position}_{k};"
                at += 1
            continue
        rank, given = len(part.shape), f"p{position}_0"
        fixed = "".join(f" || {given}->shape[{axis}] != {n}" for axis, n in enumerate(part.shape) if n is not None)
        yield f"arrays[{position}] = (Array){{raw + {at}, {rank}, {part.dtype.itemsize}}};"
        yield f"if (!take_array(&arrays[{position}], {given}, {int(part.is_fortran)}){fixed})"
        yield _refusal(f"`{label}` must be an array of {part}")
        if label in interface.written:
            yield f"if ({given}->flags & PRONG_READ_ONLY)"
            yield _refusal(f"`{label}` is read-only, and may be written")
        at += 1 + 2 * rank
    yield f"int status = run(variants, {variant_count}, checks, raw, arrays, {len(leaves)}, &own, error);"
    yield f"if (status == PRONG_OK && result) *result = own; else {name}_free(&own);"
    yield "return status;"


def _refusal(message: str) -> str:
    return f'    return refuse(error, PRONG_BAD_ARGUMENT, "ValueError", {string(message)});'


def _admit(number: int, declared: Declared, frozen: dict[tuple[int, int], str]) -> Iterator[str]:
    """The tests of `Variant.admit`, and those that the examples' keys stand for."""
    artifact, leaves, words = declared.artifact, declared.call.leaves, list[str]()
    for position, leaf in enumerate(leaves):
        key, at = describe(leaf, []), len(words)
        words += [f"raw[{at + k}]" for k in range(len(raw_values([leaf])))]
        if isinstance(leaf, np.ndarray):
            array, own = f"&arrays[{position}]", ArrayKey(*key)
            tests = [f"is_dense({array}, {int(own.layout == 'F')})"] * (own.layout != "strided")
            tests += [f"is_aligned({array}, {leaf.dtype.alignment})"] * own.aligned + [
                f"is_narrow({array})"
            ] * own.narrow
        else:
            tests = [f"(-{NARROW} < raw[{at}].i && raw[{at}].i < {NARROW})"] * key[2]
        yield from (f"if (!{test}) return 0;" for test in tests)
    arrays = [position for position, leaf in enumerate(leaves) if isinstance(leaf, np.ndarray)]
    for a, b in pairs_at_risk(arrays, artifact.written):
        if not artifact.allows_overlap(a, b) and a != b:  # a dense array does not overlap itself
            yield f"if (may_overlap(&arrays[{a}], &arrays[{b}])) return 0;"
    words += [word for leaf in declared.leaves[len(leaves) :] for word in _frozen_words(leaf, frozen)]
    yield from (f"frame[{word}] = {words[slot]};" for word, slot in enumerate(artifact.slots, HEADER_WORDS))
    yield f"return prong_conditions{number}(frame);"


def _frozen_words(leaf: Any, frozen: dict[tuple[int, int], str]) -> Iterator[str]:
    for position, value in enumerate(raw_values([leaf])):
        if isinstance(leaf, np.ndarray) and not 0 < position <= 2 * leaf.ndim:
            yield f"(Word){{.p = (char *){frozen[_span(leaf)]} + {value - _span(leaf)[0]}}}"
        else:
            bits = struct.unpack("Q", struct.pack("d", value))[0] if isinstance(value, float) else value % 2**64
            yield f"(Word){{.u = {bits}u}}"


def _finish(result: Result, recipe: results.Recipe) -> Iterator[str]:
    if isinstance(recipe, results.OneOf):
        for position, (flag, inner) in enumerate(recipe.cases):
            yield f"{'} else ' * bool(position)}if (out[{flag}].i) {{"
            yield from (f"    {line}" for line in _finish(result, inner))
        yield "}"
        return
    case = case_of(recipe)
    assert case is not None
    if result.tag:
        yield f"result->{result.tag} = {list(result.cases).index(case)};"
    if isinstance(recipe, results.Scalar) and isinstance(case, Number):
        words = [f"out[{slot}].{_MEMBERS[word]}" for slot, word in zip(recipe.slots, case.words, strict=True)]
        # A float's field holds an int too, for the caller who does not care which it was.
        for other in (
            own for own in result.cases if isinstance(own, Number) and (own == case or own.words[0] == "double")
        ):
            yield from (
                f"result->{field} = {word};" for field, word in zip(result.fields_for(other), words, strict=False)
            )
    elif isinstance(recipe, results.View) and isinstance(case, ArrayType):
        sizes = f"{recipe.rank}, {recipe.dtype.itemsize}, {int(not recipe.may_be_owner)}"
        yield f"give_array(call, &result->{result.fields_for(case)[0]}, out + {recipe.first}, {sizes});"
    for item, inner in zip(result.cases[case], getattr(recipe, "items", ()), strict=True):
        yield from _finish(item, inner)


def _check(failure: FailureRecord) -> str:
    """Its message is in the form that `format_message` reads."""
    template = messages.lone_argument(failure.message)[0] if failure.error is not KeyError else None
    if template is None:
        template = re.sub(r"\(b'[^']*', '([^']*)'\)", r"\1", (failure.message or "").removeprefix(messages.ARGUMENTS))
        template = re.sub(r"^\((.*), \)$", r"\1", template)
    kinds, pieces = iter(zip(failure.values, failure.are_bools, strict=True)), []
    for plain, spec, conversion in messages.fields_of(template):
        pieces.append(plain.replace("%", "%%"))
        if spec is not None:
            letter, is_bool = next(kinds)
            digits = spec if letter == "d" and re.fullmatch(r"\.\d[efg]", spec) else ""
            pieces.append(
                "%" + (digits or (conversion if conversion in ("t", "q") else "b" if is_bool else _LETTERS[letter]))
            )
            next(kinds) if conversion in ("t", "q") else None
    texts = failure.error.__name__, "".join(pieces), os.path.basename(failure.span.file)
    return f"{', '.join(map(string, texts))}, {failure.span.line}, {len(failure.values)}"


_LETTERS = {"q": "i", "Q": "u", "d": "r"}
