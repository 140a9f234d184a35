"""Page splits, occupancy and range scans of a B+ tree database index."""

import random
from bisect import bisect_left, bisect_right


class Page:
    def __init__(self, keys, children=None, following=None):
        self.keys, self.children, self.following = keys, children, following


def kernel(keys, ranges, order):
    splits = 0

    def insert(page, key):
        nonlocal splits
        at = bisect_right(page.keys, key)
        if page.children is None:
            page.keys.insert(at, key)
        elif (grown := insert(page.children[at], key)) is not None:
            page.keys.insert(at, grown[0])
            page.children.insert(at + 1, grown[1])
        if len(page.keys) <= order:
            return None
        splits += 1
        mid = len(page.keys) // 2
        separator = page.keys[mid]
        if page.children is None:
            right = page.following = Page(page.keys[mid:], None, page.following)
        else:
            right = Page(page.keys[mid + 1 :], page.children[mid + 1 :])
            del page.children[mid + 1 :]
        del page.keys[mid:]
        return separator, right

    root = Page([])
    for key in keys:
        if (grown := insert(root, key)) is not None:
            root = Page([grown[0]], [root, grown[1]])
    found = []
    for low, high in ranges:
        page, count = root, 0
        while page.children is not None:
            page = page.children[bisect_right(page.keys, low)]
        while page is not None and page.keys[0] < high:
            count += bisect_left(page.keys, high) - bisect_left(page.keys, low)
            page = page.following
        found.append(count)
    return splits, len(keys) / (order * (splits + 1)), found


def inputs(size):
    n = 1500 if size == "small" else 120000
    rng = random.Random(11)
    return rng.sample(range(20 * n), n), [(k, k + 2000) for k in rng.sample(range(20 * n), n // 20)], 16
