"""The plain averages of `statistics`."""

import collections
import math
from typing import Any

import numpy as np

from prong.compiler.frontend.library.common.registry import Named
from prong.compiler.frontend.library.common.words import by_cases, method, outlined
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Mixed, Number, Value
from prong.compiler.frontend.values.numbers import kinds_of

_PLAIN = int, float, np.float64
_LAST_BIT = "The last bit may differ."


def _complain(message: str) -> None:
    import statistics

    raise statistics.StatisticsError(message)


@method(Named("statistics", "fmean"))
def float_mean(data: Any) -> Any:
    items = list(data)
    if not items:
        _complain("fmean requires at least one data point")
    return math.fsum(items) / len(items)


def _in_order(data: Any) -> Any:
    items = sorted(data)
    if not items:
        _complain("no median for empty data")
    return items


@method(Named("statistics", "median"))
def median(data: Any) -> Any:
    items = _in_order(data)
    middle = len(items) // 2
    return items[middle] if len(items) % 2 else (items[middle - 1] + items[middle]) / 2


@method(Named("statistics", "median_low"))
def low_median(data: Any) -> Any:
    items = _in_order(data)
    return items[(len(items) - 1) // 2]


@method(Named("statistics", "median_high"))
def high_median(data: Any) -> Any:
    items = _in_order(data)
    return items[len(items) // 2]


@method(Named("statistics", "mode"))
def mode(data: Any) -> Any:
    counts = collections.Counter(iter(data))
    if not counts:
        _complain("no mode for empty data")
    return max(counts, key=counts.__getitem__)


@outlined
def _exact_mean(items: Any) -> Any:
    """A second sum finds what the first quotient has lost."""
    rough = math.fsum(items) / len(items)
    if not math.isfinite(rough):
        return rough
    return rough + math.fsum([*items, *[-rough] * len(items)]) / len(items)


@method(Named("statistics", "mean"), note="Of Python's numbers, or of float64.")
def mean(data: Any) -> Any:
    items = list(data)
    if not items:
        _complain("mean requires at least one data point")
    total = _of_plain_numbers(sum(items[1:], items[0]))
    if isinstance(total, int):
        return total / len(items) if total % len(items) else total // len(items)
    return np.float64(_exact_mean(items)) if isinstance(total, np.float64) else _exact_mean(items)


@by_cases
def _of_plain_numbers(context: Context, total: Value) -> Value:
    if not isinstance(total, Number | Mixed) or any(k.python_type not in _PLAIN for k in kinds_of(total)):
        context.refuse("`statistics` is compiled only for Python's numbers and float64", fix="use NumPy's function")
    return total


def _deviation(data: Any, lost: int, complaint: str) -> float:
    items = [float(_of_plain_numbers(item)) for item in data]
    if len(items) <= lost:
        _complain(complaint)
    return _root_of_squares(items, lost)


@outlined
def _root_of_squares(items: Any, lost: int) -> float:
    centre = _exact_mean(items)
    scale = math.ldexp(1.0, math.frexp(max(abs(item - centre) for item in items))[1] - 1)  # against overflow
    offsets = [(item - centre) / scale for item in items]
    squares = math.fsum([offset * offset for offset in offsets]) - math.fsum(offsets) ** 2 / len(items)
    return scale * math.sqrt(max(squares, 0.0) / (len(items) - lost))


@method(Named("statistics", "stdev"), note=_LAST_BIT)
def sample_deviation(data: Any) -> float:
    return _deviation(data, 1, "stdev requires at least two data points")


@method(Named("statistics", "pstdev"), note=_LAST_BIT)
def population_deviation(data: Any) -> float:
    return _deviation(data, 0, "pstdev requires at least one data point")
