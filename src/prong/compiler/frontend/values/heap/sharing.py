"""Objects that a call is passed, or reads from a global. They are copied to the heap before it, and back after it.

A guard checks that they have the types that were surveyed. It also says which other leaves are inside them, so an
object is never read in place and changed in its copy.
"""

from dataclasses import replace

from prong.abi import heap
from prong.abi.objects import types
from prong.abi.objects.classes import why_not_plain
from prong.abi.objects.survey import Contents
from prong.abi.objects.writing import Sharing
from prong.abi.signature.leaves import Opaque
from prong.compiler.frontend.values.context import ARRAYS, Context, Overlap, Reopen
from prong.compiler.frontend.values.heap import spaces
from prong.compiler.frontend.values.model import Foreign, HeapObject
from prong.compiler.frontend.values.stand_ins import check_result
from prong.compiler.frontend.values.views import leaf_site
from prong.compiler.ir.nodes import Node, Var
from prong.compiler.ir.statements import Read
from prong.compiler.ir.types import I64
from prong.errors import FinalRefusal, NeedsWholeLists

_MOST_WASTE = 8  # items that are copied, for each iteration


def can_be_shared(value: Foreign) -> bool:
    return value.leaf >= 0 and (value.cls in types.CONTAINERS or not why_not_plain(value.cls))


def shared(context: Context, value: Foreign) -> HeapObject:
    knowledge = context.knowledge
    if context.terms.in_loop:
        context.refuse(
            f"`{value.name}` is {value.noun}, which would be copied in each iteration of the loop round this"
        )
    if value.leaf not in knowledge.shared:
        knowledge.shared[value.leaf] = knowledge.types.new(value.cls)
        _survey(context)
    if value.leaf not in context.addresses:
        place = spaces.base(context) + heap.PAGE + heap.WORD * list(knowledge.shared).index(value.leaf)
        context.space(spaces.IMAGE)
        context.addresses[value.leaf] = address = Var(I64, value.name)
        context.at_start(Read(address, context.spaces[spaces.IMAGE][1], (place,)))
    return HeapObject(value.cls, knowledge.shared[value.leaf], context.addresses[value.leaf])


def if_possible(context: Context, value: Foreign) -> HeapObject | Foreign:
    return shared(context, value) if can_be_shared(value) else value


def is_changed(context: Context, value: Foreign, slot: str = "") -> bool:
    """Whether that slot of it, or with none any part of it, must be read from its copy."""
    number = context.knowledge.shared.get(value.leaf)
    traits = () if number is None else context.knowledge.types[number].traits
    return types.WRITTEN + slot in traits if slot else any(trait.startswith(types.WRITTEN) for trait in traits)


def want_attribute(context: Context, held: HeapObject, name: str) -> None:
    """Only the attributes that the program uses are copied."""
    if types.OUTSIDE in context.knowledge.types[held.type].traits and name not in context.knowledge.attributes:
        context.knowledge.attributes.append(name)
        _survey(context)


def _contents(context: Context) -> Contents:
    return Contents(tuple(context.knowledge.shared), tuple(context.knowledge.attributes))


def _survey(context: Context) -> None:
    knowledge = context.knowledge
    knowledge.survey = _contents(context).survey(knowledge.leaves)
    schema, slots = knowledge.survey.types.schema(knowledge.survey.slots)
    numbers = [knowledge.types.new(type_.cls, *type_.traits) for type_ in schema]
    for number, type_ in zip(numbers, schema, strict=True):
        for name, slot in type_.slots:
            knowledge.types.widen(number, name, types.renumbered(slot, numbers.__getitem__))
    for known, (case,) in zip(knowledge.shared.values(), slots, strict=True):
        assert isinstance(case, types.ObjectCase)
        knowledge.types.merge(known, numbers[case.type])


def keep_lists_whole(context: Context, origin: object) -> None:
    """Of a guard, or with None of all. A list that is taken apart has no identity, and cannot be changed."""
    if origin not in context.knowledge.whole_lists:
        context.knowledge.whole_lists.add(origin)
        raise Reopen


def has_tuples(context: Context) -> bool:
    """Whether the objects that are copied in hold any. The copy of a tuple has no identity."""
    table = survey.types if (survey := context.knowledge.survey) else types.Types()
    cases = (case for number in table for _, slot in table[number].slots for case in types.cases_in(slot))
    return any(isinstance(case, types.TupleCase) for case in cases)


def note_loop(context: Context, length: Node | None) -> None:
    """A loop repays the copying, unless its length is known at entry and is small beside what is copied."""
    knowledge = context.knowledge
    knowledge.has_loops = True
    if context.terms.is_piece:  # the interpreter may well come back for more, and each time copy them all
        return
    if length is None or not length.is_known_at_entry or context.terms.strict or context.hints is None:
        knowledge.sweeps = True
    elif knowledge.survey and not knowledge.sweeps:
        knowledge.sweeps = context.speculate(length >= knowledge.survey.size // _MOST_WASTE)


def guard(context: Context) -> None:
    if context.knowledge.shared:
        context.guard(Contents, "the contents of its objects", _contents(context))


def finish(context: Context, has_open_lists: bool) -> Sharing | None:
    """At the end of an attempt. `has_open_lists` tells whether a list among the inputs was taken apart."""
    knowledge, table = context.knowledge, context.knowledge.types
    for number in table.reachable((types.ObjectCase(object, k),) for k in table if types.SEEN in table[k].traits):
        table.note(number, types.SEEN)
    if knowledge.survey is None:
        return None
    for number in [k for k in table if types.OUTSIDE in table[k].traits and table[k].kind == "instance"]:
        for name in table[number].fields:  # those that only a constructor sets are copied too
            want_attribute(context, HeapObject(table[number].cls, number, spaces.base(context)), name[1:])
    if not (knowledge.sweeps or context.terms.strict):
        summary = "this does too little with the lists, dicts or objects that it is given to repay copying them"
        raise FinalRefusal(summary, at=context.builder.span)
    if has_open_lists and any(
        {types.OUTSIDE, types.WRITTEN} <= {*table[k].traits} for k in table if table[k].cls is list
    ):
        keep_lists_whole(context, None)
        context.refuse(
            "a list that is changed may be one that is also passed as another argument", None, NeedsWholeLists
        )
    for leaf in knowledge.survey.leaves_among(knowledge.leaves):
        if isinstance(held := knowledge.leaves[leaf], Opaque):
            shared(context, replace(Foreign.at(type(held.held), spaces.base(context)), leaf=leaf))
        elif context.region_at(leaf_site(leaf)) is not context.space(ARRAYS):
            raise Overlap(frozenset([leaf_site(leaf), ARRAYS]))
    guard(context)
    schema, slots = table.schema((types.ObjectCase(table[k].cls, k),) for k in knowledge.shared.values())
    for type_ in schema:
        check_result(context, type_.cls)
    return Sharing(tuple(knowledge.shared), tuple(slots), schema)
