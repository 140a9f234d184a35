"""A cooperation is a branch that also defines variables for its first side."""

import pytest

from prong.compiler.ir.dot import draw
from prong.compiler.ir.parser import ParseError, parse_function

HEADER = "version(2)\ndef f(a: i64[n], m: i64):\n    for k in cooperate(m):\n"
FILL = "c = carry({})\nfor i in fork(n):\n    d = write(c[i], k)\n    yield d\ne = merge()"


def cooperating(body):
    return HEADER + "".join(f"        {line}\n" for line in body.splitlines()) + "    return []\n"


def test_it_can_be_drawn():
    drawing = draw(parse_function(cooperating("x = read(a[k])")))
    assert 'n4 [label="cooperate"' in drawing
    assert "n4 -> n5;" in drawing  # the read takes its index from there


@pytest.mark.parametrize(
    "body",
    [
        "b = write(a[0], k)",
        "b = bind(a)\nc = write(b[0], k)",
        FILL.format("a"),
        "b = carry(a)\nfor i in fork(n):\n    yield b\nc = merge()\nd = write(c[0], k)",
    ],
)
def test_it_cannot_write_to_an_array_from_outside(body):
    with pytest.raises(ParseError, match="cannot write to an array from outside"):
        parse_function(cooperating(body))


def test_it_can_fill_an_array_of_its_own():
    (region,) = parse_function(cooperating("t: i64[n] = alloc()\n" + FILL.format("t"))).body
    assert len(region.then) == 2
