"""Code is compiled for the contents of a small global table of integers, and follows every change to it."""

import numpy as np
import pytest

import prong
from conformance.inputs import ints

TABLE = None


@pytest.fixture(autouse=True)
def fresh_table(monkeypatch):
    monkeypatch.setitem(globals(), "TABLE", np.array([[1, -2], [0, 3]]))


def shifted(a):
    r = np.zeros(len(a), np.int64)
    for i in range(len(a) - 3):
        r[i] = a[i + TABLE[0, 0]] * TABLE[0, 1] + a[i + TABLE[-1, -1]]
    return r


def looked_up(a):
    total = np.int64(0)
    for i in range(len(a)):
        total += a[TABLE[a[i] % 2, 1]]
    return total


def bumped(b):
    before = TABLE[0, 0]
    b[0, 0] += 5
    return before, TABLE[0, 0]


def counted():
    TABLE[0, 0] += 1
    return TABLE[0, 0]


def assert_follows(compiled, *args):
    """Twice: a call that the native entries refuse is dispatched in Python, and leaves an entry for the next."""
    for _ in range(2):
        np.testing.assert_array_equal(compiled(*args), compiled.py_func(*args), strict=True)


def test_the_contents_become_constants():
    compiled = prong.jit(lambda: TABLE[0, 1] * TABLE[1, 1])
    assert compiled() == -6
    assert "-6" in compiled.ir(after="simplify")


@pytest.mark.parametrize("function", [shifted, looked_up])
def test_a_change_in_place_is_seen(function):
    compiled, a = prong.jit(function), ints(20)
    for value in (3, 2, 3, -1, 0, 1, -5, 2):  # more than get code of their own
        TABLE[1, 1] = value
        assert_follows(compiled, a)


@pytest.mark.parametrize("value", [20, -21, 2**32 + 3, -(2**63)])
def test_an_index_that_has_left_the_range_is_checked(value):
    compiled, a = prong.jit(looked_up), ints(20)
    assert_follows(compiled, a)
    TABLE[1, 1] = value
    for _ in range(2):
        with pytest.raises(IndexError):
            compiled(a)


OTHERS = {
    "equal": lambda table: table.copy(),
    "reshaped": lambda table: table.reshape(1, 4),
    "longer": lambda table: np.vstack([table, [2, 1]]),
    "transposed": lambda table: table.T,
    "reversed": lambda table: table[::-1],
    "narrower": lambda table: table.astype(np.int8),
    "unsigned": lambda table: abs(table).astype(np.uint8),
}


@pytest.mark.parametrize("other", OTHERS.values(), ids=OTHERS)
def test_another_table_is_seen(other):
    compiled, a = prong.jit(shifted), ints(20)
    assert_follows(compiled, a)
    globals()["TABLE"] = other(TABLE)
    assert_follows(compiled, a)


def test_a_write_through_an_argument_is_seen():
    compiled = prong.jit(bumped)
    for _ in range(2):
        assert compiled(TABLE.copy()) == (1, 1)
    assert [compiled(alias) for alias in (TABLE, TABLE, TABLE[:1], TABLE.T)] == [(1, 6), (6, 11), (11, 16), (16, 21)]


def test_a_table_that_the_function_writes_is_not_fixed():
    compiled = prong.jit(counted)
    assert [compiled() for _ in range(3)] == [2, 3, 4]
