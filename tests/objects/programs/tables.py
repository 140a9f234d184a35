"""Dicts and sets."""

import math
from collections import Counter, OrderedDict, defaultdict

import numpy as np

from likeness import example

MASSES = {"H": 1.008, "C": 12.011, "O": 15.999}


@example((0,), (300,))
def insertion_order(n):
    d = {}
    for i in range(n):
        d[i * 7 % 50] = i
        if i % 3 == 0:
            d.pop(i % 50, None)
    return d, list(d), d.get(3, math.inf), 7 in d, sum(d.values())


@example((3,), (99,))
def missing_key(k):
    d = {(i, "a"): i / 2 for i in range(9)}
    return d[k, "a"]


@example((np.array([1, 2, 1]),))
def equal_numbers_are_one_key(a):
    d = {1.0: "float"}
    for x in a:
        d[x] = "numpy"
    d[True], d[2.5] = "bool", None
    return d


@example((np.arange(4.0), 3))
def records(u, n):
    stats = {"count": 0, "field": u * 2, "name": "run"}
    rows = []
    for k in range(n):
        stats["count"] += 1
        stats["field"] += k
        rows.append({"k": k, "label": f"row{k}"})
    stats["last"] = rows[-1]["label"]
    return stats, rows, [key for key in stats], {key: 0 for key in stats}


@example(("HCOH",), ("HX",))
def global_table(formula):
    return sum(MASSES[atom] for atom in formula), sorted(MASSES.items(), key=lambda item: -item[1])


@example(({"a": 1, "b": 2}, "a"), ({"a": 1, "b": 2}, "c"), ({k: [k] for k in range(30)}, 4))
def argument_changed(d, key):
    old = d.pop(key, 0)
    d["z"] = old
    return len(d)


@example((50,))
def kin(n):
    groups, counts, recent = defaultdict(list), Counter(), OrderedDict()
    nested = defaultdict(lambda: defaultdict(int))
    for i in range(n):
        groups[i % 4].append(i)
        counts[i * i % 7] += 1
        nested[i % 2][i % 3] += i
        recent[i % 9] = i
        recent.move_to_end(i % 9)
        if len(recent) > 4:
            recent.popitem(last=False)
    counts.update("abca")
    return groups, counts.most_common(3), counts[99], recent, {k: dict(v) for k, v in nested.items()}


@example((4,), messages=False)
def grown_while_iterated(n):
    d = dict.fromkeys(range(n), 0)
    for key in d:
        d[key] += 1
    for key in d:
        d[key + 100] = 1


@example((9,))
def methods(n):
    d = dict(zip(range(n), "abcdefghijk", strict=False))
    e = {**d, 3: "x"} | {20: "y"}
    del e[0]
    return e.popitem(), e.setdefault(50, "z"), e == d, d == d.copy(), list(reversed(e)), d.keys() & e.keys(), e


@example((5,), (60,), (3000,))
def order_of_sets(n):
    s = set()
    for i in range(n):
        s.add(i * 7919 % 1009 - 300)
        if i % 5 == 0:
            s.discard(i * 3 % 1009)
    t = {i * 13 for i in range(n // 2)}
    return list(s), s | t, s & t, s - t, t - s, s ^ t, s.pop(), s <= t, s.isdisjoint(t)


@example((25,))
def keys_of_every_kind(n):
    pairs = {(i % 5, i / 4, f"é{i % 3}") for i in range(n)}
    words = {f"w{i}€" if i % 2 else str(i) for i in range(n)}
    return list(pairs), list(words), {None, n, -1}, {frozenset(range(k)): k for k in range(n // 5)}, hash((n, "a"))


@example(({10, 3, 99, 64, 8, "a"}, 8))
def set_argument(s, k):
    s.remove(k)
    s.update(range(k))
    return [x for x in s], k in {1, 8, 9}, {100, 3, 35, 67}


@example((0,))
def constant_sets(k):
    twins = {67, 35, 3, 100}, {1, 9, 17, 8 * 4 + 1}
    return twins, [x + k for x in {33, 1}], [x for x in {40, 8, 17, 1, 3}], list({"12", "ab", "b", "a b", "c"})


@example((list("abracadabra"), list("barbarian")), ([], list("a")))
def arithmetic_of_counters(first, second):
    a, b = Counter(first), Counter(second)
    results = [a + b, a - b, a | b, a & b]
    a.subtract(b)
    tests = a != b, results[3] < b
    results += [+a, -a]
    b += a
    a |= b
    results[0] &= a
    results[2] -= b
    return results, tests, a, b


@example(([{1, 2, 9}, {2, 17}, {2, 3}],))
def starred_sets(sets):
    sets[0].update(*sets[1:])
    return set().union(*sets), set.intersection(*sets), sets[1].intersection(*sets[:0])


@example((3,))
def one_array_in_two_places(n):
    table = {k: np.ones(3) for k in range(n)}
    return table, table[1]


@example((4, [1, 2] * 10))
def a_set_that_is_only_asked_who_it_is(n, keys):
    table = dict.fromkeys(keys, 1)
    return [table.keys() & set() for _ in range(n)]


@example((np.array([0.2, 0.7, 0.9]),))
def records_with_several_sets_of_keys(levels):
    found = []
    for level in levels:
        rest = {"a": 1} if level < 0.5 else {"a": 2, "b": 0.8}
        found.append({**rest, "c": float(level)})
    return found


@example(([{"name": str(k), "agrees": k % 3 == 0} for k in range(40)],))
def array_of_one_field(people):
    return np.array([person["agrees"] for person in people], dtype=float)


def _cells_above(rows, level):
    for a, b in zip(*np.nonzero(np.array(rows) > level)):
        yield int(a), int(b)


@example((5,))
def starred_result_of_either_rank(n):
    return list(_cells_above([[i * j for i in range(n)] for j in range(n)], 6))


class Site:
    def __init__(self, charge):
        self.charge = charge


SITES = [Site(1.1**k) for k in range(40)]
ACTIVE = set(SITES[::3])


@example((2,))
def passed_instances_keep_their_hashes(step):
    found = [site.charge for site in SITES if site in ACTIVE]
    return found, [site.charge for site in set(SITES[::step]) - ACTIVE]


@example((np.arange(30),))
def list_beside_a_numpy_number(a):
    labels = [int(v) % 3 for v in a]
    return [np.sum(labels == k) for k in np.arange(3)], np.int64(1) != labels


@example(({"a": 1, "b": 2},))
def unpacked_before_what_follows(table):
    return {**table, "a": table.pop("a") + 5, **table, "c": 0}, table
