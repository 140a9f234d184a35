"""Let a loop swap arrays that other names still hold, as when a helper does `u, v = v, u` on its caller's arrays.

Such roots cannot move, so `u` and `v` would each alias both, and the first write would put them in a region. Instead
they are *lent* to the loop and move freely, each successor carrying the number of the root whose memory it is. After
the loop a branch on those numbers hands each value back, and the successors become views of the lenders.

That is sound if the lenders are not used meanwhile and each has exactly one successor. If not, they share a region.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import permutations

from prong.compiler.frontend.values.context import Context, Overlap
from prong.compiler.frontend.values.views import Array, Root, roots_under
from prong.compiler.ir import fold
from prong.compiler.ir.nodes import Node, Var, const
from prong.compiler.ir.statements import If, Merge

_MOST_LENT = 3  # handing back takes a branch for each permutation


@contextmanager
def lending(context: Context, swapped: Collection[str], assigned: Collection[str]) -> Iterator[None]:
    """Compile a loop that rebinds the names in `assigned`, and passes arrays round among those in `swapped`."""
    lenders = _lenders(context, swapped, assigned)
    if not lenders:
        yield
        return
    for number, root in enumerate(lenders):
        root.lender = const(number)
    values = [context.scope.get(root) for root in lenders]
    context.lent = set(lenders)
    try:
        yield
        held = roots_under(value for name, value in context.frame.locals.items() if name in assigned)
        successors = [root for root in dict.fromkeys(held) if root.lender is not None]
        if len(successors) != len(lenders):
            raise Overlap(frozenset().union(*(root.sites for root in lenders)))
        if set(successors) != context.lent:
            _hand_back(context, lenders, values, successors)
        for root in successors:
            root.lender = None
    finally:
        context.lent = set()
        for root in lenders:
            root.lender = None


def _lenders(context: Context, swapped: Collection[str], assigned: Collection[str]) -> list[Root]:
    names = context.frame.locals
    arrays = [value for name in sorted(swapped) if isinstance(value := names.get(name), Array)]
    roots = list(dict.fromkeys(array.root for array in arrays))
    if context.lent or not 2 <= len(roots) == len(arrays) <= _MOST_LENT or any(root.is_region for root in roots):
        return []
    live = context.live_roots()
    if any((root.aliases | root.doubles) & live for root in roots) or any(array.base for array in arrays):
        return []
    if len({(value.array.element, len(value.array.shape)) for value in map(context.scope.get, roots)}) > 1:
        return []
    pinned = context.live_roots(value for name, value in names.items() if name not in assigned)
    return [] if pinned.isdisjoint(roots) else roots


def _hand_back(context: Context, lenders: list[Root], originals: list[Node], successors: list[Root]) -> None:
    builder = context.builder
    values = [context.scope.get(root) for root in successors]
    moved = [k for k, root in enumerate(successors) if root not in lenders]

    def returned(orders: Sequence[Sequence[int]]) -> list[Node]:
        """The lenders' values, then a view for each new root. An order gives each lender's successor."""
        order = orders[0]
        if len(orders) == 1:
            views = (builder.call("view", [values[k], const(0)], [values[k].type])[0] for k in moved)
            return [*(values[k] for k in order), *views]
        numbers = (successors[k].lender for k in order)
        condition = fold.all_of(number.eq(wanted) for wanted, number in enumerate(numbers) if number is not None)
        with builder.nested(condition) as then:
            if_true = returned(orders[:1])
        with builder.nested(~condition) as otherwise:
            if_false = returned(orders[1:])
        models = [*originals, *(values[k] for k in moved)]
        merges = [
            Merge(Var(model.type, getattr(model, "name", "")), a, b)
            for model, a, b in zip(models, if_true, if_false, strict=True)
        ]
        builder.emit(If(condition, then, otherwise, merges))
        return [merge.result for merge in merges]

    results = returned(list(permutations(range(len(lenders)))))
    for root, value in zip((*lenders, *(successors[k] for k in moved)), results, strict=True):
        context.update(root, value)
    context.scope.moved -= set(lenders)
    for k in moved:
        successors[k].aliases.update(lenders)
        for lender in lenders:
            lender.aliases.add(successors[k])
