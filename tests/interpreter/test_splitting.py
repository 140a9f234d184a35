"""What cannot be compiled runs in the interpreter, with the same meaning, and the rest is still compiled."""

import contextlib
import functools
import gc
import json
import sys
import threading
import tracemalloc
import warnings
from contextlib import suppress
from fractions import Fraction

import numpy as np
import pytest

import prong
from conformance.inputs import floats
from support import agrees

pytestmark = pytest.mark.filterwarnings("ignore::prong.InterpreterWarning")
jit = functools.partial(prong.jit, strict=False)
CALLS = 0


def runs(function, *args):
    """Gives the report's facts, once it has been seen to agree."""
    return agrees(function, *args, strict=False, rounding=True).explain(*args).to_dict()


def lines(function, entries):
    """Counted from the `def`."""
    return sorted({entry["line"] - function.__code__.co_firstlineno for entry in entries})


def python_steps(function, *args):
    """How many lines of Python a warm call runs."""
    count = 0

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    function(*args)
    sys.settrace(trace)
    try:
        function(*args)
    finally:
        sys.settrace(None)
    return count


def rooted(u, steps):
    peaks = json.loads("[]")
    for _ in range(steps):
        v = np.emath.sqrt(u).real
        u += 0.1 * v
        u /= np.abs(u).max()
        peaks.append(round(Fraction(u[0]), 6))
    return json.dumps(peaks, default=str)


def test_the_statements_between_obstacles_are_compiled():
    facts = runs(rooted, floats(600), 3)
    assert lines(rooted, facts["interpreted"]) == [1, 3, 6, 7]
    assert lines(rooted, [own for own in facts["interpreted"] if own["in_loop"]]) == [3, 6]
    assert lines(rooted, facts["loops"]) == [4, 5]


def test_a_piece_that_needs_only_the_arguments_is_explained_before_any_call():
    def last(a):
        b = np.sqrt(a * a + 1)
        return np.emath.sqrt(b)

    assert lines(last, jit(last).explain(floats(9)).to_dict()["loops"]) == [1]


def rare_peaks(x, limit):
    found = []
    for i in range(1, len(x) - 1):
        if x[i] > limit:
            found.append(json.dumps(i))
            if len(found) == 3:
                break
            continue
        x[i] *= 0.5
    return found, i


@pytest.mark.parametrize("limit", [-9.0, 0.9, 9.0])
def test_a_loop_leaves_compiled_code_only_for_the_iterations_that_need_it(limit):
    x = np.linspace(0, 1, 100_000) ** 50
    runs(rare_peaks, x, limit)
    assert python_steps(jit(rare_peaks), x, limit) < 500


def collatz(n):
    odd, steps = [], 0
    while n != 1:
        steps += 1
        if n % 2:
            odd.append(json.dumps(n))
            n = 3 * n + 2
        n //= 2
        if steps > 900:
            return None
    return odd, steps


@pytest.mark.parametrize("n", [1, 27, 2**40, 2**62 + 1, 2**80 + 7])
def test_a_while_loop_with_frequent_exits_and_huge_ints(n):
    assert jit(collatz)(n) == collatz(n)


def test_a_name_that_a_piece_may_not_assign_stays_unbound():
    def last_positive(a):
        note = json.loads("{}")
        for x in a:
            if x > 0:
                last = x * 2
        note["last"] = last
        return note["last"]

    runs(last_positive, np.array([1.0, -1.0]))
    runs(last_positive, np.array([-1.0, -1.0]))


def test_objects_keep_their_identity():
    def shares(a, rows):
        alias, same = a, rows
        json.dumps(same)
        twice = [[0.0] * 2] * 2
        for i in range(len(a)):
            a[i] += rows[0] * i
        twice[0][0] = 1
        return {"a": alias, "rows": same, "twice": twice}

    a, rows = np.ones(4), [1.0, 2.0]
    result = jit(shares)(a, rows)
    assert result["a"] is a and result["rows"] is rows and result["twice"] == [[1, 0], [1, 0]]
    assert jit(lambda given: given)(rows) is rows
    pair = jit(lambda: [[1]] * 2)()
    assert pair[0] is pair[1]


def test_a_closure_sees_each_value_of_a_captured_name():
    def staged(a):
        seen = []

        def scaled():
            return a.sum() * factor + 1

        for k in range(3):
            factor = 2.0 * k + a[0]
            total = scaled() * 2 + 1
            seen.append(json.dumps(total))
        return seen

    runs(staged, floats(5))


def test_nonlocal_and_global_names_are_assigned():
    total = 0

    def count(a):
        nonlocal total
        global CALLS
        for _ in range(40):
            CALLS += 1
            total += (a * CALLS + total).sum() % 7

    before, a = CALLS, np.arange(4)
    count(a)
    want, total = total, 0
    globals()["CALLS"] = before
    jit(count)(a)
    assert (total, CALLS) == (want, before + 40)


def test_a_generator_is_lazy_and_its_work_is_compiled():
    def sweeps(u):
        while True:
            for i in range(1, len(u)):
                u[i] += u[i - 1]
            if (sent := (yield u[-1])) is not None:
                u[:] = sent

    u = np.ones(5000)
    stream = jit(sweeps)(u)
    assert u[-1] == 1 and next(stream) == 5000 and stream.send(2) == 10000
    assert python_steps(lambda: stream.send(1)) < 50


def test_a_handler_sees_the_names_and_arrays_that_python_leaves():
    def guarded(a, b):
        done = total = 0
        with suppress(IndexError):
            for i in range(900):
                total += b[i] * 2
        try:
            for i in range(900):
                a[i] = b[i] + 1
                done = i
        except IndexError:
            return done, total

    def fills(a, b):
        try:
            for i in range(len(a)):
                a[i] = b[int(a[i])]
        except IndexError:
            return a.sum()

    runs(guarded, np.zeros(900), np.arange(700.0))
    runs(fills, np.where(np.arange(10**5) == 77, 9.0, 1.0), np.full(3, 5.0))


def energy(u):
    total = 0.0
    for x in u:
        total += x * x
    return total


def logged_energy(u, log):
    log["calls"] = json.dumps(len(u))
    return energy(u)


class Solver:
    def run(self, u):
        self.last = logged_energy(u, {})
        return self.last


class Child(Solver):
    @jit
    def run(self, u):
        self.__own = super().run(u)
        return self.__own


def test_helpers_and_methods_that_the_interpreter_calls_are_compiled_in_turn():
    def outer(u, measure):
        return {"a": Solver().run(u), "b": [measure(u * k) for k in (1, 2)]}

    u = np.ones(50_000)
    assert jit(outer)(u, energy) == {"a": 5e4, "b": [5e4, 2e5]}
    assert python_steps(jit(outer), u, energy) < 400
    assert (child := Child()).run(u) == child._Child__own == 5e4


def test_a_side_that_the_arguments_rule_out_is_no_obstacle():
    def maybe(a, debug):
        for i in range(len(a)):
            if debug and a[i] > 0:
                a[i] = np.emath.sqrt(a)[0].real
            a[i] += 1

    agrees(maybe, floats(9), False, strict=True)
    compiled = agrees(maybe, floats(9), True, strict=False, rounding=True)
    assert compiled.explain(floats(9), False).to_dict()["interpreted"] == []


def test_an_int_beyond_64_bits_is_left_to_python_if_nothing_was_written():
    def fibonacci(n):
        a, b = 0, 1
        for _ in range(n):
            a, b = b, a + b
        return a

    assert [jit(fibonacci)(n) for n in (10, 300)] == [55, fibonacci(300)]


def test_changing_constants_do_not_compile_for_ever(monkeypatch):
    from prong.compiler import translation

    def lengths(words):
        out = []
        for word in words:
            total = 0
            for k in range(3):
                total += k * (word == "w7")
            out.append(json.dumps(total))
        return out

    compilations, translate = [], translation.translate
    monkeypatch.setattr(translation, "translate", lambda *args: compilations.append(0) or translate(*args))
    words = [f"w{k}" for k in range(500)]
    assert jit(lengths)(words) == lengths(words)
    assert len(compilations) < 40


def test_a_function_that_looks_at_its_frame_runs_as_it_is():
    def names(a):
        b = np.sqrt(a) * 2 + 1
        return sorted(locals())

    assert jit(names)(np.ones(3)) == ["a", "b"]


def test_what_has_no_source_or_is_no_function_runs():
    made = eval(compile("lambda a: a + 1", "<nowhere>", "eval"))
    assert jit(made)(1) == 2 and jit(np.fft.fft)(np.ones(2))[0] == 2 and jit(functools.cache(energy))((1.0, 2.0)) == 5
    assert jit(Solver().run)(np.ones(4)) == 4 and jit(functools.partial(logged_energy, log={}))(np.ones(4)) == 4

    async def later(a):
        return a + 1

    with pytest.raises(StopIteration, match="3"):
        jit(later)(2).send(None)


def test_defaults_and_wrong_arguments_are_pythons():
    def shown(a, /, b=2, *rest, c=3, **named):
        return json.dumps((np.sqrt(a * b + c), rest, named))

    compiled = jit(shown)
    assert compiled(3, c=10, a=1) == shown(3, c=10, a=1)
    shown.__defaults__ = (11,)
    assert compiled(2) == shown(2)
    with pytest.raises(TypeError, match="missing 1 required positional argument: 'a'"):
        compiled()


def test_a_warning_names_the_callers_line():
    def old(a):
        note = json.loads("{}")
        warnings.warn("old", DeprecationWarning, stacklevel=2)
        return note, np.sqrt(a * a + 1)

    with pytest.warns(DeprecationWarning) as caught:
        jit(old)(np.ones(2))
    assert caught[0].filename == __file__ and caught[0].lineno == sys._getframe().f_lineno - 1


def test_an_error_that_a_context_manager_swallows_leaves_no_stale_name():
    @contextlib.contextmanager
    def quietly():
        with suppress(IndexError):
            yield

    def partial_sum(a):
        total = 0.0
        with quietly():
            for i in range(9):
                total += a[i]
                a[i] = 0
        return total

    assert jit(partial_sum)(np.ones(4)) == 4


def test_an_item_that_a_loop_picks_is_the_lists_own():
    def others(points):
        best = points[0]
        for p in points:
            if p[0] < best[0]:
                best = p
        return [p for p in points if p is not best]

    assert jit(others)([(3.0, 1.0), (1.0, 2.0)]) == [(3.0, 1.0)]


def test_a_name_that_a_generator_assigns_is_a_local():
    def doubled(a):
        if any((CALLS := v) > 2 for v in a):
            for i in range(3):
                a[i] = CALLS * 2

    runs(doubled, np.arange(5.0))


def test_a_view_of_a_whole_array_is_another_object():
    def protected(a):
        u = np.sqrt(a) * 2 + 1
        v = u[:]
        v.setflags(write=False)
        u[0] = 1
        return u

    runs(protected, np.ones(3))


@jit
def depth_of(chain):
    return 1 + depth_of(chain.pop("next")) if chain else 0


def test_recursion_through_the_decorator_needs_no_more_stack_than_pythons():
    chain, limit = {}, sys.getrecursionlimit()
    for _ in range(50_000):
        chain = {"next": chain}
    sys.setrecursionlimit(10**5)
    try:
        assert depth_of(chain) == 50_000
    finally:
        sys.setrecursionlimit(limit)


def test_threads_share_the_pieces():
    compiled, results = jit(rooted), []
    threads = [threading.Thread(target=lambda: results.append(compiled(np.arange(8.0), 50))) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(results) == 4 and all(own == results[0] for own in results)


class Settings:
    step = 0.5


def test_a_million_crossings_leak_nothing():
    def crossing(a, settings, n):
        last = {}
        for k in range(n):
            b = np.abs(a) * settings.step + k
            same = settings
            last["b"] = b, id(same)
        return last

    compiled, a, settings = jit(crossing), np.ones(3), Settings()
    compiled(a, settings, 100)
    assert compiled.explain(a, settings, 1).to_dict()["loops"]
    gc.collect()
    before = sys.getrefcount(a), sys.getrefcount(settings), sys.getallocatedblocks()
    compiled(a, settings, 10**6)
    assert (sys.getrefcount(a), sys.getrefcount(settings)) == before[:2] and sys.getallocatedblocks() < before[2] + 500
    tracemalloc.start()
    compiled(a, settings, 50_000)
    left, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert left < 50_000


def test_pieces_run_on_the_gpu(gpu):
    compiled = agrees(rooted, floats(600), 2, strict=False, rounding=True, device="cuda")
    assert "cuda" in {loop["device"] for loop in compiled.explain(floats(600), 2).to_dict()["loops"]}


def test_a_loop_beside_an_append_to_a_growing_list_is_not_said_to_be_interpreted():
    def peaks_of(u):
        peaks = []
        for _ in range(6):
            shift = float(Fraction(1, 2))
            for i in range(1, len(u)):
                u[i] = shift * u[i - 1]
            peaks.append(u.max())
        return peaks

    compiled, u = prong.jit(peaks_of, strict=False), np.ones(99)
    assert compiled(u) == [1.0] * 6
    lines = [entry["line"] - peaks_of.__code__.co_firstlineno for entry in compiled.explain(u).to_dict()["interpreted"]]
    assert lines == [3, 6]
