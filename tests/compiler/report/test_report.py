"""What the report says about copies, the arena and memory chains, and that the generated code agrees."""

import json
import re

import numpy as np
import pytest

import prong
from conformance.inputs import floats
from support import agrees


def report(function, *args, **options):
    return prong.jit(function, **options).explain(*args).to_dict()


def chain_of(facts, name):
    return next(chain for chain in facts["memory_chains"] if name in chain)


def heat(u, v, steps):
    for _ in range(steps):
        v[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        u, v = v, u
    return u


def test_a_time_loop_swaps_buffers_without_copying():
    args = floats(200, 300), floats(200, 300, seed=1), 5
    compiled = agrees(heat, *args)
    facts = compiled.explain(*args).to_dict()
    loops = {loop["name"]: loop for loop in facts["loops"]}
    assert facts["copies"] == [] and facts["arena_bytes"] == 0
    assert loops["v[0]"]["parallel"] and loops["v[1]"]["lanes"] > 1 and loops["v[1]"]["depth"] == 2
    assert not loops["_"]["parallel"] and "becomes another array" in loops["_"]["why_serial"]
    assert sorted(facts["memory_chains"]) == [["u"], ["v"]]
    worker = compiled.source(*args).split("define ")[1]
    loads, stores = (set(re.findall(rf"{op} <.*!alias.scope (!\d+), !noalias", worker)) for op in ("load", "store"))
    assert len(loads) == len(stores) == 1 and loads != stores


def eliminate(a):
    for i in range(1, len(a)):
        a[i] -= 0.5 * a[i - 1]


def smear(a):
    for i in range(len(a)):
        a[i, 1:] += a[i, :-1]


def test_rows_updated_in_place_are_not_copied():
    assert agrees(eliminate, floats(300, 200)).explain(floats(300, 200)).to_dict()["copies"] == []


def test_a_row_that_overlaps_itself_is_all_that_is_copied():
    facts = agrees(smear, floats(300, 200)).explain(floats(300, 200)).to_dict()
    (copy,) = facts["copies"]
    assert copy["in_loop"] and copy["line"] == smear.__code__.co_firstlineno + 2 and "a slice of `a`" in copy["why"]
    assert facts["arena_bytes"] <= prong.get_num_threads() * 200 * 8


def test_a_fused_sum_keeps_only_a_number_for_each_block():
    def total(a, b, c):
        return (a * b + c).sum()

    assert report(total, *[np.ones(64 * 50_000)] * 3)["arena_bytes"] == 8 * 50_000


def test_a_chain_of_products_reuses_two_arrays():
    def chain(a, b):
        return a @ b @ a @ b @ a @ b @ a @ b @ a

    a, b = floats(64, 64) / 64, floats(64, 64, seed=1) / 64
    assert 0 < agrees(chain, a, b, rounding=True).explain(a, b).to_dict()["arena_bytes"] <= 2 * a.nbytes


def test_sizes_from_data_have_no_arena_figure():
    assert report(lambda a: np.ones(int(a.max())).cumsum()[::2].sum(), floats(100))["arena_bytes"] is None


def axpy(out, a, b):
    for i in range(len(out)):
        out[i] = a[i] + b[i]


def test_distinct_arguments_have_a_chain_each_in_the_ir_and_in_llvm():
    args = floats(5000), floats(5000), floats(5000)
    compiled = prong.jit(axpy)
    assert compiled.explain(*args).to_dict()["memory_chains"] == [["out"], ["a"], ["b"]]
    assert set(re.findall(r"mem\('cpu', (\d)\)", compiled.ir(*args))) == {"0", "1", "2"}
    assert "mem('cpu', 0)" not in compiled.ir(*args, after="add-mem")
    assert set(re.findall(r'!"chain (\d)"', compiled.source(*args))) == {"0", "1", "2"}


def test_overlapping_arguments_share_a_chain():
    base = floats(5001)
    facts = report(axpy, base[1:], base[:-1], floats(5000))
    assert sorted(chain_of(facts, "out")) == ["a", "out"] and chain_of(facts, "b") == ["b"]
    assert not facts["loops"][0]["parallel"] and "overlap" in facts["loops"][0]["why_serial"]


def test_has_the_documented_keys_and_is_json():
    facts = json.loads(json.dumps(report(eliminate, floats(30, 20))))
    assert {"loops", "copies", "transfers", "arena_bytes", "memory_chains", "cooperations", "passes"} <= {*facts}
    assert {*facts["loops"][0]} == {"name", "line", "depth", "parallel", "lanes", "device", "why_serial"}
    assert all(facts["passes"][name]["rewrites"] > 0 for name in ("add-mem", "mem-sep"))
    assert facts["passes"]["gcm"]["seconds"] > 0


def test_shows_the_source_with_notes_and_escapes_it_in_html():
    def clamp(a):
        for i in range(1, len(a)):
            a[i] = a[i - 1] if a[i] < 1 else 0  # <b>

    shown = prong.jit(clamp).explain(floats(30))
    assert re.search(r"for i in range\(1, len\(a\)\):\n +\^ i: serial, because .*`a`", str(shown))
    assert "&lt;b&gt;" in shown._repr_html_() and "<b>" not in shown._repr_html_()


def test_explain_does_not_run():
    a = floats(30, 20)
    prong.jit(eliminate).explain(a)
    assert np.array_equal(a, floats(30, 20))


def test_source_and_ir_name_what_is_wrong():
    compiled, a = prong.jit(eliminate), floats(30, 20)
    assert "prong_entry" in compiled.source(a, kind="asm")
    with pytest.raises(ValueError, match="'llvm', 'asm'"):
        compiled.source(a, kind="c")
    with pytest.raises(ValueError, match=r"no pass named 'magic'.*gcm"):
        compiled.ir(a, after="magic")
