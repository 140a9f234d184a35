"""Give a matrix product that is written as loops to BLAS.

    before                                   after
    fork i < m: fork j < n:                  t = fork each tile: gemm(a, b)
        s = fork k < p, from s0:             fork i < m: fork j < n:
            s + a[i, k] * b[k, j]                s = s0 + t[i, j]
        ...                                      ...

Legal when the sum may be reordered, both arrays are fixed while the nest runs, every element of the product is in
range, and each array lies as BLAS needs: contiguous along one index, in lines that do not overlap along the other.
"""

from dataclasses import dataclass

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.ranges import Facts
from prong.compiler.builder.builder import Index, depends_on
from prong.compiler.builder.products import BLAS_LIMIT, product_tiles
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir import polynomial
from prong.compiler.ir.function import byte_offset, is_within
from prong.compiler.ir.loops import Dim, Fork
from prong.compiler.ir.nodes import ArrayType, Node, const, is_scalar
from prong.compiler.ir.polynomial import Polynomial
from prong.compiler.ir.queries import defined_in, walk
from prong.compiler.ir.statements import Read, Statement
from prong.compiler.ir.types import F32, F64


@dataclass(frozen=True)
class Operand:
    array: Node
    start: Node  # in bytes, as are the steps
    steps: tuple[Node, Node]  # down its rows, and along them
    leading: Node
    is_transposed: bool


@dataclass(frozen=True)
class Product:
    rows: Fork
    columns: Fork
    depth: Fork
    left: Operand
    right: Operand


def product_in(rows: Fork, columns: Fork, depth: Fork, facts: Facts, buffers: Buffers) -> Product | str:
    """Or why it is not one."""
    inside, dims = defined_in([rows]), (rows.dim, columns.dim, depth.dim)
    if columns not in walk(rows.body) or depth not in walk(columns.body):
        return "the loops are not in one nest, in this order"
    if any(depends_on(dim.extent, inside) or not facts.proves(dim.extent <= BLAS_LIMIT) for dim in dims):
        return "an extent varies, or may exceed the 32 bits of BLAS"
    reads = [statement for statement in depth.body if isinstance(statement, Read)]
    carry = depth.carries[0] if len(depth.carries) == 1 else None
    if carry is None or len(depth.body) != 2 or len(reads) != 2 or not is_scalar(carry.param):
        return f"`{depth.dim.name}` is not one sum of the products of two elements"
    is_float = carry.param.type in (F32, F64) and all(read.result.type is carry.param.type for read in reads)
    if not is_float or carry.next is not carry.param + reads[0].result * reads[1].result:
        return f"`{depth.dim.name}` is not one sum of the products of two floats of its own type"
    if not depth.reorders or depth.pairwise:
        return "the sum must keep its order, or its accuracy"
    for a, b in (reads, reads[::-1]):
        left = _operand(a, rows.dim, depth.dim, inside, facts, buffers)
        right = _operand(b, depth.dim, columns.dim, inside, facts, buffers)
        if left and right:
            return Product(rows, columns, depth, left, right)
    return "its arrays do not lie as the matrices of BLAS do"


def _operand(read: Read, down: Dim, along: Dim, inside: set[Node], facts: Facts, buffers: Buffers) -> Operand | None:
    array, size = read.array, read.result.scalar.size
    if not isinstance(array.type, ArrayType) or array in inside or buffers.is_shared(array):
        return None
    first, rest = polynomial.of(byte_offset(array, read.index)).split(down.index)
    second, start = rest.split(along.index)
    if buffers.may_be_absent(array) or any(depends_on(part.node(), inside) for part in (first, second, start)):
        return None
    with facts.scope():
        for dim in (down, along):
            facts.assume_index(dim.index, dim.extent)
        if not facts.proves(is_within(array, read.index)):
            return None
        for unit, other, extent in ((second, first, along.extent), (first, second, down.extent)):
            if unit.value == size and not any(factor % size for factor in other.terms.values()):
                leading = Polynomial({monomial: factor // size for monomial, factor in other.terms.items()}).node()
                if facts.proves((extent <= leading) & (leading <= BLAS_LIMIT)):
                    return Operand(array, start.node(), (first.node(), second.node()), leading, unit is first)
    return None


class _Reader(Rewriter):
    def __init__(self, outer: Rewriter, product: Product, table: Node) -> None:
        super().__init__(outer.builder)
        self._product, self._table = product, table

    def statement(self, statement: Statement) -> None:
        if statement is not self._product.depth:
            return super().statement(statement)
        product, builder = self._product, self.builder
        (carry,), index = product.depth.carries, self.nodes([product.rows.dim.index, product.columns.dim.index])
        start = self.node(carry.init)
        has_terms = product.depth.dim.extent > 0
        total = builder.branch(has_terms, lambda: [start + builder.read(self._table, tuple(index))], lambda: [start])
        return self.bind([carry.result], total)


def call_library(rewriter: Rewriter, product: Product, device: str) -> list[Node]:
    """The loop over the tiles is named after the sum, with `.tiles`."""
    builder, left, right = rewriter.builder, product.left, product.right
    m, n, k = (builder.facts.refine(fork.dim.extent.max(0)) for fork in (product.rows, product.columns, product.depth))
    element = left.array.array.element
    empty = builder.alloc(element, (m, n), "product")

    def tile(table: Node, _: Index, corner: Index, shape: Index) -> list[Node]:
        (row, column), strides = corner, empty.array.strides
        offsets = [row * strides[0] + column * strides[1]]
        offsets += [left.start + row * left.steps[0], right.start + column * right.steps[1]]
        layout = [n.max(1), left.leading, right.leading, const(left.is_transposed), const(right.is_transposed)]
        arguments = [table, left.array, right.array, *offsets, *shape, k, *layout]
        return [*builder.call("gemm", arguments, [empty.type], "product")]

    def multiplied() -> list[Node]:
        return [product_tiles(builder, empty, (), (m, n, k), f"{product.depth.dim.name}.tiles", tile, device)]

    reader = _Reader(rewriter, product, builder.branch(k > 0, multiplied, lambda: [empty])[0])
    reader.block([product.rows])
    return reader.nodes(product.rows.results)
