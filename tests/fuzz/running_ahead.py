"""The elements that later iterations of a loop on threads or lanes may have written when an earlier one fails.

Python runs the program with each such loop changed to go on after an error, and to raise it only at its end. Whatever
is assigned to from the first error on is unspecified. The rest must hold what Python leaves.
"""

import ast
from contextlib import suppress

import numpy as np

from conformance.oracle import owner
from fuzz.case import IMPORTS, words
from fuzz.runs import Run

_GOING_ON = """
{errors} = []
for _ in _:
    try:
        pass
    except Exception as error:
        {errors}.append(note_error(error))
if {errors}:
    raise {errors}[0]
"""


class _GoingOn(ast.NodeTransformer):
    def __init__(self, loops):
        self._marked = words(" ".join(loop["name"] for loop in loops if is_marked(loop)))
        self._listed = {(loop["name"].partition("#")[0], loop["line"]) for loop in loops}

    def visit_For(self, node):
        name = ast.unparse(self.generic_visit(node).target)
        if (name, node.lineno) in self._listed and name not in self._marked:
            return node
        start, loop, end = ast.parse(_GOING_ON.format(errors=f"errors{node.lineno}")).body
        loop.body[0].body, node.body = node.body, loop.body
        return [start, node, end]

    def visit_Assign(self, node):
        targets = [part for target in node.targets for part in getattr(target, "elts", [target])]
        return [*(_noted(target) for target in targets if isinstance(target, ast.Subscript)), node]

    def visit_AugAssign(self, node):
        return [_noted(node.target), node]


def _noted(target):
    array, index = (target.value, target.slice) if isinstance(target, ast.Subscript) else (target, ast.Constant(...))
    place = ast.unparse(ast.Subscript(ast.Name("np.s_"), index))
    return ast.parse(f"note_write(lambda: ({ast.unparse(array)}, {place}))").body[0]


def is_marked(loop):
    return loop["parallel"] or loop["lanes"] > 1


def unspecified_elements(case, loops):
    """A mask for each of a run's `memories`. `loops` are those of the report."""
    run, errors = Run(None, None, case.arguments()), []
    shadows = {id(memory): np.zeros_like(memory) for memory in run.memories}

    def note_error(error):
        errors.append(error)
        return error

    def note_write(locate):
        if not errors:
            return
        with suppress(IndexError, ValueError, ArithmeticError, NameError):  # then so does the statement fail
            array, index = locate()
            if isinstance(array, np.ndarray) and array.size and id(whole := owner(array)) in shadows:
                offset = array.ctypes.data - whole.ctypes.data
                np.ndarray(array.shape, array.dtype, shadows[id(whole)], offset, array.strides)[index] = 1

    scope = {"note_error": note_error, "note_write": note_write}
    exec(ast.unparse(ast.fix_missing_locations(_GoingOn(loops).visit(ast.parse(f"{IMPORTS}\n{case.source}")))), scope)
    Run.of(scope["f"], run.args)
    return [shadows[id(memory)] != np.zeros_like(memory) for memory in run.memories]
