"""The base of the classes that stand for another package's. `values/stand_ins.py` keeps the program from telling."""

from typing import Any, ClassVar

from prong.compiler.frontend.library.common.registry import primitive
from prong.compiler.frontend.values import stand_ins
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Value

_OPERATORS = "add sub mul truediv floordiv mod divmod pow matmul lshift rshift and or xor"
_OTHERS = (
    "eq ne lt le gt ge hash bool len iter reversed contains getitem setitem delitem call neg pos abs invert "
    "int float complex round str repr format copy"
)


class StandIn:
    """Each special method that a subclass does not define is refused, where Python's default would answer or raise."""

    stands_for: ClassVar[str]
    offers: ClassVar[tuple[str, ...]]  # the attributes that the program may read
    summary: ClassVar[str]  # of what it supports, for a refusal
    __array_ufunc__ = None  # so that an array leaves an operator to it


def refuse_use(instance: StandIn) -> Any:
    raise NotImplementedError


@primitive(refuse_use)
def _refuse_use(context: Context, instance: Value) -> Value:
    stand_ins.refuse_use(context, vars(instance)["cls"])


def _unsupported(self: StandIn, *_: Any, **__: Any) -> Any:
    return refuse_use(self)


for _name in (*_OTHERS.split(), *(side + name for name in _OPERATORS.split() for side in ("", "r"))):
    setattr(StandIn, f"__{_name}__", _unsupported)
