"""Give each `append` of a loop its place beforehand, so that a list's length does not tie the iterations together.

    for x in a:                              chosen = flatnonzero(a > t); reserve(out, len(out) + len(chosen))
        if x > t:                            fork k < len(chosen): out[len(out) + k] = f(a[chosen[k]])
            out.append(f(x))                 len(out) += len(chosen)

The `append` must happen once in each iteration, and nothing may look at the list meanwhile: no alias, no handler, and
after an error no caller. A filter is worked out first, as a mask is, if it cannot fail and the rest writes nothing.
"""

import ast
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from prong.abi.heap import WORD
from prong.abi.objects import types
from prong.compiler.frontend.expressions import Expressions
from prong.compiler.frontend.interfaces import Stager
from prong.compiler.frontend.library.containers import lists
from prong.compiler.frontend.library.indexing.masking import mask_of, true_positions
from prong.compiler.frontend.syntax.scopes import own_nodes
from prong.compiler.frontend.values import arrays, control
from prong.compiler.frontend.values.constants import integer
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.heap import objects, spaces
from prong.compiler.frontend.values.iterables import SizedIterable
from prong.compiler.frontend.values.model import HeapObject, Number, Static, StaticTuple, Value
from prong.compiler.frontend.values.numbers import as_index
from prong.compiler.frontend.values.views import Elementwise, Index, Root, values_under
from prong.compiler.ir.nodes import Node
from prong.compiler.ir.queries import is_ufunc, walk
from prong.compiler.ir.statements import Block, Check, If, Read

_LOOKED_AT = "looked at"  # a fact about a loop: a list that it appends to is used in it by another name
_LEAST_FILTERED = 1024  # items: for fewer, one serial loop is quicker than a mask
_ARITHMETIC = (
    ast.Name, ast.Constant, ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Subscript, ast.Attribute,
    ast.Call, ast.Tuple, ast.operator, ast.unaryop, ast.boolop, ast.expr_context, ast.Lt, ast.LtE, ast.Gt, ast.GtE,
    ast.Eq, ast.NotEq,
)  # fmt: skip


class _Append(NamedTuple):
    statement: ast.stmt
    held: HeapObject
    item: ast.expr


class Plan(NamedTuple):
    """The loop to stage in place of the written one."""

    items: SizedIterable
    body: Sequence[ast.stmt]
    appends: Sequence[_Append]
    fact: Hashable


def plan(stager: Stager, expressions: Expressions, loop: ast.For, items: SizedIterable, key: Hashable) -> Plan | None:
    context, fact = stager.context, (_LOOKED_AT, key)
    is_whole = items.is_present is None and not items.must_unroll and context.facts.proves(items.excess.eq(0))
    if not is_whole or context.catching or context.frame.code.wraps or fact in context.knowledge.facts:
        return None
    if appends := _appends(context, loop, loop.body, items):
        return Plan(items, loop.body, appends, fact)
    match loop.body:
        case [ast.If(test, body, [])] if len(appends := _appends(context, loop, body, items)) == len(body):
            chosen = _filtered(stager, expressions, loop, items, test, [append.item for append in appends])
            return Plan(chosen, body, appends, fact) if chosen else None
    return None


def _appends(context: Context, loop: ast.For, block: Sequence[ast.stmt], items: SizedIterable) -> list[_Append]:
    """Those of the block's own statements, each to a list that the loop mentions nowhere else."""
    found = []
    for statement in block:
        match statement:
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append"), [item], [])):
                held = context.frame.locals.get(name)
                if isinstance(held, HeapObject) and held.cls is list and not isinstance(item, ast.Starred):
                    found.append((name, _Append(statement, held, item)))
    if not found or any(isinstance(node, ast.Break | ast.Continue | ast.Return) for node in own_nodes(loop.body)):
        return []
    names = [node.id for top in (loop.target, *loop.body) for node in ast.walk(top) if isinstance(node, ast.Name)]
    headers = [*(root for root, _ in items.watched), *(_header(context, append.held) for _, append in found)]
    return [
        append
        for name, append in found
        if names.count(name) == headers.count(_header(context, append.held)) == 1
        and types.OUTSIDE not in objects.type_of(context, append.held).traits
    ]


def _header(context: Context, held: HeapObject) -> Root:
    return spaces.space_of(context, held, "header")


def _filtered(
    stager: Stager,
    expressions: Expressions,
    loop: ast.For,
    items: SizedIterable,
    test: ast.expr,
    results: Sequence[ast.expr],
) -> SizedIterable | None:
    context, code = stager.context, stager.context.frame.code
    targets = {node.id for node in ast.walk(loop.target) if isinstance(node, ast.Name)}
    nodes = (node for top in (loop.target, test, *results) for node in ast.walk(top))
    if not all(isinstance(node, _ARITHMETIC) for node in nodes) or targets & {*code.live_at_head[loop], *code.shared}:
        return None
    is_fixed = items.length.is_known_at_entry
    if not (context.speculate(items.length >= _LEAST_FILTERED) if is_fixed else context.loop_depth == 0):
        return None

    def passes(k: Node) -> Node:
        stager.statements.assign(loop.target, items.item(k))
        return expressions.condition(test)

    def computes(k: Node) -> Value:
        stager.statements.assign(loop.target, items.item(k))
        return StaticTuple(tuple(map(expressions.kept, results)))

    def is_pure(step: Callable[[Node], object], *allowed: type) -> bool:
        block, result = control.trial(context, items.length, step)
        parts = values_under([result]) if isinstance(result, Value) else ()
        return _only(block, *allowed) and all(isinstance(part, Number | StaticTuple) for part in parts)

    if not (is_pure(passes) and is_pure(computes, Check)):
        return None

    def flag(at: Index) -> tuple[Node]:
        frame, before = context.frame, dict(context.frame.locals)
        holds, frame.locals = passes(at[0]), before
        return (holds,)

    with context.privately():
        mask = mask_of(context, Elementwise(np.dtype(bool), (items.length.max(0),), flag))
        (chosen,) = true_positions(context, mask)

    def item(k: Node) -> Value:
        at = arrays.read_element(context, chosen, (k,)).node
        context.facts.assume_index(at, items.length)
        return items.item(at)

    return replace(items, length=mask.count, item=item, sources=(*items.sources, chosen), independent=False)


def _only(block: Block | None, *allowed: type) -> bool:
    return block is not None and all(isinstance(own, (Read, If, *allowed)) or is_ufunc(own) for own in walk(block))


@contextmanager
def placing(context: Context, planned: Plan) -> Iterator[Callable[[Node], None]]:
    """Round the loop. What it gives is to be called with each iteration's number."""
    count, starts = planned.items.length.max(0), dict[_Append, tuple[Node, Node]]()
    for append in planned.appends:
        length = objects.header(context, append.held, "length")
        context.call(Static(lists.reserve), [append.held, integer(length + count.min(lists.LONGEST + 1))], {})
        starts[append] = length, objects.header(context, append.held, "data")
    headers = [context.scope.get(_header(context, append.held)) for append in planned.appends]
    reports, first = len(context.call_outs) + len(context.prints), len(context.builder.block)

    def at(k: Node) -> None:
        for append, (length, data) in starts.items():
            context.frame.places[append.statement] = StaticTuple((append.held, integer(data), integer(length + k)))

    try:
        yield at
    finally:
        for append in planned.appends:
            context.frame.places.pop(append.statement, None)
    is_read = any(value in headers for statement in walk(context.builder.block[first:]) for value in statement.operands)
    if is_read or reports < len(context.call_outs) + len(context.prints):
        context.knowledge.facts.add(planned.fact)
    for append, (length, _) in starts.items():
        objects.note(context, append.held, types.WRITTEN)
        objects.set_header(context, append.held, "length", length + count)


def put(context: Context, place: Value, item: Value) -> None:
    """What the `append` does."""
    held, data, position = place.children()
    assert isinstance(held, HeapObject)
    item = objects.admit(context, held.type, "item", item)
    offset = as_index(context, position) * (objects.type_of(context, held).stride * WORD)
    objects.store_slot(context, held, "item", as_index(context, data) + offset, item)
