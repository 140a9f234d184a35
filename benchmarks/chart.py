"""Draw each compiler's speed relative to the twin as SVG: a row for each program, on a logarithmic axis.

The picture has no background, and its colours are mid-tones, so it reads on light and dark pages. Shapes tell the
series apart without colour.
"""

import math
from statistics import geometric_mean

from benchmarks.catalog import LABELS, TWIN
from benchmarks.targets import speed

WIDTH, LEFT, RIGHT, TOP, ROW = 820, 160, 760, 70, 22
INK = "#7d8590"
MARKS = {
    "numpy": '<path d="M0 -5.5L5.5 4.5H-5.5Z" fill="#c98500"/>',
    "numba": '<rect x="-4" y="-4" width="8" height="8" fill="#d6567f"/>',
    "jax": '<path d="M0 -6L6 0L0 6L-6 0Z" fill="#1fa187"/>',
    "fast": '<circle r="7.5" fill="none" stroke="#3d8bf2" stroke-width="1.3"/>',
    "prong": '<circle r="5" fill="#3d8bf2"/>',
}


def draw(rows):
    speeds = {name: _speeds(row) for name, row in rows.items()}
    speeds = dict(sorted(speeds.items(), key=lambda item: -item[1].get("prong", 0)))
    whole = [compiler for compiler in MARKS if all(compiler in row for row in speeds.values())]
    speeds["geometric mean"] = {c: geometric_mean(row[c] for row in speeds.values()) for c in whole}
    powers = [math.log2(ratio) for row in speeds.values() for ratio in row.values()]
    low, high = math.floor(min(*powers, -1)), math.ceil(max(*powers, 1))
    bottom = TOP + ROW * len(speeds)

    def x_of(power):
        return round(LEFT + (RIGHT - LEFT) * (power - low) / (high - low), 1)

    parts = [_text(LEFT, 18, "Speed relative to the tuned Numba twin (further right is faster)", weight="bold")]
    for number, compiler in enumerate(reversed(MARKS)):
        x = LEFT + 8 + 120 * number
        parts += [_mark(compiler, x, 44), _text(x + 14, 44, LABELS[compiler])]
    for power in range(low, high + 1):
        label = f"1/{2**-power}" if power < 0 else f"{2**power}x" if power else "twin"
        parts.append(_line(x_of(power), TOP - 8, x_of(power), bottom - 8, 0.25 if power else 1))
        parts.append(_text(x_of(power), bottom + 6, label, "middle"))
    for number, (name, row) in enumerate(speeds.items()):
        y, weight = TOP + ROW * number + 3, "normal" if name in rows else "bold"
        parts += [_line(LEFT, y, RIGHT, y, 0.15), _text(LEFT - 12, y, name, "end", weight)]
        parts += [_mark(compiler, x_of(math.log2(ratio)), y) for compiler, ratio in row.items()]
        parts.append(_text(WIDTH - 8, y, f"{row['prong']:.2f}x" if "prong" in row else "failed", "end", weight))
    parts.append(_text(WIDTH - 8, TOP - 20, "Prong", "end", "bold"))
    frame = f'width="{WIDTH}" height="{bottom + 20}" viewBox="0 0 {WIDTH} {bottom + 20}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {frame} font-family="sans-serif" font-size="13">'
    return "\n".join([opening, *parts, "</svg>\n"])


def _speeds(row):
    return {compiler: ratio for compiler in MARKS if (ratio := speed(row, TWIN, own=compiler))}


def _mark(compiler, x, y):
    return f'<g transform="translate({x} {y})">{MARKS[compiler]}</g>'


def _line(x1, y1, x2, y2, opacity):
    return f'<path d="M{x1} {y1}L{x2} {y2}" stroke="{INK}" stroke-opacity="{opacity}"/>'


def _text(x, y, words, anchor="start", weight="normal"):
    return f'<text x="{x}" y="{y + 4}" fill="{INK}" text-anchor="{anchor}" font-weight="{weight}">{words}</text>'
