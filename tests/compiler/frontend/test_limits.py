"""A program beyond a limit is refused by name, and one just within it gives Python's answer."""

import re
from pathlib import Path

import numpy as np
import pytest

import prong
from prong.errors import limits
from support import agrees

A = np.array([0.5])


@pytest.fixture
def define(tmp_path):
    def define(*lines, helpers=()):
        (path := tmp_path / "program.py").write_text("\n".join([*helpers, "def f(a):", *(f" {x}" for x in lines)]))
        exec(compile(path.read_text(), str(path), "exec"), space := {"np": np, "__name__": "program"})
        return space["f"]

    return define


def refuses(function, message, **options):
    with pytest.raises(prong.CompileError, match=message):
        prong.jit(function, **options)(A)


def chain(depth, body):
    return ["def g0(x): return x + 1", *(f"def g{k + 1}(x): return {body.format(g=f'g{k}')}" for k in range(depth))]


def nest(depth, source):
    return ["t = 0.0", *(f"{' ' * k}for i in {source}:" for k in range(depth)), f"{' ' * depth}t += a[0]", "return t"]


def test_exponential_inlining(define):
    agrees(define("return g7(a[0])", helpers=chain(7, "{g}({g}(x))")), A)
    refuses(define("return g40(a[0])", helpers=chain(40, "{g}({g}(x))")), "more than 5,000 calls would be inlined")


def test_depth_of_calls(define):
    agrees(define("return g59(a[0])", helpers=chain(59, "{g}(x)")), A)
    refuses(define("return g60(a[0])", helpers=chain(60, "{g}(x)")), "through more than 60 other functions")


def test_depth_of_loops(define):
    agrees(define(*nest(limits.DEEPEST_LOOPS, "range(len(a))")), A)
    refuses(define(*nest(limits.DEEPEST_LOOPS + 1, "range(len(a))")), "loops are nested more than 14 deep")
    helpers = chain(30, "sum({g}(x) for i in range(len(x)))")
    refuses(define("return g30(a)", helpers=helpers), "loops are nested more than 14 deep")


def test_unrolling(define):
    agrees(define(*nest(1, "(1, 2.0) * 200")), A)
    refuses(define(*nest(2, "(1, 2.0) * 2000")), "more than 5,000 iterations would be unrolled")
    agrees(define("return len([i + j for i in range(300) for j in range(300)])"), A)


def test_a_schedule_cannot_unroll_without_end(define):
    function = define(*nest(1, "range(len(a))"))
    with pytest.raises(prong.CompileError, match="too many to compile"):
        prong.jit(function, schedule=lambda s: s.unroll(s.loop("i"), 10**6))(np.ones(100))


def test_size(define, monkeypatch):
    monkeypatch.setattr(limits, "MOST_OPERATIONS", 500)
    refuses(define(*["a = a + 1"] * 200), "`f` has more than .* expressions and statements")
    refuses(define(*nest(1, "(1, 2.0) * 200")), "tuples unrolled, this has more than .* expressions and statements")


DEEP = {
    "sum": lambda n: ["x = a[0]", "return " + " + ".join(["x"] * n)],
    "and": lambda n: ["x = a[0]", "return " + " and ".join(f"x != {k}" for k in range(n))],
    "elif": lambda n: ["x = a[0]", "if x < 0: x = 0.0", *(f"elif x == {k}: x = 1.0" for k in range(n)), "return x"],
    "return": lambda n: ["x = a[0]", *(f"if x == {k}: return {k}" for k in range(n)), "return -1"],
}


@pytest.mark.parametrize("form", DEEP)
def test_depth_of_syntax(define, form):
    refuses(define(*DEEP[form](limits.DEEPEST_SYNTAX + 5)), "nested more than 1,000 deep")


def test_a_sum_just_within_the_depth(define):
    agrees(define(*DEEP["sum"](limits.DEEPEST_SYNTAX - 5)), A)


def test_depth_adds_up_through_helpers(define):
    refuses(define("return g9(a[0])", helpers=chain(9, "{g}(x)" + " + x" * 200)), "with helpers inlined, .* nested")


@pytest.mark.parametrize(
    "lines",
    [
        ["t = (1, 2.0) * 10**9"],
        ["t = 10**9 * [1]"],
        ["t *= 10**9"],
        ["t = t + t"] * 40,
        ["t += t"] * 40,
        ["t = *t, *t"] * 40,
        ["t = t, t"] * 40,
        ["t = pack(t, t)"] * 40,
        ["t = max(*range(10**9))"],
        ["t = np.stack(np.array_split(a, 10**9))"],
        ["t = np.split(a, range(10**9))"],
        ["t = np.dstack(np.zeros(10**8))"],
        ["t = np.zeros(np.ones(10**8, int))"],
    ],
    ids=lambda lines: lines[0],
)
def test_size_of_tuples(define, lines):
    function = define("t = a[0], 1", *lines, "return t", helpers=["def pack(*items): return items"])
    refuses(function, "more than 20,000 items")


@pytest.mark.parametrize(
    "line",
    ["t = tuple(range(10**5))", "t = list(np.ones(10**5))", "x, *t = range(10**5)", "t = [i for i in range(10**5)]"],
)
def test_a_sequence_on_the_heap_has_no_limit(define, line):
    agrees(define(line, "return len(t), t[-1]"), A)


def test_a_long_global_tuple_is_put_on_the_heap(define):
    agrees(define("return LONG + LONG", helpers=["LONG = (1,) * 257"]), A)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["t = ()", *["t = (t,)"] * 200, "return t"], "tuples are nested more than 100 deep"),
        (["return np.ones((len(a),) * 100).sum()"], "more than 64 axes"),
        (["return 10 ** 10**9 % 7"], "more than 1,000,000 bits"),
        (["return (1 << 10**10) % 7"], "more than 1,000,000 bits"),
        (["x = 2**70", *["x *= x"] * 40, "return x % 7"], "more than 1,000,000 bits"),
        (["return 'ab' * 10**10"], "more than 1,000,000 characters"),
    ],
)
def test_other_sizes(define, lines, message):
    refuses(define(*lines), message)


def test_large_constants_within_the_limit(define):
    agrees(define("return 2**200 % 1009, (-1) ** 10**9, 1 ** 10**9, 0 << 10**9, a[0] ** 10**9"), A)


def test_forms_of_a_recursive_function(define):
    helpers = ["def grow(t, x): return len(t) if x > 99 else grow((*t, x), x + 1)"]
    agrees(define("return grow((), a[0])", helpers=helpers), A)
    helpers = ["def nest(t, x): return x if x > 99 else nest((t, x), x + 1)"]
    refuses(define("return nest((), a[0])", helpers=helpers), "types keep changing")


def test_the_manual_states_every_limit():
    table = (Path(__file__).parents[3] / "docs/language.md").read_text().partition("## Limits")[2]
    stated = [int(number.replace(",", "")) for number in re.findall(r"\| ([\d,]+) \|", table)]
    for name in filter(str.isupper, dir(limits)):
        assert getattr(limits, name) in stated, name
        stated.remove(getattr(limits, name))


def test_a_long_run_of_index_checks_is_tested_at_entry(define):
    function = define("t = 0.0", *(f"t += a[{k}]" for k in range(300)), "return t")
    compiled = agrees(function, np.arange(300.0))
    assert compiled.ir(np.arange(300.0)).count("check(") <= 100
    for length in (50, 299):
        with pytest.raises(IndexError, match=f"index {length} is out of bounds"):
            compiled(np.zeros(length))
