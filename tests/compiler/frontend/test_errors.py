"""What refusals and run-time errors say."""

import importlib.util

import numpy as np
import pytest

import prong


def spectrum(x):
    return np.random.bytes(3) + x


def overwrites_then_calls(a):
    a[0] = 1
    return spectrum(a)


def line_of(function, offset):
    return f"{__file__}, line {function.__code__.co_firstlineno + offset}, in {function.__name__}"


def test_a_refusal_gives_the_place_the_calls_and_a_fix_and_touches_nothing():
    a = np.zeros(3)
    with pytest.raises(prong.CompileError) as refusal:
        prong.jit(overwrites_then_calls)(a)
    assert str(refusal.value).splitlines() == [
        "`bytes` of a random generator is not supported",
        f"  {line_of(spectrum, 1)}",
        "      return np.random.bytes(3) + x",
        "             ^^^^^^^^^^^^^^^^^^",
        f"  called from {line_of(overwrites_then_calls, 2)}",
        "  fix: draw the numbers outside and pass them in",
    ]
    assert not a.any()


def grows_a_rank(a):
    for _ in range(len(a)):
        a = a[None]
    return a


def opens_a_file(a):
    with open(__file__):
        return a


def is_a_generator(a):
    yield a


async def is_a_coroutine(a):
    return a


@pytest.mark.parametrize(
    ("function", "text"),
    [
        (grows_a_rank, "`a` has more than 12 different types"),
        (opens_a_file, "`with` is supported only for `np.errstate`"),
        (is_a_coroutine, "`async` functions are not supported"),
        (lambda a: np.zeroes(3), "did you mean `zeros`"),
        (lambda a: a.astype([("x", "f8")]), "a structured dtype is not supported here"),
        (lambda a: np.float64("1.5"), "a str cannot be converted to float64"),
        (is_a_generator, "a generator cannot leave compiled code"),
    ],
)
def test_a_refusal_names_its_cause(function, text):
    with pytest.raises(prong.CompileError, match=text):
        prong.jit(function)(np.ones(3))


def test_a_file_that_was_edited_is_not_compiled(tmp_path):
    path = tmp_path / "edited.py"
    path.write_text("def shift(x):\n    return x + 1\n")
    spec = importlib.util.spec_from_file_location("edited", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    path.write_text("def shift(x):\n    return x + 100\n")
    with pytest.raises(prong.CompileError, match="no longer matches"):
        prong.jit(module.shift)(1)


def with_f_string(a, n):
    raise ValueError(f"{n:>3} of {a.shape} {a.dtype} {a[0]:.2f} {'x'!r} {{}}")


def with_percent(a, n):
    raise ValueError("%d of %s at %.2f, %3d, 100%% {}" % (n, a.shape, a[0], a[0]))  # noqa: UP031


def with_format(a, n):
    raise ValueError("{1:.1f} {{ {0}".format(n, a[0]) + ", " + str(n))  # noqa: UP030, UP032


@pytest.mark.parametrize("function", [with_f_string, with_percent, with_format])
def test_a_message_reads_as_it_does_uncompiled(function):
    messages = []
    for version in (function, prong.jit(function)):
        with pytest.raises(ValueError) as error:
            version(np.array([2.75]), 7)
        messages.append(str(error.value))
    assert messages[0] == messages[1]


def test_the_serial_schedule_raises_the_first_error():
    def two_errors(i, zero):
        return i ** (i - 5) + 1 // zero

    with pytest.raises(ValueError, match="negative integer powers"):
        prong.jit(two_errors, schedule="none")(np.arange(3), 0)
