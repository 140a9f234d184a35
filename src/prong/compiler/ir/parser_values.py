"""The expressions, types and names of the text form. Operations are kept as they are written, so text round-trips."""

import ast
import math
from collections.abc import Sequence
from typing import Any, NoReturn

from prong.compiler.ir import fold
from prong.compiler.ir.function import dense
from prong.compiler.ir.nodes import ArrayType, Const, Node, Type, Var, const, intern, is_collection, undefined
from prong.compiler.ir.ops import ON_F16, OPS, result_type
from prong.compiler.ir.types import (
    BOOL,
    F16,
    F64,
    I64,
    MAX_EXTENT,
    OBJECTS,
    POINTER,
    REGION,
    SCALARS,
    MemType,
    PointerType,
    Scalar,
)

_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.FloorDiv: "floordiv", ast.Mod: "mod",
    ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor", ast.Lt: "lt", ast.LtE: "le", ast.Eq: "eq", ast.NotEq: "ne",
}  # fmt: skip


class ParseError(Exception):
    def __init__(self, cause: str, line: int, column: int) -> None:
        super().__init__(cause, line, column)
        self.cause, self.line, self.column = cause, line, column

    def __str__(self) -> str:
        return f"line {self.line}, column {self.column}: {self.cause}"


def fail(node: ast.AST, cause: str) -> NoReturn:
    raise ParseError(cause, getattr(node, "lineno", 1), getattr(node, "col_offset", 0) + 1)


def _number(node: ast.expr) -> bool | int | float | None:
    match node:
        case ast.Constant(bool() | int() | float() as number):
            return number
        case ast.Name("inf" | "nan" as name):
            return float(name)
        case ast.UnaryOp(ast.USub(), operand) if (inner := _number(operand)) is not None:
            return -inner
    return None


def _items(node: ast.expr) -> list[ast.expr]:
    return node.elts if isinstance(node, ast.Tuple) else [node]


class Values:
    def __init__(self) -> None:
        self._names: dict[str, Node] = {}

    def name(self, name: ast.Name, node: Node) -> None:
        if isinstance(self._names.get(name.id), Var) or _number(name) is not None:
            fail(name, f"`{name.id}` is already defined")
        self._names[name.id] = node

    def parameters(self, arguments: ast.arguments) -> list[Var]:
        """A size that an array's type names, and that is not a parameter, becomes one."""
        if arguments.posonlyargs or arguments.kwonlyargs or arguments.vararg or arguments.kwarg or arguments.defaults:
            fail(arguments.args[0] if arguments.args else arguments, "parameters are plain names with types")
        named = [
            (ast.Name(a.arg, ast.Store(), lineno=a.lineno, col_offset=a.col_offset), a.annotation)
            for a in arguments.args
        ]
        shapes = (
            node.slice for _, type_ in named if type_ for node in ast.walk(type_) if isinstance(node, ast.Subscript)
        )
        sizes = {size.id: size for shape in shapes for size in _items(shape) if isinstance(size, ast.Name)}
        implied = [size for name, size in sizes.items() if name not in {argument.arg for argument in arguments.args}]
        variables = self.define([*((size, I64) for size in implied), *named], entry=True)
        for size in variables[: len(implied)]:
            size.bounds = 0, MAX_EXTENT
        return variables

    def define(self, names: Sequence[tuple[ast.Name, ast.expr | Type | None]], entry: bool = False) -> list[Var]:
        """Scalars first, because the arrays' types may mention them."""
        variables: dict[ast.Name, Var] = {}
        for name, given in sorted(names, key=lambda pair: isinstance(pair[1], ast.AST) and "[" in ast.unparse(pair[1])):
            if given is None:
                fail(name, f"`{name.id}` needs a type, as in `{name.id}: f64[n]`")
            bounds = None
            if isinstance(given, ast.Call) and getattr(given.func, "id", None) in SCALARS:
                if len(given.args) != 2 or given.keywords:
                    fail(given, "a range is two integers, as in `i64(0, 9)`")
                bounds = self.literal(given.args[0], int), self.literal(given.args[1], int)
                given = given.func
            type_ = self.type(given) if isinstance(given, ast.expr) else given
            variables[name] = Var(type_, name.id, bounds, entry and isinstance(type_, Scalar))
            self.name(name, variables[name])
        return [variables[name] for name, _ in names]

    def type(self, node: ast.expr) -> Type:
        match node:
            case ast.Name(name) if name in (*SCALARS, "region", "objects", "ptr"):
                return SCALARS.get(name) or {"region": REGION, "objects": OBJECTS}.get(name, POINTER)
            case ast.Subscript(ast.Name(name), shape) if name in SCALARS:
                return dense(SCALARS[name], tuple(map(self.integer, _items(shape))))
            case ast.Call(ast.Name("strided"), [ast.Subscript() as array, *strides], []):
                type_ = self.type(array)
                if isinstance(type_, ArrayType) and len(strides) == len(type_.shape):
                    return ArrayType(type_.element, type_.shape, tuple(map(self.integer, strides)))
            case ast.Call(ast.Name("ptr"), [space], []):
                return PointerType(self.literal(space, str))
            case ast.Call(ast.Name("mem"), [space, *chain], []) if len(chain) < 2:
                return MemType(self.literal(space, str), *(self.literal(number, int) for number in chain))
        fail(node, "expected a type, such as `f64` or `i32[n, m]`")

    def literal(self, node: ast.expr, type_: Any) -> Any:
        try:
            value = ast.literal_eval(node)
        except (ValueError, TypeError):
            value = ...
        if not isinstance(value, type_):
            fail(node, f"expected a literal {getattr(type_, '__name__', type_)}")
        return value

    def all(self, nodes: Sequence[ast.expr]) -> list[Node]:
        return [self.node(node) for node in nodes]

    def scalar(self, node: ast.expr) -> Node:
        if not isinstance((value := self.node(node)).type, Scalar):
            fail(node, "expected a number")
        return value

    def integer(self, node: ast.expr) -> Node:
        if (value := self.node(node)).type is not I64:
            fail(node, "expected an i64")
        return value

    def element(self, node: ast.Subscript) -> tuple[Node, tuple[Node, ...]]:
        if not is_collection(array := self.node(node.value)):
            fail(node, "only an array can be indexed")
        return array, tuple(map(self.integer, _items(node.slice)))

    def node(self, node: ast.expr) -> Node:
        if (number := _number(node)) is not None:
            return self._constant(node, number, {bool: BOOL, int: I64, float: F64}[type(number)])
        match node:
            case ast.Name(name):
                return self._names[name] if name in self._names else fail(node, f"`{name}` is not defined")
            case ast.NamedExpr(target, expression):
                self.name(target, named := self.scalar(expression))
                return named
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return self._operation(node, _OPERATORS[type(op)], [left, right])
            case ast.Compare(left, [comparison], [right]) if type(comparison) in _OPERATORS:
                return self._operation(node, _OPERATORS[type(comparison)], [left, right])
            case ast.Compare(left, [ast.Gt() | ast.GtE() as reverse], [right]):
                return self._operation(node, "lt" if isinstance(reverse, ast.Gt) else "le", [right, left])
            case ast.Call(ast.Name("undefined"), [ast.Name(name)], []) if name in SCALARS:
                return undefined(SCALARS[name])
            case ast.Call(ast.Name(name), [operand], []) if name in SCALARS:
                if (number := _number(operand)) is not None:
                    return self._constant(operand, number, SCALARS[name])
                return (
                    fold.cast(value, SCALARS[name])
                    if _folds(value := self.scalar(operand), SCALARS[name])
                    else intern("cast", (value,), SCALARS[name])
                )
            case ast.Call(ast.Name(name), operands, []) if name in (*OPS, "invert") and name != "cast":
                return self._operation(node, "not" if name == "invert" else name, operands)
            case ast.Call(ast.Name(name)):
                fail(node, f"there is no operation `{name}` that can stand here")
        fail(node, "expected a name, a number or an operation")

    def _constant(self, node: ast.expr, number: float, type_: Scalar) -> Const:
        is_whole = isinstance(number, int) and type_.limits[0] <= number <= type_.limits[1]
        if not (is_whole or (type_.is_float and (isinstance(number, float) or abs(number) < 2**1023))):
            fail(node, f"this number does not fit in {type_}")
        return const(abs(number) if isinstance(number, float) and math.isnan(number) else number, type_)

    def _operation(self, node: ast.expr, op: str, operands: Sequence[ast.expr]) -> Node:
        args = tuple(map(self.scalar, operands))
        types = [arg.scalar for arg in args]
        if len(args) != OPS[op].arity:
            fail(node, f"`{op}` takes {OPS[op].arity} operands")
        is_wide_only = op == "ratio" or op.endswith("_overflows")
        accepted = types[-1].dtype.kind in OPS[op].accepts and (types[-1] is I64 or not is_wide_only)
        accepted &= types[-1] is not F16 or op in ON_F16
        if not accepted or types != ([BOOL] if op == "select" else types[-1:]) + types[-1:] * (len(args) - 1):
            fail(node, f"`{op}` does not take {', '.join(map(str, types))}")
        return (
            fold.apply(op, *args)
            if all(isinstance(arg, Const) for arg in args)
            else intern(op, args, result_type(op, types))
        )


def _folds(value: Node, type_: Scalar) -> bool:
    return isinstance(value, Const) or type_ in (value.type, BOOL)
