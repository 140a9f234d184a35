"""Analyses on inputs that are long or deep."""

from unittest.mock import patch

import pytest

from prong.compiler.analysis.counterexamples import has_counterexample
from prong.compiler.analysis.ranges import Facts
from prong.compiler.analysis.reductions import classify, monoid_of
from prong.compiler.ir import polynomial
from prong.compiler.ir.evaluator import evaluator
from prong.compiler.ir.function import Function
from prong.compiler.ir.nodes import ZERO, Var
from prong.compiler.ir.parser import parse_function
from prong.compiler.ir.printer import print_function
from prong.compiler.ir.types import I64


def nested_sum(depth, innermost):
    lines = [f"s{depth}_end = {innermost}"]
    for level in range(depth, 0, -1):
        head = [f"s{level} = carry(s{level - 1})", f"for i{level} in fork(n):"]
        body = [f"    {line}" for line in (*lines, f"yield s{level}_end")]
        lines = [*head, *body, f"s{level - 1}_end = merge()"]
    text = "".join(f"    {line}\n" for line in (*lines, "return [s0_end]"))
    (fork,) = parse_function(f"version(2)\ndef f(n: i64, s0: i64):\n{text}").body
    return monoid_of(fork, fork.carries[0])[0]


def test_a_sum_is_followed_through_a_deep_nest():
    assert nested_sum(18, "s18 + i18") == "add"


def test_an_inner_loop_that_starts_again_from_the_outer_value_is_no_sum():
    assert nested_sum(18, "s17 + i18") == "sequential"


@pytest.mark.parametrize(
    ("written", "read", "is_free"),
    [
        ("8 * t + 2 * k + 1", "8 * t + 2 * k", True),
        ("n - 8 * t + k", "n - 8 * t + 7", True),
        ("8 * t + 2 * k + 2", "8 * t + 2 * k", False),
        ("8 * t + k", "8 * t + k + n", False),
        ("8 * t + k", "n + k - 8 * t", False),
        ("8 * t + k", "8 * t + k * t", False),
    ],
)
def test_iterations_are_free_if_each_keeps_to_its_tile(written, read, is_free):
    inner = f"for k in fork(4):\n            x = read(a2[{read}])\n            a3 = write(a2[{written}], x)"
    body = f"a2 = carry(a1)\n        {inner}\n            yield a3\n        a4 = merge()\n        yield a4"
    head = "def f(a: f64[m], n: i64(0, 999)):\n    a1 = carry(a)\n    for t in fork(n):"
    (fork,) = parse_function(f"version(2)\n{head}\n        {body}\n    a5 = merge()\n    return []").body
    assert classify(fork, Facts()).is_independent == is_free


def test_the_tightest_of_many_bounds_holds_for_its_scope():
    n, facts = Var(I64, "n", (0, 2**40), entry=True), Facts()
    for k in range(3000):
        facts.assume(n > k)
    with facts.scope():
        facts.assume(n > 5000)
        facts.assume(n > 4000, lasting=True)
        assert facts.interval(n)[0] == 5001
    assert facts.interval(n)[0] == 4001
    assert facts.proves(n > 3500) and not facts.proves(n > 4500)


def chained_sizes(n, count):
    """As each `np.concatenate((a[m], a[k]))` makes from the last."""
    for _ in range(count):
        n = sum(n.min(Var(I64).max(0)) for _ in range(2))
        yield n


def test_a_question_about_a_chain_of_sizes_takes_steps_that_do_not_grow_with_it():
    n, facts = Var(I64, "n", (0, 2**10), entry=True), Facts()
    *_, earlier, last = chained_sizes(n, 40)
    with patch.object(Facts, "_bounds_of", autospec=True, side_effect=Facts._bounds_of) as steps:
        assert facts.proves(last <= 2 * earlier) and not facts.equal(last, earlier)
        assert facts.bound(facts.exact(last), True, lambda atom: atom.is_known_at_entry) is None
    assert steps.call_count < 30


def test_a_counterexample_satisfies_the_facts():
    n, i = Var(I64, "n", (0, 2**40), entry=True), Var(I64, "i")
    bounds = {i: {"low": (1, polynomial.of(ZERO)), "high": (-1, polynomial.of(n - 1))}}
    assert not has_counterexample(polynomial.of(n - 1 - i), bounds)
    assert has_counterexample(polynomial.of(63 - i), bounds)


def test_a_condition_wraps_as_compiled_code_does_and_a_size_does_not():
    n = Var(I64, "n", entry=True)
    assert evaluator([n], [n * n < 0, n * n])(3 * 2**30) == (True, 9 * 2**60)


def test_the_text_of_an_assumption_grows_with_its_nodes_and_not_with_its_paths():
    n = size = Var(I64, "n", entry=True)
    for k in range(1, 40):
        size = size.min(k * 7) + size.max(k)
    text = print_function(Function("f", [n], [], [], [size > 0]))
    assert len(text) < 3000 and print_function(parse_function(text)) == text
