"""Judge results, {suite: record}, against the project's targets for speed.

A program that Prong fails on misses every target that it is part of. A peer that cannot run a program is not ahead.
"""

from statistics import geometric_mean
from typing import NamedTuple

from benchmarks.catalog import ROUNDS, TWIN

OTHER_ALGORITHM = ("bfs", "needleman_wunsch")
FURTHER_PROGRAMS = 10
MEMORY_RESOLUTION = 2**20  # resident memory also moves with stacks, code pages and the kernel's batched counters


class Verdict(NamedTuple):
    target: str
    status: str  # "met", "MISSED", or "partial" if nothing is missed in a partial run
    measured: str


def speed(row, peer, key="seconds", own="prong"):
    """How many times as fast as `peer` Prong is: 0 if it failed, at least this if the peer was stopped, or None."""
    theirs = row.get(peer, {})
    if (seconds := theirs.get(key, theirs.get("at_least") if key == "seconds" else None)) is None or own not in row:
        return None
    return seconds / row[own][key] if key in row[own] else 0.0


def growth(row):
    """The long function's compile time over the short one's, or infinity if either did not compile."""
    short, long = row.values()
    return long["seconds"] / short["seconds"] if "seconds" in short and "seconds" in long else float("inf")


def verdicts(results):
    for suite, record in results.items():
        for target, is_met, measured in JUDGES[suite](record["rows"]):
            if measured:
                yield Verdict(
                    target, "MISSED" if not is_met else "partial" if record["is_partial"] else "met", measured
                )


def _workloads(rows):
    twins = _speeds(rows, TWIN)
    ahead = [name for name, ratio in twins.items() if ratio > 1]
    yield _mean("At least 0.95x the twins' speed (geometric mean)", twins, 0.95)
    fast = {name: ratio for name, row in rows.items() if (ratio := speed(row, TWIN, own="fast"))}  # with right answers
    yield _mean('At least 1.15x with fp="fast"', fast, 1.15)
    yield "Five programs ahead of their twin", len(ahead) >= 5, twins and f"{len(ahead)} of {len(twins)}"
    same_algorithm = {name: ratio for name, ratio in twins.items() if name not in OTHER_ALGORITHM}
    yield _each("None below 0.4x its twin, but `bfs` and `needleman_wunsch`", same_algorithm, 0.4)
    yield _against(rows, "None slower than NumPy", "numpy")
    yield _against(rows, "None slower than Numba on the unchanged code", "numba")
    yield _mean("Array-style programs at 1.5x JAX (geometric mean)", _speeds(rows, "jax"), 1.5)
    yield _mean("First call 3x as quick as the twins' (geometric mean)", _speeds(rows, TWIN, "first"), 3)


def _harder(rows):
    yield _mean("The harder programs at 0.8x their twins (geometric mean)", _speeds(rows, TWIN), 0.8)
    yield _each("None of them below 0.4x", _speeds(rows, TWIN), 0.4)


def _round(rows):
    yield _mean("A round of unseen programs at 0.5x their twins (geometric mean)", _speeds(rows, TWIN), 0.5)


def _more(rows):
    right = sum("seconds" in row["prong"] for row in rows.values())
    yield "Ten further programs give the right answer", right >= max(FURTHER_PROGRAMS, len(rows)), f"{right}"
    yield _against(rows, "Each of them faster than NumPy", "numpy")
    yield _against(rows, "Each of them faster than Numba on the unchanged code", "numba")


def _applications(rows):
    yield _against(rows, "Each application faster than NumPy", "numpy")


def _scale(rows):
    yield _against(rows, "At a hundredth and at ten times the data, none slower than NumPy", "numpy")
    excess = {
        name: row["prong"].get("peak_bytes", float("inf")) - row["numpy"]["peak_bytes"]
        for name, row in rows.items()
        if "peak_bytes" in row.get("numpy", {})
    }
    over = ", ".join(f"{name} +{size / 1e6:.1f} MB" for name, size in excess.items() if size > MEMORY_RESOLUTION)
    yield "There, none needs more memory than NumPy (to 1 MiB)", not over, excess and (over or f"none of {len(excess)}")


def _compile(rows):
    ratios = {kind: growth(row) for kind, row in rows.items()}
    yield _at_most("1,000 statements compile in 15x the time of 100", ratios, 15)


def _call(rows):
    ratios = {kind: 1 / ratio if ratio else float("inf") for kind, ratio in _speeds(rows, "numba").items()}
    yield _at_most("A call with two small arrays costs at most 2x Numba's", ratios, 2)


def _speeds(rows, peer, key="seconds"):
    return {name: ratio for name, row in rows.items() if (ratio := speed(row, peer, key)) is not None}


def _mean(target, ratios, least):
    if not ratios:
        return target, False, None
    mean, worst = geometric_mean(ratios.values()) if all(ratios.values()) else 0, min(ratios, key=ratios.get)
    return target, mean >= least, f"{mean:.2f}x over {len(ratios)}; lowest {_listed(ratios, [worst])}"


def _against(rows, target, peer):
    """Prong is ahead of `peer` on each row. A stopped peer gives a bound, shown only if it leaves the matter open."""
    ratios = _speeds(rows, peer)
    stopped = [name for name, ratio in ratios.items() if "at_least" in rows[name][peer] and ratio >= 1]
    _, is_met, measured = _each(target, {name: ratio for name, ratio in ratios.items() if name not in stopped}, 1)
    parts = [measured, stopped and f"ahead on {len(stopped)} where the interpreter was stopped"]
    return target, is_met, "; ".join(filter(None, parts))


def _each(target, ratios, least):
    if below := [name for name, ratio in ratios.items() if ratio < least]:
        return target, False, _listed(ratios, below)
    return target, True, ratios and f"lowest of {len(ratios)}: {_listed(ratios, [min(ratios, key=ratios.get)])}"


def _at_most(target, ratios, most):
    if above := [name for name, ratio in ratios.items() if ratio > most]:
        return target, False, _listed(ratios, above)
    return target, True, ratios and f"highest of {len(ratios)}: {_listed(ratios, [max(ratios, key=ratios.get)])}"


def _listed(ratios, names):
    return ", ".join(
        f"{name} {ratios[name]:.2f}x" if 0 < ratios[name] < float("inf") else f"{name} failed" for name in names
    )


JUDGES = {
    "workloads": _workloads,
    "harder": _harder,
    **dict.fromkeys(ROUNDS, _round),
    "more": _more,
    "applications": _applications,
    "scale": _scale,
    "compile": _compile,
    "call": _call,
}
