"""Which arrays are written: at all, and wholly. A transfer can be left out in either extreme."""

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.dependence import accesses_in
from prong.compiler.analysis.ranges import Facts
from prong.compiler.ir import fold, polynomial
from prong.compiler.ir.function import byte_offset, c_strides
from prong.compiler.ir.loops import Dim, Fork, Loop, While
from prong.compiler.ir.nodes import Node, is_collection
from prong.compiler.ir.queries import used_in, walk
from prong.compiler.ir.statements import Block, Call, If, Statement, Write


def overwrites_all(nest: Statement, buffer: Node, buffers: Buffers, facts: Facts) -> bool:
    """Whether it writes every element and reads none, so that what the array held does not matter."""
    family = buffers.family(buffer)
    own = [access for access in accesses_in([nest]) if buffers.family(access.array) is family]
    mentioned = {buffers.identity(a) for a in used_in([nest]) if is_collection(a) and buffers.family(a) is family}
    is_plain = isinstance(nest, Fork) and mentioned == {buffer} and not any(isinstance(s, While) for s in walk([nest]))
    if not is_plain or not all(access.is_write and access.index is not None for access in own):
        return False
    type_ = buffer.array
    for access in own:
        dims = [guard for guard in access.guards if isinstance(guard, Dim)]
        if len(dims) != len(access.guards) or access.index is None:
            continue
        extents: dict[Node, Node] = {dim.index: dim.extent for dim in dims}
        axes = zip(access.index, type_.shape, strict=True)
        if extents.keys() == {*access.index} and len(dims) == len(access.index):
            if all(facts.equal(extents[at], extent) for at, extent in axes):
                return True
        elif len(dims) == 1 and type_.strides == c_strides(type_.shape, type_.element.size):
            rest = polynomial.of(byte_offset(buffer, access.index)) - polynomial.of(dims[0].index) * type_.element.size
            if rest.value == 0 and facts.equal(dims[0].extent, fold.product(type_.shape)):
                return True
    return False


def may_be_written(block: Block, buffers: Buffers) -> set[Node]:
    """The buffers that are written, under their own name, one to which they are passed on, or a view's."""
    sources = {buffers.identity(view): list(lenders) for view, lenders in buffers.lenders.items()}
    pending: list[Node] = []
    for statement in walk(block):
        if isinstance(statement, If):
            pairs = [(merge.result, side) for merge in statement.merges for side in (merge.if_true, merge.if_false)]
        elif isinstance(statement, Loop):
            pairs = [(c.param, side) for c in statement.carries for side in (c.init, c.next)]
            pairs += [(carry.result, carry.param) for carry in statement.carries]
        else:
            pairs = []
            pending += statement.consumes if isinstance(statement, Write | Call) else ()
        for result, side in pairs:
            sources.setdefault(buffers.identity(result), []).append(side)
    written: set[Node] = set()
    while pending:
        if (buffer := buffers.identity(pending.pop())) not in written:
            written.add(buffer)
            pending += sources.get(buffer, ())
    return written
