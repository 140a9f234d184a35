"""Every registered function agrees with the original on its samples: values, dtypes, views, writes and exceptions.

By default each block of samples runs on a seeded draw of dtype, rank and axes. `PRONG_SAMPLES=7` draws with another
seed, and `PRONG_SAMPLES=all` runs every combination.
"""

import itertools
import os
import random
from collections import defaultdict

import numpy as np
import pytest

import prong
from compiler.frontend.library import manual
from compiler.frontend.library.table import (
    SCALARS,
    SHAPES,
    function_of,
    groups,
    is_available,
    make_inputs,
    names_in,
    public_functions,
    targets_in,
    with_axes,
)
from conformance.oracle import kinds, leaves, mismatch, outcome, public_type
from support import clone

SEED = os.environ.get("PRONG_SAMPLES", "0")
EXHAUSTIVE = SEED == "all"
CALLS_IN_A_COMPILE = 8
MOST_SCALAR_INPUTS = 400
BLOCKS = {f"{group}-{k}": calls for group, samples in groups().items() for k, calls in enumerate(samples)}


def test_every_function_has_a_sample():
    sampled = {t for calls in BLOCKS.values() if not calls.refused for line in calls.lines for t in targets_in(line)}
    assert not sorted(name for target, name in public_functions().items() if target not in sampled)


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.2.0", reason="the manual lists newer functions")
def test_the_manual_is_current():
    assert manual.PATH.read_text() == manual.render(), "refresh it: python -m tests.compiler.frontend.library.manual"


@pytest.mark.parametrize("name", BLOCKS)
def test_samples(name):
    calls, draw = BLOCKS[name], random.Random(f"{SEED} {name}")
    lines = list(filter(is_available, calls.lines))
    combinations = list(itertools.product(calls.dtypes.split(), calls.ranks))
    batches = [lines] if EXHAUSTIVE else batched(lines)
    failures = []
    for batch in batches:
        for dtype, rank in combinations if EXHAUSTIVE else draw.sample(combinations, calls.draws):
            variants = [with_axes(line, rank) for line in batch]
            chosen = list(itertools.chain(*variants)) if EXHAUSTIVE else list(map(draw.choice, variants))
            failures += [f"[{dtype}, {rank}-D] {failure}" for failure in failures_of(calls, chosen, dtype, rank)]
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)


def batched(lines):
    return [lines[k : k + CALLS_IN_A_COMPILE] for k in range(0, len(lines), CALLS_IN_A_COMPILE)]


def failures_of(calls, lines, dtype, rank):
    """Lines share a compile if they raise alike, since one error hides the other lines' results."""
    inputs = array_inputs(calls, dtype, rank)
    first = next(iter(inputs.values()))
    packs = defaultdict(list)
    for line in lines:
        used = names_in([line], first)
        if calls.refused:
            yield from unless_refused(line, {name: first[name] for name in used}, calls.refused)
        elif {"x", "y"} & set(used) and not any(isinstance(first[name], np.ndarray) for name in used):
            yield from compare([line], scalar_inputs(first, used, dtype), calls.rounding)
        else:
            function = function_of([line], used)
            results = [outcome(function, clone([given[name] for name in used])) for given in inputs.values()]
            errors = tuple(error and public_type(error) for _, error in results)
            alone = all(errors) or (EXHAUSTIVE and any(errors))
            if not any(getattr(leaf, "dtype", None) == np.float16 for leaf in leaves(results[0][0])):
                packs[line if alone else errors].append(line)
    for pack in packs.values():
        for batch in batched(pack):
            together = list(compare(batch, inputs, calls.rounding))
            apart = [f for line in batch if together and batch[1:] for f in compare([line], inputs, calls.rounding)]
            yield from apart or together


def array_inputs(calls, dtype, rank):
    shape = SHAPES[rank]
    shapes = {"plain": shape, "special": shape, "empty": (0, *shape[1:]) if shape else ()}
    inputs = {kind: make_inputs(calls, dtype, shapes[kind], kind == "special") for kind in calls.inputs.split()}
    if EXHAUSTIVE and "empty" in inputs and rank > 1:
        inputs["empty rows"] = make_inputs(calls, dtype, (*shape[:-1], 0))
    return inputs


def scalar_inputs(others, used, dtype):
    varied = [name for name in "xy" if name in used]
    grid = list(itertools.product(SCALARS[np.dtype(dtype).kind.replace("u", "i")], repeat=len(varied)))
    points = random.Random(SEED).sample(grid, min(len(grid), MOST_SCALAR_INPUTS))
    return {repr(point): {**others, **dict(zip(varied, point, strict=True))} for point in points}


def unless_refused(line, arguments, text):
    _, error = outcome(prong.jit(function_of([line], list(arguments))), arguments.values())
    if not (isinstance(error, prong.CompileError) and text in f"{error.summary} {error.fix}"):
        yield f"{line}: wanted a refusal that says {text!r}, got {error!r}"


def compare(lines, inputs, rounding):
    """Yields what is wrong on the first input that shows anything wrong."""
    parameters = names_in(lines, next(iter(inputs.values())))
    function = function_of(lines, parameters)
    compiled = prong.jit(function)
    for label, given in inputs.items():
        if reason := disagreement(function, compiled, [given[name] for name in parameters], rounding):
            yield f"{' | '.join(lines)}, on {label} input: {reason}"
            return


def disagreement(function, compiled, arguments, rounding):
    want_arguments, got_arguments = clone(arguments), clone(arguments)
    (want, want_error), (got, got_error) = outcome(function, want_arguments), outcome(compiled, got_arguments)
    if want_error or got_error:
        agreed = want_error and isinstance(got_error, public_type(want_error) | prong.CompileError)
        return None if agreed else f"wanted {want_error or want!r:.200}, got {got_error or got!r:.400}"
    with np.errstate(all="ignore"):
        reason = mismatch(want, want_arguments, got, got_arguments, rounding)
    return reason or (kinds(want) != kinds(got) and f"wanted {want!r:.80}, got {got!r:.80}")
