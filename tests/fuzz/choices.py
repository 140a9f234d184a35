"""Weighted choices, read from bytes that Hypothesis draws.

One draw for each choice would cost a quarter of the run, and Hypothesis would spend most examples on near copies.
"""

from hypothesis import strategies as st

TAPE_BYTES = 2048


class Choices:
    def __init__(self, tape):
        self._numbers = (tape[at] << 8 | tape[at + 1] for at in range(0, len(tape), 2))

    def below(self, count):
        return next(self._numbers, 0) % count

    def chance(self, percent):
        return self.below(100) >= 100 - percent

    def pick(self, options):
        return options[self.below(len(options))]

    def weighted(self, weights):
        """One of the keys. A weight of 0 or False rules its key out."""
        return self.pick([option for option, weight in weights.items() for _ in range(weight)])


def choices():
    return st.binary(min_size=TAPE_BYTES, max_size=TAPE_BYTES).map(Choices)
