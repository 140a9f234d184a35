"""The statements of the text form."""

import ast
import builtins
import functools
import sys
from collections.abc import Callable, Mapping
from typing import Any

from prong.compiler.ir.loops import Carry, Dim, Fork, Loop, While
from prong.compiler.ir.nodes import Node, Type, Var
from prong.compiler.ir.operations import Operation
from prong.compiler.ir.parser_values import Values, fail
from prong.compiler.ir.placed import Let, Load, Store
from prong.compiler.ir.statements import (
    Alloc,
    Bind,
    Block,
    Call,
    Check,
    Cooperate,
    Failure,
    If,
    Merge,
    Read,
    Statement,
    Write,
)
from prong.compiler.ir.types import BOOL, I64, MemType
from prong.errors import Span

_SIMPLE = ("alloc", "read", "write", "bind", "load", "store", "check")
_DIM_OPTIONS = {"parallel": bool, "lanes": int, "device": str, "is_spread": bool}


def callee_of(node: ast.AST | None) -> str | None:
    return node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else None


class Statements:
    def __init__(self, file: str, values: Values, is_placed: bool, operations: Mapping[str, Operation]) -> None:
        self._file, self._values, self._is_placed, self._operations = file, values, is_placed, operations
        self._declared: dict[str, ast.expr] = {}  # types that were given ahead of a statement with several results

    def span(self, node: ast.stmt) -> Span:
        return Span(self._file, node.lineno, "", node.col_offset)

    def block(self, lines: list[ast.stmt]) -> Block:
        block: Block = []
        pending = lines[::-1]
        while pending:
            line = pending.pop()
            if isinstance(line, ast.AnnAssign) and isinstance(line.target, ast.Name):
                self._declared[line.target.id] = line.annotation
            if isinstance(line, ast.Pass) or (isinstance(line, ast.AnnAssign) and line.value is None):
                continue
            if statement := self._statement(line, pending):
                statement.span = self.span(line)
                block.append(statement)
        return block

    def _inner(self, lines: list[ast.stmt]) -> tuple[Block, list[Node]]:
        match lines:
            case [*body, ast.Expr(ast.Yield(ast.expr() as yielded))]:
                return self.block(body), self._values.all(yielded.elts if isinstance(yielded, ast.Tuple) else [yielded])
        return self.block(lines), []

    def _targets(self, line: ast.AST) -> list[ast.Name]:
        targets: list[Any] = line.targets if isinstance(line, ast.Assign) else []
        if isinstance(line, ast.AnnAssign | ast.For):
            targets = [line.target]
        names = [name for target in targets for name in getattr(target, "elts", [target])]
        if len(targets) > 1 or not all(isinstance(name, ast.Name) for name in names):
            fail(line, "expected names on the left")
        return names

    def _define(self, line: ast.AST, types: list[Type | None]) -> list[Var]:
        """The variables that the line names. A declared type comes before the one that follows from the statement."""
        names = self._targets(line)
        if len(names) != len(types):
            fail(line, f"this gives {len(types)} values, not {len(names)}")
        return self._values.define(
            [(name, self._declared.pop(name.id, None) or type_) for name, type_ in zip(names, types, strict=True)]
        )

    def _statement(self, line: ast.stmt, pending: list[ast.stmt]) -> Statement | None:
        if isinstance(line, ast.If) or (isinstance(line, ast.For) and callee_of(line.iter) == "cooperate"):
            return self._branch(line, pending)
        if isinstance(line, ast.For | ast.While):
            return self._loop(line, [], pending)
        if not isinstance(line, ast.Assign | ast.AnnAssign | ast.Expr) or line.value is None:
            fail(line, "this is not a statement of the IR")
        callee = callee_of(line.value)
        if isinstance(line.value, ast.Call) and callee == "carry":
            return self._carrying_loop(line, line.value, pending)
        if isinstance(line.value, ast.Call) and (callee in _SIMPLE or callee in self._operations):
            return self._simple(line, line.value, str(callee))
        node, names = self._values.node(line.value), self._targets(line)
        if len(names) != 1:
            fail(line, "an expression needs one name")
        self._values.name(names[0], node)
        return Let(node) if self._is_placed and node.args else None

    def _simple(self, line: ast.stmt, call: ast.Call, callee: str) -> Statement:
        values, options = self._values, {str(keyword.arg): keyword.value for keyword in call.keywords}
        listed = options.pop("mem", None)
        tokens = values.all(getattr(listed, "elts", [listed] if listed else []))
        if not all(isinstance(token, Var) and isinstance(token.type, MemType) for token in tokens):
            fail(call, "`mem=` takes memory tokens")
        after: list[Type | None] = [token.type for token in tokens]
        statement: Statement
        match callee, call.args:
            case "alloc", []:
                statement = Alloc(*self._define(line, [None]))
            case "read", [ast.Subscript() as element]:
                array, index = values.element(element)
                statement = Read(self._define(line, [getattr(array.type, "element", None)])[0], array, index)
            case "write", [ast.Subscript() as element, stored]:
                (array, index), value = values.element(element), values.scalar(stored)
                statement = Write(self._define(line, [array.type])[0], array, index, value)
            case "bind", [source]:
                value = values.node(source)
                statement = Bind(self._define(line, [value.type])[0], value)
            case "load", [type_, pointer, offset]:
                address = values.node(pointer), values.integer(offset)
                result, *outs = self._define(line, [values.type(type_), *after])
                statement = Load(result, *address, mem_out=tuple(outs))
            case "store", [pointer, offset, stored]:
                statement = Store(values.node(pointer), values.integer(offset), values.scalar(stored))
                statement.mem_out = tuple(self._define(line, after))
            case "check", [condition, error, message, *shown]:
                verbatim = "verbatim" in options and values.literal(options.pop("verbatim"), bool)
                failure = Failure(_error_class(error), values.literal(message, str | None), verbatim)
                statement = Check(values.scalar(condition), failure, tuple(map(values.scalar, shown)))
                self._define(line, [])
            case _ if callee in self._operations:
                statement = self._operation(line, call, callee, options)
            case _:
                fail(call, f"these are not the operands of `{callee}`")
        if options:
            fail(call, f"`{callee}` has no option `{next(iter(options))}`")
        statement.mem_in = tuple(token for token in tokens if isinstance(token, Var))
        return statement

    def _operation(self, line: ast.stmt, call: ast.Call, callee: str, options: dict[str, ast.expr]) -> Call:
        """Takes from `options` those that it knows."""
        arguments, known = self._values.all(call.args), {"device": str, **self._operations[callee].attributes}
        attributes = {name: self._values.literal(options.pop(name), known[name]) for name in known if name in options}
        results = self._define(line, [None] * len(self._targets(line)))
        tokens = tuple(result for result in results if isinstance(result.type, MemType))
        outputs = tuple(result for result in results if result not in tokens)
        return Call(outputs, callee, tuple(arguments), attributes, mem_out=tokens)

    def _merged(self, owner: ast.stmt, pending: list[ast.stmt], sources: list[Node]) -> list[Var]:
        while sources and pending:
            line = pending.pop()
            if isinstance(line, ast.AnnAssign) and isinstance(line.target, ast.Name):
                self._declared[line.target.id] = line.annotation
                if line.value is None:
                    continue
            if callee_of(getattr(line, "value", None)) == "merge":
                return self._define(line, [source.type for source in sources])
            break
        if sources:
            fail(owner, "what this yields must be named next, by `... = merge()`")
        return []

    def _branch(self, line: ast.If | ast.For, pending: list[ast.stmt]) -> If:
        make: Callable[[Block, Block, list[Merge]], If]
        if isinstance(line, ast.If):
            make = functools.partial(If, self._values.scalar(line.test))
        else:
            assert isinstance(line.iter, ast.Call)
            keys, options = tuple(map(self._values.scalar, line.iter.args)), self._options(line.iter, {"name": str})
            shared = tuple(self._define(line, [key.type for key in keys]))
            name = options.get("name", f"line{line.lineno}")
            make = functools.partial(Cooperate, Var(BOOL), keys=keys, shared=shared, name=name)
        (then, firsts), (otherwise, seconds) = self._inner(line.body), self._inner(line.orelse)
        if len(firsts) != len(seconds):
            fail(line, "both sides must yield the same number of values")
        return make(then, otherwise, list(map(Merge, self._merged(line, pending, firsts), firsts, seconds)))

    def _carrying_loop(self, line: ast.stmt, call: ast.Call, pending: list[ast.stmt]) -> Loop:
        inits = self._values.all(call.args)
        params = self._define(line, [init.type for init in inits])
        carries = [Carry(init, param, param, param) for init, param in zip(inits, params, strict=True)]
        for carry, kind in zip(carries, self._options(call, {"reductions": list}).get("reductions", ()), strict=False):
            carry.reduction = str(kind)
        loop = pending.pop() if pending else None
        if not isinstance(loop, ast.For | ast.While):
            fail(line, "`carry` must be followed by its loop")
        return self._loop(loop, carries, pending)

    def _options(self, call: ast.Call, types: dict[str, Any]) -> dict[str, Any]:
        if unknown := [keyword.arg for keyword in call.keywords if keyword.arg not in types]:
            fail(call, f"there is no option `{unknown[0]}` here; there is {', '.join(types)}")
        pairs = ((str(keyword.arg), keyword.value) for keyword in call.keywords)
        return {k: self._values.integer(v) if types[k] is Node else self._values.literal(v, types[k]) for k, v in pairs}

    def _dim(self, node: ast.expr, types: dict[str, Any]) -> tuple[Node, str | None, dict[str, Any]]:
        if not (isinstance(node, ast.Call) and callee_of(node) == "dim"):
            return self._values.scalar(node), None, {}
        if len(node.args) != 2:
            fail(node, "expected `dim(extent or condition, name)`")
        return self._values.scalar(node.args[0]), self._values.literal(node.args[1], str), self._options(node, types)

    def _loop(self, line: ast.For | ast.While, carries: list[Carry], pending: list[ast.stmt]) -> Loop:
        loop: Loop
        if isinstance(line, ast.While):
            condition, name, options = self._dim(line.test, {"reorders": bool})
            loop = While(carries, [], condition, name or "while", **options)
        elif isinstance(line.iter, ast.Call) and callee_of(line.iter) == "fork":
            headers = [self._dim(node, _DIM_OPTIONS) for node in line.iter.args]
            options = self._options(line.iter, {"independent": bool, "reorders": bool, "pairwise": bool, "grain": Node})
            indices = self._define(line, [I64] * len(headers))
            dims = (
                Dim(i, extent, name or i.name, **marks)
                for i, (extent, name, marks) in zip(indices, headers, strict=True)
            )
            loop = Fork(carries, [], tuple(dims), **options)
        else:
            fail(line.iter, "expected `fork(extent, ...)`")
        loop.body, nexts = self._inner(line.body)
        if len(nexts) != len(carries) or line.orelse:
            fail(line, f"the loop must end by yielding its {len(carries)} carried values, and has no `else`")
        for carry, value, result in zip(
            carries, nexts, self._merged(line, pending, [c.init for c in carries]), strict=True
        ):
            carry.next, carry.result = value, result
        return loop


def _error_class(node: ast.expr) -> type[BaseException]:
    """A builtin by name, or `"module:Class"`. One whose module is not loaded gets a stand-in."""
    found: object = None
    if isinstance(node, ast.Name):
        found = getattr(builtins, node.id, None)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str) and ":" in node.value:
        module, _, name = node.value.partition(":")
        found = getattr(sys.modules.get(module), "__dict__", {}).get(name) or _stand_in(module, name)
    if not (isinstance(found, type) and issubclass(found, BaseException)):
        fail(node, "expected an exception class")
    return found


@functools.cache
def _stand_in(module: str, name: str) -> type:
    return type("StandIn", (Exception,), {"__module__": module, "__qualname__": name})
