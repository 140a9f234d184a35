"""The arguments of one call, bound to the parameters and described as variants are chosen by them."""

import inspect
from types import FunctionType
from typing import Any, NamedTuple

from prong.abi import references
from prong.abi.signature.groups import Named
from prong.abi.signature.keys import Key, Opening, describe
from prong.abi.signature.leaves import small_extents
from prong.runtime.threads import get_num_threads

_HAS_STARS = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS


class Call(NamedTuple):
    arguments: tuple[Any, ...]  # one for each parameter
    key: Key
    leaves: list[Any]
    extents: tuple[int, ...] | None
    threads: int
    opening: Opening


class Misfit(TypeError):
    """The arguments do not fit the parameters."""


def bind(function: FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
    code = function.__code__
    if not kwargs and len(args) == code.co_argcount and not code.co_kwonlyargcount and not code.co_flags & _HAS_STARS:
        return args
    try:
        bound = references.parameters_of(function).bind(*args, **kwargs)
    except TypeError as error:
        raise Misfit(*error.args) from None
    bound.apply_defaults()
    arguments = list(bound.arguments.values())
    if code.co_flags & inspect.CO_VARKEYWORDS:
        arguments[-1] = Named(part for pair in arguments[-1].items() for part in pair)
    return tuple(arguments)


def describe_call(arguments: tuple[Any, ...], opening: Opening) -> Call:
    leaves: list[Any] = []
    keys = [describe(argument, leaves, opening=opening) for argument in arguments]
    return Call(arguments, tuple(keys), leaves, small_extents(leaves), get_num_threads(), opening)
