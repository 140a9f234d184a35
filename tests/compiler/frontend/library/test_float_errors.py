"""Under `np.errstate` and `np.seterr`, compiled code raises and calls handlers as NumPy does."""

import itertools

import numpy as np
import pytest

import prong
from compiler.frontend.library.table import function_of
from conformance.oracle import difference
from support import clone

inf, nan = np.inf, np.nan
HEARD = []


def hear(error, flags):
    HEARD.append((error, flags))


def object_to(error, flags):
    raise KeyError(error)


class Log:
    def write(self, text):
        HEARD.append(text)


def trace(function, arguments, **state):
    """All that a caller can see of one call."""
    HEARD.clear()
    arguments, result, error = clone(arguments), None, None
    with np.errstate(**{"all": "ignore", **state}):
        try:
            result = function(*arguments)
        except (FloatingPointError, KeyError, NameError) as raised:
            error = type(raised), str(raised).replace("  ", " ")
        except (TypeError, ValueError) as raised:
            error = type(raised)
        return (error, list(HEARD), np.geterr()), (result, arguments)


def agree(function, *calls, states=({"all": "raise"},), **options):
    """Each call is made twice, so that the native entry serves it too. Gives NumPy's signals."""
    compiled, signals = prong.jit(function, **options), []
    for state, arguments in itertools.product(states, calls):
        want, want_values = trace(function, arguments, **state)
        signals.append(want[0] or want[1])
        for got, got_values in (trace(compiled, arguments, **state) for _ in range(2)):
            assert got == want, (state, arguments)
            with np.errstate(all="ignore"):
                assert not difference(want_values, got_values, rounding=True), (state, arguments)
    return signals


RAISE, CALL, LOG = {"all": "raise"}, {"all": "call", "call": hear}, {"all": "log", "call": Log()}


def awkward(dtype):
    if np.dtype(dtype).kind in "iu":
        limits = np.iinfo(dtype)
        return np.array([0, 1, 7, limits.min, limits.max, -1 if limits.min else 2], dtype)
    limits = np.finfo(dtype)
    sizes = [0, 1, 0.3, 2, 800, limits.max, limits.tiny, limits.tiny * 1.3, inf]
    return np.array([nan, *sizes, *(-size for size in sizes)], dtype)


def on_pairs(lines, dtype):
    """A handler hears each line's errors in turn, so one compilation tests them all."""
    function = function_of(lines, ["a", "b"])
    pairs = [(np.array([x]), np.array([y])) for x, y in itertools.product(awkward(dtype), repeat=2)]
    compiled, heard = prong.jit(function), 0
    for pair in pairs:
        want = trace(function, pair, **LOG)[0]
        assert trace(compiled, pair, **LOG)[0] == want, pair
        heard += len(want[1])
    assert heard


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_arithmetic(dtype):
    on_pairs([f"{x} {op} {y}" for op in "+-*/" for x, y in (("a", "b"), ("a[0]", "b[0]"))] + ["a**2", "a**-1"], dtype)


def test_functions():
    on_pairs(["np.sqrt(a)", "np.log(a)", "np.exp(a)", "np.arccosh(a)", "np.fmod(a, b)", "divmod(a[0], b[0])"], "f8")


@pytest.mark.parametrize("dtype", ["i8", "u8", "i1"])
def test_integers_wrap_silently_only_in_arrays(dtype):
    scalars = [f"a[0] {op} b[0]" for op in ("+", "-", "*", "//", "%")]
    on_pairs([*scalars, "-a[0]", "abs(a[0])", "a * b", "a // b", "np.add(a[0], b[0])", "np.gcd(a, b)"], dtype)


def test_only_the_programs_own_integer_scalars_overflow():
    function = function_of(["np.vander(a, 4), sum(a), math.prod(a)"], ["a"])
    assert len(agree(function, (np.array([2**62, 2**62]),), states=[LOG])[0]) == 2


def test_casts():
    lines = ["a.astype('f4')", "a.astype('i8')", "np.float32(a[0])", "np.float32(2) + float(a[0])"]
    on_pairs([*lines, "c = np.zeros(1, 'f4'); c[:] = a; c[0] = b[0]; c += a; c"], "f8")


def test_casts_by_other_functions():
    records = "r = np.zeros(1, [('x', 'f4')]); r['x'] = a; r[0] = (float(b[0]),); 0"
    weak = "s = np.ones(1, 'f4'); x = float(a[0]); np.where(s > 0, s, x), s.clip(0, x)"
    on_pairs([records, weak, "np.concatenate([a, a], dtype='f4')"], "f8")


def test_complex_arithmetic():
    numbers = [0, 1 + 2j, 1e300j, 1e-300, complex(inf, 0)]
    calls = [(np.array([z], complex), np.array([w], complex)) for z, w in itertools.product(numbers, repeat=2)]
    assert any(agree(lambda z, w: len((z - w, z * w, z / w)), *calls, states=[CALL]))


VECTORS = [[1, 2], [1e308, 1e308], [inf, -inf], [nan, 1], [inf, 0], [1e-200, 1e-200], [0, 0]]


@pytest.mark.filterwarnings("ignore:Mean of empty slice")
@pytest.mark.parametrize(
    "line",
    [
        "a.sum(), a.prod(), a.cumsum(), np.nansum(a)",
        "a.mean(), a[:0].mean(), np.subtract.reduce(a)",
        "a @ a, np.einsum('i,i', a, a), np.convolve(a, a)",
        "m = a[:, None] + np.zeros(12); m @ m.T",
        "np.add.at(a, [0, 0], a[1]); a.sum(0, None, a[:1].reshape(()))",
        "np.divide(1, a, out=a, where=a != 0), np.isclose(a, a), np.round(a, 2)",
    ],
)
def test_functions_of_many_elements(line):
    assert any(agree(function_of([line], ["a"]), *((np.array(v, float),) for v in VECTORS), states=[LOG]))


def in_place(a, b):
    a /= b
    b[0] = 5


def assigned(a, b):
    a[:] = 1 / b


def unused(a, b):
    np.where(b != 0, a / b, 0)


def in_a_loop(a, b):
    total = 0.0
    for i in range(len(a)):
        total += a[i] / b[i]
        a[i] = total
    return total


@pytest.mark.parametrize("function", [in_place, assigned, unused, in_a_loop])
def test_what_is_written_before_the_error(function):
    calls = [(np.ones(40), np.arange(40.0) - zero) for zero in (17, 50)]
    assert [bool(signal) for signal in agree(function, *calls)] == [True, False]


@pytest.mark.parametrize("function", [in_place, assigned, in_a_loop])
def test_on_the_gpu(gpu, function):
    calls = [(np.ones(40), np.arange(40.0) - zero) for zero in (17, 50)]
    assert any(agree(function, *calls, states=[RAISE, CALL], device="cuda"))


def test_each_call_gets_the_code_for_its_state():
    states = [{}, RAISE, {"all": "ignore", "invalid": "raise"}, {"over": "raise"}, CALL, {**CALL, "over": "raise"}]
    states += [{"divide": "call", "call": object_to}, {"divide": "call"}, {"invalid": "call", "call": hear}, {}]
    agree(lambda a, b: a / b, (np.array([0, 1, 1e308]), np.array([0, 0, 1e-9])), states=states)


def test_silent_states_share_one_variant():
    compiled, a = prong.jit(lambda a: 1 / a), np.ones(3)
    code = compiled.source(a)
    with np.errstate(all="ignore"):
        assert compiled.source(a) == code
    assert "FloatingPointError" not in compiled.ir(a)
    with np.errstate(divide="raise"):
        assert "FloatingPointError" in compiled.ir(a)


@pytest.mark.filterwarnings("ignore:Mean of empty slice")
def test_the_librarys_own_tricks_do_not_signal():
    def tricks(a):
        return np.i0(a[0, 0]), np.linalg.pinv(a), np.nanmean(a / np.nan)

    assert agree(tricks, (np.zeros((2, 2)),)) == [[]]


def test_a_cooperation_signals_as_alone_does():
    def shares(a):
        for i in range(len(a)):
            a[i] = prong.cooperate(lambda key, x: key / x, lambda key, x: key / x, i // 4, a[i])

    assert all(agree(shares, (np.arange(12.0) % 5,), states=[LOG]))


def test_python_numbers_never_signal():
    assert agree(lambda x: (x * x, x * x - x * x, 1 / x / x), (1e200,)) == [[]]


def independent_rows(a):
    for i in range(len(a)):
        a[i] = np.sqrt(a[i]) / a[i]


def test_a_handler_is_called_in_order_from_a_long_loop():
    a = np.ones((3000, 50))
    a[::7, 3], a[::11, 4] = 0, -1
    assert len(agree(independent_rows, (a,), states=[LOG])[0]) > 500


def test_a_loop_that_may_raise_keeps_its_threads():
    def scale(a, b):
        for i in range(len(a)):
            a[i] = a[i] / b[i]

    with np.errstate(all="raise"):
        assert "threads share the work" in str(prong.jit(scale).explain(np.ones(9), np.ones(9)))


def test_a_schedule_that_handlers_forbid_gives_way():
    a = np.array([[1.0, 0.0], [-1.0, 2.0]])
    with pytest.warns(UserWarning, match="under this `np.errstate` the schedule does not fit"):
        assert all(agree(independent_rows, (a,), states=[LOG], schedule=lambda s: s.parallel("i")))


def nested_blocks(a, stop):
    with np.errstate(divide="raise", invalid="ignore"):
        for i in range(3):
            with np.errstate(all="ignore"), np.errstate(over="call", call=hear):
                b = 1 / a * 1e308 * 1e308
                if i == stop:
                    break
                if stop > 5:
                    return b
        if stop == 1:
            return 1 / a
    return np.log(a - 1)


def chosen_at_run_time(a, strict):
    with np.errstate(divide="raise" if strict else "ignore"):
        return 1 / a


def sets_and_restores(a, n):
    for _ in range(n):
        old = np.seterr(all="ignore")
        b = 1 / a
        np.seterr(**old)
        a = a + b * (n > 1)
    return np.log(a)


def be_strict():
    np.seterr(divide="raise")


def leaves_it_set(a, n):
    for i in range(n):
        a = a + 0 * np.isinf(1 / a)
        if i == 1:
            be_strict()
    return a


def sets_it_in_a_block(a, n):
    with np.errstate():
        be_strict()
        b = 1 / (a + n)
    return b / a


def recursive(a, n):
    if n == 0:
        return 1 / a[0]
    with np.errstate(divide="call", call=hear):
        inner = recursive(a, n - 1)
    return inner + np.log(a[0])


@np.errstate(divide="raise", over="ignore")
def decorated(a, n=0):
    return 1e308 * (2 / (a + n))


def calls_decorated(a, n):
    return decorated(a, n=n) / a


def through_a_callback(a, n):
    return np.apply_along_axis(lambda row: 1 / (row + n), 0, a)


@pytest.mark.parametrize(
    "function",
    [
        nested_blocks, chosen_at_run_time, sets_and_restores, leaves_it_set, sets_it_in_a_block, recursive, decorated,
        calls_decorated, through_a_callback,
    ],
)  # fmt: skip
def test_changes_of_state(function):
    assert any(agree(function, *((np.arange(3.0), n) for n in (0, 1, 2, 9)), states=[{}, RAISE]))


def bad_mode(a):
    with np.errstate(divide="shout"):
        return a


def test_a_bad_mode_is_numpys_error():
    assert agree(bad_mode, (1,)) == [ValueError]


def own_handler(a):
    with np.errstate(all="call", call=lambda error, flags: None):
        return 1 / a


def sets_handler(a):
    np.seterrcall(hear)


def leaks_from_recursion(n):
    np.seterr(divide="raise")
    return n and leaks_from_recursion(n - 1)


@pytest.mark.parametrize(
    ("function", "text"),
    [(own_handler, "defined outside"), (sets_handler, "np.seterrcall"), (leaks_from_recursion, "must undo")],
)
def test_refusals(function, text):
    with pytest.raises(prong.CompileError, match=text):
        prong.jit(function)(3)
