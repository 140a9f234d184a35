"""The types of a program's values, as tuples: `dict[str,list[int]]` is `("dict", ("str",), ("list", ("int",)))`.

`num` is a Python or NumPy number of any type, `opt[T]` may be None, `iter[T]` is an iterator, and `each[T]` is
anything that a loop can run over. A single capital is a variable, which `RANGES` confines.
"""

import re
from functools import cache

FAMILIES = {"seq": ("list", "deque"), "map": ("dict", "ddict"), "bag": ("list", "deque", "set")}
DRAWN = {"seq": ("list", "list", "deque"), "map": ("dict",), "bag": ("list", "list", "deque")}  # fit for any item
NUMBERS = {"int": 5, "float": 2, "num": 3}
KEYS = {"int": 8, "str": 5, "tuple[int,str]": 1, "tuple[int,int]": 1, "num": 1, "Colour": 1}
ORDERED = {"int": 6, "float": 2, "num": 2, "str": 3, "tuple[int,str]": 2, "tuple[int,int]": 1, "Job": 1}
PLAIN = {"int": 6, "float": 2, "num": 3, "str": 3, "array": 2, "list[int]": 3, "tuple[int,str]": 1, "opt[int]": 1}
CONTAINERS = {"list[T]": 9, "dict[K,T]": 6, "set[K]": 3, "deque[T]": 2, "counter[K]": 1, "list[O]": 2}
CONTAINERS |= {"ddict[K,int]": 1, "ddict[K,list[int]]": 1, "list[list[N]]": 2, "list[dict[K,N]]": 1}
VALUES = PLAIN | {"Node": 3, "Shape": 2, "Job": 1, "Vec": 1, "Colour": 1, "bool": 1, "set[int]": 1, "opt[Node]": 1}
RANGES = {"N": NUMBERS, "K": KEYS, "O": ORDERED, "C": CONTAINERS, "T": VALUES, "U": VALUES, "E": ORDERED | KEYS}
NO_VALUES = "iter", "each", "rng", "Random", "legacy"


@cache
def parse(text):
    stack = [[]]
    for token in re.findall(r"\w+|[][]", text):
        if token == "[":
            stack.append([])
        elif token == "]":
            parts = stack.pop()
            stack[-1][-1] += tuple(parts)
        else:
            stack[-1].append((token,))
    return stack[0][0]


def _allows(variable, kind):
    if variable in "TU":
        return kind[0] not in NO_VALUES
    if variable == "C":
        return kind[0] in ("list", "deque", "set", "dict", "ddict", "counter")
    if variable == "E" and kind[0] in ("list", "set", "opt"):  # what `==` gives a bool for
        return _allows(variable, kind[1])
    return kind in map(parse, RANGES[variable])


def unified(pattern, kind, bound):
    """`bound` with what the pattern's variables must be for it to fit the kind, or None."""
    head, *parts = pattern
    if len(head) == 1:
        fits = bound[head] == kind if head in bound else _allows(head, kind)
        return {**bound, head: kind} if fits else None
    if kind[0] not in FAMILIES.get(head, (head,)):
        return None
    for part, other in zip(parts, kind[1:], strict=True):
        if (bound := unified(part, other, bound)) is None:
            break
    return bound


def settled(pattern, bound, choose, preferred=()):
    """The pattern without variables. Those that are free are drawn and added to `bound`."""
    head, *parts = pattern
    if len(head) > 1:
        head = choose.pick(DRAWN.get(head, (head,)))
        return head, *(settled(part, bound, choose, preferred) for part in parts)
    if head not in bound:
        fitting = [kind for kind in preferred if _allows(head, kind)]
        is_reused = fitting and choose.chance(55)
        bound[head] = choose.pick(fitting) if is_reused else settled(parse(choose.weighted(RANGES[head])), {}, choose)
    return bound[head]
