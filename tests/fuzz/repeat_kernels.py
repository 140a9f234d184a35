"""Kernels that compute the same values many times over, and that read neighbours where the data point."""

from fuzz.writer import Writer, block


class RepeatKernels(Writer):
    def _small_integers(self, shape, seed=0):
        kind = self.choose.pick(["u1", "u1", "i1", "i2", "?", "i8"])
        high = self.choose.pick([5, 300, 3000])
        return self.inputs.bind("x", f"rng({seed}).integers(-{high}, {high}, {shape}).astype({kind!r})")

    def _invariants(self):
        """Costly values that a time loop does not change, or that follow from one small integer."""
        self.dtype, self.steps, lines = self.choose.pick(["f8", "f4"]), ["tabulate"] * 3, []
        rows, columns, state = self._argument("n"), self._argument("m"), self._output("nm", lines)
        a, b, moving = self._small_integers("(n, m)"), self._small_integers("m", 1), f"{state}[i, j]"
        operands = {f"{rows}[i]": 4, f"{columns}[j]": 4, "(i - j)": 2, "(j + 1) / (i * i + 1)": 2, moving: 1}
        operands |= {f"int({a}[i, j])": 4, f"(float({a}[i, j]) - float({b}[j]))": 3, f"{columns}[j + step]": 1}
        operands |= {f"(int({a}[i, j]) - int({b}[j])) ** 2": 3, f"{rows}[:i].max(initial=0)": 1, f"{rows}[j]": 1}
        forms = [
            "np.sqrt(np.abs({} / 7)) / 3 / 5 / 11",
            "1 / (1 + {0} / 3) + {1} / 9 / 7 / 5",
            "{} / 3 / 5 / 7 / 9 / 11",
        ]
        forms += ["math.sqrt({} / 3 / 5 / 7 / 9 + 1)", "({0} / 3 / 5 / 7 / 11 / 13 if {0} > 1 else {1} * 0.5)"]

        def term():
            return self.choose.pick(forms).format(*(self.choose.weighted(operands) for _ in range(2)))

        update = f"{moving} = {self.choose.pick([moving, moving, f'{state}[i, j - 1]'])} * 0.5 + {term()}"
        inner = block(f"for j in range({self.choose.weighted({'m': 6, 'i % m': 1})}):", self._sometimes(moving, update))
        body = [block("for i in range(n):", inner)]
        if self.choose.chance(40):
            made = [f"w = 1 / (np.abs({rows}[:, None] * {columns}) + 1)", "w[0] += 1", f"{rows}[0] = step", "v = w / 3"]
            body = [made[0], *(line for line in made[1:] if self.choose.chance(25)), f"{state} += w - w[::-1]", *body]
        if self.choose.chance(25):
            return [*lines, "step = n % 5", block("while step > 0:", "step //= 2", *body)]
        return [*lines, block(f"for step in range({self.choose.pick(['5', 'n % 7', 'p'])}):", *body)]

    def _boxes(self):
        """Sums of whole numbers over windows."""
        self.steps, self._results = ["slide"] * 3, ["r"]
        self.inputs.resize(
            self.choose.pick([0, 3, 11, 14]), self.choose.pick([1, 7, 19, 45]), self.choose.pick([1, 3, 5])
        )
        a, b = self._small_integers("(n, m)"), self._small_integers("(n, m)", 1)
        reach = self.choose.pick(["1", "2", "p % 6", "p % 4 - 2"])
        terms = [f"int({a}[y, x])", f"abs(int({a}[y, x]) - int({b}[y, x - k]))", f"int({a}[y, x] > {b}[i, j])"]
        terms += [f"int({a}[y, x]) * (x - j)", f"int({a}[y, x]) * int({b}[y, m - 1 - x])", f"int({a}[i, x] > 2)"]
        add = self._sometimes(f"{b}[y, x]", f"s {self.choose.weighted({'+=': 8, '-=': 1})} {self.choose.pick(terms)}")
        ends = {"i": "n", "j": "m"}
        if self.choose.chance(50):
            spans = {k: f"range({reach}, {end} - ({reach}))" for k, end in ends.items()}
            windows = {k: (f"{k} - ({reach})", f"{k} + {reach} + {self.choose.weighted({1: 19, 2: 1})}") for k in ends}
        else:
            spans = {k: f"range({end})" for k, end in ends.items()}
            windows = {k: (f"max({k} - ({reach}), 0)", f"min({k} + {reach} + 1, {end})") for k, end in ends.items()}
        loops = [f"for {own} in range({', '.join(windows[k])}):" for own, k in zip("yx", "ij", strict=True)]
        loops = loops[:: self.choose.pick([1, 1, -1])]
        body = [f"s = {self.choose.weighted({'0': 6, 'j': 2, '2**63 - 99': 1})}", block(loops[0], block(loops[1], add))]
        if self.choose.chance(25):
            box = f"{a}[{', '.join(':'.join(windows[k]) for k in 'ij')}]"
            body = [f"s = {box}.{self.choose.pick(['sum()', 'sum(dtype=float)'])}"]
        shifts = self.choose.pick(["1", "min(3, j - 4)"])
        shifted = block(f"for k in range({shifts}):", *body, "r[i, j] += s % 1000")
        return ["r = np.zeros((n, m))", block(f"for i in {spans['i']}:", block(f"for j in {spans['j']}:", shifted))]

    def _neighbours(self):
        """Interpolation, counts that fit in few bits, and searches that stop."""
        self.steps, lines = ["vectorize"] * 2, []
        table, target = self._argument("m"), self._output("n", lines)
        low, high = self.choose.weighted({("0", "m - 1"): 5, ("-m", "m - 1"): 3, ("0", "m"): 2})
        at = self.inputs.bind("at", f"rng(1).integers({low}, max({high}, 1), n)")
        other = self.choose.pick(["k + 1", "k - 1", "(k + 1) % m", "min(k + 1, m - 1)", "k + 2"])
        count = self.choose.pick(["c + int({} > 1)", "max(c, j % 300)", "c - j % 3", "c * 2 % 7 + 1", "min(c, i - j)"])
        body = [
            self._sometimes("k", f"{target}[i] += {table}[k] - 2 * {table}[{other}]"),
            block("for j in range(m):", f"c = {count.format(f'{table}[j]')}"),
            block("for j in range(40):", "c += 1000 * (j > k)"),
            block(f"while k < m - 1 and {table}[k] < 4:", "k += 1"),
        ]
        chosen = [self.choose.pick(body) for _ in range(2)]
        start = f"k, c = int({at}[i]), {self.choose.pick([0, 0, 32767, 2**31 - 9])}"
        return [*lines, block("for i in range(n):", start, *chosen, f"{target}[i] += c % 1009 + k")]
