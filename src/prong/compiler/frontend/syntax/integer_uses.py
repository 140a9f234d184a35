"""Whether a name should keep an int that may pass 64 bits, judged by what the function does with the name next.

Narrowing it at once is what gives counters, sums and indices the one check that the optimizer recognizes.
"""

import ast
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from prong.compiler.frontend.library.python.big_integers.narrowing import narrow_unless_large
from prong.compiler.frontend.library.python.big_integers.operations import as_estimate
from prong.compiler.frontend.syntax.scopes import Code, assigned_in
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Value

_RING = (ast.Add, ast.Sub, ast.Mult)


class IntegerUses:
    def __init__(self, code: Code) -> None:
        self._code = code

    @cached_property
    def _parents(self) -> dict[ast.AST, ast.AST]:
        nodes = (node for statement in self._code.body for node in ast.walk(statement))
        return {child: node for node in nodes for child in ast.iter_child_nodes(node)}

    def for_parameter(self, context: Context, name: str, value: Value) -> Value:
        return value if self._may_reduce(name, self._code.body) else narrow_unless_large(context, value)

    def for_name(self, context: Context, target: ast.Name, value: Value) -> Value:
        later, loop = self._later_in_iteration(target)
        name = target.id
        if loop is None or name not in self._code.live_at_head[loop] or name in assigned_in(later):
            return value if self._may_reduce(name, later) else narrow_unless_large(context, value)
        return (as_estimate if self._is_factor_of_series(context, target) else narrow_unless_large)(context, value)

    def _may_reduce(self, name: str, block: list[ast.stmt]) -> bool:
        """Any arithmetic may: the other operand may be a float."""
        return not self._code.is_library and not all(map(self._is_index, _reads(name, block)))

    def _is_factor_of_series(self, context: Context, target: ast.Name) -> bool:
        """As `factorial *= k`, where the name is only updated, divided, converted, or returned by a helper."""
        name, update, is_helper = target.id, self._parents.get(target), len(context.frames) > 1
        op = getattr(update.value if isinstance(update, ast.Assign) else update, "op", None)
        users = [self._user_of(read) for read in _reads(name, self._code.body)]
        others = [user for user in users if not (_makes_float(user) or (is_helper and isinstance(user, ast.Return)))]
        is_only_updated = all(user is not None and assigned_in([user]) == [name] for user in others)
        is_product = isinstance(op, ast.Mult | ast.LShift) and not self._code.is_library
        return is_product and len(others) < len(users) and is_only_updated

    def _later_in_iteration(self, node: ast.AST) -> tuple[list[ast.stmt], ast.stmt | None]:
        """The statements that follow, as far as the end of the innermost loop; and that loop."""
        later: list[ast.stmt] = []
        while True:
            parent = self._parents.get(node)
            blocks = [getattr(parent, side, None) for side in ("body", "orelse")] if parent else [self._code.body]
            for block in blocks:
                if isinstance(node, ast.stmt) and isinstance(block, list) and node in block:
                    later += block[block.index(node) + 1 :]
            if parent is None or (isinstance(parent, ast.For | ast.While) and node in parent.body):
                return later, parent
            node = parent

    def _user_of(self, node: ast.AST) -> ast.AST | None:
        """What takes the sum or product that this is part of."""
        user = self._parents.get(node)
        while isinstance(user, ast.UnaryOp) or (isinstance(user, ast.BinOp) and isinstance(user.op, _RING)):
            user = self._parents.get(user)
        return user

    def _is_index(self, read: ast.Name) -> bool:
        user = self._user_of(read)
        if isinstance(user, ast.Tuple):
            user = self._parents.get(user)
        is_subscript = isinstance(user, ast.Subscript) and user.value is not read
        return is_subscript or isinstance(user, ast.Slice) or _calls(user, "range")


uses_in = lru_cache(maxsize=64)(IntegerUses)


def _reads(name: str, block: Iterable[ast.stmt]) -> Iterator[ast.Name]:
    for node in (node for statement in block for node in ast.walk(statement)):
        read = node.target if isinstance(node, ast.AugAssign) else node
        if isinstance(read, ast.Name) and read.id == name and (read is not node or isinstance(read.ctx, ast.Load)):
            yield read


def _calls(node: ast.AST | None, name: str) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == name


def _makes_float(node: ast.AST | None) -> bool:
    return _calls(node, "float") or (isinstance(node, ast.BinOp | ast.AugAssign) and isinstance(node.op, ast.Div))
