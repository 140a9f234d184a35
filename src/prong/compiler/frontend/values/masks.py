"""Let `a[m]` be used without being made.

    as written                               as compiled
    s = (a[m] * b[m]).sum()                  s = fork i < n: s + (a[i] * b[i] if m[i] else 0)
    a[m] += 1                                fork i < n: if m[i]: write a[i], a[i] + 1

A selection is always emitted *packed*, so every use of it is right. Beside it goes a *twin* of the mask's shape, which
holds each selected element at the place that it came from. A use that does not care where an element stands in the
selection, such as a reduction or a store through the same mask, reads the twins instead. Whichever form nothing reads
is dead code, and twins fuse away like any other temporary.

Twins are kept by IR value and are never written again, so no later write to the array, to the mask or to the selection
can make one stale.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from prong.compiler.builder.builder import Builder
from prong.compiler.frontend.values.model import Parts
from prong.compiler.frontend.values.views import Elementwise, Index
from prong.compiler.ir.nodes import Node, Var, const, value_of, variables_in
from prong.compiler.ir.queries import used_in, walk
from prong.compiler.ir.statements import Alloc, Block, Call, Check, Read
from prong.compiler.ir.types import I64

_LONGEST_CHAIN = 4  # of twins made from twins; a longer computation is worth packing its operands for


class Twin(NamedTuple):
    array: Node
    depth: int


@dataclass(eq=False)
class Mask:
    written: Elementwise  # as the program gave it
    flags: Elementwise  # the same elements, in memory
    block: Block  # where it was counted
    count: Node
    words: Node  # an array of its flags, 64 to a word
    starts: Node  # an array: for each word, where its elements start in a selection
    twins: dict[Node, Twin] = field(default_factory=dict)  # by the packed value


@dataclass(frozen=True)
class Spread:
    """A packed expression, as a function of the place in the mask. It is unspecified where the mask is false."""

    mask: Mask
    element: Callable[[Index], Parts]
    depth: int


def are_equal(builder: Builder, a: Elementwise, b: Elementwise) -> bool:
    """Whether two expressions of one shape surely have the same elements."""
    index = tuple(Var(I64) for _ in a.shape)
    with builder.nested():
        return a.element(index) == b.element(index)


def spread(builder: Builder, masks: Mapping[Node, Mask], packed: Elementwise) -> Spread | None:
    """None unless each element needs nothing but the same element of selections by one mask, and cannot raise."""
    mask = masks.get(packed.shape[0]) if len(packed.shape) == 1 else None
    if mask is None:
        return None

    def redirected(place: Index) -> tuple[Block, Parts, list[Twin], Var]:
        rank_in_selection, twins = Var(I64), []
        with builder.nested() as block:
            parts = packed.element((rank_in_selection,))
        for read in walk(block):
            if isinstance(read, Read) and read.array in mask.twins and read.index[0] is rank_in_selection:
                twins.append(twin := mask.twins[read.array])
                read.array, read.index = twin.array, (*place, *read.index[1:])
        return block, parts, twins, rank_in_selection

    def element(place: Index) -> Parts:
        """Only the reads that are always in bounds are made where the mask is false."""
        start = Var(I64).id
        block, parts, twins, _ = redirected(place)
        arrays = {twin.array for twin in twins}
        safe = [s for s in block if isinstance(s, Read) and (s.array in arrays or _is_at_fixed_place(s))]
        builder.block += safe
        guarded = [statement for statement in block if statement not in safe]
        pairs: list[tuple[Node, Node]] = [(part, const(0, part.scalar)) for part in parts]
        return tuple(builder.join(mask.flags.element(place)[0], guarded, [], pairs, start))

    block, parts, twins, rank_in_selection = redirected(tuple(Var(I64) for _ in mask.flags.shape))
    if not twins or rank_in_selection in variables_in([*used_in(block), *parts]):
        return None
    if any(isinstance(statement, Check | Call | Alloc) for statement in walk(block)):
        return None
    return Spread(mask, element, 1 + max(twin.depth for twin in twins))


def _is_at_fixed_place(read: Read) -> bool:
    return all(value_of(size) is not None for size in (*read.index, *getattr(read.array.type, "shape", [read.array])))


def add_twin(builder: Builder, packed: Node, elements: Spread, name: str) -> None:
    """Record that the array value `packed` holds these elements, at the places that their mask selects."""
    if elements.depth > _LONGEST_CHAIN:
        return
    shape, pair = elements.mask.flags.shape, packed.array.shape[1:]

    def put(place: Index, values: list[Node]) -> list[Node]:
        (twin,) = values
        for k, part in enumerate(elements.element(place)):
            twin = builder.write(twin, (*place, *(const(k) for _ in pair)), part)
        return [twin]

    empty = builder.alloc(packed.array.element, shape + pair, f"{name}.spread")
    names = [f"{name}.spread[{axis}]" for axis in range(len(shape))]
    (twin,) = builder.loop(shape, names, [empty], put, independent=True)
    elements.mask.twins[packed] = Twin(twin, elements.depth)
