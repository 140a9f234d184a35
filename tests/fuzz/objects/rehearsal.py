"""Run a program in Python with every value watched, to learn whether it is a fair test.

It is unfair if it runs long, if a number or a container grows large, if a NaN appears, or if it is ill-typed.
"""

import ast
import random
import warnings
from collections import deque
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from likeness import behaviour

MOST_STEPS = 20_000
LARGEST = 2**30  # so that no product of two values, nor a sum of all, reaches 2**62
LONGEST = 400
ILL_TYPED = TypeError, AttributeError, NameError, RecursionError, OverflowError, MemoryError


class UnfairError(BaseException):
    """No `Exception`, so that the program does not catch it."""


class _Watch:
    def __init__(self):
        self.steps, self.complaint = 0, None

    def __call__(self, value):
        self.steps += 1
        if self.steps > MOST_STEPS:
            self.complaint = "it runs too long"
        elif isinstance(value, int | float | np.number | np.ndarray):
            if not (np.all(abs(value) < LARGEST) if isinstance(value, np.ndarray) else abs(value) < LARGEST):
                self.complaint = "a number is too large, or NaN"
        elif isinstance(value, str | list | dict | set | deque) and len(value) > LONGEST:
            self.complaint = "a container is too long"
        if self.complaint:  # again at each step, since `finally` can swallow it
            raise UnfairError(self.complaint)
        return value

    def made(self, value):
        """An iterator is watched too, or a library function could run over it for ever."""
        return map(self, value) if isinstance(value, Iterator) else self(value)

    def caught(self, error):
        if isinstance(error, ILL_TYPED):
            self.complaint = f"it is ill-typed: {error}"
        self(None)


class _Watching(ast.NodeTransformer):
    def visit(self, node):
        if isinstance(node, ast.pattern):
            return node
        if isinstance(node, ast.AugAssign) and "(" not in (target := ast.unparse(node.target)).replace("int64(", ""):
            return [self.generic_visit(node), *ast.parse(f"_watch({target})").body]  # `a *= 2` loads nothing
        node = self.generic_visit(node)
        if isinstance(node, ast.For | ast.While):
            node.body[:0] = ast.parse("_watch(None)").body
        if isinstance(node, ast.comprehension):
            node.ifs.insert(0, ast.parse("_watch(True)", mode="eval").body)
        if isinstance(node, ast.Starred):
            return node
        if isinstance(node, ast.Try):
            probe = ast.parse("try: pass\nexcept Exception as _error:\n    _watch.caught(_error)\n    raise").body[0]
            probe.body, node.body = node.body, [probe]
        elif isinstance(node, ast.Call | ast.BinOp | ast.JoinedStr) or isinstance(getattr(node, "ctx", None), ast.Load):
            watch = ast.Name("_watch", ast.Load())
            return ast.Call(
                ast.Attribute(watch, "made", ast.Load()) if isinstance(node, ast.Call) else watch, [node], []
            )
        return node


@lru_cache(maxsize=64)
def _watched(text):
    return compile(ast.fix_missing_locations(_Watching().visit(ast.parse(text))), "<rehearsal>", "exec")


def rehearse(parts, arguments):
    """The exception that escapes from `f`, or None. `parts` are the source, and `arguments` takes its globals."""
    watch, escaped = _Watch(), []
    scope = {"_watch": watch, "__name__": __name__}

    def call(*values):
        try:
            scope["f"](*values)
        except Exception as error:
            escaped.append(error)

    states = random.getstate(), np.random.get_state()  # Hypothesis objects if they change
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            for part in parts:
                exec(_watched(part), scope)
            behaviour(call, arguments(scope))
        except Exception as error:
            raise UnfairError(f"it cannot be called: {error!r}") from error
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])
    watch.caught(error := escaped[0] if escaped else None)
    return error
