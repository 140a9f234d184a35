"""Python ints that pass 64 bits on the way to a small result."""

import math

from conformance.oracle import case


@case(lambda: (1.3, 30), rounding=True)
def series_divided_by_factorial(x, terms):
    total = 0.0
    for k in range(terms):
        total += x**k / math.factorial(k)
    return total


@case(lambda: (12345, 50))
def product_masked_to_32_bits(state, n):
    for _ in range(n):
        state = (state * 2654435761 + 12345) & 0xFFFFFFFF
    return state


@case(lambda: (1, 10))
def congruential_generator_reduced_modulo_two_to_the_64(state, n):
    total = 0.0
    for _ in range(n):
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        total += (state >> 11) / 2**53
    return total
