"""Analyses on inputs that are long or deep."""

from prong.analysis.ranges import Facts
from prong.analysis.reductions import monoid_of
from prong.ir.nodes import Var
from prong.ir.parser import parse_function
from prong.ir.types import I64


def nested_sum(depth, innermost):
    lines = [f"s{depth}_end = {innermost}"]
    for level in range(depth, 0, -1):
        head = [f"s{level} = carry(s{level - 1})", f"for i{level} in fork(n):"]
        body = [f"    {line}" for line in (*lines, f"yield s{level}_end")]
        lines = [*head, *body, f"s{level - 1}_end = merge()"]
    text = "".join(f"    {line}\n" for line in (*lines, "return [s0_end]"))
    (fork,) = parse_function(f"version(1)\ndef f(n: i64, s0: i64):\n{text}").body
    return monoid_of(fork, fork.carries[0])[0]


def test_a_sum_is_followed_through_a_deep_nest():
    assert nested_sum(18, "s18 + i18") == "add"


def test_an_inner_loop_that_starts_again_from_the_outer_value_is_no_sum():
    assert nested_sum(18, "s17 + i18") == "sequential"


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
