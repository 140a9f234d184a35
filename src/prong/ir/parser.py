"""Read the text form of the IR, which docs/ir.md describes. Nothing in the text is ever executed or imported."""

import ast
import builtins
import functools
import sys
import warnings
from collections.abc import Callable
from typing import Any

from prong.errors import Span
from prong.ir import callees
from prong.ir.function import Function
from prong.ir.nodes import ZERO, Node, Var
from prong.ir.parser_values import ParseError, Values, fail
from prong.ir.printer import FORMAT_VERSION
from prong.ir.statements import (
    INTRINSICS,
    Alloc,
    Bind,
    Block,
    Call,
    Carry,
    Check,
    Cooperate,
    Dim,
    Failure,
    Fork,
    If,
    Let,
    Load,
    Loop,
    Merge,
    Read,
    Statement,
    Store,
    While,
    Write,
)
from prong.ir.types import BOOL, I64, ArrayType, MemType, Type
from prong.ir.verifier import InvalidIRError, verify

__all__ = ["ParseError", "parse_function"]

_STAGES = ("values", "buffers", "threaded")
_EXPECTED = f"expected `version({FORMAT_VERSION})`, then one `def` and any that it calls"

_NATIVE_ATTRIBUTES: dict[str, Any] = {"routine": str, "updates": int, "pointers": tuple}
_ATTRIBUTES = {"native": _NATIVE_ATTRIBUTES, "call": callees.ATTRIBUTES}


def parse_function(text: str, file: str = "<ir>") -> Function:
    """A function that has passed the verifier."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            module = ast.parse(text.removeprefix("\ufeff"))
        parser = _Parser(file)
        function = parser.function(module)
        verify(function)
    except SyntaxError as error:
        raise ParseError(error.msg, error.lineno or 1, error.offset or 1) from None
    except InvalidIRError as error:
        span = error.statement.span if error.statement else parser.end
        raise ParseError(error.cause, span.line, span.column + 1) from None
    except (RecursionError, MemoryError):
        raise ParseError("it is nested too deeply", 1, 1) from None
    except ValueError as error:  # a null byte, or a lone surrogate
        raise ParseError(str(error), 1, 1) from None
    return function


def _callee(node: ast.AST | None) -> str | None:
    return node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else None


class _Parser:
    def __init__(self, file: str) -> None:
        self._file, self._values = file, Values()
        self._declared: dict[str, ast.expr] = {}  # types that were given ahead of a statement with several results
        self._is_placed = False
        self.end = Span(file, 1)

    def _span(self, node: ast.stmt) -> Span:
        return Span(self._file, node.lineno, "", node.col_offset)

    def function(self, module: ast.Module) -> Function:
        match module.body:
            case [ast.Expr(ast.Call(ast.Name("version"), [number], [])), ast.FunctionDef() as definition, *others]:
                if (version := self._values.literal(number, int)) != FORMAT_VERSION:
                    fail(number, f"this is format version {version}, and this release reads version {FORMAT_VERSION}")
            case [ast.FunctionDef() as definition]:
                fail(definition, f"the first line must be `version({FORMAT_VERSION})`")
            case _:
                fail(module.body[-1] if module.body else module, _EXPECTED)
        entry = self._definition(definition)
        for other in others:
            if not isinstance(other, ast.FunctionDef):
                fail(other, _EXPECTED)
            if other.name in (member.name for member in entry.with_callees):
                fail(other, f"`{other.name}` is already defined")
            entry.callees.append(callee := _Parser(self._file)._definition(other))
            callee.is_callee = True
        return entry

    def _definition(self, definition: ast.FunctionDef) -> Function:
        inputs = self._values.parameters(definition.args)
        function = Function(definition.name, [v for v in inputs if not isinstance(v.type, MemType)], [], [])
        function.mem_in = tuple(v for v in inputs if isinstance(v.type, MemType))
        for decorator in definition.decorator_list:
            match decorator:
                case ast.Call(ast.Name("stage"), [ast.Constant(stage)], []) if stage in _STAGES:
                    function.stage, self._is_placed = stage, stage != "values"  # type: ignore[assignment]
                case _:
                    fail(decorator, f"expected `@stage(...)` with one of {', '.join(map(repr, _STAGES))}")
        *body, last = definition.body
        while body and isinstance(body[0], ast.Expr) and _callee(body[0].value) in ("assume", "arena", "resident"):
            self._header(function, body.pop(0))
        if self._is_placed != (function.threads is not None):
            fail(definition, "`arena(bytes, threads)` belongs to the stages after gcm, and they need it")
        function.body, self.end = self._block(body), self._span(last)
        if not (isinstance(last, ast.Return) and isinstance(last.value, ast.List)):
            fail(last, "the last line must be `return [...]`")
        results = self._values.all(last.value.elts)
        function.returns = [node for node in results if not isinstance(node.type, MemType)]
        function.mem_out = tuple(node for node in results if isinstance(node, Var) and isinstance(node.type, MemType))
        return function

    def _header(self, function: Function, line: ast.stmt) -> None:
        match line:
            case ast.Expr(ast.Call(ast.Name("assume"), [condition], [])):
                function.assumptions.append(self._values.scalar(condition))
            case ast.Expr(ast.Call(ast.Name("arena"), [size, count, *on_gpu], [])) if not (
                function.threads or on_gpu[1:]
            ):
                threads = self._values.integer(count)
                if not isinstance(threads, Var) or threads not in function.params:
                    fail(count, "expected the parameter that holds the thread count")
                function.params.remove(threads)
                function.arena_bytes, function.threads = self._values.integer(size), threads
                function.gpu_arena_bytes = self._values.integer(on_gpu[0]) if on_gpu else ZERO
            case ast.Expr(ast.Call(ast.Name("resident"), [*names], [])):
                arrays = self._values.all(names)
                function.residents = [p for p in function.params if p in arrays and isinstance(p.type, ArrayType)]
                if len(function.residents) != len(arrays):
                    fail(line, "`resident` takes parameters that are arrays")
            case _:
                fail(line, "expected `assume(condition)`, `resident(arrays)` or one `arena(bytes, threads)`")

    def _block(self, lines: list[ast.stmt]) -> Block:
        block: Block = []
        pending = lines[::-1]
        while pending:
            line = pending.pop()
            if isinstance(line, ast.AnnAssign) and isinstance(line.target, ast.Name):
                self._declared[line.target.id] = line.annotation
            if isinstance(line, ast.Pass) or (isinstance(line, ast.AnnAssign) and line.value is None):
                continue
            if statement := self._statement(line, pending):
                statement.span = self._span(line)
                block.append(statement)
        return block

    def _inner(self, lines: list[ast.stmt]) -> tuple[Block, list[Node]]:
        match lines:
            case [*body, ast.Expr(ast.Yield(ast.expr() as yielded))]:
                return self._block(body), self._values.all(
                    yielded.elts if isinstance(yielded, ast.Tuple) else [yielded]
                )
        return self._block(lines), []

    def _targets(self, line: ast.AST) -> list[ast.Name]:
        targets = (
            line.targets
            if isinstance(line, ast.Assign)
            else [line.target]
            if isinstance(line, ast.AnnAssign | ast.For)
            else []
        )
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
        if isinstance(line, ast.If) or (isinstance(line, ast.For) and _callee(line.iter) == "cooperate"):
            return self._branch(line, pending)
        if isinstance(line, ast.For | ast.While):
            return self._loop(line, [], pending)
        if not isinstance(line, ast.Assign | ast.AnnAssign | ast.Expr) or line.value is None:
            fail(line, "this is not a statement of the IR")
        callee = _callee(line.value)
        if isinstance(line.value, ast.Call) and callee == "carry":
            return self._carrying_loop(line, line.value, pending)
        if isinstance(line.value, ast.Call) and callee in (
            *INTRINSICS,
            "alloc",
            "read",
            "write",
            "bind",
            "load",
            "store",
            "check",
        ):
            return self._simple(line, line.value, str(callee))
        node, names = self._values.node(line.value), self._targets(line)
        if len(names) != 1:
            fail(line, "an expression needs one name")
        self._values.name(names[0], node)
        return Let(node) if self._is_placed and node.args else None

    def _simple(self, line: ast.stmt, call: ast.Call, callee: str) -> Statement:
        values, options = self._values, {str(keyword.arg): keyword.value for keyword in call.keywords}
        listed = options.pop("mem", None)
        tokens = [node for node in values.all(getattr(listed, "elts", [listed] if listed else []))]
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
            case _ if callee in INTRINSICS:
                arguments = tuple(values.all(call.args))
                known = _ATTRIBUTES.get(callee, {"element": str, "device": str})
                attributes = {name: values.literal(options.pop(name), known[name]) for name in known if name in options}
                results = self._define(line, [None] * len(self._targets(line)))
                statement = Call(
                    tuple(v for v in results if not isinstance(v.type, MemType)), callee, arguments, attributes
                )
                statement.mem_out = tuple(v for v in results if isinstance(v.type, MemType))
            case _:
                fail(call, f"these are not the operands of `{callee}`")
        if options:
            fail(call, f"`{callee}` has no option `{next(iter(options))}`")
        statement.mem_in = tuple(token for token in tokens if isinstance(token, Var))
        return statement

    def _merged(self, owner: ast.stmt, pending: list[ast.stmt], sources: list[Node]) -> list[Var]:
        while sources and pending:
            line = pending.pop()
            if isinstance(line, ast.AnnAssign) and isinstance(line.target, ast.Name):
                self._declared[line.target.id] = line.annotation
                if line.value is None:
                    continue
            if _callee(getattr(line, "value", None)) == "merge":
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
            shared, name = (
                tuple(self._define(line, [key.type for key in keys])),
                options.get("name", f"line{line.lineno}"),
            )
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
        if not (isinstance(node, ast.Call) and _callee(node) == "dim"):
            return self._values.scalar(node), None, {}
        if len(node.args) != 2:
            fail(node, "expected `dim(extent or condition, name)`")
        return self._values.scalar(node.args[0]), self._values.literal(node.args[1], str), self._options(node, types)

    def _loop(self, line: ast.For | ast.While, carries: list[Carry], pending: list[ast.stmt]) -> Loop:
        loop: Loop
        if isinstance(line, ast.While):
            condition, name, options = self._dim(line.test, {"reorders": bool})
            loop = While(carries, [], condition, name or "while", **options)
        elif isinstance(line.iter, ast.Call) and _callee(line.iter) == "fork":
            headers = [
                self._dim(node, {"parallel": bool, "lanes": int, "device": str, "is_spread": bool})
                for node in line.iter.args
            ]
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
