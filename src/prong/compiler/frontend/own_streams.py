"""Free a loop in which each iteration draws from a generator of its own.

    for rng in spawned:                      if no two of `spawned` share a state:
        out[k] = simulate(rng)                   independent fork k: ...
                                             else: fork k: ...

All the generators' states are one region, which the dependence test cannot look into. It need not, if every draw is
from the item of one list that the iteration's number picks, and the items differ.
"""

from dataclasses import replace

from prong.abi import streams
from prong.abi.heap import WORD
from prong.abi.objects import types
from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.reductions import classify
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.frontend.library.random.streams import GENERATOR, LEGACY, have_distinct_states
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.heap import objects, spaces
from prong.compiler.frontend.values.model import HeapObject, Static, Value
from prong.compiler.frontend.values.numbers import truth
from prong.compiler.frontend.values.views import values_under
from prong.compiler.ir import polynomial
from prong.compiler.ir.callees import is_call
from prong.compiler.ir.loops import Fork, Role
from prong.compiler.ir.nodes import Node, is_collection
from prong.compiler.ir.queries import walk
from prong.compiler.ir.statements import If, Merge, Read


def free(context: Context, items: Value, drawn_from: set[Node]) -> None:
    """The fork over `items` has just been emitted. `drawn_from` are the addresses of the generators that it uses."""
    builder, fork = context.builder, context.builder.block[-1] if context.builder.block else None
    if len(drawn_from) != 1 or not isinstance(fork, Fork) or any(map(is_call, walk(fork.body))):
        return
    candidates = values_under([items, *context.frame.locals.values()])
    generators = next((own for own in candidates if _gives(context, own, fork, *drawn_from)), None)
    others = [carry for carry in fork.carries if carry.result is not context.scope.get(context.space(spaces.STREAMS))]
    if generators is None or len(others) == len(fork.carries):
        return
    if not classify(replace(fork, carries=others), context.facts).is_independent:
        return
    builder.block.pop()
    are_distinct = truth(context, context.call(Static(have_distinct_states), [generators], {}))
    with builder.nested() as in_turn, (rewriter := Rewriter(builder)).renaming("~shared", Role.REMAINDER):
        rewriter.statement(fork)
    carries = [replace(carry, result=carry.result.fresh()) for carry in fork.carries]
    merges = [
        Merge(old.result, new.result, rewriter.node(old.result)) for old, new in zip(fork.carries, carries, strict=True)
    ]
    builder.emit(If(are_distinct, [replace(fork, carries=carries, independent=True)], in_turn, merges))


def _gives(context: Context, held: Value, fork: Fork, address: Node) -> bool:
    """Whether it is a list of NumPy's generators that the fork leaves alone, and reads this one from by its index."""
    if not (isinstance(held, HeapObject) and held.cls in (list, tuple)):
        return False
    match objects.type_of(context, held).slot("item"):
        case (types.OpaqueCase(cls),) if streams.kind_of(cls) in (GENERATOR, LEGACY):
            pass
        case _:
            return False
    reads = {statement.result: statement for statement in walk(fork.body) if isinstance(statement, Read)}
    buffers = Buffers([fork])
    unchanged = {carry.init for carry in fork.carries if is_collection(carry.init) and carry.next is carry.param}
    header, entries = (context.scope.get(spaces.space_of(context, held, part)) for part in ("header", "entries"))
    if address not in reads or buffers.identity(reads[address].array) is not entries or entries not in unchanged:
        return False
    step, rest = polynomial.of(reads[address].index[0]).split(fork.dim.index)
    data, place = rest.node(), held.address + objects.type_of(context, held).offset("data") * WORD
    if data in reads:
        is_its_data = buffers.identity(reads[data].array) is header and reads[data].index[0] is place
        return step.value == WORD and is_its_data and header in unchanged
    return step.value == WORD and data is context.builder.known_element(header, (place,), data.scalar)
