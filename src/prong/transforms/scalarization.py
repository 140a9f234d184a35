"""Hold the elements of a small array as scalars, in registers.

    before                                   after
    t = alloc 2                              t0, t1 = x, y
    write t[0], x; write t[1], y             if c: t0 = t1
    if c: write t[0], read t[1]

Legal when the function makes the array, gives it to nothing else, and uses it only at constant positions. The elements
that a loop does not really need from its last iteration then die, and with them the dependence through the array.
"""

import math
from collections import defaultdict
from dataclasses import replace
from itertools import product

from prong.analysis.buffers import Buffers
from prong.ir.function import Function
from prong.ir.nodes import Node, Var, undefined, value_of
from prong.ir.statements import (
    Alloc,
    Bind,
    Block,
    Carry,
    If,
    Loop,
    Merge,
    Read,
    Statement,
    Write,
    is_collection,
    walk,
)
from prong.ir.types import ArrayType

_MOST_ELEMENTS = 32


def small_arrays(function: Function) -> list[Var]:
    """The new arrays that can be scalarized."""
    buffers = Buffers(function.body)
    is_fit: dict[Node, bool] = defaultdict(lambda: True)
    candidates = []
    for statement in walk(function.body):
        if isinstance(statement, Alloc) and isinstance(statement.result.type, ArrayType):
            extents = [value_of(extent) for extent in statement.result.type.shape]
            candidates += [statement.result] * (math.prod(extent or math.inf for extent in extents) <= _MOST_ELEMENTS)
        for array in filter(is_collection, (*statement.operands, *statement.results)):
            is_fit[buffers.family(array)] &= buffers.identity(array) is buffers.family(array) and _is_by_position(
                statement
            )
    for array in filter(is_collection, function.returns):
        is_fit[buffers.family(array)] = False
    return [array for array in candidates if buffers.family(array) is array and is_fit[array]]


def _is_by_position(statement: Statement) -> bool:
    if isinstance(statement, Read | Write):
        shape = getattr(statement.array.type, "shape", ())
        return all(
            0 <= (k if (k := value_of(at)) is not None else -1) < (value_of(n) or 0)
            for at, n in zip(statement.index, shape, strict=False)
        )
    is_marked = any(dim.parallel or dim.lanes > 1 for dim in getattr(statement, "dims", ()))
    return isinstance(statement, Alloc | If | Loop) and not is_marked


def scalarize(function: Function, arrays: list[Var]) -> None:
    """Leaves `Bind` statements for `simplify`."""
    function.body = _Scalarizer(arrays).block(function.body)


class _Scalarizer:
    def __init__(self, arrays: list[Var]) -> None:
        self._elements: dict[Node, dict[tuple[object, ...], Node]] = {}
        for array in arrays:
            positions = product(*(range(int(value_of(extent) or 0)) for extent in array.array.shape))
            self._elements[array] = dict.fromkeys(positions, undefined(array.array.element))

    def _variables(self, array: Var, like: Node) -> list[Var]:
        variables = {position: Var(array.array.element, array.name) for position in self._elements[like]}
        self._elements[array] = dict(variables)
        return list(variables.values())

    def block(self, block: Block) -> Block:
        kept: Block = []
        for statement in block:
            match statement:
                case Read(result, array, index) if array in self._elements:
                    kept.append(Bind(result, self._elements[array][tuple(map(value_of, index))], span=statement.span))
                case Write(result, array, index, value) if array in self._elements:
                    self._elements[result] = {**self._elements[array], tuple(map(value_of, index)): value}
                case If():
                    then, otherwise = self.block(statement.then), self.block(statement.otherwise)
                    merges = [new for merge in statement.merges for new in self._merges(merge)]
                    kept.append(replace(statement, then=then, otherwise=otherwise, merges=merges))
                case Loop():
                    params = {
                        c: self._variables(c.param, c.init) for c in statement.carries if c.init in self._elements
                    }
                    body = self.block(statement.body)
                    carries = [
                        new for c in statement.carries for new in (self._carries(c, params[c]) if c in params else [c])
                    ]
                    kept.append(replace(statement, body=body, carries=carries))
                case _ if not (isinstance(statement, Alloc) and statement.result in self._elements):
                    kept.append(statement)
        return kept

    def _merges(self, merge: Merge) -> list[Merge]:
        if merge.if_true not in self._elements:
            return [merge]
        sides = (self._elements[side].values() for side in (merge.if_true, merge.if_false))
        return list(map(Merge, self._variables(merge.result, merge.if_true), *sides))

    def _carries(self, carry: Carry, params: list[Var]) -> list[Carry]:
        inits, nexts = (self._elements[array].values() for array in (carry.init, carry.next))
        return list(map(Carry, inits, params, nexts, self._variables(carry.result, carry.init)))
