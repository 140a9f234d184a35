"""Read the text form of the IR, which docs/ir.md describes. Nothing in the text is ever executed or imported."""

import ast
import warnings

import numpy as np

from prong.compiler.ir import migration
from prong.compiler.ir.function import Function
from prong.compiler.ir.nodes import ZERO, ArrayType, Var, value_of
from prong.compiler.ir.operations import OPERATIONS
from prong.compiler.ir.parser_statements import Statements, callee_of
from prong.compiler.ir.parser_values import ParseError, Values, fail
from prong.compiler.ir.printer import FORMAT_VERSION
from prong.compiler.ir.types import MemType
from prong.compiler.ir.verifier import InvalidIRError, verify
from prong.errors import Span

__all__ = ["ParseError", "parse_function"]

_STAGES = ("values", "buffers", "threaded")
_HEADERS = ("assume", "table", "arena", "resident", "read_only")
_EXPECTED = f"expected `version({FORMAT_VERSION})`, then one `def` and any that it calls"
_EXPECTED_HEADER = (
    "expected `assume(condition)`, `table(array, list)`, `resident(arrays)`, `read_only(arrays)` "
    "or one `arena(bytes, threads)`"
)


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


class _Parser:
    def __init__(self, file: str) -> None:
        self._file, self._values = file, Values()
        self.end = Span(file, 1)

    def function(self, module: ast.Module) -> Function:
        match module.body:
            case [ast.Expr(ast.Call(ast.Name("version"), [number], [])), ast.FunctionDef() as definition, *others]:
                if (version := self._values.literal(number, int)) not in (1, FORMAT_VERSION):
                    fail(number, f"this is format version {version}, and this release reads 1 to {FORMAT_VERSION}")
            case [ast.FunctionDef() as definition]:
                fail(definition, f"the first line must be `version({FORMAT_VERSION})`")
            case _:
                fail(module.body[-1] if module.body else module, _EXPECTED)
        entry = self._definition(definition, version)
        for other in others:
            if not isinstance(other, ast.FunctionDef):
                fail(other, _EXPECTED)
            if other.name in (member.name for member in entry.with_callees):
                fail(other, f"`{other.name}` is already defined")
            entry.callees.append(callee := _Parser(self._file)._definition(other, version))
            callee.is_callee = True
        return entry

    def _definition(self, definition: ast.FunctionDef, version: int) -> Function:
        inputs = self._values.parameters(definition.args)
        function = Function(definition.name, [v for v in inputs if not isinstance(v.type, MemType)], [], [])
        function.mem_in = tuple(v for v in inputs if isinstance(v.type, MemType))
        for decorator in definition.decorator_list:
            match decorator:
                case ast.Call(ast.Name("stage"), [ast.Constant(stage)], []) if stage in _STAGES:
                    function.stage = stage  # type: ignore[assignment]
                case _:
                    fail(decorator, f"expected `@stage(...)` with one of {', '.join(map(repr, _STAGES))}")
        *body, last = definition.body
        while body and isinstance(body[0], ast.Expr) and callee_of(body[0].value) in _HEADERS:
            self._header(function, body.pop(0))
        is_placed = function.stage != "values"
        if is_placed != (function.threads is not None):
            fail(definition, "`arena(bytes, threads)` belongs to the stages after gcm, and they need it")
        statements = Statements(
            self._file, self._values, is_placed, migration.operations_of_version_1() if version == 1 else OPERATIONS
        )
        function.body, self.end = statements.block(body), statements.span(last)
        if not (isinstance(last, ast.Return) and isinstance(last.value, ast.List)):
            fail(last, "the last line must be `return [...]`")
        results = self._values.all(last.value.elts)
        function.returns = [node for node in results if not isinstance(node.type, MemType)]
        function.mem_out = tuple(node for node in results if isinstance(node, Var) and isinstance(node.type, MemType))
        if version == 1:
            migration.migrate(function)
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
            case ast.Expr(ast.Call(ast.Name("table"), [name, elements], [])):
                self._table(function, name, elements)
            case ast.Expr(ast.Call(ast.Name("resident" | "read_only" as header), [*names], [])):
                arrays = self._values.all(names)
                params = [p for p in function.params if p in arrays and isinstance(p.type, ArrayType)]
                if len(params) != len(arrays):
                    fail(line, f"`{header}` takes parameters that are arrays")
                (function.gpu_arguments if header == "resident" else function.read_only)[:] = params
            case _:
                fail(line, _EXPECTED_HEADER)

    def _table(self, function: Function, name: ast.expr, elements: ast.expr) -> None:
        array = self._values.node(name)
        is_parameter = isinstance(array.type, ArrayType) and array in function.params
        if not (isinstance(array, Var) and is_parameter and array.array.element.is_integer):
            fail(name, "`table` takes a parameter that is an array of integers")
        given, type_ = np.array(self._values.literal(elements, list), object), array.array
        extents = [value_of(extent) for extent in type_.shape]
        has_shape = given.ndim == len(extents) and all(n in (None, given.shape[k]) for k, n in enumerate(extents))
        low, high = type_.element.limits
        if not (given.size and has_shape and all(type(item) is int and low <= item <= high for item in given.flat)):
            fail(elements, f"expected nested lists of {type_.element}, in the shape of the array and not empty")
        array.contents = given.astype(type_.element.dtype)
