"""Lay out a table, as plain text or as Markdown."""

from collections.abc import Callable
from statistics import geometric_mean
from typing import NamedTuple


class Column(NamedTuple):
    title: str
    value: Callable  # of a row: a number, text to show as it is, or None
    form: str = "{:.1f}"
    has_mean: bool = True

    def cells(self, rows):
        values = [self.value(row) for row in rows]
        # A mean with gaps would not compare with the rest.
        is_whole = self.has_mean and all(isinstance(value, int | float) and value > 0 for value in values)
        return [self._cell(value) for value in (*values, geometric_mean(values) if is_whole else None)]

    def _cell(self, value):
        return "-" if value is None else value if isinstance(value, str) else self.form.format(value)


def figures(title, rows, columns, markdown):
    """A line for each of the named `rows` and one for the means, without the columns and lines that are empty."""
    filled = [[column.title, *cells] for column in columns if set(cells := column.cells(rows.values())) != {"-"}]
    lines = list(zip([title, *rows, "geometric mean"], *filled, strict=True))
    return layout(lines[:-1] if set(lines[-1][1:]) <= {"-"} else lines, markdown)


def layout(lines, markdown, are_figures=True):
    padded = []
    for number, cells in enumerate(zip(*lines, strict=True)):
        width, to_right = max(map(len, cells)), are_figures and number > 0
        title, *body = (cell.rjust(width) if to_right else cell.ljust(width) for cell in cells)
        padded.append([title, "-" * (width - 1) + (":" if markdown and to_right else "-"), *body])
    lines = zip(*padded, strict=True)
    return "\n".join(f"| {' | '.join(cells)} |" if markdown else "  ".join(cells).rstrip() for cells in lines)
