"""The copies that would make the accesses of a loop on lanes contiguous, where they repay themselves."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from prong.compiler.analysis.retries import order_for_retries
from prong.compiler.analysis.strides import axis_along, offset_of, size_of, stride_of
from prong.compiler.analysis.uniformity import Uniformity
from prong.compiler.builder.builder import depends_on
from prong.compiler.ir import polynomial
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.nodes import ArrayType, Node, value_of, variables_in
from prong.compiler.ir.queries import defined_in, holds_cooperation, loops_in, walk
from prong.compiler.ir.statements import Read, Statement, Write
from prong.compiler.passes.arrays.packing import blocker_of_packing
from prong.compiler.schedule.model.profile import Profile
from prong.compiler.schedule.model.sizes import Sizes
from prong.compiler.schedule.model.traffic import Traffic
from prong.compiler.schedule.state import State

_REUSE = 3  # uses of each element that repay a copy


@dataclass(frozen=True)
class Copying:
    array: Node
    accesses: tuple[Statement, ...]
    elements: float = 0  # that each iteration copies in and out, if it packs its own row
    transposed: tuple[int, Fork] | None = None  # or else the axis to put last, and the loop before which to do so


def copies_for(profile: Profile, uniformity: Uniformity, state: State, sizes: Sizes, traffic: Traffic) -> list[Copying]:
    fork, buffers = profile.loop, state.editor.buffers
    assert isinstance(fork, Fork)
    uses: dict[Node, dict[Read | Write, float]] = defaultdict(dict)

    def count(own: Profile, times: float) -> None:
        for access in own.accesses:
            uses[buffers.identity(access.array)][access] = times
        for inner in own.inner:
            count(inner, times * inner.trips * inner.odds)

    count(profile, 1)
    found, inside = [], defined_in([fork])
    for array in spoilers(fork, state):
        times = uses.pop(buffers.identity(array))
        found.append(Copying(array, (*times,), 2 * traffic.elements(profile, times)))
    for times in uses.values():
        steps = [uniformity.step(offset_of(access)) for access in times]
        if None in steps or all(
            abs(value_of(step) or 0) in (size_of(a), 0) and value_of(step) is not None
            for a, step in zip(times, steps, strict=True)
            if step is not None
        ):
            continue
        carried = [
            c.init for c in fork.carries if buffers.identity(c.init) is buffers.identity(next(iter(times)).array)
        ]
        array, axes = (
            carried[0] if carried else next(iter(times)).array,
            {axis_along(a, fork.dim.index) for a in times if stride_of(a, fork.dim.index) != 0},
        )
        if array in inside or not isinstance(array.type, ArrayType) or len(axes) != 1 or (axis := axes.pop()) is None:
            continue
        is_too_tall = traffic.comes_by_the_line(sizes.bytes_of(array), traffic.elements(profile, times))
        if not carried and not is_too_tall and (before := _rereader(fork, [*times], axis, state, sizes)):
            found.append(Copying(array, (*times,), transposed=(axis, before)))
        elif len({access.index[axis] for access in times}) == 1:
            elements = traffic.elements(profile, times) * (1 + len(carried))
            if (
                sum(times.values()) >= _REUSE / 2 * elements
                and profile.inner
                and not blocker_of_packing(fork, array, state.editor)
            ):
                found.append(Copying(array, (*times,), elements))
    return found


def spoilers(fork: Fork, state: State) -> list[Node]:
    """The arrays whose updates would spoil a retry, if each iteration can work on a copy of its part of them."""
    if not isinstance(order_for_retries(fork), Statement) or holds_cooperation(fork):
        return []
    identity = state.editor.buffers.identity
    read = {identity(access.array) for access in walk(fork.body) if isinstance(access, Read)}
    arrays = [array for array in fork.consumes if identity(array) in read]
    can_pack = all(isinstance(a.type, ArrayType) and not blocker_of_packing(fork, a, state.editor) for a in arrays)
    return arrays if can_pack and loops_in(fork.body) else []


def _rereader(fork: Fork, reads: Sequence[Read | Write], axis: int, state: State, sizes: Sizes) -> Fork | None:
    """A loop round the fork whose iterations all read the same elements, or under a triangular bound most of them."""
    around = [outer for outer in state.editor.ancestors(fork) if isinstance(outer, Loop)]
    indices = {s.dim.index for s in (*around, *walk([fork])) if isinstance(s, Fork)}
    if not all(v in indices or v.is_known_at_entry for read in reads for v in variables_in(read.index)):
        return None
    for loop in around:
        if not isinstance(loop, Fork) or sizes.trips(loop) < _REUSE:
            continue
        index = loop.dim.index
        is_triangle = loop is around[-1] and polynomial.of(fork.dim.extent).split(index)[0].value in (1, -1)
        stays_put = not any(
            depends_on(at, {index}) for r in reads for k, at in enumerate(r.index) if k != axis or not is_triangle
        )
        # A time loop reads again too, but what it reads is too large to be worth holding twice.
        if (
            stays_put
            and (is_triangle or not state.dependences(loop).blocker)
            and reads[0].array not in defined_in([loop])
        ):
            return loop
    return None
