"""Recursive programs, as people write them."""

import math
from typing import NamedTuple

import numpy as np

import prong

STEPS = np.array([[0, 1], [1, 0], [0, -1], [-1, 0]])
VISITS = np.zeros(8, np.int64)


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


@prong.jit
def decorated(n):
    return 1 if n < 2 else n * decorated(n - 1)


def ackermann(m, n):
    if m == 0:
        return n + 1
    if n == 0:
        return ackermann(m - 1, 1)
    return ackermann(m - 1, ackermann(m, n - 1))


def gcd(a, b):
    return a if b == 0 else gcd(b, a % b)


def extended_gcd(a, b):
    if b == 0:
        return a, 1, 0
    g, x, y = extended_gcd(b, a % b)
    return g, y, x - a // b * y


def is_even(n):
    return True if n == 0 else is_odd(n - 1)


def is_odd(n):
    return False if n == 0 else is_even(n - 1)


def power(x, n):
    if n == 0:
        return 1
    half = power(x, n // 2)
    return half * half * x if n % 2 else half * half


def quicksort(a, low, high):
    if low >= high:
        return
    pivot, i = a[high], low
    for j in range(low, high):
        if a[j] < pivot:
            a[i], a[j] = a[j], a[i]
            i += 1
    a[i], a[high] = a[high], a[i]
    quicksort(a, low, i - 1)
    quicksort(a, i + 1, high)


def quicksort_slices(a):
    if len(a) > 1:
        pivot, i = a[-1], 0
        for j in range(len(a) - 1):
            if a[j] < pivot:
                a[i], a[j] = a[j], a[i]
                i += 1
        a[i], a[-1] = a[-1], a[i]
        quicksort_slices(a[:i])
        quicksort_slices(a[i + 1 :])
    return a


def quicksort_masks(a):
    if len(a) < 2:
        return a
    return np.concatenate((quicksort_masks(a[a < a[0]]), a[a == a[0]], quicksort_masks(a[a > a[0]])))


def merge(left, right):
    out, i, j = np.empty(len(left) + len(right), left.dtype), 0, 0
    while i < len(left) and j < len(right):
        if left[i] <= right[j]:
            out[i + j] = left[i]
            i += 1
        else:
            out[i + j] = right[j]
            j += 1
    out[i + j : len(left) + j] = left[i:]
    out[len(left) + j :] = right[j:]
    return out


def merge_sort(a):
    if len(a) <= 1:
        return a
    middle = len(a) // 2
    return merge(merge_sort(a[:middle]), merge_sort(a[middle:]))


def fft(x):
    n = len(x)
    if n == 1:
        return x
    even, odd = fft(x[::2]), fft(x[1::2])
    turned = np.exp(-2j * np.pi * np.arange(n // 2) / n) * odd
    return np.concatenate((even + turned, even - turned))


def stockham(data, spare, n, step):
    if step < n:
        stockham(spare, data, n, step * 2)
        stockham(spare[step:], data[step:], n, step * 2)
        for i in range(0, n, 2 * step):
            data[i // 2], data[(i + n) // 2] = spare[i] + spare[i + step], spare[i] - spare[i + step]


def smooth(u, f, h):
    for _ in range(2):
        u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] + h * h * f[1:-1, 1:-1])


def v_cycle(u, f, h):
    smooth(u, f, h)
    if len(u) <= 3:
        return u
    r = np.zeros_like(u)
    around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
    r[1:-1, 1:-1] = f[1:-1, 1:-1] - (4 * u[1:-1, 1:-1] - around) / h**2
    coarse = r[::2, ::2].copy()
    u[::2, ::2] += v_cycle(np.zeros_like(coarse), coarse, 2 * h)
    return u


def multigrid(f, cycles):
    u = np.zeros_like(f)
    for _ in range(cycles):
        u = v_cycle(u, f, 1 / (len(f) - 1))
    return u


def flood(grid, i, j, old, new):
    if not (0 <= i < grid.shape[0] and 0 <= j < grid.shape[1]) or grid[i, j] != old:
        return 0
    grid[i, j] = new
    return 1 + sum(flood(grid, i + di, j + dj, old, new) for di, dj in STEPS)


def queens(n):
    columns, rising, falling = np.zeros(n, bool), np.zeros(2 * n, bool), np.zeros(2 * n, bool)

    def place(row):
        if row == n:
            return 1
        count = 0
        for c in range(n):
            if not (columns[c] or rising[row + c] or falling[row - c + n]):
                columns[c] = rising[row + c] = falling[row - c + n] = True
                count += place(row + 1)
                columns[c] = rising[row + c] = falling[row - c + n] = False
        return count

    return place(0)


def simpson(f, a, b, tolerance):
    m = (a + b) / 2
    whole = (b - a) / 6 * (f(a) + 4 * f(m) + f(b))
    halves = (b - a) / 12 * (f(a) + 4 * f((a + m) / 2) + 2 * f(m) + 4 * f((m + b) / 2) + f(b))
    if abs(halves - whole) < tolerance:
        return halves
    return simpson(f, a, m, tolerance / 2) + simpson(f, m, b, tolerance / 2)


def integrals(k):
    return simpson(math.sin, 0.0, 3.0, 1e-6), simpson(lambda x: x**4 * k, 0, 2, 1e-4)


class Tree(NamedTuple):
    left: np.ndarray
    right: np.ndarray
    values: np.ndarray


def tree_sum(tree, node=0):
    if node < 0:
        return 0
    VISITS[node % 8] += 1
    return tree.values[node] + tree_sum(tree, tree.left[node]) + tree_sum(tree, node=tree.right[node])


def search(a, wanted, low, high):
    if low > high:
        return None
    middle = (low + high) // 2
    if a[middle] == wanted:
        return middle
    return search(a, wanted, low, middle - 1) if a[middle] > wanted else search(a, wanted, middle + 1, high)


def gcds(a, b):
    out = np.empty_like(a)
    for i in range(len(a)):
        out[i] = gcd(a[i], b[i])
    return out


def medians(rows):
    out = np.empty(len(rows))
    for i in range(len(rows)):
        out[i] = merge_sort(rows[i])[rows.shape[1] // 2]
    return out


def depth(n):
    return 0 if n == 0 else 1 + depth(n - 1)


def endless(n):
    return endless(n + 1)
