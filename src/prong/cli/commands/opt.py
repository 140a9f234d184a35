"""`prong opt`: read text IR, run passes on it, and print, draw or interpret the result."""

import argparse
import ast
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prong.cli.commands import CommandError
from prong.compiler.ir.dot import draw
from prong.compiler.ir.function import Function, dense
from prong.compiler.ir.interpreter import InterpreterError, interpret
from prong.compiler.ir.nodes import ArrayType, Node, is_scalar, sizes_in, value_of
from prong.compiler.ir.parser import ParseError, parse_function
from prong.compiler.ir.printer import print_function
from prong.compiler.pipeline import deep_stack
from prong.compiler.standalone import PASSES, run_pass
from prong.errors import CompileError
from prong.runtime import routines
from prong.target.host import host


def run(options: argparse.Namespace) -> int:
    if options.list:
        _list_passes()
        return 0
    if options.file is None:
        raise CommandError("give a file of text IR, or --list")
    with deep_stack():
        function = _read(options.file)
        # After `gcm` a pointer has no type, so the arguments and results are read by the types that came in.
        original = _read(options.file)
        try:
            for request in filter(None, options.passes.replace(" ", "").split(",")):
                run_pass(function, request, host())
        except CompileError as error:
            raise CommandError(": ".join(filter(None, (error.summary, error.fix)))) from None
        if options.dot or options.run is None:
            print(draw(function) if options.dot else print_function(function), end="")
        return 0 if options.run is None else _interpret(original, function, options.run)


def _list_passes() -> None:
    for name, entry in PASSES.items():
        usage, meaning = (f"{name}[=N]", f" (N: {entry.parameter})") if entry.parameter else (name, "")
        print(f"{usage:24}{entry.summary}{meaning}")


def _read(path: Path) -> Function:
    try:
        return parse_function(path.read_text("utf-8-sig"), str(path))
    except (OSError, UnicodeDecodeError) as error:
        raise CommandError(f"cannot read {path} as UTF-8 text: {getattr(error, 'strerror', None) or error}") from None
    except ParseError as error:
        raise CommandError(f"{path}, {error}") from None


def _interpret(original: Function, function: Function, texts: Sequence[str]) -> int:
    try:
        literals = ast.literal_eval(_NamedFloats().visit(ast.parse(f"[{', '.join(texts)}]", mode="eval")))
        values = arguments_for(original, literals)
    except (ValueError, TypeError, SyntaxError, OverflowError) as error:
        cause = (
            error if isinstance(error, ArgumentError) else "they must be numbers and nested lists that fit the types"
        )
        raise CommandError(f"the arguments of --run are wrong: {cause}") from None
    try:
        results = results_of(original, function, values)
    except InterpreterError as error:
        raise CommandError(f"the interpreter stopped: {error}") from None
    except Exception as error:
        print(f"raised {type(error).__name__}: {error}")
        return 1
    for result in results:
        print(result.tolist() if isinstance(result, np.ndarray) else result)
    return 0


class _NamedFloats(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(float(node.id)) if node.id in ("nan", "inf") else node


class ArgumentError(ValueError):
    pass


def arguments_for(function: Function, literals: Sequence[Any]) -> list[Any]:
    """A value for each parameter. Those that are an array's sizes are taken from the array, and not given."""
    sizes = {size for param in function.params for size in sizes_in(param)}
    given = [param for param in function.params if param not in sizes]
    if any(not (is_scalar(param) or isinstance(param.type, ArrayType)) for param in given):
        raise ArgumentError("a pointer has no dtype, so start from IR that has not been through gcm")
    if len(literals) != len(given):
        raise ArgumentError(f"expected {len(given)} ({', '.join(param.name for param in given)}), got {len(literals)}")
    values: dict[Node, Any] = {}
    for param, literal in zip(given, literals, strict=True):
        if not isinstance(param.type, ArrayType):
            values[param] = _array(param.name, dense(param.scalar, ()), literal).item()
            continue
        values[param] = array = _array(param.name, param.type, literal)
        for size, actual in zip(sizes_in(param), (*array.shape, *array.strides), strict=True):
            expected = values.setdefault(size, actual) if size in function.params else value_of(size)
            if size in param.type.shape and expected not in (actual, None):
                raise ArgumentError(f"`{param.name}` has shape {array.shape}, which does not fit its type")
    return [values[param] for param in function.params]


def _array(name: str, type_: ArrayType, literal: Any) -> NDArray[Any]:
    kinds = (bool, int, float) if type_.element.is_float else (bool, int)
    low, high = type_.element.limits
    for item in np.array(literal, object).flat:
        if type(item) not in kinds or not (type_.element.is_float or low <= item <= high):
            raise ArgumentError(f"`{name}` holds {type_.element}, which {item!r} does not fit")
    array = np.array(literal, type_.element.dtype)
    if array.ndim != len(type_.shape) and (array.size or array.ndim > len(type_.shape)):
        raise ArgumentError(f"`{name}` needs {len(type_.shape)} dimensions")
    array = array.reshape(array.shape + (0,) * (len(type_.shape) - array.ndim))
    is_by_columns = array.ndim > 1 and value_of(type_.strides[0]) == array.itemsize != value_of(type_.strides[-1])
    return np.asfortranarray(array) if is_by_columns else array


def results_of(original: Function, function: Function, values: Sequence[Any]) -> list[Any]:
    """Interpret `function`, which passes have made from `original`."""
    models: Sequence[Any] = []
    if function.stage != original.stage:
        models = interpret(
            original, [value.copy("K") if isinstance(value, np.ndarray) else value for value in values], routines.run
        )
    results = interpret(function, values, routines.run)
    for position, model in enumerate(models):
        if isinstance(model, np.ndarray) and model.size:
            results[position] = np.ndarray(model.shape, model.dtype, results[position], 0, model.strides)
        elif isinstance(model, np.ndarray):
            results[position] = model
    return results
