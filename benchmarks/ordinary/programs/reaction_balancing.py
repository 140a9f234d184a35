"""Balancing chemical equations exactly from their formulas, and the atom economy of each one's first product."""

import math
import re
from collections import Counter
from fractions import Fraction

MASS = {
    "H": 1.008,
    "C": 12.011,
    "N": 14.007,
    "O": 15.999,
    "Al": 26.982,
    "P": 30.974,
    "S": 32.06,
    "Cl": 35.45,
    "K": 39.098,
    "Ca": 40.078,
    "Mn": 54.938,
    "Cu": 63.546,
}
TOKEN = re.compile(r"([A-Z][a-z]?|\(|\))(\d*)")


def composition(formula):
    stack = [Counter()]
    for symbol, digits in TOKEN.findall(formula):
        count = int(digits or 1)
        if symbol == "(":
            stack.append(Counter())
        elif symbol == ")":
            for element, n in stack.pop().items():
                stack[-1][element] += n * count
        else:
            stack[-1][symbol] += count
    return stack[0]


def null_vector(rows):
    width, rank = len(rows[0]), 0
    for col in range(width - 1):
        pivot = next((r for r in range(rank, len(rows)) if rows[r][col]), None)
        if pivot is None:
            raise ValueError("not unique")
        rows[rank], rows[pivot] = rows[pivot], rows[rank]
        rows[rank] = [value / rows[rank][col] for value in rows[rank]]
        for r, row in enumerate(rows):
            if r != rank and row[col]:
                rows[r] = [a - row[col] * b for a, b in zip(row, rows[rank])]
        rank += 1
    if any(row[-1] for row in rows[rank:]):
        raise ValueError("impossible")
    vector = [-row[-1] for row in rows[:rank]] + [Fraction(1)]
    scale = math.lcm(*(value.denominator for value in vector))
    return [int(value * scale) for value in vector]


def kernel(equations):
    balanced, economy, failures = [], [], Counter()
    for equation in equations:
        left, right = ([name.strip() for name in side.split("+")] for side in equation.split("->"))
        atoms = [composition(name) for name in left + right]
        signs = [1] * len(left) + [-1] * len(right)
        try:
            numbers = null_vector(
                [[Fraction(s * a[e]) for s, a in zip(signs, atoms)] for e in sorted(set().union(*atoms))]
            )
        except ValueError as error:
            failures[str(error)] += 1
            continue
        terms = [name if n == 1 else f"{n} {name}" for n, name in zip(numbers, left + right)]
        balanced.append(" + ".join(terms[: len(left)]) + " -> " + " + ".join(terms[len(left) :]))
        masses = [n * sum(MASS[e] * k for e, k in a.items()) for n, a in zip(numbers, atoms)]
        economy.append(masses[len(left)] / sum(masses[: len(left)]))
    return balanced, economy, dict(failures)


def inputs(size):
    equations = [
        "KMnO4 + HCl -> Cl2 + KCl + MnCl2 + H2O",
        "Cu + HNO3 -> Cu(NO3)2 + NO + H2O",
        "C + O2 -> CO + CO2",
        "Al(OH)3 + H2SO4 -> Al2(SO4)3 + H2O",
        "Ca(OH)2 + H3PO4 -> Ca3(PO4)2 + H2O",
        "CaCO3 -> CaO + CO",
    ]
    for c in range(2, 4 if size == "small" else 36):
        for h in range(4, 2 * c + 3, 2):
            equations.append(f"C{c}H{h} + O2 -> CO2 + H2O")
            equations.append(f"C{c}H{h - 1}(NO2) + O2 -> CO2 + H2O + N2")
            equations.append(f"C{c}H{h - 1}SH + O2 -> SO2 + CO2 + H2O")
    return (equations,)
