"""The methods and properties of instances, and the methods that the library has for Python's own classes."""

import inspect
from types import MethodDescriptorType, WrapperDescriptorType

from prong.abi.signature.groups import is_enum
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import HeapObject, LocalObject, Method, Static, StaticTuple, Text, Value

_BUILT_IN = (WrapperDescriptorType, MethodDescriptorType)


def is_generated(function: object) -> bool:
    """Whether `dataclass` or `namedtuple` wrote it."""
    function = getattr(function, "__func__", function)
    code = getattr(function, "__code__", None)
    # The file's name would not tell: `python -c` gives the user's functions the same one, and `cloudpickle` drops it.
    module = str(getattr(function, "__module__", ""))
    is_named_tuples = module == "collections" or module.startswith("namedtuple_")
    return code is not None and (is_named_tuples or code.co_qualname.startswith("__create_fn__."))


def refuse_special_methods(context: Context, value: Value, use: str, *names: str) -> None:
    """Of a callable object only the identity is known. Its methods would run now, and not when the program does."""
    if isinstance(value, Static) and callable(value.held) and not is_enum(value.held):
        methods = (inspect.getattr_static(type(value.held), f"__{name}__", None) for name in names)
        if any(method is not None and type(method) not in _BUILT_IN for method in methods):
            context.refuse(f"{use} {value.noun} is not supported, because its class defines what that means")


def is_overridden(cls: type, field: str) -> bool:
    """Whether a subclass has put a property in the place of a field."""
    return isinstance(inspect.getattr_static(cls, field, None), property)


def class_of(value: Value) -> type | None:
    """If it has methods to look up. Those of a list or a tuple of fixed length are worked out in place."""
    if isinstance(value, Text) or (isinstance(value, Static) and type(value.held) is str):
        return str
    has_class = isinstance(value, StaticTuple | HeapObject | LocalObject)
    return (
        None
        if not has_class or (isinstance(value, StaticTuple) and value.cls in (tuple, list, slice))
        else vars(value)["cls"]
    )


def looked_up(cls: type, name: str, after: type | None = None) -> object:
    """What the class or a base holds under the name. None if none does."""
    bases = cls.__mro__[cls.__mro__.index(after) + 1 :] if after else cls.__mro__
    return next((vars(base)[name] for base in bases if name in vars(base)), None)


def method_of(context: Context, value: Value, name: str) -> Method | None:
    """The instance method of this name, if the user wrote one or the library has it."""
    if (cls := class_of(value)) is None:
        return None
    found = looked_up(cls, name)
    if context.is_built_in(found):
        return None if isinstance(value, StaticTuple) and value.is_sequence else Method(value, Static(found))
    if not inspect.isfunction(getattr(found, "py_func", found)) or is_generated(found):
        return None
    return Method(value, Static(found) if cls.__module__.startswith("prong.") else context.read_attribute(cls, name))


def member_of(context: Context, value: Value, name: str) -> Value | None:
    """`value.name`, where the class computes it or holds it."""
    cls = class_of(value)
    assert cls is not None
    found = inspect.getattr_static(cls, name, property())
    if isinstance(found, property) and found.fget is not None:
        context.read_attribute(cls, name)  # so that replacing it is noticed
        return context.call(Static(found.fget), [value], {})
    if isinstance(found, staticmethod | classmethod) or not hasattr(found, "__get__"):
        return context.read_attribute(cls, name)
    return method_of(context, value, name)
