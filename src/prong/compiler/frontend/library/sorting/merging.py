"""A stable sort with a thread for each element, for the GPU.

Each pass merges neighbouring runs of a row. An element's place is its place in its own run, plus how many of the other
run's come before it, which a binary search tells. So a pass is one free loop, and a sort takes log2(n) of them.
"""

from collections.abc import Sequence

from prong.compiler.frontend.library.sorting.searching import bit_length, count_before, sorts_before
from prong.compiler.frontend.values import arrays
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.views import Array, Index
from prong.compiler.ir import fold
from prong.compiler.ir.nodes import ONE, Node


def merge_rows(context: Context, keys: Array, *followers: Array) -> None:
    """Sort the keys along their last axis, and move the followers with them. All are outside regions."""
    here, name = (keys, *followers), f"{context.name}.sort"
    with context.outside_regions():
        there = [context.new_array(array.dtype, array.shape) for array in here]
    roots = [array.root for array in (*here, *there)]

    def there_and_back(at: Index, carried: list[Node]) -> list[Node]:
        for root, value in zip(roots, carried, strict=True):
            context.update(root, value)
        width = fold.apply("shl", ONE, 2 * at[0])
        _merge(context, here, there, width, f"{name}.there")
        _merge(context, there, here, 2 * width, f"{name}.back")  # past the row's length, it is a copy
        return [context.scope.get(root) for root in roots]

    rounds = (bit_length(keys.shape[-1].max(1) - 1) + 1) // 2
    finals = context.builder.loop([rounds], [name], [*map(context.value_to_update, (*here, *there))], there_and_back)
    for root, value in zip(roots, finals, strict=True):
        context.update(root, value)


def _merge(context: Context, sources: Sequence[Array], targets: Sequence[Array], width: Node, name: str) -> None:
    keys, length = sources[0], sources[0].shape[-1]

    def place_one(at: Index, carried: list[Node]) -> list[Node]:
        *row, k = at
        key, own_start = arrays.read_element(context, keys, at).parts, k & -width
        other_start = (own_start ^ width).min(length)

        def comes_first(offset: Node) -> Node:
            entry = arrays.read_element(context, keys, (*row, other_start + offset)).parts
            return fold.select(other_start < own_start, ~sorts_before(key, entry), sorts_before(entry, key))

        place = (k & ~width) + count_before(context, width.min(length - other_start), comes_first)
        for source, target, value in zip(sources, targets, carried, strict=True):
            context.update(target.root, value)
            arrays.write_element(context, target, (*row, place), arrays.read_element(context, source, at).parts)
        return [context.scope.get(target.root) for target in targets]

    names, before = [f"{name}[{axis}]" for axis in range(len(keys.shape))], [*map(context.value_to_update, targets)]
    after = context.builder.loop(keys.shape, names, before, place_one, independent=True)
    for target, value in zip(targets, after, strict=True):
        context.update(target.root, value)
