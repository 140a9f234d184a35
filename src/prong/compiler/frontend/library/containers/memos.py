"""`functools.cache` and `lru_cache`.

A function that compiled code defines gets a dict of its own. For any other, CPython's dict is copied in and back like
a global, so the keys are the ones that CPython makes.
"""

import collections
import functools
from collections.abc import Mapping, Sequence
from typing import Any

from prong.abi import references
from prong.compiler.frontend.library.common.words import method
from prong.compiler.frontend.values.constants import NONE
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Static, Value

WRAPPER = type(functools.cache(len))
_NOTE = "The function is called without keywords. If it is defined outside compiled code, its cache has no bound."


@method(functools.cache, note=_NOTE)
def cache(user_function: Any, /) -> Any:
    return _memoized(None, user_function)


@method(functools.lru_cache, note=_NOTE)
def lru_cache(maxsize: Any = 128) -> Any:
    if maxsize is None or isinstance(maxsize, int):
        return functools.partial(_memoized, maxsize)
    return _memoized(128, maxsize)


def call(context: Context, wrapper: Any, positional: Sequence[Value], named: Mapping[str, Value], label: str) -> Value:
    if named or wrapper.cache_parameters() != {"maxsize": None, "typed": False}:
        context.refuse(
            f"`{label}` has a cache with a bound or with types, or is given keywords", fix="use `functools.cache`"
        )
    function, memo = context.guard((id(wrapper), "memo"), label, references.MemoOf(wrapper)).children()
    return context.call(Static(_recalled), [function, memo, NONE, *positional], {})


def _memoized(most: Any, function: Any) -> Any:
    return functools.partial(_recalled, function, {} if most is None else collections.OrderedDict(), most)


def _recalled(function: Any, memo: Any, most: Any, /, *arguments: Any) -> Any:
    key = arguments[0] if len(arguments) == 1 and type(arguments[0]) in (int, str) else arguments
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
