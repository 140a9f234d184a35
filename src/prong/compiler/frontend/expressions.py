"""Evaluate expressions, left to right as Python does, emitting IR for what is not known at compile time."""

import ast
import builtins
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from types import ModuleType

import numpy as np

from prong.abi import references
from prong.abi.objects.classes import IMMUTABLE_TYPE
from prong.abi.signature.groups import is_enum
from prong.compiler.frontend import displays, objects, reporters, sizes, sparse, variables
from prong.compiler.frontend.interfaces import Stager
from prong.compiler.frontend.library.common.words import is_header_word, on_words
from prong.compiler.frontend.library.containers.conversion import as_arrays, beside_arrays
from prong.compiler.frontend.library.indexing.basic_indexing import get_item
from prong.compiler.frontend.library.python import operators
from prong.compiler.frontend.library.python.attributes import get_attribute
from prong.compiler.frontend.library.python.big_integers import operations
from prong.compiler.frontend.library.python.big_integers.narrowing import narrow
from prong.compiler.frontend.library.python.iteration import unpack
from prong.compiler.frontend.library.scalars import integer_routines
from prong.compiler.frontend.syntax.scopes import COMPREHENSION, Code
from prong.compiler.frontend.syntax.source import MaybeUnbound
from prong.compiler.frontend.unsupported import refuse_syntax
from prong.compiler.frontend.values.arrays import stored
from prong.compiler.frontend.values.big_integers import BigInt
from prong.compiler.frontend.values.cases import each_case, without_impossible_cases
from prong.compiler.frontend.values.constants import NONE, UNBOUND, boolean, integer, lift
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.control import choose
from prong.compiler.frontend.values.heap import objects as heap_objects
from prong.compiler.frontend.values.heap.objects import placed
from prong.compiler.frontend.values.iterables import SizedIterable, holds_iterator
from prong.compiler.frontend.values.model import (
    Closure,
    Foreign,
    HeapObject,
    MaybeBound,
    Number,
    Static,
    StaticTuple,
    Value,
)
from prong.compiler.frontend.values.numbers import truth
from prong.compiler.frontend.values.views import Array, Elementwise
from prong.compiler.ir.nodes import FALSE, TRUE, Node
from prong.errors import Span
from prong.errors.advice import advice_for_misspelling

UFUNCS: dict[type[ast.AST], np.ufunc] = {
    ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.FloorDiv: np.floor_divide,
    ast.Mod: np.remainder, ast.Pow: np.power, ast.MatMult: np.matmul, ast.LShift: np.left_shift,
    ast.RShift: np.right_shift, ast.BitAnd: np.bitwise_and, ast.BitOr: np.bitwise_or, ast.BitXor: np.bitwise_xor,
    ast.USub: np.negative, ast.UAdd: np.positive, ast.Invert: np.invert,
    ast.Eq: np.equal, ast.NotEq: np.not_equal, ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}  # fmt: skip
_SYMBOLS = {ast.Is: "is", ast.IsNot: "is", ast.In: "in", ast.NotIn: "in", ast.Eq: "==", ast.NotEq: "=="}
Conversion = Callable[[Context, Value], Value]
_OF_PYTHON = ("builtins", "collections", "itertools")
_RING = (np.add, np.subtract, np.multiply)
_FIXED_MODULES = ("numpy", "math", "cmath", "operator")  # nobody rebinds their names, so they are not guarded


class _Position:
    """A class, since a generator would take twice as long, and every node has one."""

    __slots__ = ("_node", "_outer", "_stager")

    def __init__(self, stager: Stager, node: ast.expr | ast.stmt) -> None:
        self._stager, self._node = stager, node

    def __enter__(self) -> None:
        node, context = self._node, self._stager.context
        self._outer, code = (context.builder.span, context.site), context.frames[-1].code
        if not code.is_library:
            end = node.end_col_offset if node.end_lineno == node.lineno else 0
            file, caller = code.function.__code__.co_filename, context.callers[-1] if context.callers else None
            context.builder.span = Span(file, node.lineno, code.name, node.col_offset, end or 0, caller)
        context.site = (self._stager.call_path, node)
        self._stager.recursion.budget.enter(context)

    def __exit__(self, *_: object) -> None:
        self._stager.recursion.budget.leave()
        self._stager.context.builder.span, self._stager.context.site = self._outer


class Expressions:
    def __init__(self, stager: Stager) -> None:
        self.stager, self.context = stager, stager.context
        self.fixed_tests = 0  # conditions so far that the call's arguments alone decide
        self.assumes_tests = False  # so those become assumptions
        self._flags: list[str] = []  # bools from outside that have been read, since the last `exit_condition` began

    def at(self, node: ast.expr | ast.stmt) -> AbstractContextManager[None]:
        """Attribute what is emitted or refused to this node. In the library, that stays the user's call."""
        return _Position(self.stager, node)

    def reference(self, node: ast.expr) -> Value:
        """As `operand`, but it may hold objects of the interpreter's."""
        if word := self._word(node):
            return word
        with self.at(node):
            return self._evaluate(node)

    def _word(self, node: ast.expr) -> Value | None:
        """An int in the library that takes no code to find: a local, a constant, or arithmetic on such."""
        frame = self.context.frames[-1]
        if not frame.code.wraps:
            return None
        found: Value | None = None
        if type(node) is ast.Name:
            is_global = frame.parent is None and node.id not in frame.code.locals
            found = self._global(frame.code, node.id) if is_global else frame.locals.get(node.id)
            return found if is_global or type(found) is Number else None
        if type(node) is ast.Constant and type(node.value) is int:
            return lift(node.value)
        if type(node) is ast.BinOp and (left := self._word(node.left)) and (right := self._word(node.right)):
            found = on_words(UFUNCS[type(node.op)], (left, right))
        return found

    def kept(self, node: ast.expr) -> Value:
        """As `exact_value`, likewise."""
        if word := self._word(node):
            return word
        with self.at(node):
            return stored(self.context, self._evaluate(node))

    def operand(self, node: ast.expr, convert: Conversion | None = None) -> Value:
        """The value, which may be an array expression that is not stored yet, and whose ints may pass 64 bits."""
        if type(word := self._word(node)) is Number:
            return word
        with self.at(node):
            return self.without_objects(self._evaluate(node), convert)

    def without_objects(self, value: Value, convert: Conversion | None = None) -> Value:
        """`convert` is one of those of `objects`, for the use that is made of the value."""
        if self.context.has_objects and type(value) is not Number:
            value = convert(self.context, value) if convert else value
            value = objects.as_copies(self.context, value)
        return value

    def exact_value(self, node: ast.expr) -> Value:
        """As `value`, but its ints may pass 64 bits."""
        with self.at(node):
            return stored(self.context, self.without_objects(self._evaluate(node)))

    def value(self, node: ast.expr, convert: Conversion | None = None) -> Value:
        with self.at(node):
            return stored(self.context, narrow(self.context, self.without_objects(self._evaluate(node), convert)))

    def condition(self, node: ast.expr) -> Node:
        """Its truth alone, so that the operands of `and` and `or` need no common type."""
        with self.at(node):
            if isinstance(node, ast.BoolOp):
                operands = [partial(self._as_bool, operand) for operand in node.values]
                return truth(self.context, self._short_circuit(node.op, operands))
            holds = self.truth(self._evaluate(node))
            if holds.is_known_at_entry and holds not in (TRUE, FALSE):
                self.fixed_tests += 1
                if self.assumes_tests and (decided := self.context.decide(holds)) is not None:
                    return TRUE if decided else FALSE
            return holds

    def exit_condition(self, node: ast.expr) -> Node:
        """Of a loop. Another thread or a signal's handler may set a flag in it, which compiled code reads only once."""
        context, self._flags = self.context, []
        condition, flags = self.condition(node), self._flags
        if flags and not context.frame.code.is_library and not context.terms.strict:
            context.refuse(f"`{flags[0]}` may change while this loop runs")
        return condition

    def _noting_flags(self, name: str, value: Value) -> Value:
        if isinstance(value, Number) and value.kind.letter == "b":
            self._flags.append(name)
        return value

    def truth(self, value: Value) -> Node:
        if type(value) is Number:
            return truth(self.context, value)

        def of_case(case: Value) -> Value:
            if isinstance(case, BigInt):
                return self.operate(np.not_equal, case, integer(0))
            return boolean(truth(self.context, self.without_objects(case, objects.as_truth)))

        return truth(self.context, each_case(self.context, of_case, value))

    def operate(self, ufunc: np.ufunc, *operands: Value) -> Value:
        """The library's ints are extents and indices, which fit, so it is spared the code for those that do not."""
        context, code = self.context, self.context.frame.code
        if code.wraps and (result := on_words(ufunc, operands)):
            return result
        if code.is_library and code.function.__module__ != integer_routines.__name__ and ufunc not in _RING:
            return operators.operate(context, ufunc, *(narrow(context, operand) for operand in operands))
        return operations.operate(context, ufunc, *operands)

    def _operate(self, op: ast.AST, *operands: Value) -> Value:
        context, ufunc = self.context, UFUNCS[type(op)]
        if context.frame.code.wraps and (word := on_words(ufunc, operands)):
            return word
        if len(operands) == 2:
            operands = beside_arrays(context, ufunc, operands)
            sizes.check_operator(context, ufunc, *operands)
        result = operations.operate_on_powers(context, ufunc, *operands)
        return sizes.check_value(context, result or self._by_cases(partial(self.operate, ufunc), *operands))

    def _by_cases(self, compute: Callable[..., Value], *values: Value) -> Value:
        return each_case(self.context, lambda *cases: placed(self.context, compute(*cases), self.context.site), *values)

    def _narrowed(self, node: ast.expr) -> Value:
        return narrow(self.context, self.kept(node))

    def _as_bool(self, node: ast.expr) -> Value:
        return boolean(self.condition(node))

    def all(self, nodes: Sequence[ast.expr], convert: Conversion | None = None) -> list[Value]:
        return [narrow(self.context, value) for value in self.operands(nodes, convert)]

    def operands(self, nodes: Sequence[ast.expr], convert: Conversion | None = None) -> list[Value]:
        return self._each(nodes, partial(self.operand, convert=convert))

    def references(self, nodes: Sequence[ast.expr]) -> list[Value]:
        return self._each(nodes, self.reference)

    def _each(self, nodes: Sequence[ast.expr], evaluate: Callable[[ast.expr], Value]) -> list[Value]:
        with self.context.holding() as held:
            first = len(held)
            for node in nodes:
                if isinstance(node, ast.Starred):
                    items = unpack(self.context, self.to_unpack(node.value))
                    held += items if evaluate == self.reference else map(self.without_objects, items)
                else:
                    held.append(evaluate(node))
            return held[first:]

    def to_unpack(self, node: ast.expr) -> Value:
        """An iterable that is about to be exhausted, and so may be a generator."""
        if not isinstance(node, ast.GeneratorExp):
            value = self.kept(node)
            return value if isinstance(value, StaticTuple) else self.without_objects(value)
        with self.at(node):
            return self.stager.comprehensions.evaluate(node, as_list=True)

    def _evaluate(self, node: ast.expr) -> Value:
        context = self.context
        match node:
            case ast.Name():
                return self._name(node)
            case ast.Call():
                return self.stager.calls.evaluate(node)
            case ast.Attribute(owner, name):
                return each_case(context, lambda case: self.attribute(case, name), self.reference(owner))
            case ast.Constant(bytes() as constant):
                return context.call(Static(bytes), [Static(constant.decode("latin-1")), Static("latin-1")], {})
            case ast.Constant(constant):
                return lift(constant)
            case ast.BinOp(left, op, right):
                operands = self.operands([left, right], sparse.as_operand)
                return sparse.operate(context, UFUNCS[type(op)], operands) or self._operate(op, *operands)
            case ast.UnaryOp(ast.Not(), operand):
                return boolean(~self.condition(operand))
            case ast.UnaryOp(op, operand):
                return self._operate(op, self.operand(operand, objects.as_operand))
            case ast.BoolOp(op, values):
                return self._short_circuit(op, [partial(self._narrowed, operand) for operand in values])
            case ast.Compare(left, ops, comparators):
                return self._compare(self.reference(left), ops, comparators)
            case ast.IfExp(test, body, orelse):
                arms = (lambda arm=arm: self.keepable(self.kept(arm)) for arm in (body, orelse))
                if (decided := context.builder.decide(holds := self.condition(test))) is not None:
                    return self.kept(body if decided else orelse)
                return choose(context, holds, *arms)
            case ast.Tuple() | ast.List() | ast.Set() | ast.Dict() | ast.JoinedStr():
                return displays.evaluate(self, node)
            case ast.Slice(lower, upper, step):
                return StaticTuple(
                    tuple(
                        NONE if part is None else self.value(part, objects.as_index) for part in (lower, upper, step)
                    ),
                    slice,
                )
            case ast.Subscript(container, key):
                return self._by_cases(self.item, *self.references([container, key]))
            case ast.NamedExpr(target, inner):
                if context.frame.code.name == COMPREHENSION and self._outlives(target.id):
                    variables.make_nonlocal(context, target.id)
                variables.assign(context, target.id, value := self.keepable(self.kept(inner)))
                return value
            case ast.Lambda():
                return self.closure(node)
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                return self.stager.comprehensions.evaluate(node)
        refuse_syntax(context, node)

    def _outlives(self, name: str) -> bool:
        """Whether the function round this comprehension mentions the name anywhere else."""
        frame = inner = self.context.frame
        while frame.code.name == COMPREHENSION and frame.parent is not None:
            frame = frame.parent
        inside = {*ast.walk(inner.code.definition)}
        nodes = (node for statement in frame.code.body for node in ast.walk(statement) if node not in inside)
        return name in frame.code.parameters or any(isinstance(node, ast.Name) and node.id == name for node in nodes)

    def item(self, container: Value, key: Value) -> Value:
        """A tuple gives up an item as it is, if the key says which."""
        context, key = self.context, narrow(self.context, self.without_objects(key, objects.as_index))
        if isinstance(container, Foreign) and (value := objects.item(context, container, key)):
            return self._noting_flags(container.name, value) if issubclass(container.cls, dict) else value
        if isinstance(container, Array | Elementwise):
            return each_case(context, partial(get_item, context, container), *as_arrays(context, [key], for_index=True))
        is_known = isinstance(container, StaticTuple) and isinstance(key, Number) and key.constant is not None
        container = container if is_known else self.without_objects(container)
        return get_item(context, container if is_known else narrow(context, container), key)

    def closure(self, node: ast.FunctionDef | ast.Lambda) -> Closure:
        arguments = node.args
        positional = [*arguments.posonlyargs, *arguments.args]
        pairs = [
            *zip(positional[len(positional) - len(arguments.defaults) :], arguments.defaults, strict=True),
            *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
        ]
        defaults = {name.arg: self.keepable(self._narrowed(default)) for name, default in pairs if default}
        return Closure(node, self.context.frame, defaults)

    def keepable(self, value: Value) -> Value:
        """`value`, which is about to be given a name. An iterator in it must then record how far it has got."""
        if not holds_iterator(value):
            return value
        if isinstance(value, StaticTuple):
            return replace(value, items=tuple(map(self.keepable, value.items)))
        return self.context.call(Static(iter), [value], {}) if isinstance(value, SizedIterable) else value

    def _name(self, node: ast.Name) -> Value:
        context, name = self.context, node.id
        if (frame := variables.owner_of(context, name)) is None:
            return self._global(context.frame.code, name)
        if name in frame.code.shared:
            value = variables.shared_value(context, frame, name)
        else:
            value = frame.locals.pop(name, UNBOUND) if node in frame.code.last_uses else frame.locals.get(name, UNBOUND)
        if isinstance(node, MaybeUnbound) and (value is UNBOUND or isinstance(value, MaybeBound)):
            nothing = Static(references.UNBOUND)
            if not isinstance(maybe := value, MaybeBound):
                return nothing
            return choose(context, maybe.is_bound, lambda: maybe.value, lambda: nothing)
        error = UnboundLocalError if frame is context.frame else NameError
        message = f"cannot access local variable '{name}' where it is not associated with a value"
        if value is UNBOUND:
            context.fail(error, message)
        if isinstance(value, MaybeBound):
            context.require(value.is_bound, error, message)
            value = value.value
        return without_impossible_cases(context, value)

    def _global(self, code: Code, name: str) -> Value:
        function = code.function
        names = function.__globals__
        if name in function.__code__.co_freevars:
            cell = (function.__closure__ or ())[function.__code__.co_freevars.index(name)]
            return (
                lift(cell.cell_contents) if code.is_library else self._guarded((id(cell),), name, references.Cell(cell))
            )
        if code.is_library:
            return lift(names.get(name, getattr(builtins, name, None)))
        return self._guarded((id(names), name), name, references.Global(names, name))

    def _guarded(self, identity: tuple[object, ...], name: str, read: Callable[[], object]) -> Value:
        value = self.stager.boundary.guard(identity, name, read)
        if isinstance(value, Static) and value.held is references.MISSING:
            self.context.fail(NameError, f"name '{name}' is not defined")
        return self._noting_flags(name, value)

    def attribute(self, owner: Value, name: str) -> Value:
        if sparse.is_matrix(owner):
            return sparse.attribute(self.context, owner, name)
        if isinstance(owner, Foreign):
            return self._noting_flags(f"{owner.name}.{name}", objects.attribute(self.context, owner, name))
        if (
            isinstance(owner, HeapObject)
            and self.context.frame.code.wraps
            and is_header_word(self.context, owner, name)
        ):
            return integer(heap_objects.header(self.context, owner, name))
        if isinstance(owner, reporters.BoundReporter):
            objects.refuse(self.context, owner.owner)
        if not (isinstance(owner, Static) and isinstance(owner.held, ModuleType | type)):
            return get_attribute(
                self.context, owner if isinstance(owner, StaticTuple) else narrow(self.context, owner), name
            )
        held = owner.held
        if not hasattr(held, name):
            self.context.refuse(f"`{held.__name__}` has no attribute `{name}`", advice_for_misspelling(name, dir(held)))
        if (
            held.__name__.partition(".")[0] in _FIXED_MODULES and held.__name__ != "numpy.random"
        ) or self.context.frame.code.is_library:
            return self.stager.read_unguarded(held, name)
        if isinstance(held, type) and held.__flags__ & IMMUTABLE_TYPE and held.__module__ in _OF_PYTHON:
            return lift(getattr(held, name))
        if is_enum(held) and name in getattr(held, "__members__", ()):  # which cannot be assigned
            return lift(getattr(held, name))
        return self._guarded((id(held), name), f"{held.__name__}.{name}", references.Attribute(held, name))

    def _short_circuit(self, op: ast.boolop, operands: Sequence[Callable[[], Value]]) -> Value:
        first = operands[0]()
        if len(operands) == 1:
            return first
        arms = [lambda: self._short_circuit(op, operands[1:]), lambda: first]
        return choose(self.context, self.truth(first), *(arms if isinstance(op, ast.And) else arms[::-1]))

    def _compare(self, left: Value, ops: Sequence[ast.cmpop], comparators: Sequence[ast.expr]) -> Value:
        context, op = self.context, ops[0]
        with context.holding(left):
            right = self.reference(comparators[0]) if len(ops) == 1 else self.kept(comparators[0])
        may_be_words = len(ops) == 1 and context.frame.code.wraps and type(op) in UFUNCS
        if may_be_words and (word := on_words(UFUNCS[type(op)], (left, right))):
            return word
        with context.holding(right):
            pair = (
                (left, right)
                if isinstance(op, ast.Is | ast.IsNot | ast.In | ast.NotIn)
                else beside_arrays(context, np.equal, (left, right))
            )
            result = each_case(context, partial(self._comparison, op), *pair)
        if len(ops) == 1:
            return result
        rest = [
            lambda: stored(context, result),
            lambda: stored(context, self._compare(right, ops[1:], comparators[1:])),
        ]
        return self._short_circuit(ast.And(), rest)

    def _comparison(self, op: ast.cmpop, left: Value, right: Value) -> Value:
        if self.context.has_objects:
            if type(op) in _SYMBOLS and (known := objects.compare(self.context, left, right, _SYMBOLS[type(op)])):
                return known if isinstance(op, ast.Is | ast.In | ast.Eq) else boolean(~truth(self.context, known))
            convert = None if isinstance(op, ast.Is | ast.IsNot) else objects.as_operand
            left, right = self.without_objects(left, convert), self.without_objects(right, convert)
        if isinstance(op, ast.Is | ast.IsNot):
            holds = operators.is_identical(self.context, left, right)
        elif isinstance(op, ast.In | ast.NotIn):
            holds = operators.contains(self.context, narrow(self.context, right), narrow(self.context, left))
        else:
            return self.operate(UFUNCS[type(op)], left, right)
        return boolean(holds if isinstance(op, ast.Is | ast.In) else ~holds)
