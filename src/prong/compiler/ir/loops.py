"""The statements that repeat: `while` loops and forks, and the values that they carry."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from prong.compiler.ir.nodes import Node, Var, is_collection
from prong.compiler.ir.statements import Block, Statement

SEQUENTIAL, PARALLEL = "sequential", "parallel"


@dataclass(eq=False)
class Carry:
    """A value that goes round a loop: `param` is `init`, then each `next`; `result` is the last of them.

    In a fork it is a reduction: SEQUENTIAL, PARALLEL (iterations touch disjoint elements) or the name of a monoid.
    """

    init: Node
    param: Var
    next: Node
    result: Var
    reduction: str = SEQUENTIAL


class Role(IntEnum):
    """Why a loop exists. It goes with the loop's name, to every loop that is made from it."""

    MAIN = 0
    COPY = 1  # of a loop in an unrolled body: the report shows only the first
    REMAINDER = 2  # for what is left over, seldom runs or joins parts: the scheduler leaves it alone too
    ONCE = 3  # of one iteration, so that scalar work can be a kernel on the GPU


@dataclass(eq=False)
class Loop(Statement):
    carries: list[Carry]
    body: Block
    reorders: bool = field(default=False, kw_only=True)  # its float reductions may be reordered

    @property
    def is_remainder(self) -> bool:
        return role_of(self) is Role.REMAINDER

    @property
    def params(self) -> Sequence[Var]:
        return [carry.param for carry in self.carries]

    @property
    def results(self) -> Sequence[Var]:
        return [carry.result for carry in self.carries]

    @property
    def blocks(self) -> Sequence[Block]:
        return (self.body,)

    @property
    def consumes(self) -> Sequence[Node]:
        return [carry.init for carry in self.carries if is_collection(carry.init)]


@dataclass(eq=False)
class While(Loop):
    """Runs while `condition`, a node over its params, holds."""

    condition: Node
    name: str = "while"
    why_serial: str = "its trip count is not known when it starts"
    role: Role = Role.MAIN

    @property
    def operands(self) -> Sequence[Node]:
        return [carry.init for carry in self.carries]

    @property
    def yields(self) -> Sequence[Node]:
        return [self.condition, *(carry.next for carry in self.carries)]


@dataclass(frozen=True)
class Dim:
    """One dimension of a fork: `index` counts from 0 to `extent`, which may be negative."""

    index: Var
    extent: Node
    name: str
    parallel: bool = False
    lanes: int = 1
    why_serial: str | None = None
    device: str | None = None  # None: that of the loop round it
    is_spread: bool = False  # in a cooperation, over all the lanes, if they agree on its inputs
    role: Role = Role.MAIN


@dataclass(eq=False)
class Fork(Loop):
    """A counted loop over the product of its dimensions, the last one innermost."""

    dims: tuple[Dim, ...]
    independent: bool = False  # its maker promises that no iteration touches what another writes, but atomically
    pairwise: bool = False  # its float sums must be as accurate as pairwise summation
    grain: Node | None = None  # on threads: the fewest iterations that are worth a thread

    @property
    def dim(self) -> Dim:
        (only,) = self.dims
        return only

    @property
    def params(self) -> Sequence[Var]:
        return [*(dim.index for dim in self.dims), *super().params]

    @property
    def operands(self) -> Sequence[Node]:
        grain = () if self.grain is None else (self.grain,)
        return [*(dim.extent for dim in self.dims), *grain, *(carry.init for carry in self.carries)]

    @property
    def yields(self) -> Sequence[Node]:
        return [carry.next for carry in self.carries]


def role_of(loop: Loop) -> Role:
    assert isinstance(loop, Fork | While)
    return loop.dims[0].role if isinstance(loop, Fork) else loop.role
