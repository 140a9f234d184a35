"""Cut a failing case down to a few lines.

Each attempt costs a compilation. Hypothesis's shrinker edits the random choices and needs thousands of attempts;
editing the syntax tree needs about a hundred.
"""

import ast
import re
import time
from dataclasses import replace
from itertools import islice

from fuzz.case import words


def shrink(case, still_fails, seconds, cuts=()):
    """`cuts` are edits of the caller's own, which are tried first."""
    deadline, tried = time.monotonic() + seconds, set()
    general = _fewer_steps, _fewer_statements, _plainer_arguments, _smaller_expressions, _plainer_options
    before = None
    while case != before:
        before = case
        for edits in (*cuts, *general):
            position, candidates = 0, edits(case)
            while candidate := next(candidates, None):
                if time.monotonic() > deadline:
                    return case
                if candidate != case and repr(candidate) not in tried and still_fails(candidate):
                    case, candidates = candidate, islice(edits(candidate), position, None)
                else:
                    position += 1
                tried.add(repr(candidate))
    return case


def _fewer_steps(case):
    if isinstance(case.schedule, tuple):
        yield replace(case, schedule=None)
        for position in reversed(range(len(case.schedule))):
            yield replace(case, schedule=case.schedule[:position] + case.schedule[position + 1 :])


def _plainer_options(case):
    yield from (replace(case, replays=False), replace(case, history=None), replace(case, has_small_grains=False))
    yield replace(case, searches=False)
    yield from (replace(case, schedule="none", replays=False), replace(case, threads=1), replace(case, fp=None))


def _plainer_arguments(case):
    needed = case.needed_bindings
    for name, expression in case.bindings.items():
        if expression.isdigit():
            plainer = [str(size) for size in (2, 5, 17, 67) if size < int(expression)]
        else:
            plainer = [re.sub(r"\[::-1\]$", "", expression), re.sub(r"2 \* |\[\.\.\., ::2\]", "", expression)]
            plainer.append(expression.replace("'f4'", "'f8'").replace("'i4'", "'i8'"))
        for other in plainer if name in needed else ():
            yield replace(case, bindings={**case.bindings, name: other})


def _fewer_statements(case):
    def alternatives(node):
        if isinstance(node, ast.stmt) and not isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Pass):
            yield []
            yield from filter(None, (getattr(node, "body", []), getattr(node, "orelse", [])))

    return _edited(case, alternatives)


def _smaller_expressions(case):
    def alternatives(node):
        match node:
            case ast.BinOp(left, _, right) | ast.IfExp(_, left, right):
                yield from (left, right)
            case ast.UnaryOp(_, operand) if not isinstance(operand, ast.Constant):
                yield operand
            case ast.BoolOp(_, parts) | ast.Tuple(parts, ast.Load()):
                yield from parts
            case ast.Call(function, arguments) if ast.unparse(function) not in ("range", "np.empty"):
                yield from arguments
                if isinstance(function, ast.Attribute) and ast.unparse(function.value) != "np":
                    yield function.value
            case ast.Subscript(value, _, ast.Load()) if not ast.unparse(value).endswith(".shape"):
                yield from (ast.Constant(1), value)

    return _edited(case, alternatives)


def _edited(case, alternatives):
    """The case with one node replaced, outermost first."""
    tree = ast.parse(case.source)
    for parent in list(ast.walk(tree)):
        for name, value in ast.iter_fields(parent):
            for position, node in enumerate(value if isinstance(value, list) else [value]):
                for other in alternatives(node):
                    if isinstance(value, list):
                        other = (
                            value[:position] + (other if isinstance(other, list) else [other]) + value[position + 1 :]
                        )
                    setattr(parent, name, other or ([ast.Pass()] if name == "body" else []))
                    source = tidied(ast.unparse(tree), case.bindings)
                    setattr(parent, name, value)
                    if source:
                        yield replace(case, source=source)


def tidied(source, bindings):
    """Without unused helpers and parameters; None if it is no longer Python."""
    try:
        compile(source, "<shrunk>", "exec")
    except SyntaxError:
        return None
    *helpers, function = ast.parse(source).body
    used = _names(function)
    function.args.args = [parameter for parameter in function.args.args if parameter.arg in used]
    needed = [bindings[name] for name in used & bindings.keys()]
    while more := words(" ".join(needed)) - used:
        used |= more
        needed = [bindings[name] for name in more & bindings.keys()]
    while more := {name for helper in helpers if helper.name in used for name in _names(helper)} - used:
        used |= more
    return ast.unparse(ast.Module([*(helper for helper in helpers if helper.name in used), function], []))


def _names(tree):
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
