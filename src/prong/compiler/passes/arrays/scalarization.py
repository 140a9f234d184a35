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
from collections.abc import Hashable
from dataclasses import replace
from itertools import product

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Carry, Loop
from prong.compiler.ir.nodes import ArrayType, Node, Var, const, is_collection, undefined, value_of
from prong.compiler.ir.queries import is_marked, walk
from prong.compiler.ir.statements import Alloc, Bind, Block, If, Merge, Read, Statement, Write

_MOST_ELEMENTS = 32

Elements = dict[Hashable, Node]  # by index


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
            family = buffers.family(array)
            is_fit[family] &= buffers.identity(array) is family and _is_by_position(statement)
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
    return isinstance(statement, Alloc | If | Loop) and not is_marked(statement)


def scalarize(function: Function, arrays: list[Var]) -> None:
    """Leaves `Bind` statements for `simplify`."""
    elements: dict[Node, Elements] = {}
    for array in arrays:
        positions = product(*(map(const, range(int(value_of(extent) or 0))) for extent in array.array.shape))
        elements[array] = dict.fromkeys(positions, undefined(array.array.element))
    function.body = Scalarizer(elements, keeps_arrays=False).block(function.body)


class Scalarizer:
    """Follow some elements of some arrays as scalars, through writes, branches and loops.

    `elements` starts with their values in the arrays' first versions, and gains those in each later version. The new
    blocks share variables with the old ones.
    """

    def __init__(self, elements: dict[Node, Elements], keeps_arrays: bool) -> None:
        self.elements, self._keeps_arrays = elements, keeps_arrays

    def written(self, write: Write) -> Elements:
        return {write.index: write.value}

    def _variables(self, array: Var, like: Node) -> list[Var]:
        variables = {key: Var(value.type, array.name) for key, value in self.elements[like].items()}
        self.elements[array] = dict(variables)
        return list(variables.values())

    def block(self, block: Block) -> Block:
        return [new for statement in block for new in self._statement(statement)]

    def _statement(self, statement: Statement) -> Block:
        elements, span = self.elements, statement.span
        match statement:
            case Read(result, array, index) if index in elements.get(array, ()):
                return [Bind(result, elements[array][index], span=span)]
            case Write(result, array, index) if index in elements.get(array, ()):
                elements[result] = {**elements[array], **self.written(statement)}
                return [Bind(result, array, span=span)] * self._keeps_arrays
            case Write(result, array) | Bind(result, array) if array in elements:
                elements[result] = elements[array]
            case If():
                then, otherwise = self.block(statement.then), self.block(statement.otherwise)
                merges = [new for merge in statement.merges for new in self._merges(merge)]
                return [replace(statement, then=then, otherwise=otherwise, merges=merges)]
            case Loop():
                params = {c: self._variables(c.param, c.init) for c in statement.carries if c.init in elements}
                body = self.block(statement.body)
                carries = [new for c in statement.carries for new in self._carries(c, params.get(c))]
                return [replace(statement, body=body, carries=carries)]
            case Alloc(result) if result in elements:
                return []
        return [statement]

    def _merges(self, merge: Merge) -> list[Merge]:
        if merge.if_true not in self.elements:
            return [merge]
        sides = (self.elements[side].values() for side in (merge.if_true, merge.if_false))
        return [merge] * self._keeps_arrays + [*map(Merge, self._variables(merge.result, merge.if_true), *sides)]

    def _carries(self, carry: Carry, params: list[Var] | None) -> list[Carry]:
        if params is None:
            return [carry]
        inits, nexts = (self.elements[array].values() for array in (carry.init, carry.next))
        results = self._variables(carry.result, carry.init)
        return [carry] * self._keeps_arrays + [*map(Carry, inits, params, nexts, results)]
