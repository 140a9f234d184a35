"""The object heap as the IR sees it: a region for each kind of word that can be told from the others by type.

Each field of each type has one, and so have a container's header and its entries. So a loop that only reads a tree
carries nothing, and a store into a list does not disturb the length that was loaded.
"""

from collections.abc import Hashable

from prong.abi import heap
from prong.abi.objects import types
from prong.compiler.frontend.values import cells, intrinsics
from prong.compiler.frontend.values.constants import integer
from prong.compiler.frontend.values.context import ARRAYS, Context
from prong.compiler.frontend.values.control import choose
from prong.compiler.frontend.values.model import HeapObject, Number, Static, Text
from prong.compiler.frontend.values.views import Root
from prong.compiler.ir.fold import select
from prong.compiler.ir.nodes import ZERO, Node, const
from prong.compiler.ir.statements import Alloc, Call
from prong.compiler.ir.types import I64, MAX_EXTENT, Scalar

ALLOCATOR, TEXT, IMAGE = "allocator", "text", "image"
STREAMS = "streams"  # the states of random generators
LENGTH = (0, MAX_EXTENT)
_FINE_SIZES = 256  # up to here there is a size class for each granule, and then one for each step of this size


def space_of(context: Context, held: HeapObject, part: str) -> Root:
    return context.space((context.knowledge.types.find(held.type), part))


def type_of(key: Hashable) -> int | None:
    """Of the objects that a space is a part of."""
    return key[0] if isinstance(key, tuple) and key != ARRAYS else None


def declare(context: Context) -> None:
    """At the end of an attempt, when it is known which of them Python sees. A store into any other may be dead."""

    def is_seen(key: Hashable) -> bool:
        number = type_of(key)
        return key not in (ALLOCATOR, IMAGE) if number is None else types.SEEN in context.knowledge.types[number].traits

    spaces = context.spaces.items()
    context.function.body[:0] = (
        Call((own,), "absolute", ()) if is_seen(key) else Alloc(own) for key, (_, own) in spaces
    )


def load(
    context: Context, space: Root, address: Node, type_: Scalar = I64, bounds: tuple[int, int] | None = None
) -> Node:
    return context.builder.read(context.scope.get(space), (address,), type_, bounds)


def store(context: Context, space: Root, address: Node, word: Node) -> None:
    context.written_sites |= space.sites
    context.update(space, context.builder.write(context.scope.get(space), (address,), word))


def base(context: Context) -> Node:
    return context.at_entry("object_heap")


def constant_text(context: Context, text: str) -> Text:
    return Text(context.at_entry("text", value=text), const(len(text)))


def allocate(context: Context, size: Node, has_pointers: bool) -> Node:
    """The address of a block of at least so many bytes. One that may hold addresses is all zeros."""
    size = size.max(1)
    is_fine, granules = size <= _FINE_SIZES, (size + (heap.GRANULE - 1)) // heap.GRANULE
    steps = (size + (_FINE_SIZES - 1)) // _FINE_SIZES
    coarse = select(size <= heap.LARGEST_SMALL, steps + (_FINE_SIZES // heap.GRANULE - 1), ZERO)
    size_class = select(is_fine, granules, coarse) + heap.SIZE_CLASSES * has_pointers
    size = select(is_fine, granules * heap.GRANULE, steps * _FINE_SIZES)
    allocator, place = context.space(ALLOCATOR), base(context) + heap.CURSORS + size_class * heap.CURSOR_BYTES
    cursor, limit = (load(context, allocator, place + offset) for offset in (0, heap.WORD))
    with cells.kept(context):
        address = choose(
            context,
            size <= limit - cursor,
            lambda: integer(cursor),
            lambda: context.call(Static(intrinsics.refill), [integer(size_class), integer(size)], {}),
        )
    assert isinstance(address, Number)
    store(context, allocator, place, address.node + size)
    return address.node
