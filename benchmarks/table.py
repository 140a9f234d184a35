"""Lay out the results, {program: {compiler: run}}, as a table with notes below it."""

from statistics import geometric_mean

from benchmarks.catalog import LABELS, TWIN


def figure(row, compiler, key, scale=1):
    value = row.get(compiler, {}).get(key)
    return None if value is None else value * scale


def speed(row, compiler):
    """How many times faster than the twin `compiler` ran, or None."""
    own, twin = figure(row, compiler, "seconds"), figure(row, TWIN, "seconds")
    return twin / own if own and twin else None


def column(results, title, compiler, values, form):
    """A title, a cell for each program, and their geometric mean; a mean with gaps would not compare with the rest."""
    failed = ("failed" in row.get(compiler, {}) for row in results.values())
    cells = [
        "failed" if bad else "-" if value is None else form.format(value)
        for value, bad in zip(values, failed, strict=True)
    ]
    return [title, *cells, "-" if None in values else form.format(geometric_mean(values))]


def columns(results, compilers):
    rows = results.values()
    yield ["program", *results, "geometric mean"]
    for c in compilers:
        yield column(results, f"{LABELS[c]} ms", c, [figure(row, c, "seconds", 1e3) for row in rows], "{:.1f}")
    yield column(results, "speed over twin", "prong", [speed(row, "prong") for row in rows], "{:.2f}x")
    for c in compilers:
        if c != "numpy":
            yield column(results, f"{LABELS[c]} 1st s", c, [figure(row, c, "first") for row in rows], "{:.2f}")


def notes(results, compilers):
    yield "twin: hand-tuned Numba. Numba: the unchanged program. 1st s: the first call, which compiles."
    if "numpy" in compilers:
        yield "NumPy runs only the programs that are written in array style."
    for compiler in compilers:
        speeds = {name: ratio for name, row in results.items() if (ratio := speed(row, compiler))}
        if speeds and compiler != TWIN:
            worst = min(speeds, key=speeds.get)
            tried = sum(compiler in row for row in results.values())
            yield (
                f"{LABELS[compiler]}: {len(speeds)} of {tried} right; speed over the twins: "
                f"geometric mean {geometric_mean(speeds.values()):.2f}x, worst {speeds[worst]:.2f}x ({worst})."
            )
    for name, row in results.items():
        yield from (f"{LABELS[c]} failed on {name}: {run['failed']}" for c, run in row.items() if "failed" in run)


def render(results, compilers, markdown=False):
    padded = []
    for number, cells in enumerate(columns(results, compilers)):
        width = max(map(len, cells))
        title, *body = (cell.rjust(width) if number else cell.ljust(width) for cell in cells)
        rule = "-" * (width - 1) + (":" if markdown and number else "-")
        padded.append([title, rule, *body])
    lines = [f"| {' | '.join(cells)} |" if markdown else "  ".join(cells) for cells in zip(*padded, strict=True)]
    return "\n".join([*lines, "", *(f"- {note}" if markdown else note for note in notes(results, compilers))])
