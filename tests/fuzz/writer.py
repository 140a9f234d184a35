"""What the writers of kernels share."""

from textwrap import indent

import numpy as np

from fuzz.inputs import Inputs

PROFILES = {
    ((40, 67, 97, 130, 259), (17, 19, 33, 40)): 8,
    ((17, 18, 31), (17, 45, 70)): 3,
    ((0, 1, 2, 3, 4, 5, 9), (17, 23)): 2,
    ((23, 70), (0, 1, 2, 3, 4, 8)): 2,
}
SPECIALS = {"f": ["np.nan", "-0.0", "np.inf", "-np.inf"], "i": ["np.iinfo({0}).min", "np.iinfo({0}).max"]}
FOLDS = {"{0} += {1}": 10, "{0} -= {1}": 2, "{0} = max({0}, {1})": 2, "{0} = np.minimum({0}, {1})": 2}
MISSES = {"{0} = {1} - {0}": 1, "{0} = {1}": 1, "if {1} > {0}:\n    {0} = {1}": 1}


def block(header, *lines):
    return f"{header}\n" + indent("\n".join(lines), "    ")


class Writer:
    def __init__(self, choices):
        self.choose, self.inputs = choices, Inputs(choices)
        self.inputs.resize(*map(choices.pick, choices.weighted(PROFILES)), choices.pick([1, 2, 3, 17, 21]))
        self.dtype = choices.weighted({"f8": 4, "f4": 2, "i8": 3, "i4": 1})
        self.steps, self._results, self._names = [], [], 0

    @property
    def kind(self):
        return self.dtype[0]

    @property
    def zero(self):
        return f"np.{np.dtype(self.dtype).name}(0)"

    def _name(self, stem="t"):
        self._names += 1
        return f"{stem}{self._names}"

    def _argument(self, dims, specials=4):
        """`specials` is the chance of a NaN, an extreme int or the like among its elements."""
        name = self.inputs.array(tuple(dims), self.kind, self.dtype).name
        if self.kind in SPECIALS and self.choose.chance(specials):
            self.inputs.plant(name, self.choose.pick(SPECIALS[self.kind]).format(repr(self.dtype)))
        return name

    def _output(self, dims, lines):
        """An argument, or a new array that is returned."""
        if self.choose.chance(50):
            return self._argument(dims)
        self._results.append(name := self._name("r"))
        lines.append(f"{name} = np.{self.choose.pick(['zeros', 'ones'])}(({', '.join(dims)},), {self.dtype!r})")
        return name

    def _fold(self, target, term):
        forms = FOLDS | MISSES | {"{0} ^= {1}": self.kind == "i"}
        return self.choose.weighted(forms).format(target, term)

    def _sometimes(self, value, line, percent=30):
        return block(f"if {value} > {self.choose.pick([0, 1, 4, 9])}:", line) if self.choose.chance(percent) else line

    def _repeated(self, lines, percent=20):
        if not self.choose.chance(percent):
            return lines
        if self.choose.chance(70):
            return [block(f"for step in range({self.choose.pick(['2', 'n % 3 + 1'])}):", *lines)]
        return ["w = n % 3 + 2", block("while w > 1:", "w //= 2", *lines)]
