"""Check that a function is well formed: definitions dominate uses, types agree, and statements suit the stage."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from prong.compiler.ir import callees, native, ufuncs
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import PARALLEL, SEQUENTIAL, Fork, Loop, While
from prong.compiler.ir.monoids import MONOIDS
from prong.compiler.ir.nodes import (
    ArrayType,
    Const,
    Node,
    Type,
    Var,
    is_collection,
    is_scalar,
    operands_first,
    sizes_in,
)
from prong.compiler.ir.operations import ATOMIC_MONOIDS, ATOMIC_TYPES
from prong.compiler.ir.ops import OPS
from prong.compiler.ir.placed import Let, Load, Store
from prong.compiler.ir.queries import defined_in, is_on_gpu, walk
from prong.compiler.ir.statements import Alloc, Bind, Block, Call, Check, Cooperate, If, Read, Statement, Write
from prong.compiler.ir.types import BOOL, CUDA, F64, HOST, I64, SCALARS, MemType, PointerType, RegionType

_LANES = [2**k for k in range(9)]


class InvalidIRError(Exception):
    def __init__(self, cause: str, statement: Statement | None) -> None:
        super().__init__(
            cause if statement is None else f"{cause} (in a {type(statement).__name__}, line {statement.span.line})"
        )
        self.cause, self.statement = cause, statement


def verify(function: Function) -> None:
    """Its callees too."""
    by_name = {callee.name: callee for callee in function.callees}
    for member in function.with_callees:
        verifier = _Verifier(member, by_name)
        verifier.expect(member.stage == function.stage, "all the functions must be at one stage")
        assumes = member.assumptions or any(param.contents is not None for param in member.params)
        verifier.expect(not (member.is_callee and assumes), "only the first function can assume anything")
        _verify_one(member, verifier)


def _verify_one(function: Function, verifier: "_Verifier") -> None:
    verifier.define(function.inputs)
    for assumption in function.assumptions:
        verifier.expect(
            assumption.type is BOOL and assumption.is_known_at_entry,
            "an assumption must be a condition on the parameters",
        )
    verifier.block(function.body)
    verifier.statement = None
    verifier.use([*function.returns, *function.mem_out])


def _kind(type_: Type) -> object:
    """What two values must share to be merged."""
    if isinstance(type_, ArrayType):
        return type_.element, len(type_.shape)
    return type_.space if isinstance(type_, MemType) else type_


def _letter(value: Node) -> str:
    letters: dict[object, str] = {ArrayType: "a", RegionType: "r", PointerType: "p"}
    return "i" if value.type is I64 else "f" if value.type is F64 else letters.get(type(value.type), "?")


def _writes_outside(statement: Statement) -> bool:
    """Whether it updates an array that it did not make, by that name or by one that a loop or a `bind` gives it."""
    own = defined_in([statement])
    for inner in walk([statement]):
        if isinstance(inner, Write | Call) and not own.issuperset(inner.consumes):
            return True
        if isinstance(inner, Loop):
            own -= {value for carry in inner.carries if carry.init not in own for value in (carry.param, carry.result)}
        elif isinstance(inner, Bind) and inner.value not in own:
            own.remove(inner.result)
    return False


class _Verifier:
    def __init__(self, function: Function, callees: Mapping[str, Function]) -> None:
        self._callees = callees
        self.statement: Statement | None = None
        self._is_placed = function.stage != "values"
        self._is_threaded = function.stage == "threaded"
        self._is_in_kernel = False
        self._available: dict[Node, None] = {}
        self._defined: set[Node] = set()

    def expect(self, holds: bool, cause: str) -> None:
        if not holds:
            raise InvalidIRError(cause, self.statement)

    @contextmanager
    def _scope(self) -> Iterator[None]:
        known = len(self._available)
        yield
        while len(self._available) > known:
            self._available.popitem()

    def define(self, variables: Sequence[Var]) -> None:
        for variable in variables:
            self.expect(variable not in self._defined, f"`{variable.name}` is defined twice")
            self.expect(not (self._is_placed and is_collection(variable)), "an array value is left after gcm")
            self._defined.add(variable)
            self._available[variable] = None
        self.use(size for variable in variables for size in sizes_in(variable))

    def use(self, roots: Iterable[Node], may_compute: bool = False) -> None:
        pending = [root for root in roots if root not in self._available]
        for node in operands_first(pending, _Known(self._available)):
            if isinstance(node, Var):
                self.expect(False, f"`{node.name or 'a value'}` is used where it is not defined")
            if not isinstance(node, Const):
                self.expect(may_compute or not self._is_placed, f"`{node.op}` has not been placed")
                self.expect(
                    node.args[-1].scalar.dtype.kind in OPS[node.op].accepts,
                    f"`{node.op}` does not take {node.args[-1].type}",
                )
            self._available[node] = None

    def block(self, block: Block) -> None:
        for statement in block:
            self.statement = statement
            self.use([*statement.operands, *statement.mem_in])
            self._check(statement)
            self.statement = statement
            self.define([*statement.results, *statement.mem_out])

    def _check(self, statement: Statement) -> None:
        if isinstance(statement, Alloc | Read | Write | Bind | Let | Load | Store):
            self.expect(
                isinstance(statement, Let | Load | Store) == self._is_placed, "this statement belongs to another stage"
            )
        match statement:
            case Let(node):
                self.use([node], may_compute=True)
            case Read() | Write():
                self._element(statement)
            case Load() | Store():
                self._address(statement)
            case Check(condition, failure, values):
                self.expect(condition.type is BOOL and all(map(is_scalar, values)), "a check takes a bool and scalars")
                self.expect(issubclass(failure.error, BaseException), "a check must raise an exception")
            case Alloc(result):
                self.expect(is_collection(result), "`alloc` makes an array or a region")
            case Bind(result, value):
                self.expect(_kind(result.type) == _kind(value.type), "`bind` cannot change a type")
            case Call(callee="call"):
                fault = callees.fault_in(statement, self._callees.get(statement.attributes.get("function", "")))
                self.expect(fault is None, str(fault))
            case Call():
                self._call(statement)
            case Cooperate():
                self._cooperation(statement)
            case If():
                self.expect(statement.condition.type is BOOL, "a condition must be a bool")
                for _, block, values_ in statement.arms:
                    self._inner(statement, block, values_)
            case Loop():
                self._loop(statement)

    def _element(self, access: Read | Write) -> None:
        array, element = access.array, access.value if isinstance(access, Write) else access.result
        rank = len(array.type.shape) if isinstance(array.type, ArrayType) else 1
        self.expect(is_collection(array) and len(access.index) == rank, "the index does not match the array's rank")
        self.expect(all(at.type is I64 for at in access.index), "an index must be an i64")
        if isinstance(access, Write):
            self.expect(_kind(access.result.type) == _kind(array.type), "a write cannot change a type")
        is_alike = is_scalar(element) and element.type is getattr(array.type, "element", element.type)
        self.expect(is_alike, "the element has another type than the array")

    def _address(self, access: Load | Store) -> None:
        self.expect(all(map(is_scalar, access.results)), "a load gives a number")
        is_address = isinstance(access.pointer.type, PointerType) and access.offset.type is I64
        self.expect(is_address, "an address is a pointer and an i64")
        has_its_token = len(access.mem_in) == len(access.mem_out) == self._is_threaded
        self.expect(has_its_token, "an access has one token, from add-mem on")
        if (access.pointer.type == PointerType(CUDA)) != self._is_in_kernel:
            is_host_load = isinstance(access, Load) and not self._is_in_kernel
            self.expect(is_host_load, "the only access to another device's memory is a load by the host")

    def _cooperation(self, region: Cooperate) -> None:
        self.expect(all(key.scalar.is_integer for key in region.keys), "a key must be an integer")
        self.expect([k.type for k in region.keys] == [v.type for v in region.shared], "a shared key has another type")
        self.expect(not _writes_outside(region), "a cooperation cannot write to an array from outside it")
        (_, together, firsts), (_, alone, seconds) = region.arms
        with self._scope():
            self.define(region.shared)
            self._inner(region, together, firsts)
        self._inner(region, alone, seconds)

    def _call(self, call: Call) -> None:
        letters = ["".join(map(_letter, values)) for values in (call.arguments, call.outputs)]
        if call.callee == "native":
            fault = native.fault_in_attributes(call)
            self.expect(fault is None, str(fault))
        if call.callee in ("ufunc", "ufunc_raises"):
            fault = ufuncs.fault_in(call.callee, call.attributes, call.arguments, call.outputs)
            self.expect(fault is None, str(fault))
        pattern = call.operation.pattern(self._is_placed)
        self.expect(
            re.fullmatch(pattern, "->".join(letters)) is not None, f"these are not the types of `{call.callee}`"
        )
        if call.callee == "atomic":
            table, _, number = call.arguments
            fits = self._is_placed or table.array.element is number.type
            self.expect(fits and number.type in ATOMIC_TYPES, "`atomic` takes a 32- or 64-bit integer like its table's")
            self.expect(call.attributes.get("monoid") in ATOMIC_MONOIDS, "`atomic` has no such monoid")
        self.expect(call.callee != "fetch", "`fetch` exists only inside gcm")
        self.expect(call.attributes.get("device", HOST) in (HOST, CUDA), "there is no such device")
        if self._is_placed and "element" in call.operation.attributes:
            self.expect(call.attributes.get("element") in SCALARS, f"`{call.callee}` needs `element=`, a scalar type")

    def _inner(self, owner: Statement, block: Block, yields: Sequence[Node]) -> None:
        with self._scope():
            self.block(block)
            self.statement = owner
            self.use(yields)
        self.expect(
            [_kind(v.type) for v in yields] == [_kind(r.type) for r in owner.results],
            "what is yielded has the wrong type",
        )

    def _loop(self, loop: Loop) -> None:
        for carry in loop.carries:
            self.expect(
                _kind(carry.init.type) == _kind(carry.param.type) == _kind(carry.result.type),
                "a carried value changes type",
            )
            kinds = (SEQUENTIAL, *(MONOIDS if is_scalar(carry.param) else (PARALLEL,)))
            self.expect(carry.reduction in kinds, f"`{carry.reduction}` is not a reduction for this type")
        if isinstance(loop, Fork):
            self.expect(
                bool(loop.dims) and all(dim.extent.type is I64 for dim in loop.dims), "a fork's extents must be i64"
            )
            self.expect(all(dim.lanes in _LANES for dim in loop.dims), "lanes must be a power of two up to 256")
            self.expect(all(dim.device in (None, HOST, CUDA) for dim in loop.dims), "there is no such device")
        outer, self._is_in_kernel = self._is_in_kernel, self._is_in_kernel or is_on_gpu(loop)
        with self._scope():
            self.define(loop.params)
            if isinstance(loop, While):
                self.expect(loop.condition.type is BOOL, "a condition must be a bool")
                self.use([loop.condition], may_compute=True)
            self._inner(loop, loop.body, [carry.next for carry in loop.carries])
        self._is_in_kernel = outer


class _Known(set[Node]):
    """The nodes that one walk has seen, on top of those that are already available."""

    def __init__(self, available: dict[Node, None]) -> None:
        super().__init__()
        self._available = available

    def __contains__(self, node: object) -> bool:
        return node in self._available or super().__contains__(node)
