"""Check the scheduler's model against measured times, and see what `f.tune` would gain.

Each program is compiled with its automatic schedule, and with several that have one choice the other way.
"""

import argparse
import math
from itertools import combinations
from statistics import geometric_mean, median

import prong
from benchmarks.catalog import ROUNDS, load_program, program_names
from prong.dispatch.tuning import Tuner

FOLDERS = {name: folder for folder in ("programs", "harder", *ROUNDS) for name in program_names(folder)}
APART = 1.2  # two times that are closer than this may be in either order by chance
TURNS = 2


def trials(name, count):
    """The model's cycles and the measured seconds of each schedule. The automatic one is first."""
    program = load_program(name, FOLDERS[name])
    compiled = prong.jit(program.kernel, cache=False, strict=True)
    call, match = compiled._dispatcher.selector.resolve(program.inputs("bench"), {})
    tuner = Tuner(compiled._dispatcher.loader, call, match.variant)
    variants = [tuner.best, *(variant for _, variant in zip(range(count), tuner.candidates(), strict=False))]
    turns = [[*map(tuner.seconds_of, variants)] for _ in range(TURNS)]
    return [(variant.compilation.cycles, min(times)) for variant, *times in zip(variants, *turns, strict=True)]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.model", description=__doc__)
    parser.add_argument("names", nargs="*", default=FOLDERS, help="default: all the programs that have twins")
    parser.add_argument("--others", type=int, default=4, help="schedules beside the automatic one (default: 4)")
    options = parser.parse_args()
    if unknown := set(options.names) - set(FOLDERS):
        parser.error(f"there is no program named {unknown.pop()!r}")
    rates, orders, gains = [], [], []
    for name in options.names:
        found = trials(name, options.others)
        priced = [(cycles, seconds) for cycles, seconds in found if cycles]
        pairs = [(a, b) for a, b in combinations(sorted(priced, key=lambda own: own[1]), 2) if b[1] > APART * a[1]]
        rates += [cycles / seconds for cycles, seconds in priced]
        orders += [a[0] < b[0] for a, b in pairs]
        gains.append(found[0][1] / min(seconds for _, seconds in found))
        print(f"{name:24}", *(f"{cycles / 1e6:6.0f} Mcycles {seconds * 1e3:6.1f} ms " for cycles, seconds in found))
    if rates:
        error = math.exp(median(abs(math.log(rate / median(rates))) for rate in rates))
        print(f"\n{len(rates)} schedules are priced. At {median(rates) / 1e9:.1f} GHz, half are within {error:.2f}x.")
        print(f"The model has {sum(orders)} of {len(orders)} pairs in order, of those that are {APART}x apart.")
    print(f"The best that was measured is {geometric_mean(gains):.2f}x as fast as the automatic one (geometric mean).")


if __name__ == "__main__":
    main()
