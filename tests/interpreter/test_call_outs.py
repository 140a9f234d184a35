"""A statement that only reports is run by Python, in its turn, from the middle of compiled code."""

import functools
import io
import logging
import math
import traceback
import warnings

import numpy as np
import pytest

import prong

jit = functools.partial(prong.jit, strict=False)
LOG = logging.getLogger("reports")


def diffusing(u, steps, out):
    for step in range(steps):
        u[1:-1] += 0.25 * (u[2:] - 2 * u[1:-1] + u[:-2])
        if step % 4 == 0:
            peak = u.max() if step else None
            print(f"{step:3d} {u[1]!r:>30}", peak, u[:3], (np.uint64(2**64 - 1), 1j, step > 0), sep="|", file=out)
            out.write("%d: %s\n" % (step, round(np.float32(u[2]), 2)) + "{}\n".format(str(u.shape)))  # noqa: UP031, UP032


def test_a_loop_that_prints_stays_compiled_and_prints_the_same():
    compiled, want = jit(diffusing), io.StringIO()
    diffusing(np.arange(9.0) ** 2, 9, want)
    for _ in range(2):
        compiled(np.arange(9.0) ** 2, 9, got := io.StringIO())
        assert got.getvalue() == want.getvalue()
    facts = compiled.explain(np.arange(9.0), 9, got).to_dict()
    assert "step" in [loop["name"] for loop in facts["loops"]]
    assert [own["in_loop"] for own in facts["interpreted"]] == [True]  # `print` does not count


def test_a_print_that_is_switched_off_leaves_the_loop_parallel(capsys):
    def scaled(a, verbose):
        for i in range(len(a)):
            a[i] = np.exp(a[i])
            if verbose:
                print(i)

    compiled = jit(scaled)
    compiled(np.zeros(3), True)
    compiled(np.zeros(3), False)
    assert capsys.readouterr().out == "0\n1\n2\n"
    assert compiled.explain(np.zeros(10**5), False).to_dict()["loops"][0]["parallel"]


def complain(x):
    LOG.warning("%s is negative", x)
    warnings.warn(f"{x} is negative", RuntimeWarning, stacklevel=2)


def checked(a):
    for x in a:
        if x < 0:
            complain(x)


def test_logs_and_warnings_name_the_users_lines(caplog):
    with pytest.warns(RuntimeWarning, match="-2.0 is negative") as caught:
        jit(checked)(np.array([1.0, -2.0]))
    (record,) = caplog.records
    assert (record.getMessage(), record.funcName) == ("-2.0 is negative", "complain")
    assert record.lineno == complain.__code__.co_firstlineno + 1
    assert (caught[0].filename, caught[0].lineno) == (__file__, checked.__code__.co_firstlineno + 3)


def test_an_error_of_a_call_out_stops_the_call_there():
    def fills(a):
        for i in range(len(a)):
            a[i] = 1
            if i == 2:
                warnings.warn("enough", stacklevel=1)

    a = np.zeros(5)
    with warnings.catch_warnings(), pytest.raises(UserWarning, match="enough") as raised:
        warnings.simplefilter("error")
        jit(fills)(a)
    assert a.tolist() == [1, 1, 1, 0, 0]
    assert [frame.filename for frame in traceback.extract_tb(raised.tb)] == [__file__] * 2


class Diverged(Exception):
    def __init__(self, step, state):
        self.step, self.state = step, state


def test_any_exception_can_be_raised():
    def grows(u):
        for step in range(99):
            u *= 10
            if u.max() > 1e3:
                raise Diverged(step, state=u[:2])

    compiled = jit(grows)
    with pytest.raises(Diverged) as raised:
        compiled(np.ones(4))
    assert (raised.value.step, raised.value.state.tolist()) == (3, [1e4, 1e4])
    assert compiled.explain(np.ones(4)).to_dict()["loops"][0]["name"] == "step"


def test_the_arguments_of_an_exception_stay_what_they_are():
    def stops(a, error):
        for i in range(len(a)):
            if a[i] > 0:
                raise error(i if a[i] == 1 else a[i])
        raise error(a)

    for a, want in (([0, 1.0], 1), ([2.0], np.float64(2)), ([0.0], None)):
        with pytest.raises(SystemExit) as raised:
            jit(stops)(given := np.array(a), SystemExit)
        (got,) = raised.value.args
        assert got is given if want is None else (type(got), got) == (type(want), want)


def test_a_print_does_not_limit_an_int_to_64_bits(capsys):
    def factorial(last):
        product = 1
        for n in range(1, last + 1):
            product *= n
            if n % 10 == 0:
                print(n)
        return product

    assert jit(factorial)(25) == math.factorial(25) and capsys.readouterr().out == "10\n20\n"


def test_a_field_is_formatted_before_the_next_is_evaluated(capsys):
    def bump(a):
        a[0] += 1

    jit(lambda a: shown(a, bump))(np.zeros(1))
    assert capsys.readouterr().out == "[0.] None [1.]\n"


def shown(a, change):
    print(f"{a} {change(a)} {a}")


def test_an_object_is_printed_as_it_is_at_that_moment(capsys):
    class Holder:
        def __init__(self):
            self.u = np.zeros(1)

        def __str__(self):
            return str(self.u[0])

    def counts(holder):
        for _ in range(3):
            holder.u[0] += 1
            print(holder)

    jit(counts)(Holder())
    assert capsys.readouterr().out == "1.0\n2.0\n3.0\n"


def test_a_progress_bar_and_a_plot_leave_the_loop_compiled():
    tqdm, figure = pytest.importorskip("tqdm"), pytest.importorskip("matplotlib.figure")

    def drawn(u, bar, axes):
        for step in range(20):
            u += 1
            bar.update(1)
            if step % 10 == 0:
                axes.plot(u, label=f"step {step}")

    compiled, bar, axes = jit(drawn), tqdm.tqdm(total=20, file=io.StringIO()), figure.Figure().subplots()
    compiled(np.zeros(3), bar, axes)
    assert bar.n == 20 and [(own.get_label(), own.get_ydata()[0]) for own in axes.lines] == [
        ("step 0", 1),
        ("step 10", 11),
    ]
    assert compiled.explain(np.zeros(3), bar, axes).to_dict()["loops"][0]["name"] == "step"
