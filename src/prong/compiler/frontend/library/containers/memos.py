"""`functools.cache` and `lru_cache`, for a function that compiled code defines. Its cache ends with the call."""

import collections
import functools
from typing import Any

from prong.compiler.frontend.library.common.words import method

_NOTE = "For a function that is defined in compiled code, and called without keywords."


@method(functools.cache, note=_NOTE)
def cache(user_function: Any, /) -> Any:
    return _memoized(None, user_function)


@method(functools.lru_cache, note=_NOTE)
def lru_cache(maxsize: Any = 128) -> Any:
    if maxsize is None or isinstance(maxsize, int):
        return functools.partial(_memoized, maxsize)
    return _memoized(128, maxsize)


def _memoized(most: Any, function: Any) -> Any:
    return functools.partial(_recalled, function, {} if most is None else collections.OrderedDict(), most)


def _recalled(function: Any, memo: Any, most: Any, /, *arguments: Any) -> Any:
    # CPython keeps a lone int apart from the float that equals it.
    key = (type(arguments[0]) is int, *arguments) if len(arguments) == 1 else arguments
    if key in memo:
        if most is not None:
            memo.move_to_end(key)
        return memo[key]
    result = function(*arguments)
    if most is None or key not in memo:
        memo[key] = result
    if most is not None and memo and len(memo) > most:
        memo.popitem(last=False)
    return result
