"""Hold a program to `prong.limits`, and refuse before the work that would take too long."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from prong import limits
from prong.errors import CompileError, Span
from prong.frontend.scopes import always_leaves
from prong.library.arguments import check_item_count, check_rank
from prong.staging.context import Context
from prong.staging.values import Array, Group, Lazy, Number, Static, Value

_TOO_LARGE = f"more than {limits.MOST_OPERATIONS:,} expressions and statements"
_SPLIT_IT = "write repeated code as a loop over a `range` or an array, or compile its parts as separate functions"
_TOO_DEEP = f"expressions and branches are nested more than {limits.DEEPEST_SYNTAX:,} deep"
_FLATTEN_IT = "split a long expression into statements, and replace a long chain of tests by a loop or a table"


@dataclass
class Budget:
    """What one attempt at staging has used, its callees included."""

    operations: int = 0
    calls: int = 0
    iterations: int = 0
    depth: int = 0

    def enter(self, context: Context) -> None:
        """For each expression and statement, with `leave` after it."""
        self.operations += 1
        self.depth += 1
        if self.operations > limits.MOST_OPERATIONS:
            context.refuse(f"with its helpers inlined and tuples unrolled, this has {_TOO_LARGE}", fix=_SPLIT_IT)
        if self.depth > limits.DEEPEST_SYNTAX:
            context.refuse(f"with helpers inlined, {_TOO_DEEP}", fix=_FLATTEN_IT)

    def leave(self) -> None:
        self.depth -= 1

    def inline(self, context: Context, name: str) -> None:
        self.calls += 1
        if len(context.frames) > limits.DEEPEST_CALLS:
            context.refuse(f"`{name}` is called through more than {limits.DEEPEST_CALLS} other functions")
        if self.calls > limits.MOST_INLINED_CALLS:
            context.refuse(
                f"more than {limits.MOST_INLINED_CALLS:,} calls would be inlined",
                fix="each call is a copy of its function: where a helper calls another several times, use a loop",
            )

    def unroll(self, context: Context, count: int) -> None:
        self.iterations += count
        if self.iterations > limits.MOST_UNROLLED_ITERATIONS:
            context.refuse(
                f"more than {limits.MOST_UNROLLED_ITERATIONS:,} iterations would be unrolled",
                fix="loops over tuples, and comprehensions, are unrolled: write a `for` over a `range` or an array",
            )


def check_syntax(definition: ast.FunctionDef | ast.Lambda, file: str) -> None:
    """What `Budget` would find of one function, but at once, and before anything recurses over its tree."""
    name, count = getattr(definition, "name", "lambda"), 0
    stack: list[tuple[ast.AST, int]] = [(definition, 0)]
    while stack:
        node, depth = stack.pop()
        if isinstance(node, ast.expr | ast.stmt):
            count += 1
            if depth > limits.DEEPEST_SYNTAX:
                raise CompileError(_TOO_DEEP, at=Span(file, node.lineno, name), fix=_FLATTEN_IT, quotes_line=False)
        stack += [(child, depth + levels) for child, levels in _children(node)]
    if count > limits.MOST_OPERATIONS:
        raise CompileError(f"`{name}` has {_TOO_LARGE}", at=Span(file, definition.lineno, name), fix=_SPLIT_IT)


def _children(node: ast.AST) -> Iterator[tuple[ast.AST, int]]:
    """With how much deeper each is. What follows an `and`, or an `if` that leaves, is inside a branch."""
    levels = 1
    for child in ast.iter_child_nodes(node):
        yield child, levels
        leaves = isinstance(child, ast.If) and (always_leaves(child.body) or always_leaves(child.orelse))
        levels += leaves or (isinstance(node, ast.BoolOp | ast.Compare) and isinstance(child, ast.expr))


def check_loop(context: Context) -> None:
    if context.loop_depth >= limits.DEEPEST_LOOPS:
        context.refuse(
            f"loops are nested more than {limits.DEEPEST_LOOPS} deep",
            fix="run one loop over the product of several extents, and find the indices with `divmod`",
        )


def check_value(context: Context, value: Value) -> Value:
    """`value`, unless it is too large. A tuple that is held twice counts twice, as it does in the compiler's walks."""
    if isinstance(value, Array | Lazy):
        check_rank(context, len(value.shape))
    count, level = 0, [value]
    for _ in range(limits.DEEPEST_TUPLE + 1):
        groups = [item for item in level if isinstance(item, Group)]
        if not groups:
            return value
        count += sum(len(group.items) for group in groups)
        check_item_count(context, count)
        level = [item for group in groups for item in group.items]
    context.refuse(f"tuples are nested more than {limits.DEEPEST_TUPLE} deep", fix="use an array")


def check_operator(context: Context, ufunc: np.ufunc, left: Value, right: Value) -> None:
    """Python would work out a repetition, a power or a shift of constants in full."""
    a, b, size = _known(left), _known(right), 0
    if ufunc is np.multiply and isinstance(a, int) and not isinstance(b, int):
        a, b = b, a
    if not isinstance(b, int):
        return
    if ufunc is np.multiply and isinstance(a, tuple):
        check_item_count(context, len(a) * b)
    elif ufunc is np.multiply and isinstance(a, str | int):
        size = len(a) * b if isinstance(a, str) else a.bit_length() + b.bit_length()
    elif ufunc is np.power and isinstance(a, int):
        size = (a.bit_length() - 1) * b * (b > 0)
    elif ufunc is np.left_shift and isinstance(a, int) and a:
        size = b
    if size > limits.LARGEST_CONSTANT:
        unit = "characters" if isinstance(a, str) else "bits"
        context.refuse(f"this constant would have more than {limits.LARGEST_CONSTANT:,} {unit}")


def _known(value: Value) -> object:
    if isinstance(value, Number):
        return value.constant if value.kind.weak else None
    return value.items if isinstance(value, Group) else value.held if isinstance(value, Static) else None
