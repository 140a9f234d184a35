"""`a.flat`, and assignment to `a.shape`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from prong.compiler.frontend.library.indexing.reshaping import flattened, reshaped_in_place
from prong.compiler.frontend.values import arrays
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.iterables import SizedIterable
from prong.compiler.frontend.values.model import Closure, Mixed, Number, Static, StaticTuple, Value
from prong.compiler.frontend.values.views import Array, roots_under
from prong.compiler.ir.polynomial import differ_by_a_constant


@dataclass(frozen=True, eq=False)
class Flat(SizedIterable):
    """An iterator that can be indexed too. Unlike a 1-D view, it copies a slice and cycles what is assigned to one."""

    @staticmethod
    def of(context: Context, array: Array) -> "Flat":
        line = flattened(array)
        return Flat(line.shape[0], lambda k: arrays.read_element(context, line, (k,)), (line,), True, has_len=True)

    def read(self, context: Context, key: Value) -> Value:
        return context.call(Static(_read), [*self.sources, _checked(context, key)], {})

    def write(self, context: Context, key: Value, value: Value) -> None:
        (root,) = roots_under([self])
        # NumPy would read what it has just written.
        if isinstance(value, Array) and value.root in {root, *root.aliases}:
            context.refuse("what is assigned through `.flat` may overlap the array", fix="assign a `.copy()` of it")
        context.call(Static(_write), [*self.sources, _checked(context, key), value], {})

    def describe(self) -> str:
        return "flat iterator"


def _checked(context: Context, key: Value) -> Value:
    if not isinstance(key, Number | Mixed | Array) and not (isinstance(key, StaticTuple) and key.cls in (slice, list)):
        context.refuse(f"`.flat` cannot be indexed with {key.noun}", fix="use an integer, a slice or an array")
    return key


def _read(line: Any, key: Any) -> Any:
    return line[key].copy() if isinstance(key, slice) else line[key]


def _write(line: Any, key: Any, value: Any) -> None:
    if isinstance(key, np.ndarray) and key.dtype.kind in "iu":
        places, values = key.flatten(), np.asarray(value, line.dtype).ravel()
        for k in range(len(places) if len(values) else 0):  # a bad index leaves those before it written
            line[places[k]] = values[k if k < len(values) else k % len(values)]
    elif np.ndim(value) == 0 or np.isscalar(key):
        line[key] = value
    elif np.size(value):
        line[key] = np.resize(np.asarray(value, line.dtype), line[key].shape)


def assign_shape(context: Context, name: str | None, array: Array, shape: Value) -> None:
    """Arrays have no identity here, so this rebinds the name. That is right if nothing else can be the same object."""

    def may_hold_it(value: Value) -> bool:
        if isinstance(value, Closure):
            return array.root in roots_under([value])
        if not isinstance(value, Array):
            return any(map(may_hold_it, value.children()))
        if value.root is not array.root:
            return value.root in array.root.aliases | array.root.doubles
        is_comparable = value.base is array.base and not array.root.is_region
        is_elsewhere = is_comparable and differ_by_a_constant(value.origin, array.origin)
        return len(value.shape) == len(array.shape) and not is_elsewhere

    frame = context.frame
    others = [v for f in context.frames for key, v in f.locals.items() if f is not frame or key != name]
    is_local = name in frame.code.locals and (not context.loop_depth or array.root in context.scope.created)
    if not name or not is_local or array.root.may_be_from_outside or any(map(may_hold_it, others + context.held)):
        context.refuse(
            "`.shape` can be assigned only for an array that was made here and has one name",
            fix="write `a = a.reshape(...)`",
        )
    frame.locals[name] = reshaped_in_place(context, array, shape)
