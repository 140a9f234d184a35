"""Structured arrays and their records behave as NumPy's do."""

import numpy as np
import pytest

import prong
from prong.debug import first_broken_pass
from support import agrees, clone, threads

PACKED = np.dtype([("kind", "i1"), ("x", "f8"), ("v", "f4", (3,)), ("alive", "?")])
POINT = np.dtype([("x", "f4"), ("y", "f4")])
NESTED = np.dtype(
    [("name", "U3"), ("at", POINT), ("corners", POINT, (2,)), ("z", "c16"), ("m", "f8", (2, 2))], align=True
)


def filled(dtype, *shape):
    rng, out = np.random.default_rng(0), np.zeros(shape, dtype)

    def fill(view):
        for name in view.dtype.names or ():
            fill(view[name])
        if not view.dtype.names:
            view[...] = rng.integers(-4, 5, view.shape)

    fill(out)
    return out


def layouts(dtype):
    fixed = filled(dtype, 9)
    fixed.flags.writeable = False
    return [filled(dtype, 37), filled(dtype, 20)[::-3], filled(dtype, 0), fixed]


def fields_and_records(p):
    p["x"] += p["v"].sum(axis=1) * p["kind"]
    p["v"][:, 1] = -p["v"][:, 2]
    for i in range(len(p)):
        record = p[i]
        if record["kind"] < 0:
            record["v"] *= 2
            p[i]["x"] = record["v"][0] + p[i - 1]["x"]
    total = 0.0
    for record in p:
        kind, x, v, _ = record
        total += kind * x + v[2] + record[-3]
    return total, p["v"], p[1::2]["x"], p[::-1], p, p[["x", "kind"]], p.shape, p.nbytes


@pytest.mark.parametrize("p", layouts(PACKED))
def test_fields_and_records_are_views(p):
    agrees(fields_and_records, p)


def whole_records(p, i, j):
    kept = p[j].copy()
    p[j] = p[i]
    p[i] = kept
    p[0], p[1] = p[1], p[0]  # no swap: both are views
    p[2] = (3, 0.5, (1, 2, 3), True)
    p[3] = 1
    p[5:8] = p[4:7]
    p[-2:] = p[0]
    p[p["kind"] == -1] = (7, 7.5, 7, False)
    p[p["kind"][:3]] = p[8:11]
    return p[i], kept, p[p["x"] > 0], p[[3, 1]], p[..., 2], len(p[0])


def test_whole_records_are_copied():
    compiled = agrees(whole_records, p := filled(PACKED, 20), 4, -9)
    with pytest.raises(IndexError, match="index 20 is out of bounds for axis 0 with size 20"):
        compiled(p, 20, 0)
    record = compiled(p, 4, 5)[0]
    record["x"] = 99
    assert type(record) is np.void and p["x"][4] == 99


def nested(p):
    p["at"]["x"] += p["corners"]["y"][..., 1]
    p[0, 1]["corners"][0] = p[1, 0]["at"]
    p[1, 1]["at"] = (5, 6)
    p[1, 2] = p[0, 0]
    p["z"] *= 1j
    p[1][2]["m"][1, 0] = np.sum(p["m"][0, 1] @ p["m"][1, 0])
    return p["corners"], p[0, 0]["at"], p[1]["z"].imag, p[:, ::2].copy(), p[p["at"]["x"] > 0]


@pytest.mark.parametrize("p", [filled(NESTED, 2, 3), filled(NESTED, 4, 3).T])
def test_nested_fields_sub_arrays_and_strings(p):
    agrees(nested, p)


def creates(p, n):
    q = np.zeros(n, PACKED)
    r = np.empty((2, n), dtype=[("a", np.int32), ("b", "f8", (2,))])
    r["a"], r["b"] = np.arange(n), 0.5
    for i in range(n):
        q[i]["x"] = i
        q[i]["v"] = p[i]["v"] * 2
    like = np.zeros_like(p)
    for name in p.dtype.names:
        like[name][::2] = p[name][::2]
    few = np.array([(1, 2.5), (n, 4)], dtype=POINT), np.zeros(np.size(p), p.dtype["x"])
    return few, q, q, r, like, np.ones(2, POINT), np.concatenate((np.copy(q), p)), np.zeros_like(p, "f4"), r["b"].sum()


@pytest.mark.parametrize("n", [0, 5, -1])
def test_creation(n):
    agrees(creates, filled(PACKED, 7), n)


def relaxes(p, steps):
    old, best = p.copy(), p[0]
    for _ in range(steps):
        new = np.empty_like(old)
        new["x"], new["y"] = old["y"] + 1, old["x"]
        old = new
    for record in p:
        if record["x"] > best["x"]:
            best = record
    best["y"] = 50
    return (old if steps else p), best


@pytest.mark.parametrize("steps", [0, 3])
def test_records_are_carried_round_loops(steps):
    agrees(relaxes, filled(POINT, 9), steps)


def test_arguments_that_overlap_and_a_record_as_an_argument():
    def mix(p, q, x, record):
        p[:] = q
        for i in range(len(p)):
            p[i]["y"] += x[i - 1] + record["x"]
        record["y"] = -1

    def after(function):
        p = filled(POINT, 9)
        function(p[1:], p[:-1], p["y"], p[3])
        return p.tolist()

    compiled = prong.jit(mix)
    assert after(compiled) == after(compiled) == after(mix)


BODIES = filled(PACKED, 3)


def test_a_loop_over_records_runs_on_threads_and_in_lanes():
    def advance(p, dt):
        for i in range(len(p)):
            p[i]["x"] += dt * p[i]["v"][0] + BODIES[1]["x"]
            p[i]["kind"] += 1

    with threads(3):
        compiled = agrees(advance, p := filled(PACKED, 50_001), 0.5)
    assert compiled.explain(p, 0.5).to_dict()["loops"][0]["parallel"]


def count_visits(tree, node):
    if node >= len(tree):
        return 0
    tree[node]["kind"] += 1
    return tree[node]["x"] + count_visits(tree, 2 * node + 1) + count_visits(tree, 2 * node + 2)


def test_records_reach_a_recursive_function():
    agrees(count_visits, filled(PACKED, 9), 0)


def test_the_interpreter_agrees():
    def bump(p):
        p["x"] += p["v"][:, 1]
        p[0] = p[1]

    bump(wanted := filled(PACKED, 4))
    assert not first_broken_pass(
        bump, lambda: clone((filled(PACKED, 4),)), lambda _, error, args: not error and (args[0] == wanted).all()
    )


def sorts(p, other):
    other.sort(order="y")
    return np.sort(p), np.sort(p, order=["y", "x"]), p.argsort(order="y", stable=True)


def test_sorting():
    p = np.zeros(60, [("x", "f8"), ("y", "i2"), ("z", "c8")])
    for name in p.dtype.names:
        p[name] = np.random.default_rng(ord(name)).integers(1, 4, len(p))
    agrees(sorts, p, p.copy()[::-1])
    agrees(lambda p: np.sort(p, order="nope"), p)
    p["x"][::7] = np.nan
    assert prong.jit(lambda p: np.argsort(p, kind="stable"))(p).tolist() == np.argsort(p, kind="stable").tolist()


def writes_through_ravel(p):
    q = p.copy()
    q["x"].ravel()[0] = 5
    return q


@pytest.mark.parametrize(
    "function", [lambda p: p["nope"], lambda p: p[0, 0], lambda p: p[["x", "x"]], lambda p: p[np.ones(2, bool)]]
)
def test_errors(function):
    agrees(function, filled(POINT, 3))


@pytest.mark.parametrize(
    ("function", "p", "message"),
    [
        (lambda p: p["name"], filled(NESTED, 1), "can only be copied with its record"),
        (lambda p: p == p, filled(POINT, 1), "operators are not supported"),
        (lambda p: np.sum(p), filled(POINT, 1), "use one of its fields"),
        (lambda p: np.argsort(p), filled(POINT, 1), "must be stable"),
        (lambda p: np.sort(p), filled(PACKED, 1), "each field is one number"),
        (lambda p: p.x, filled(POINT, 1), r'write `\["x"\]`'),
        (lambda p: 1 if p[0] else 2, filled(POINT, 1), "truth of a record"),
        (lambda p: ((q := p.copy()), q["x"]), filled(POINT, 1), "together with a view"),
        (writes_through_ravel, filled(POINT, 2), "depends on the layout"),
        (lambda p: p[0], np.zeros(1, [("o", object)]), "holds Python objects"),
        (lambda p: p[0], np.zeros(1, {"names": ["a", "b"], "formats": ["f8", "i4"], "offsets": [0, 4]}), "overlap"),
        (lambda p: p[0], filled(POINT, 1).view(np.recarray), "array subclass"),
    ],
)
def test_refusals(function, p, message):
    with pytest.raises(prong.CompileError, match=message):
        prong.jit(function)(p)
