"""Text IR: what is accepted, and where and why the rest is refused."""

import sys
from pathlib import Path

import pytest

from prong.compiler.ir.interpreter import interpret
from prong.compiler.ir.parser import ParseError, parse_function
from prong.compiler.ir.printer import print_function
from prong.compiler.ir.verifier import InvalidIRError, verify
from prong.runtime import routines

SUM = """\
version(2)

def total(n: i64(0, 99), a: f64[n]):
    s = carry(0.0)
    for i in fork(dim(n, 'i')):
        x = read(a[i])
        yield s + x
    t = merge()
    return [t]
"""
VALUES = "version(2)\n\ndef f(a: f64[n], k: i64, x: f64, c: bool):\n"
BUFFERS = "version(2)\n@stage('buffers')\ndef f(p: ptr, k: i64, threads: i64):\n    arena(0, threads)\n"
THREADED = "version(2)\n@stage('threaded')\ndef f(p: ptr, threads: i64, m: mem('cpu')):\n    arena(0, threads)\n"


def function(body: str, header: str = VALUES) -> str:
    return header + "".join(f"    {line}\n" for line in [*body.splitlines(), "return []"])


def assert_refused(marked: str, cause: str) -> None:
    """`§` stands just before the place that the error must name."""
    before, after = marked.split("§")
    with pytest.raises(ParseError) as caught:
        parse_function(before + after)
    line, column = before.count("\n") + 1, len(before.rpartition("\n")[2]) + 1
    assert str(caught.value).startswith(f"line {line}, column {column}: ")
    assert cause in caught.value.cause


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(SUM, id="as printed"),
        pytest.param(SUM.replace("\n", "\r\n"), id="CRLF"),
        pytest.param(SUM.replace("    ", "\t"), id="tabs"),
        pytest.param("\ufeff" + SUM, id="byte-order mark"),
        pytest.param("\ufeff" + SUM.replace("    ", "\t").replace("\n", "\r\n"), id="all three"),
        pytest.param(SUM.rstrip(), id="no last newline"),
        pytest.param("# naïve sum\n" + SUM.replace("\n", "  # note\n\n"), id="comments"),
        pytest.param(SUM.replace("dim(n, 'i')", "n"), id="bare extent"),
        pytest.param(SUM.replace("yield s + x", "y = add(s, x)\n        yield y"), id="named node"),
    ],
)
def test_spellings_of_one_function(text: str) -> None:
    assert print_function(parse_function(text)) == SUM


def test_constants_survive_printing() -> None:
    constants = "-0.0, inf, -inf, nan, 5e-324, f32(0.5), u64(18446744073709551615), -9223372036854775808, True"
    text = f"version(2)\n\ndef f():\n    return [{constants}]\n"
    assert print_function(parse_function(text)) == text


@pytest.mark.parametrize(
    ("marked", "cause"),
    [
        ("§", "expected `version(2)`, then one `def`"),
        (SUM.replace("version(2)", "version(§3)"), "this is format version 3, and this release reads 1 to 2"),
        (SUM.replace("version(2)", "version(§'1')"), "expected a literal int"),
        (SUM.replace("version(2)\n\n", "§"), "the first line must be `version(2)`"),
        (SUM + "§x = 1\n", "then one `def`"),
        (SUM.replace("def", "@§stage('machine')\ndef"), "'values', 'buffers', 'threaded'"),
        (SUM.replace("def", "@stage('buffers')\n§def"), "`arena(bytes, threads)`"),
        (SUM.replace("a: f64[n]", "§a"), "`a` needs a type"),
        (SUM.replace("f64[n]", "§float[n]"), "expected a type"),
        (SUM.replace("i64(0, 99)", "§i64(99)"), "a range is two integers"),
        (SUM.replace("return [t]", "§return t"), "the last line must be `return [...]`"),
        (SUM.replace("s + x", "s + §y").replace("\n", "\r\n"), "`y` is not defined"),
        (SUM.replace("s + x", "s + §y").replace("    ", "\t"), "`y` is not defined"),
        (SUM.replace("    t = merge()\n", "").replace("for i", "§for i"), "`... = merge()`"),
    ],
)
def test_malformed_file(marked: str, cause: str) -> None:
    assert_refused(marked, cause)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("y = x + §* x", "invalid syntax"),
        ("y = §z", "`z` is not defined"),
        ("§x = read(a[0])", "`x` is already defined"),
        ("y = §x + k", "`add` does not take f64, i64"),
        ("y = §k / k", "`div` does not take i64, i64"),
        ("y = §sqrt(x, x)", "`sqrt` takes 1 operand"),
        ("y = §frob(x)", "there is no operation `frob`"),
        ("y = §a + 1.0", "expected a number"),
        ("y = u8(§256)", "does not fit in u8"),
        ("y = read(a[§x])", "expected an i64"),
        ("y = read(§x[0])", "only an array can be indexed"),
        ("y = §read(a)", "these are not the operands of `read`"),
        ("y = §read(a[0], fast=True)", "`read` has no option `fast`"),
        ("§y, z = read(a[0])", "not 2"),
        ("§t = alloc()", "`t` needs a type"),
        ("check(c, §len, 'no')", "expected an exception class"),
        ("§del x", "this is not a statement of the IR"),
        ("for i in §range(n):\n    pass", "expected `fork(extent, ...)`"),
        ("for i in §fork(n, fast=True):\n    pass", "there is no option `fast`"),
        ("§s = carry(x)", "`carry` must be followed by its loop"),
        ("s = carry(x)\n§for i in fork(n):\n    pass", "yielding its 1 carried value"),
        ("§if c:\n    yield x\ny = merge()", "both sides must yield the same number"),
    ],
)
def test_malformed_statement(body: str, cause: str) -> None:
    assert_refused(function(body), cause)


@pytest.mark.parametrize(
    ("header", "body", "cause"),
    [
        (VALUES, "if c:\n    y = read(a[0])\n§b = write(a[0], y)", "`y` is used where it is not defined"),
        (VALUES, "for i in fork(n):\n    pass\n§y = read(a[i])", "`i` is used where it is not defined"),
        (VALUES, "§y = read(a[0, 0])", "the index does not match the array's rank"),
        (VALUES, "§b = write(a[0], k)", "the element has another type than the array"),
        (VALUES, "§b: i64[n] = write(a[0], x)", "a write cannot change a type"),
        (VALUES, "§t: f64 = alloc()", "`alloc` makes an array or a region"),
        (VALUES, "§y: i64 = bind(x)", "`bind` cannot change a type"),
        (VALUES, "§check(k, ValueError, None)", "a check takes a bool"),
        (VALUES, "§if k:\n    pass", "a condition must be a bool"),
        (VALUES, "§while x:\n    pass", "a condition must be a bool"),
        (VALUES, "§if c:\n    yield x\nelse:\n    yield k\ny = merge()", "what is yielded has the wrong type"),
        (VALUES, "§s = carry(x)\nfor i in fork(n):\n    yield i\nt = merge()", "what is yielded has the wrong type"),
        (
            VALUES,
            "§b = carry(a, reductions=['add'])\nfor i in fork(n):\n    yield b\nd = merge()",
            "`add` is not a reduction for this type",
        ),
        (VALUES, "§for i in fork(x):\n    pass", "a fork's extents must be i64"),
        (VALUES, "§for i in fork(dim(n, 'i', lanes=3)):\n    pass", "lanes must be a power of two"),
        (VALUES, "§b: f64[n] = view(a, x)", "these are not the types of `view`"),
        (VALUES, "§y = load(f64, a, 0)", "this statement belongs to another stage"),
        (BUFFERS, "§t: f64[k] = alloc()", "this statement belongs to another stage"),
        (BUFFERS, "§y = load(f64, p, k * 8)", "`mul` has not been placed"),
        (BUFFERS, "§y = load(f64, k, 0)", "an address is a pointer and an i64"),
        (BUFFERS, "§t: ptr = allocate_result(k)", "needs `element=`"),
        (THREADED, "§store(p, 0, 1.0)", "an access has one token"),
    ],
    ids=lambda value: {VALUES: "values", BUFFERS: "buffers", THREADED: "threaded"}.get(value),
)
def test_the_verifier_rejects(header: str, body: str, cause: str) -> None:
    assert_refused(function(body, header), cause)


def test_the_verifier_rejects_a_statement_that_a_pass_has_put_in_twice() -> None:
    broken = parse_function(function("y = read(a[0])"))
    broken.body *= 2
    with pytest.raises(InvalidIRError, match="`y` is defined twice"):
        verify(broken)


def test_the_verifier_rejects_a_use_that_a_pass_has_moved_above_its_definition() -> None:
    broken = parse_function(function("y = read(a[0])\nb = write(a[1], y)"))
    broken.body.reverse()
    with pytest.raises(InvalidIRError, match="`y` is used where it is not defined"):
        verify(broken)


def test_the_text_is_never_executed(tmp_path: Path) -> None:
    target = tmp_path / "made"
    assert_refused(function(f"y = §open({str(target)!r}, 'w')"), "there is no operation `open`")
    assert not target.exists()


def test_an_exception_class_is_named_without_importing_its_module() -> None:
    parsed = parse_function("version(2)\ndef f(c: bool):\n    check(c, 'tabnanny:NannyNag', 'no')\n    return []")
    with pytest.raises(Exception, match=r"^no$"):
        interpret(parsed, [False], routines.run)
    assert "'tabnanny:NannyNag'" in print_function(parsed)
    assert "tabnanny" not in sys.modules
