"""Stacks of matrix products: how they are shared among blocks, and their kernels. The code is in `prelude.cuh`."""

from prong.compiler.analysis.gpu import BLOCK
from prong.compiler.codegen.cuda.kernel import Printer
from prong.compiler.ir import fold
from prong.compiler.ir.fold import ceil_div
from prong.compiler.ir.loops import Fork
from prong.compiler.ir.nodes import ZERO, Node, Var, const
from prong.compiler.ir.statements import Call
from prong.compiler.ir.types import CUDA, F64, I64, SCALARS, PointerType
from prong.target.gpu import Gpu

_TILE, _MOST_TILES = 64, 4096  # for each product at once
_SHORTEST_PART = 128  # terms, which take about as long as a launch
_TERMS_FOR_CUBLAS = 2.0**24
BLOCKS_TO_ADD_A_TILE = _TILE**2 // BLOCK

# The host binds these for the kernels.
PARTIALS, PARTS = Var(PointerType(CUDA), "partials"), Var(I64, "parts")


class Stack:
    def __init__(self, fork: Fork, gpu: Gpu) -> None:
        self.call = call = next(statement for statement in fork.body if isinstance(statement, Call))
        # The launch is sized for the first of the stack. The kernels are right for any other too.
        m, n, k = (fold.substitute(size, {fork.dim.index: ZERO}) for size in call.named("m n k"))
        self.suits_cublas = fold.product([size.cast(F64) for size in (m, n, k)], F64) >= _TERMS_FOR_CUBLAS
        self.tiles: Node = (ceil_div(m, _TILE) * ceil_div(n, _TILE)).min(_MOST_TILES).max(1)
        blocks = self.tiles * fork.dim.extent.max(1)
        # Each tile's sums are cut until half of the GPU is full, which is all that their registers allow.
        self.parts = ceil_div(const(gpu.resident_threads // (2 * BLOCK)), blocks).min(k // _SHORTEST_PART).max(1)
        self.partial_bytes = blocks * self.parts * (_TILE**2 * SCALARS[call.attributes["element"]].size)


class Multiplying(Printer):
    def _call(self, call: Call) -> None:
        self._run("multiply", call, "c a b", "m n k c_step a_step b_step a_transposed b_transposed")

    def _run(self, routine: str, call: Call, matrices: str, numbers: str) -> None:
        source, element = self.source, call.attributes["element"]
        starts = (" + ".join(source.values(call.named(f"{name} {name}_offset"))) for name in matrices.split())
        arguments = [f"({element}*){source.value(PARTIALS)}", source.value(PARTS)]
        arguments += [*(f"({element}*)({start})" for start in starts), *source.values(call.named(numbers))]
        source.line(f"prong::{routine}<{element}>({', '.join(arguments)});")


class AddingParts(Multiplying):
    def _call(self, call: Call) -> None:
        self._run("add_parts", call, "c", "m n c_step")
