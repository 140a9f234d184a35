"""Schedule a function and its callees as one, so that one schedule names, changes and replays the loops of them all.

    before                                   while the steps run
    def f(...): BODY                         def f(..., g's parameters, is_g):
    def g(...): OTHER; return r                  if is_g: OTHER; call(r)
                                                 BODY

Nothing is known of the flag, and a call is never removed, so each callee stays whole and apart in its branch.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from prong.compiler.ir.callees import is_call
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Loop
from prong.compiler.ir.nodes import Node, Var
from prong.compiler.ir.queries import walk
from prong.compiler.ir.statements import Call, If
from prong.compiler.ir.types import BOOL


@contextmanager
def as_one_function(function: Function) -> Iterator[None]:
    own_params = function.params
    callees: dict[Node, Function] = {
        Var(BOOL, entry=True): callee for callee in function.callees if not callee.is_runtime
    }
    branches = [
        If(flag, [*callee.body, Call((), "call", tuple(callee.returns))], [], []) for flag, callee in callees.items()
    ]
    function.params = [param for member in (function, *callees.values()) for param in member.params]
    function.body = [*branches, *function.body]
    yield
    function.params, body, function.body = own_params, function.body, []
    for statement in body:
        if isinstance(statement, If) and (callee := callees.get(statement.condition)):
            *callee.body, end = statement.then
            assert is_call(end) and not end.attributes
            callee.returns = list(end.operands)
        else:
            function.body.append(statement)


def takes_recursive_steps(loop: Loop) -> bool:
    """Such a loop starts in every activation, and all but the first would find the threads busy."""
    return any(is_call(statement) and statement.attributes.get("recurs") for statement in walk(loop.body))
