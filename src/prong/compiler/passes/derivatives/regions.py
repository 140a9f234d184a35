"""Give the floats in regions an array for a twin, since an address has no tangent or adjoint.

    before                                   after
    heap = write(heap[a], x)                 heap = write(heap[a], x); cells[cell of a] = x
    y = read(heap[b])                        y = read(heap[b]), with the derivative of cells[cell of b]

No region is active after this. Each access is a *site*, whose cell is found from the log that `recording` makes.
An integer is treated as the bits of a float, which it may be when a list is moved word by word.
"""

from collections.abc import Callable
from functools import partial

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.builder.builder import Builder, Index
from prong.compiler.ir import derivatives
from prong.compiler.ir.fold import apply
from prong.compiler.ir.function import Function, byte_offset
from prong.compiler.ir.nodes import Node, Var, const, holds_floats, is_region
from prong.compiler.ir.queries import walk
from prong.compiler.ir.statements import Alloc, Bind, Block, Call, Read, Statement, Write
from prong.compiler.ir.types import F64, I64, MAX_EXTENT, Scalar
from prong.compiler.passes.derivatives import shadows
from prong.compiler.passes.derivatives.activity import IN_A_REGION, Activity, refuse
from prong.compiler.passes.derivatives.program import Program
from prong.compiler.passes.derivatives.slicing import Step, Weaver

_WORD, _ADDRESS_BITS = 8, 52


class Cells:
    def __init__(self, function: Function, activity: Activity, program: Program) -> None:
        """It changes the function, if that has an active region."""
        self._activity, self._program, self._buffers = activity, program, Buffers(function.body)
        self.sites: set[Statement] = set()  # each binds a key, in whose place the twin gets the number of its cell
        self.count = Var(I64, "cells", (0, MAX_EXTENT))
        self._regions: dict[Node, int] = {}
        self._widths: dict[Node, int] = {}
        self._fresh = {own.result for own in walk(function.body) if isinstance(own, Alloc)}
        steps: dict[Statement, Step] = {
            own: partial(self._step, own) for own in walk(function.body) if self._is_access(own)
        }
        if steps:
            first = Builder()
            cells = shadows.zeros(first, F64, (self.count + 1,), "cells")
            function.body = (
                first.block + Weaver(None, steps, replaces=True, is_serial=True).block(function.body, [cells])[0]
            )

    def _is_access(self, statement: Statement) -> bool:
        values = (*statement.operands, *statement.results)
        is_active = self._activity.holds(statement) and any(is_region(own) and own in self._activity for own in values)
        return is_active and not (statement.blocks or derivatives.has_rule(statement, self._activity.level))

    def _step(self, access: Statement, values: list[Node]) -> tuple[Block, list[Node]]:
        builder, (cells,) = Builder(), values
        builder.span = access.span
        site = partial(self._site, builder, access.operands[0])
        match access:
            case Read(result, _, (address,)):
                self._require_one_width(access, result.scalar)
                builder.block.append(Read(plain := result.fresh(), access.array, access.index, span=access.span))
                self._with_derivative(builder, result, plain, builder.read(cells, site(address)))
            case Write(_, _, (address,), value):
                builder.block.append(access)
                if value in self._activity:
                    self._require_one_width(access, value.scalar)
                cells = builder.write(cells, site(address), self._as_float(value))
            case Call(callee="adopt"):
                cells = self._adopt(builder, access, cells, site)
            case Call(callee="native") if access.attributes["routine"] in ("memmove", "memset"):
                builder.block.append(access)
                cells = _moved(builder, access, cells, site)
            case _:
                refuse(access, IN_A_REGION)
        return builder.block, [cells]

    def _site(self, builder: Builder, region: Node, address: Node) -> Index:
        """Memory that is freed may come to another region, so the key tells regions apart."""
        number = self._regions.setdefault(self._buffers.family(region), len(self._regions))
        site = Bind(Var(I64, "cell"), address + (number << _ADDRESS_BITS), span=builder.span)
        builder.block.append(site)
        self.sites.add(site)
        return (site.result.max(0).min(self.count),)

    def _require_one_width(self, access: Statement, type_: Scalar) -> None:
        width = self._widths.setdefault(self._buffers.family(access.operands[0]), type_.size)
        if width != type_.size or not (type_.is_float or width == _WORD):
            refuse(access, "is kept in memory that holds numbers of another width too", "give them all one dtype")

    def _as_float(self, value: Node) -> Node:
        if value not in self._activity:
            return const(0, F64)
        return value.cast(F64) if value.scalar.is_float else apply("reinterpret", value.cast(I64))

    def _with_derivative(self, builder: Builder, result: Var, plain: Node, cell: Node) -> None:
        number = plain if plain.scalar.is_float else apply("reinterpret", plain.cast(I64))
        seed, marked, rule = Var(number.type), Var(number.type), f"same_{number.scalar.bits}"
        self._program.functions[rule] = Function(rule, [seed], [], [seed], is_callee=True)
        attributes = {"level": self._activity.level, "rule": rule, "inputs": 1, "hidden": 0, "refusal": ""}
        builder.emit(Call((marked,), "derivative", (number, cell.cast(number.scalar)), attributes))
        builder.emit(Bind(result, marked if number is plain else apply("reinterpret", marked).cast(result.scalar)))

    def _adopt(self, builder: Builder, call: Call, cells: Node, site: Callable[[Node], Index]) -> Node:
        array, address = call.arguments[1], call.outputs[1]
        copy = shadows.dense_copy(builder, array) if array in self._activity else None
        builder.block.append(call)
        if copy is None and (not holds_floats(array) or array in self._fresh):
            return cells
        self._require_one_width(call, array.array.element)

        def put(at: Index, values: list[Node]) -> list[Node]:
            value = const(0, F64) if copy is None else builder.read(copy, at).cast(F64)
            return [builder.write(values[0], site(address + byte_offset(array, at)), value)]

        return builder.loop(array.array.shape, [f"cells[{k}]" for k in range(len(array.array.shape))], [cells], put)[0]


def _moved(builder: Builder, call: Call, cells: Node, site: Callable[[Node], Index]) -> Node:
    """The source and the target of a `memmove` may overlap."""
    target, source, size = call.arguments[-3:]
    count = (size // _WORD).max(0)
    moved = shadows.zeros(builder, F64, (count,), "moved")

    def fetch(at: Index, values: list[Node]) -> list[Node]:
        return [builder.write(values[0], at, builder.read(cells, site(source + at[0] * _WORD)))]

    def put(at: Index, values: list[Node]) -> list[Node]:
        return [builder.write(values[0], site(target + at[0] * _WORD), builder.read(moved, at))]

    if call.attributes["routine"] == "memmove":
        (moved,) = builder.loop([count], ["cells.fetch"], [moved], fetch)
    return builder.loop([count], ["cells.put"], [cells], put)[0]
