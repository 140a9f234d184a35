"""Any text either parses, and then prints and parses to a fixed point, or raises ParseError."""

import os
import re
from functools import cache

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import prong
from fuzz.campaign import generate
from fuzz.judge import load
from prong.compiler.ir.parser import ParseError, parse_function
from prong.compiler.ir.printer import print_function
from prong.compiler.pipeline import FRONT_END, PASS_NAMES

EXAMPLES = int(os.environ.get("PRONG_FUZZ_TEXTS", 0))  # for a long run, which is not seeded
TOKEN = re.compile(r"\w+|\s+|.")
ODDITIES = ["-1", "0", "9" * 30, "9" * 5000, "1e999", "nan", "1.5", "\0", "\ufeff", "\r", "\t", "²", "é", '"', "\\"]
ODDITIES += ["(" * 3000, "[]", "()", "\n", "\n    ", ";", "f32", "bool", "true"]

fuzzing = settings(
    max_examples=EXAMPLES or 200,
    derandomize=not EXAMPLES,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """The IR of random functions, at every stage."""
    folder, stages = tmp_path_factory.mktemp("programs"), [FRONT_END, *PASS_NAMES]
    cases = generate(len(stages) * (10 if EXAMPLES else 1), seed=0)
    return [
        prong.jit(load(case.source, folder)).ir(*case.arguments(), after=stages[number % len(stages)])
        for number, case in enumerate(cases)
    ]


def check(text):
    try:
        function = parse_function(text)
    except ParseError as error:
        assert 1 <= error.line <= len(re.split("\r\n|\r|\n", text)) + 1 and error.column >= 1 and error.cause
        return
    printed = print_function(function)
    assert print_function(parse_function(printed)) == printed


def mutated(text, draw):
    """With one token or line deleted, repeated, replaced or moved, or with the end cut off."""
    parts = TOKEN.findall(text) if draw(st.integers(0, 3)) else text.splitlines(keepends=True)
    if not parts:
        return text
    at, other = (draw(st.integers(0, len(parts) - 1)) for _ in range(2))
    match draw(st.sampled_from(["delete", "insert", "replace", "rename", "swap", "oddity", "character", "cut"])):
        case "delete":
            del parts[at]
        case "insert":
            parts.insert(at, parts[other])
        case "replace":
            parts[at] = parts[other]
        case "rename":  # often still well formed, which reaches the checks behind the syntax
            words = [position for position, part in enumerate(parts) if part.isalnum()] or [0]
            parts[words[at % len(words)]] = parts[words[other % len(words)]]
        case "swap":
            parts[at], parts[other] = parts[other], parts[at]
        case "oddity":
            parts[at] = draw(st.sampled_from(ODDITIES))
        case "character":
            parts.insert(at, draw(st.characters()))
        case "cut":
            del parts[at:]
    return "".join(parts)


@cache
def gibberish(sample):
    tokens = st.lists(st.sampled_from(sorted({*TOKEN.findall(sample)}) + ODDITIES))
    return st.text() | tokens.map("".join) | tokens.map(" ".join)


def test_printed_ir_is_a_fixed_point(corpus):
    for text in corpus:
        assert print_function(parse_function(text)) == text


@fuzzing
@given(data=st.data())
def test_mutated_ir(corpus, data):
    text = corpus[data.draw(st.integers(0, len(corpus) - 1))]
    for _ in range(data.draw(st.sampled_from([1, 1, 1, 2, 4]))):
        text = mutated(text, data.draw)
    check(text)


@fuzzing
@given(data=st.data())
def test_random_text(corpus, data):
    """After some valid lines, since nearly all random text would fail at the first."""
    start = "".join(corpus[0].splitlines(keepends=True)[: data.draw(st.integers(0, 5))])
    check(start + data.draw(gibberish(corpus[0])))
