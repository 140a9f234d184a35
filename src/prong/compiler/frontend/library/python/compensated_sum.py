"""What the builtin `sum` does besides adding, from Python 3.12 on. These functions are compiled.

While the total and the items are Python's own floats, it keeps what each addition loses, by Neumaier's method. That is
added at the end, or before the first item that is neither a Python float nor a Python int.
"""

import math
import sys
from typing import Any

import numpy as np

IS_COMPENSATED = sys.version_info >= (3, 12)


def before_adding(total: Any, lost: float, item: Any) -> tuple[Any, float]:
    """The total to add the item to, and what will then have been lost."""
    if not _is_pythons_float(total) or isinstance(item, int):
        return total, lost
    if not _is_pythons_float(item):
        return corrected(total, lost), lost
    rounded = total + item
    return total, lost + ((total - rounded) + item if abs(total) >= abs(item) else (item - rounded) + total)


def corrected(total: Any, lost: float) -> Any:
    return total + lost if _is_pythons_float(total) and lost != 0 and math.isfinite(lost) else total


def _is_pythons_float(number: Any) -> bool:
    return isinstance(number, float) and not isinstance(number, np.generic)
