"""The tiles in which a matrix product goes to BLAS. They depend on the sizes alone, and so does the rounding."""

from collections.abc import Callable, Sequence

from prong.compiler.builder.builder import Builder, Index
from prong.compiler.ir.fold import product, select
from prong.compiler.ir.function import unravel
from prong.compiler.ir.nodes import Node, const
from prong.compiler.ir.types import CUDA, F64

BLAS_LIMIT = 2**31 - 1
_HEIGHT, _WIDTH = 256, 1024
_FEWEST_TILES, _LEAST_HEIGHT, _TERMS_TO_SHARE = 2, 48, 2.0**21  # a product that would be one tile is cut, for threads

Tile = Callable[[Node, Index, Index, Index], Sequence[Node]]  # (result, batch index, corner, shape) -> next result


def even_tiles(extent: Node, size: Node) -> tuple[Node, Node]:
    """How many tiles of about this size cover the extent, and their even size."""
    count = (extent + (size - 1)) // size
    count += (count.eq(3) | count.eq(5)).cast(count.scalar)  # so few would leave threads idle at the end
    return count, (extent + count - 1) // count.max(1)


def _tiling(count: Node, rows: Node, columns: Node, depth: Node, device: str) -> tuple[tuple[Node, Node], ...]:
    """For the rows and for the columns, the number of tiles and their size. The GPU takes each product whole."""
    if device == CUDA:
        return (rows.min(1), rows), (columns.min(1), columns)
    across = even_tiles(columns, const(_WIDTH))
    terms = product([size.cast(F64) for size in (rows, columns, depth)], F64)
    is_scarce = (count * across[0] < _FEWEST_TILES) & (terms >= _TERMS_TO_SHARE)
    lower = ((rows + (_FEWEST_TILES - 1)) // _FEWEST_TILES).max(_LEAST_HEIGHT).min(_HEIGHT)
    return even_tiles(rows, select(is_scarce, lower, const(_HEIGHT))), across


def product_tiles(
    builder: Builder, result: Node, batch: Index, sizes: Index, name: str, tile: Tile, device: str
) -> Node:
    """One loop over all the tiles, so that threads share them whatever the shape. `sizes` are m, n and k."""
    rows, columns, depth = sizes
    (down, height), (across, width) = _tiling(product(batch), rows, columns, depth, device)
    extents = (*batch, down, across)

    def body(position: Index, carried: list[Node]) -> Sequence[Node]:
        *at, row, column = unravel(position[0], extents)
        row, column = row * height, column * width
        shape = height.min(rows - row).max(0), width.min(columns - column).max(0)
        return tile(carried[0], tuple(at), (row, column), shape)

    return builder.loop([product(extents)], [name], [result], body, independent=True)[0]
