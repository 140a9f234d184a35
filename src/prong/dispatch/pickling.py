"""Pickle a decorated function as its pickler would a plain one.

`pickle` sends a function by name. `cloudpickle` sends one from `__main__` or a notebook whole. `__reduce__` is not told
which is asking, so it hands over two plain functions that live beside the decorated one, and lets the pickler decide.
"""

import sys
import weakref
from typing import Any

_owners: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()  # by the identity of a label


class PicklePayload:
    """It must be the attribute `_payload` of `owner`, which `module` and `name` must lead to.

    The two parts travel one after the other, because the contents of a recursive function refer to its owner.
    """

    def __init__(self, owner: object, module: str, name: str) -> None:
        state: Any = None

        def pack(new: object) -> None:
            nonlocal state
            state = new

        self.label, self.contents, self.pack = lambda: None, lambda: state, pack
        for part, function in (("label", self.label), ("contents", self.contents)):
            function.__module__, function.__qualname__ = module, f"{name}._payload.{part}"
        _owners[id(self.label)] = owner


def owner_or_blank(label: object, cls: type) -> Any:
    """The owner if the label came by name. If it came whole, an instance that awaits the contents."""
    return _owners.get(id(label)) or object.__new__(cls)


def named(module: str, name: str) -> object:
    found: object = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, part, None)
    return found
