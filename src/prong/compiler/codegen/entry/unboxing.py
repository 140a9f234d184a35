"""From a call's objects, and the references that it guards, to machine values: `signature.describe` in native code."""

import builtins
import sys
from functools import partial
from types import BuiltinMethodType, MethodType

import numpy as np

from prong.abi import references
from prong.abi.routines import float_errors
from prong.abi.signature.groups import field_names, items_of
from prong.abi.signature.guards import CHANGEABLE, Guard, Reference
from prong.abi.signature.keys import ARRAY, CONSTANT, GROUP, NARROW, OPAQUE, ArrayKey, Key, has_key
from prong.compiler.codegen.entry.arrays import ArrayLeaf
from prong.compiler.codegen.entry.writer import FALSE, HELD, NULL, TRUE, Writer
from prong.compiler.codegen.llvm.text import Value
from prong.compiler.ir.types import BOOL, F64, I32, I64, U8, part_type
from prong.errors.limits import LONGEST_SEQUENCE
from prong.target import cpython


class Unboxer:
    """Gives up unless each object has its key."""

    def __init__(self, code: Writer, first_slot: int) -> None:
        self.code = code
        self.raw: list[Value] = []  # as from `signature.raw_values`
        self.arrays: dict[int, ArrayLeaf] = {}  # by their places among the leaves
        self._objects: dict[int, Value] = {}  # likewise
        self._leaf_count, self._first_slot = 0, first_slot

    def guarded(self, guard: Guard) -> None:
        if isinstance(guard.read, references.ErrorModes):
            return self._error_modes(str(guard.fixed).split(), guard.read.exact)
        value = self.read(guard.read)
        if guard.fixed is not CHANGEABLE:
            self._constant(value, guard.fixed, guard.key)
        else:
            self.unbox(self.code.keep(value), guard.key)

    def _error_modes(self, modes: list[str], exact: bool) -> None:
        """Straight from NumPy's codes for them, of which the silent ones differ in their last bit."""
        code, state = self.code, self.code.at_entry("alloca ptr", None)
        code.tables.declarations[cpython.ERROR_STATE] = f"@{cpython.ERROR_STATE} = external global i8"
        status = code.call("PyContextVar_Get", [Value(f"@{cpython.ERROR_STATE}", None), NULL, state], I32)
        code.require(code.test("eq", status, 0))
        codes = code.field(code.field(code.own(code.load(state, None)), cpython.PAYLOAD), cpython.ERROR_MODES, I32)
        loose = float_errors.packed("warn" if mode == "ignore" and not exact else "ignore" for mode in modes)
        code.require(code.test("eq", code.binary("or", codes, loose), float_errors.packed(modes) | loose))

    def read(self, reference: Reference) -> Value:
        """A borrowed reference to what is there."""
        code = self.code

        def look_up(names: dict[str, object], name: str) -> Value:
            return code.call("PyDict_GetItemWithError", [code.known(names), code.known(sys.intern(name))], None)

        def or_missing(value: Value) -> Value:
            return code.or_else(value, lambda: code.known(references.MISSING))

        match reference:
            case references.Global(names, name) if type(names) is dict:
                return code.or_else(look_up(names, name), lambda: or_missing(look_up(vars(builtins), name)))
            case references.Cell(cell):
                return or_missing(code.field(code.known(cell), cpython.PAYLOAD))
            case references.Attribute(owner, name):
                return self._attribute(code.known(owner), name)
            case references.CodeOf(function):
                return code.call("PyFunction_GetCode", [code.known(function)], None)
            case references.Default():
                return self._default(reference)
            case references.Imported(name):
                return or_missing(look_up(vars(sys)["modules"], name))
            case references.Within(leaf, "item", key):
                return or_missing(code.call("PyDict_GetItemWithError", [self._objects[leaf], code.known(key)], None))
            case references.Within(leaf, "attribute", str(name)):
                return self._plain_attribute(self._objects[leaf], name)
            case references.Within(leaf, "method", str(name)):
                method = self._plain_attribute(self._objects[leaf], name)
                code.require(code.has_type(method, MethodType))
                code.require(code.test("eq", code.call("PyMethod_Self", [method], None), self._objects[leaf]))
                return code.call("PyMethod_Function", [method], None)
            case references.Within(leaf):
                return code.call_object(reference, self._objects[leaf])
        return code.call_object(reference)

    def _attribute(self, owner: Value, name: str) -> Value:
        return self.code.made_by("PyObject_GetAttr", owner, self.code.known(sys.intern(name)))

    def _plain_attribute(self, owner: Value, name: str) -> Value:
        code = self.code

        def missing() -> Value:
            code.do(code.call_text("PyErr_Clear", [], "void"))
            return code.known(references.MISSING)

        found = code.call("PyObject_GenericGetAttr", [owner, code.known(sys.intern(name))], None)
        code.set_word(HELD, code.new_slot(), found)
        return code.or_else(found, missing)

    def _default(self, reference: references.Default) -> Value:
        """The function's code, which gives the parameter its position, is guarded separately."""
        code, definition = self.code, reference.function.__code__
        positional = definition.co_varnames[: definition.co_argcount]
        getter = "PyFunction_GetDefaults" if reference.name in positional else "PyFunction_GetKwDefaults"
        defaults = code.call(getter, [code.known(reference.function)], None)
        code.require(code.test("ne", defaults, NULL))
        if reference.name in positional:
            position = code.binary("sub", code.length(defaults), len(positional) - positional.index(reference.name))
            code.require(code.test("sge", position, 0))
            return code.call("PyTuple_GetItem", [defaults, position], None)
        value = code.call("PyDict_GetItemWithError", [defaults, code.known(reference.name)], None)
        code.require(code.test("ne", value, NULL))
        return value

    def unbox(self, value: Value, key: Key) -> None:
        """`value` must stay alive until the call ends."""
        code = self.code
        if key[0] == CONSTANT:
            return self._constant(value, key[1].held, key)
        if key[0] == ARRAY:
            array = ArrayLeaf(code, value, ArrayKey(*key))
            code.keep(value, self._first_slot + len(self.arrays))
            self.arrays[self._leaf_count] = array
            self.raw += array.raw_values
        else:
            code.require(code.has_type(value, key[1]))
            if key[0] == GROUP:
                for item, item_key in zip(self._items(value, key[1], len(key) - 2), key[2:], strict=True):
                    self.unbox(item, item_key)
                return None
            self.raw += [self._object(value, key)] if key[0] == OPAQUE else self._number(value, *key[1:])
        self._leaf_count += 1
        return None

    def _object(self, value: Value, key: Key) -> Value:
        """Some classes also have instances that compiled code can hold."""
        code, cls = self.code, key[1]
        if issubclass(cls, np.ndarray | np.generic | BuiltinMethodType | list | tuple | slice) or field_names(cls):
            is_long = code.test("sgt", code.length(value), LONGEST_SEQUENCE) if cls in (list, tuple) else FALSE
            code.require(
                code.choose(
                    is_long, lambda: TRUE, lambda: code.is_(code.call_object(partial(has_key, key), value), True)
                )
            )
        self._objects[self._leaf_count] = value
        return code.let(f"ptrtoint {value} to i64", I64)

    def _constant(self, value: Value, held: object, key: Key) -> None:
        code = self.code
        if key[0] == CONSTANT and not key[1].is_by_value:
            return code.require(code.is_(value, held))

        def is_equal() -> Value:
            code.require(code.has_type(value, type(held)))
            if type(held) in (str, int):
                return code.equals(value, held)
            return code.is_(code.call_object(partial(has_key, key), code.keep(value)), True)

        return code.require(code.choose(code.is_(value, held), lambda: TRUE, is_equal))

    def _items(self, group: Value, cls: type, count: int) -> list[Value]:
        code = self.code
        if names := not issubclass(cls, tuple) and field_names(cls):
            return [self._attribute(group, name) for name in names]
        if cls is list:
            code.require(code.test("eq", code.length(group), count))  # before a long one is copied
            group = code.made_by("PyList_AsTuple", group)
        elif not issubclass(cls, tuple):
            group = code.made_by("PySequence_Tuple", code.call_object(items_of, group))
        code.require(code.test("eq", code.length(group), count))
        return [code.item(group, position) for position in range(count)]

    def _number(self, value: Value, cls: type, is_narrow: bool) -> list[Value]:
        code = self.code
        if cls is bool:
            return [code.is_(value, True)]
        if cls is float:
            return [code.call("PyFloat_AsDouble", [value], F64)]
        if cls is complex:
            return [code.call(f"PyComplex_{part}AsDouble", [value], F64) for part in ("Real", "Imag")]
        if cls is int:
            overflow = code.at_entry("alloca i32", None)
            parts = [code.call("PyLong_AsLongLongAndOverflow", [value, overflow], I64)]
            code.require(code.test("eq", code.load(overflow, I32), 0))
        elif (part := part_type(np.dtype(cls))) is BOOL:
            parts = [code.test("ne", code.field(value, cpython.PAYLOAD, U8), 0)]
        else:
            parts = [
                code.field(value, cpython.PAYLOAD + at, part) for at in range(0, np.dtype(cls).itemsize, part.size)
            ]
        if cls is int or cls is np.int64:
            shifted = code.binary("add", parts[0], NARROW - 1)
            code.require(code.test("ult" if is_narrow else "uge", shifted, 2 * NARROW - 1))
        return parts
