"""The plain averages of `statistics`."""

import collections
import math
from typing import Any

from prong.compiler.frontend.library.common.registry import Named
from prong.compiler.frontend.library.common.words import method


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
