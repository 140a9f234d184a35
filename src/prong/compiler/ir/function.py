"""A whole function: the unit that passes work on."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from prong.compiler.ir import polynomial
from prong.compiler.ir.fold import all_of, product
from prong.compiler.ir.nodes import TRUE, ZERO, ArrayType, Node, Var, const
from prong.compiler.ir.statements import Block
from prong.compiler.ir.types import Scalar
from prong.errors import Span

# values: arrays are values. buffers: after `gcm`. threaded: after `add-mem`.
Stage = Literal["values", "buffers", "threaded"]


@dataclass(frozen=True)
class Copy:
    """A copy that the compiler added, for the report."""

    span: Span
    why: str
    in_loop: bool


@dataclass(frozen=True)
class Transfer:
    """A copy of an array from one device to the other, for the report."""

    span: Span
    array: str
    to: str
    in_loop: bool
    in_branch: bool  # of the nearest loop, so perhaps not in every iteration


@dataclass(eq=False)
class Function:
    name: str
    params: list[Var]
    body: Block
    returns: list[Node]
    assumptions: list[Node] = field(default_factory=list)  # over scalar parameters; the caller tests them
    stage: Stage = "values"
    threads: Var | None = None  # from `gcm` on, the thread count: an implicit parameter
    arena_bytes: Node = ZERO
    gpu_arena_bytes: Node = ZERO
    gpu_arguments: list[Var] = field(default_factory=list)  # until `gcm`, the arguments that are in the GPU's memory
    read_only: list[Var] = field(default_factory=list)  # until `gcm`, the arguments that no transfer may write
    mem_in: tuple[Var, ...] = ()
    mem_out: tuple[Var, ...] = ()
    callees: list["Function"] = field(default_factory=list)  # of the entry alone: all that any `call` names
    is_callee: bool = False
    is_runtime: bool = False  # a callee of the library's, whose loops are not scheduled
    # For the report alone; the text form leaves them out.
    copies: list[Copy] = field(default_factory=list)
    transfers: list[Transfer] = field(default_factory=list)
    notes: list[tuple[Span, str]] = field(default_factory=list)  # on what the loops do not show
    chains: list[list[str]] = field(default_factory=list)
    rewrites: Counter[str] = field(default_factory=Counter)  # by pass, wherever it was called from

    @property
    def inputs(self) -> list[Var]:
        return [*self.params, *(() if self.threads is None else (self.threads,)), *self.mem_in]

    @property
    def with_callees(self) -> list["Function"]:
        return [self, *self.callees]

    def apply_to_all(self, run: Callable[["Function"], object]) -> None:
        """Run a pass on this function and on each callee."""
        for member in self.with_callees:
            run(member)

    def note_on_host(self, span: Span, why: str) -> None:
        self.notes.append((span, f"runs on the CPU, because {why}"))

    def assume(self, condition: Node) -> None:
        if condition != TRUE and condition not in self.assumptions:
            self.assumptions.append(condition)


def c_strides(shape: tuple[Node, ...], item_size: int) -> tuple[Node, ...]:
    return tuple(product([const(item_size), *shape[axis + 1 :]]) for axis in range(len(shape)))


def byte_offset(array: Node, index: Sequence[Node]) -> Node:
    """Where an element is in its array's buffer. Multiplied out, so that a loop index's stride can be read off."""
    if not isinstance(array.type, ArrayType):
        return index[0]
    terms = (polynomial.of(at) * polynomial.of(stride) for at, stride in zip(index, array.type.strides, strict=True))
    return sum(terms, polynomial.of(ZERO)).node()


def unravel(position: Node, shape: tuple[Node, ...]) -> tuple[Node, ...]:
    """The index of a position in C order. With no `%`, the divisions cancel in the address of a dense array."""
    index = []
    for extent in shape[:0:-1]:
        quotient = position // extent
        index.append(position - quotient * extent)
        position = quotient
    return (position, *index[::-1]) if shape else ()


def is_within(array: Node, index: Sequence[Node]) -> Node:
    return all_of((at >= 0) & (at < extent) for at, extent in zip(index, array.array.shape, strict=True))


def dense(element: Scalar, shape: tuple[Node, ...]) -> ArrayType:
    """The type of a C-ordered array."""
    return ArrayType(element, shape, c_strides(shape, element.size))
