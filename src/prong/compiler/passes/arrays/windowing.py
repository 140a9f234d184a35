"""Of a table that a loop goes down, keep only the rows that it can still use.

    before                                   after
    t = alloc n + 1, m                       t = alloc 2, m
    fork r < n + 1: fill row r               fill row 0
    fork i < n: t[i + 1] = f(t[i])           fork i < n:
    x = read t[n, 0]                             fill row (i + 1) % 2
                                                 t[(i + 1) % 2] = f(t[i % 2])
                                             x = read t[n % 2, 0]

The statements that prepare the table run for each row as it comes into the window. So they must do nothing else, and
each must keep to one row, or to one in each iteration. After the loop, only rows that are still held may be read.
"""

from dataclasses import dataclass, replace
from functools import partial

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.dependence import Access, accesses_in, array_name, assume_guards
from prong.compiler.builder.builder import Index, depends_on
from prong.compiler.builder.editor import Editor
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir import polynomial
from prong.compiler.ir.loops import Carry, Fork
from prong.compiler.ir.nodes import ArrayType, Node, const, is_collection, variables_in
from prong.compiler.ir.queries import defined_in, is_marked, used_in, walk
from prong.compiler.ir.statements import Alloc, Block, Read, Statement, Write
from prong.compiler.passes.arrays.relocation import Relocator

_MOST_ROWS = 8


@dataclass(frozen=True)
class Window:
    fork: Fork
    carry: Carry
    statements: Block  # from the table's allocation to its last use
    preparing: dict[Statement, Node]  # each with the row that it writes
    low: int  # an iteration uses the rows from its index plus `low` to its index plus `high`
    high: int


def window_of(fork: Fork, editor: Editor) -> Window | None:
    """For the first of its arrays that has one."""
    tables = (c for c in fork.carries if isinstance(c.param.type, ArrayType) and len(c.param.array.shape) > 1)
    return next(filter(None, (_window(fork, carry, editor) for carry in tables)), None)


def _offset(row: Node, fork: Fork) -> int | None:
    return (polynomial.of(row) - polynomial.of(fork.dim.index)).value


def _window(fork: Fork, carry: Carry, editor: Editor) -> Window | None:
    block, buffers = editor.block_of(fork), editor.buffers
    table = buffers.identity(carry.init)
    start = next((k for k, top in enumerate(block) if isinstance(top, Alloc) and top.result is table), None)
    if start is None or is_marked(fork) or buffers.is_shared(table):
        return None

    def is_version(value: Node) -> bool:
        return buffers.family(value) is buffers.family(table)

    def accesses(statement: Statement) -> list[Access]:
        return [access for access in accesses_in([statement]) if is_version(access.array)]

    users = [top for top in block[start:] if any(map(is_version, variables_in(used_in([top]))))]
    statements, position = block[start : block.index(users[-1]) + 1], users.index(fork)
    versions = filter(is_version, defined_in(statements))
    if any(buffers.identity(v) is not table for v in versions) or any(map(is_version, editor.used_beside(statements))):
        return None
    if not all(access.index for user in users for access in accesses(user)) or any(
        a.array is carry.init for a in accesses(fork)
    ):
        return None
    offsets = [_offset(access.index[0], fork) for access in accesses(fork) if access.index]
    known = [offset for offset in offsets if offset is not None]
    if not known or len(known) < len(offsets) or not 0 < max(known) - min(known) < _MOST_ROWS:
        return None
    preparing, latest = {}, table
    for user in users[:position]:
        if (row := _row_prepared(user, accesses(user))) is None or list(user.consumes) != [latest]:
            return None
        preparing[user], latest = row, user.results[0]
    sources = [v for v in variables_in(used_in(preparing)) if is_collection(v) and not is_version(v)]
    if latest is not carry.init or any(buffers.may_overwrite(statement, sources) for statement in statements):
        return None
    facts, end = editor.facts_at(fork), fork.dim.extent.max(0)
    for access in (access for user in users[position + 1 :] for access in accesses(user)):
        with facts.scope():
            assume_guards(facts, access.guards)
            row = (access.index or [end])[0]
            if (
                access.array is not carry.result
                or access.is_write
                or not facts.proves((row >= end + min(known)) & (row < end + max(known)))
            ):
                return None
    return Window(fork, carry, statements, preparing, min(known), max(known))


def _row_prepared(statement: Statement, accesses: list[Access]) -> Node | None:
    rows = {access.index[0] if access.index and access.is_write else None for access in accesses}
    is_plain = all(isinstance(inner, Read | Write | Fork) and not is_marked(inner) for inner in walk([statement]))
    if not is_plain or len(statement.results) != 1 or len(rows) != 1 or (row := rows.pop()) is None:
        return None
    moves = isinstance(statement, Fork) and _offset(row, statement) is not None
    return row if moves or not depends_on(row, defined_in([statement])) else None


def slide(rewriter: Rewriter, window: Window, buffers: Buffers) -> list[Node]:
    builder, fork, carry = rewriter.builder, window.fork, window.carry
    count, table = 1 << (window.high - window.low).bit_length(), window.statements[0].results[0]
    inside = Relocator(builder, buffers, {table: lambda at: (at[0] % count, *at[1:])})

    def replayed(statement: Statement, array: Node) -> list[Node]:
        with inside.scope():
            inside.bind(statement.consumes, [array])
            inside.block([statement])
            return inside.nodes(statement.results)

    def prepared(array: Node, row: Node) -> Node:
        for statement, own in window.preparing.items():
            if isinstance(statement, Fork) and (offset := _offset(own, statement)) is not None:
                applies = (row >= offset) & (row - offset < inside.node(statement.dim.extent))
                run = partial(inside.iteration, statement, [row - offset], [array])
            else:
                applies, run = row.eq(inside.node(own)), partial(replayed, statement, array)
            array = builder.branch(applies, run, partial(list, [array]))[0]
        return array

    def body(at: Index, values: list[Node]) -> list[Node]:
        position = fork.carries.index(carry)
        values[position] = prepared(values[position], at[0] + window.high)
        return inside.iteration(fork, at, values)

    array: Node = builder.alloc(table.array.element, (const(count), *table.array.shape[1:]), array_name(table))
    for statement in window.statements:
        if statement is fork:
            with inside.renaming("~first"):
                for row in range(window.low, window.high):
                    array = prepared(array, const(row))
            inits = [array if own is carry else inside.node(own.init) for own in fork.carries]
            inside.bind(
                fork.results,
                builder.fork_like(fork, replace(fork.dim, extent=inside.node(fork.dim.extent)), inits, body),
            )
        elif statement in window.preparing or statement is window.statements[0]:
            inside.bind(statement.results, [array])
        else:
            inside.block([statement])
    return inside.nodes(result for statement in window.statements for result in statement.results)
