"""The `box` function of an entry: `results` in native code. It gives up on the unusual, which Python then builds."""

import numpy as np

from prong.abi import results
from prong.abi.signature.groups import maker_of
from prong.compiler.codegen.cpu.module import read_word
from prong.compiler.codegen.entry.writer import FALSE, FRAME, HELD, NULL, Tables, Writer
from prong.compiler.codegen.llvm.text import Value, constant
from prong.compiler.ir.types import BOOL, F64, I32, I64, U8, part_type

_HEADER = "@box(ptr %objects, ptr %held, ptr %frame)"
_MAKERS = {
    bool: ("PyBool_FromLong", I64),
    int: ("PyLong_FromLongLong", I64),
    float: ("PyFloat_FromDouble", F64),
    complex: ("PyComplex_FromDoubles", F64),
}


def box_function(tables: Tables, recipe: results.Recipe, first_word: int) -> str:
    code = Writer(tables)
    return code.text(_HEADER, _Boxer(code, code.offset(FRAME, 8 * first_word)).box(recipe))


class _Boxer:
    def __init__(self, code: Writer, values: Value) -> None:
        self.code, self.values = code, values
        self._view_slots: dict[int, int] = {}

    def box(self, recipe: results.Recipe) -> Value:
        """A reference that lasts until the call ends."""
        code = self.code
        match recipe:
            case results.Fixed(held):
                return code.known(held)
            case results.Object(slot):
                return code.field(self.values, 8 * slot)
            case results.Scalar(slots=(slot,), is_unsigned=True):
                return code.made_by("PyLong_FromUnsignedLongLong", code.word(self.values, slot))
            case results.Scalar(cls, slots) if cls in _MAKERS:
                maker, scalar = _MAKERS[cls]
                return code.made_by(maker, *(code.word(self.values, slot, scalar) for slot in slots))
            case results.Scalar(cls, slots):
                return self._numpy_scalar(np.dtype(cls), slots)
            case results.OneOf(((_, only),)):
                return self.box(only)
            case results.OneOf(((flag, first), *others)):
                is_first = code.test("ne", code.word(self.values, flag), 0)
                return code.choose(is_first, lambda: self.box(first), lambda: self.box(results.OneOf(tuple(others))))
            case results.Collection(cls, items):
                made = self._tuple([self.box(item) for item in items])
                return made if cls is tuple else code.call_object(maker_of(cls), made)
            case results.View():
                return self._view(recipe)
        code.require(FALSE)
        return NULL

    def _numpy_scalar(self, dtype: np.dtype[np.generic], slots: tuple[int, ...]) -> Value:
        code, part = self.code, part_type(dtype)
        data = code.at_entry("alloca [2 x double]", None)
        for position, slot in enumerate(slots):
            value = read_word(code, self.values, slot, part)
            stored = code.convert("zext", value, U8) if part is BOOL else value
            code.do(f"store {stored}, {code.offset(data, position * part.size)}")
        return code.made_by("PyArray_Scalar", data, code.known(dtype), NULL)

    def _tuple(self, items: list[Value]) -> Value:
        code = self.code
        made = code.made_by("PyTuple_New", constant(len(items)))
        for position, item in enumerate(items):
            code.call("PyTuple_SetItem", [made, constant(position), code.incref(item)], I32)
        return made

    def _view(self, view: results.View) -> Value:
        """An array that is returned twice is one object."""
        code = self.code
        if view.first not in self._view_slots:
            self._view_slots[view.first] = code.new_slot()
        slot = self._view_slots[view.first]

        def make() -> Value:
            owners, words = constant(code.tables.owners), code.offset(self.values, 8 * view.first)
            arguments = [HELD, owners, code.known(view.dtype), constant(view.rank), words, constant(view.may_be_owner)]
            return code.own(code.call("prong_box_array", arguments, None), slot)

        return code.or_else(code.field(HELD, 8 * slot), make)
