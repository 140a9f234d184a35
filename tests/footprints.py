"""An upper bound of the distinct bytes that one launch touches, from its kernel's IR and its real parameters.

An access touches no more than lies between its lowest and highest address, nor than its size times its repeats.
Whatever the data decide may be any value of its type.
"""

import math

from prong.compiler.analysis.intervals import clipped, transfer
from prong.compiler.codegen.cuda.products import PARTS
from prong.compiler.ir import polynomial
from prong.compiler.ir.loops import Fork, While
from prong.compiler.ir.nodes import Const, Var
from prong.compiler.ir.placed import Load, Store
from prong.compiler.ir.statements import Call
from prong.compiler.ir.types import I64, SCALARS, Scalar

_FIXED_WORDS = 4  # the arena, the flag, the record and the number of groups


def most_bytes(fork, captured, adds_parts, parameters):
    """`adds_parts` tells the second kernel of a product from the first."""
    walker = _Walker(captured, adds_parts, parameters)
    walker.visit([fork], 1)
    total, runs = 0, []  # of overlapping accesses: their first byte, their end, and the bytes that they move
    for start, end, moved in sorted(walker.accesses):
        if end - start >= 2**40:  # anywhere, so it would join all the others
            total += moved
        elif runs and start < runs[-1][1]:
            runs[-1] = runs[-1][0], max(runs[-1][1], end), runs[-1][2] + moved
        else:
            runs.append((start, end, moved))
    return total + sum(min(end - start, moved) for start, end, moved in runs)


class _Walker:
    def __init__(self, captured, adds_parts, parameters):
        self.accesses, self._adds_parts = [], adds_parts
        self._arena, self._groups = parameters[0], parameters[3]
        words = zip(captured, parameters[_FIXED_WORDS:], strict=True)
        self._known = {node: (word, word) for node, word in words if not _is_float(node)}

    def visit(self, block, repeats):
        for statement in block:
            trips = 1
            match statement:
                case Fork(dim=dim):
                    trips = max(self._most(dim.extent), 0)
                    self._known[dim.index] = 0, max(trips - 1, 0)
                case While():
                    trips = math.inf
                case Load(value, pointer, offset) | Store(pointer, offset, value):
                    self._touch(pointer, offset, value.scalar.size, repeats)
                case Call():
                    self._call(statement, repeats)
            for inner in statement.blocks if trips else ():
                self.visit(inner, repeats * trips)

    def _call(self, call, repeats):
        arguments = call.arguments
        match call.callee:
            case "view":
                self._known[call.outputs[0]] = self._sum(*arguments)
            case "reserve":  # each group has its own
                (low, high), size = self._of(arguments[0]), self._of(arguments[1])[1]
                self._known[call.outputs[0]] = self._arena + low, self._arena + high + size * (self._groups - 1)
            case "atomic":
                self._touch(*arguments[:2], arguments[2].scalar.size, repeats)
            case "gemm":
                m, n, k = (self._of(size)[1] for size in call.named("m n k"))
                elements = m * n * (1 + self._of(PARTS)[1]) + (0 if self._adds_parts else m * k + k * n)
                size = elements * SCALARS[call.attributes["element"]].size
                self.accesses.append((*I64.limits, size * repeats))
            case other:
                assert other in ("nothing", "share"), f"what does `{other}` touch?"

    def _touch(self, pointer, offset, size, repeats):
        low, high = self._sum(pointer, offset)
        self.accesses.append((low, high + size, size * repeats))

    def _sum(self, *nodes):
        return tuple(map(sum, zip(*map(self._of, nodes), strict=True)))

    def _most(self, node):
        """Intervals alone cannot tell that `min(start + 8, n) - start` is at most 8."""
        most = self._of(node)[1]
        if node.op in ("min", "max"):
            return min(most, {"min": min, "max": max}[node.op](map(self._most, node.args)))
        for (atom, *others), factor in (term for term in polynomial.of(node).terms.items() if term[0]):
            if not others and atom.op == ("min" if factor > 0 else "max"):
                most = min(most, *(self._most(node + (arg - atom) * factor) for arg in atom.args))
        return most

    def _of(self, node):
        if node not in self._known:
            self._known[node] = self._computed(node)
        return self._known[node]

    def _computed(self, node):
        if not isinstance(node.type, Scalar) or node.type.is_float:
            return I64.limits
        if isinstance(node, Const):
            return int(node.value), int(node.value)
        if isinstance(node, Var):
            return node.bounds or node.scalar.limits
        if node.op not in ("add", "sub", "mul"):
            return clipped(transfer(node, self._of), node.scalar)
        (a, b), (c, d) = map(self._of, node.args)
        ends = {"add": (a + c, b + d), "sub": (a - d, b - c), "mul": (a * c, a * d, b * c, b * d)}[node.op]
        return clipped((min(ends), max(ends)), node.scalar)


def _is_float(node):
    return isinstance(node.type, Scalar) and node.type.is_float
