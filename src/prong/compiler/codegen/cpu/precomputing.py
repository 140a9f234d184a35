"""In a cooperation, let lanes share the costly part of a loop that depends on the key alone, when the rest does not.

    before                                   after
    fork r < n:                              for each strip of r:
        w = sqrt(a[key, r])                      fork r in the strip, on lanes: held[r] = sqrt(a[key, r])
        s = s + w / (own - r)                    fork r in the strip: s = s + held[r] / (own - r)

This file makes the plan, and `vectorizer.py` emits it. The loop must be straight, and only load, check and compute. Its
checks all go to the first part, so none may differ between lanes.
"""

from dataclasses import dataclass, replace

from prong.compiler.analysis.lanes import natural_lanes
from prong.compiler.analysis.uniformity import Uniformity
from prong.compiler.codegen.common import data_of
from prong.compiler.ir.loops import Fork
from prong.compiler.ir.nodes import Node
from prong.compiler.ir.ops import OPS
from prong.compiler.ir.placed import Let, Load
from prong.compiler.ir.statements import Block, Check, Statement

STRIP = 256  # iterations: a multiple of any number of lanes
_MOST_HELD = 8
_CYCLES_TO_HOLD = 4  # a value is worth holding if it saves more


@dataclass(frozen=True)
class Precomputation:
    first: Fork  # on lanes
    held: list[Node]  # what it computes for the second
    second: Fork


def precomputation_for(statement: Statement, uniformity: Uniformity, vector_bytes: int) -> Precomputation | None:
    if not (isinstance(statement, Fork) and statement.dim.is_spread) or uniformity.is_divergent(statement):
        return None
    if not all(isinstance(inner, Let | Load | Check) for inner in statement.body):
        return None
    checks: Block = [inner for inner in statement.body if isinstance(inner, Check)]
    own, costly = _classify(statement, uniformity)
    checked = [operand for check in checks for operand in check.operands]
    ends = [carry.next for carry in data_of(statement)]
    users = [*ends, *(operand for inner in statement.body if _value_of(inner) in own for operand in inner.operands)]
    held = [node for node in dict.fromkeys(users) if node in costly]
    if not own.isdisjoint(checked) or not 0 < len(held) <= _MOST_HELD or not all(n.scalar.is_float for n in held):
        return None
    first, second = _slice(statement.body, [*held, *checked], [], checks), _slice(statement.body, ends, held, [])
    if _cost(statement.body) - _cost(second) <= _CYCLES_TO_HOLD * len(held):
        return None
    lanes = natural_lanes(replace(statement, body=first), vector_bytes)
    on_lanes = replace(statement, carries=[], body=first, dims=(replace(statement.dim, lanes=lanes),))
    return Precomputation(on_lanes, held, replace(statement, body=second))


def _value_of(statement: Statement) -> Node | None:
    return statement.node if isinstance(statement, Let) else statement.result if isinstance(statement, Load) else None


def _classify(fork: Fork, uniformity: Uniformity) -> tuple[set[Node], set[Node]]:
    """The values that belong to one lane or go round the loop, and the others that follow a costly operation."""
    own: set[Node] = {carry.param for carry in data_of(fork)}
    costly: set[Node] = set()
    for statement in fork.body:
        own.update(filter(uniformity.is_varying, statement.operands))
        if (value := _value_of(statement)) is None:
            continue
        if not own.isdisjoint(statement.operands):
            own.add(value)
        elif not costly.isdisjoint(statement.operands) or (value.args and OPS[value.op].cost > _CYCLES_TO_HOLD):
            costly.add(value)
    return own, costly


def _slice(body: Block, roots: list[Node], given: list[Node], checks: Block) -> Block:
    """These checks, and the statements that compute the roots from what is given."""
    needed, kept = {*roots}, []
    for statement in reversed(body):
        if statement in checks or ((value := _value_of(statement)) in needed and value not in given):
            needed.update(statement.operands)
            kept.append(statement)
    return kept[::-1]


def _cost(block: Block) -> int:
    return sum(OPS[statement.node.op].cost for statement in block if isinstance(statement, Let))
