"""Programs on lists, dicts, strings, instances, generators and random streams behave as in the interpreter."""

import collections
import importlib
import inspect
import subprocess
import sys

import numpy as np
import pytest

import prong
from likeness import assert_alike
from prong.compiler.frontend.library.containers import collector

MODULES = "lists", "tables", "strings", "classes", "control", "draws"
PROGRAMS = {
    f"{module}.{name}": function
    for module in MODULES
    for name, function in vars(importlib.import_module(f"objects.programs.{module}")).items()
    if hasattr(function, "inputs")
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_behaves_as_in_the_interpreter(name, monkeypatch):
    """The collector runs at every chance, so that a block that it should not free is soon overwritten."""
    monkeypatch.setattr(collector, "IS_STRESSED", True)
    assert_alike(PROGRAMS[name], prong.jit(PROGRAMS[name], strict=True), passing=prong.CompileError)


def loops_on_threads(name):
    function = PROGRAMS[name]
    report = prong.jit(function, strict=True).explain(*function.inputs[0]).to_dict()
    return {loop["name"] for loop in report["loops"] if loop["parallel"]}


@pytest.mark.parametrize(
    ("name", "loops"),
    [
        ("lists.appends_with_their_places", {"x", "k"}),
        ("draws.a_generator_for_each_iteration", {"k"}),
        ("draws.draws_that_feed_costly_work", {"i.inner.2"}),
    ],
)
def test_neither_a_lists_length_nor_a_generators_state_keeps_a_loop_serial(name, loops):
    assert loops <= loops_on_threads(name)


def total(items):
    return sum(len(item) for item in items)


def count_of_a(text):
    return sum(letter == "a" for letter in text)


def test_one_variant_serves_lists_and_texts_of_any_length():
    of_lists, of_texts = prong.jit(total, strict=True), prong.jit(count_of_a, strict=True)
    for n in range(20, 26):
        assert of_lists([[0.0] * (k + 1) for k in range(n)]) == n * (n + 1) // 2
        assert of_texts("ab" * n) == n
    assert [len(own._dispatcher.selector.variants) for own in (of_lists, of_texts)] == [1, 1]


def tally(keys, counts):
    for key in keys:
        counts[f"k{key}"] = counts.get(f"k{key}", 0) + 1
    return sorted(counts.items())


def test_another_process_loads_it_from_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PRONG_CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("PRONG_CACHE_MB")
    monkeypatch.setenv("PYTHONPATH", ":".join(sys.path))
    (script := tmp_path / "script.py").write_text(
        f"import sys, numpy as np, prong\n{inspect.getsource(tally)}"
        "print(prong.jit(tally, strict=True)(np.arange(7) % 3, {f'k{k}': k for k in range(40)})[:2])\n"
        "print('prong.compiler.pipeline' in sys.modules)"
    )
    outputs = [subprocess.run([sys.executable, script], capture_output=True, text=True).stdout for _ in range(2)]
    assert outputs == [f"[('k0', 3), ('k1', 3)]\n{has_compiled}\n" for has_compiled in (True, False)]


class Ring:
    def __init__(self, size):
        self.next, self.load = self, np.zeros(size)


def garbage(n, fails):
    ring = Ring(8)
    for k in range(n):
        other = Ring(1000)
        other.next, ring = Ring(k % 7), other
        ring.next.next = ring
    return [ring.load.size][fails]


def resident_megabytes():
    with open("/proc/self/statm") as status:
        return int(status.read().split()[1]) / 256


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_cycles_are_freed_within_a_call_and_nothing_outlives_one():
    compiled = prong.jit(garbage, strict=True)
    compiled(20_000, 0)
    before = resident_megabytes()
    assert compiled(200_000, 0) == 1000  # 1.6 GB in all
    for _ in range(2000):
        with pytest.raises(IndexError):
            compiled(50, 1)
    assert resident_megabytes() < before + 30


def sorted_by_count(items):
    items.sort(key=items.count)


def test_a_list_that_was_passed_is_not_emptied_for_its_own_key():
    with pytest.raises(prong.CompileError, match="may look at its list"):
        prong.jit(sorted_by_count, strict=True)([3, 1, 2, 1] * 9)


def halved(table, rounds):
    for _ in range(rounds):
        for key in table:
            table[key] /= 2


@pytest.mark.parametrize("cls", [dict, collections.OrderedDict])
def test_a_caller_may_iterate_over_a_dict_whose_values_change(cls):
    table, compiled, seen = cls.fromkeys(range(30), 1.0), prong.jit(halved, strict=True), []
    for key in range(10):
        del table[key]
    for key in table:
        compiled(table, 1)
        seen.append(key)
    assert seen == list(range(10, 30)) and table[10] == 2.0**-20


def joined_after_a_draw(rng, n):
    parts = [np.zeros(2, int)]
    for _ in range(n):
        parts.append(rng.random(2))
    return np.concatenate(parts)


def test_what_only_python_can_do_is_left_to_it_before_any_effect():
    got = prong.jit(joined_after_a_draw, strict=False)(np.random.default_rng(0), 3)
    np.testing.assert_array_equal(got, joined_after_a_draw(np.random.default_rng(0), 3))
