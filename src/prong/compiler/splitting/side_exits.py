"""Keep a loop compiled though some of its iterations need the interpreter.

    for i in range(n):           while the piece is worth calling:
        x = f(x)                     run the iterations that are left, in compiled code, up to one where x > 1
        if x > 1:                    seen.append(i)
            seen.append(i)           x *= 0.5
        x *= 0.5                 run any that are left as Python

An exit costs about as much as a few interpreted iterations, so a loop that keeps taking it is left to Python.
"""

import ast
import copy
from collections.abc import Callable, Iterator

from prong.abi.artifact import Terms
from prong.compiler.splitting import syntax
from prong.compiler.splitting.pieces import Cutter
from prong.compiler.splitting.syntax import Block, statements

_MOST_EXITS = 6
_DRIVER = """
CREDIT = 100
while CREDIT > 0:
    CALL
if CREDIT is not None:
    REST
"""
_AFTER_AN_EXIT = """
CREDIT = own_min(CREDIT + COUNT - 4, 1000)
ADVANCE
for own_once in (None,):
    CONTINUATION
else:
    continue
CREDIT = None
break
"""


def exits_of(
    loop: ast.stmt, stays: Callable[[ast.stmt], bool], stays_itself: Callable[[ast.stmt], bool]
) -> dict[ast.stmt, list[Block]]:
    """For each exit, the blocks that finish its iteration. Empty unless all that `stays` is under an `if`."""

    def find(block: Block, after: list[Block]) -> Iterator[tuple[ast.stmt, list[Block]]]:
        for position, statement in enumerate(block):
            if isinstance(statement, ast.If) and not stays_itself(statement):
                for side in (statement.body, statement.orelse):
                    yield from find(side, [block[position + 1 :], *after])
            elif stays(statement):
                yield statement, [block[position:], *after]
                return

    is_range = (
        isinstance(loop, ast.For) and isinstance(loop.iter, ast.Call) and ast.unparse(loop.iter.func).endswith("range")
    )
    if (
        not isinstance(loop, ast.For | ast.While)
        or loop.orelse
        or stays_itself(loop)
        or not (is_range or isinstance(loop, ast.While))
    ):
        return {}
    exits = dict(find(loop.body, []))
    return exits if len(exits) <= _MOST_EXITS and exits.keys().isdisjoint(loop.body) else {}


def with_side_exits(
    cutter: Cutter, loop: ast.For | ast.While, continuations: dict[ast.stmt, Block], in_python: ast.stmt, terms: Terms
) -> Block:
    """`in_python` is the loop as the residual would run it."""
    taken = {
        node.id for statement in cutter.predictor.body for node in ast.walk(statement) if isinstance(node, ast.Name)
    }
    place = f"{loop.lineno}_{loop.col_offset}"
    count, *bounds = (_unused(f"{name}{place}", taken) for name in ("count", "start", "stop", "step"))
    names = {"CREDIT": f"$credit{place}", "RANGE": f"$range{place}", "COUNT": count}
    compiled, rest = copy.copy(loop), copy.copy(in_python)
    compiled.body = [*statements("COUNT += 1", loop, **names), *loop.body]
    before: Block = []
    each_time: Block = []
    advance: Block = []
    if isinstance(compiled, ast.For) and isinstance(rest, ast.For):
        has_step = len(vars(compiled.iter)["args"]) > 2
        bounds = bounds[: 2 + has_step]
        names |= {"START": bounds[0], "STOP": bounds[1], "STEP": bounds[-1] if has_step else "$step"}
        before = statements("RANGE = ITER", loop, ITER=rest.iter, **names)
        unfit = "own_type(RANGE) is not own_range" + " or RANGE.step != 1" * (not has_step)
        each_time = statements(
            f"if {unfit}: break\nSTART, STOP, STEP = RANGE.start, RANGE.stop, RANGE.step", loop, **names
        )
        advance = statements("RANGE = RANGE[COUNT:]", loop, **names)
        compiled.iter = syntax.expression(f"range(START, STOP{', STEP' * has_step})", loop, **names)
        rest.iter = syntax.expression("RANGE", loop, **names)
    else:
        bounds = []
    exits = {
        statement: statements(_AFTER_AN_EXIT, statement, ADVANCE=advance, CONTINUATION=block, **names)
        for statement, block in continuations.items()
    }
    body, finished = (
        [*statements("COUNT = 0", loop, **names), compiled],
        statements("CREDIT = None; break", loop, **names),
    )
    call = cutter.call(
        [loop], body, bounds, exits, finished, [syntax.placed(ast.Break(), loop)], terms._replace(in_loop=True), count
    )
    return before + statements(_DRIVER, loop, CALL=each_time + call, REST=[rest], **names)


def _unused(name: str, taken: set[str]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name
