"""The tiles in which a matrix product goes to BLAS. They depend on the sizes alone, and so does the rounding."""

from collections.abc import Callable, Sequence

from prong.construct.builder import Builder, Index
from prong.ir.fold import product
from prong.ir.function import unravel
from prong.ir.nodes import Node

BLAS_LIMIT = 2**31 - 1
_HEIGHT, _WIDTH = 256, 1024

Tile = Callable[[Node, Index, Index, Index], Sequence[Node]]  # (result, batch index, corner, shape) -> next result


def _even_tiles(extent: Node, size: int) -> tuple[Node, Node]:
    """How many tiles of about this size cover the extent, and their even size."""
    count = (extent + (size - 1)) // size
    return count, (extent + count - 1) // count.max(1)


def product_tiles(
    builder: Builder,
    result: Node,
    batch: Index,
    rows: Node,
    columns: Node,
    name: str,
    tile: Tile,
) -> Node:
    """One loop over all the tiles, so that threads share them whatever the shape."""
    (down, height), (across, width) = _even_tiles(rows, _HEIGHT), _even_tiles(columns, _WIDTH)
    extents = (*batch, down, across)

    def body(position: Index, carried: list[Node]) -> Sequence[Node]:
        *at, row, column = unravel(position[0], extents)
        row, column = row * height, column * width
        shape = height.min(rows - row).max(0), width.min(columns - column).max(0)
        return tile(carried[0], tuple(at), (row, column), shape)

    return builder.loop([product(extents)], [name], [result], body, independent=True)[0]
