"""Each benchmark program with a float result is differentiated, through the sum of its squares."""

import inspect
import os

import numpy as np
import pytest

import prong
from benchmarks.catalog import ROUNDS, load_program, program_names
from differences import floats_of, mapped, moved, pairing, random_like
from prong.dispatch.snapshots import copied

WORKLOADS = [(folder, name) for folder in ("programs", "harder", "more", *ROUNDS) for name in program_names(folder)]

AT_A_KINK = {"wind_farm_wakes"}  # a sum of squares underflows to 0, where its root has no derivative


def _squares(tree):
    if isinstance(tree, tuple):
        return sum([_squares(part) for part in tree])
    if tree is None or np.asarray(tree).dtype.kind not in "fc":
        return 0.0
    return np.nansum(np.abs(tree) ** 2)


def _in_double(argument):
    is_single = isinstance(argument, np.ndarray | np.generic) and argument.dtype == np.float32
    return argument.astype(np.float64) if is_single else argument


@pytest.mark.parametrize(
    ("folder", "name"), WORKLOADS if os.environ.get("PRONG_SAMPLES") == "all" else WORKLOADS[:28:7]
)
def test_against_differences(folder, name):
    program, rng = load_program(name, folder), np.random.default_rng(0)
    args = tuple(map(_in_double, program.inputs("small")))
    args = moved(args, mapped(np.multiply, args, random_like(args, rng)), 1e-3)  # off the ties of regular inputs

    def loss(*args):
        return _squares(program.kernel(*args)) + _squares(args)

    positions = tuple(k for k, argument in enumerate(args) if floats_of(argument))
    if not positions:
        pytest.skip("it takes no floats")
    value, gradients = prong.value_and_grad(loss, positions, strict=True)(*copied(args))
    assert value == pytest.approx(loss(*copied(args)), rel=1e-6)
    directions = mapped(np.multiply, args, random_like(args, rng))
    slope, size = pairing(tuple(directions[k] for k in positions), gradients)
    if name in AT_A_KINK:
        assert np.isnan(slope)
        return
    # A program that rounds to float32 on the way needs a long step, and one with many branches a short one.
    steps, tolerance = (10.0 ** -np.arange(2, 9), 1e-3 if "float32" in inspect.getsource(program) else 1e-6)
    ends = ([float(loss(*moved(args, directions, sign * step))) for sign in (1, -1)] + [step] for step in steps[::-1])
    assert any(abs((high - low) / (2 * step) - slope) <= tolerance * size for high, low, step in ends)
