"""Kernels whose rows are independent, and have arrays, tables and time steps of their own."""

from fuzz.writer import Writer, block


class RowKernels(Writer):
    def _own_arrays(self):
        self.steps, lines = ["vectorize", "vectorize", "pack", "precheck", "cap", "reuse"], []
        source, state, target = self._argument("nm"), self._output("nm", lines), self._output("n", lines)
        size = self.choose.pick(
            ["m", "m", "3", "i % 5 + 1", "i % 3", f"int(abs({source}[i, 0])) % 7 + 1", "i", "n - i"]
        )
        table, row = self.inputs.table("m", self.choose.pick(["m", "m", "3"])), self._argument("n")
        steps = [
            block("for j in range(len(u)):", f"u[j] += {source}[i, j % m]"),
            block("for j in range(1, len(u)):", self._sometimes("u[j - 1]", "u[j] -= u[j - 1]", 60)),
            block("for j in range(m):", f"u[{table}[j] % max(len(u), 1)] += 1"),
            block("for j in range(m):", f"{state}[i, {table}[j]] += {self.choose.pick(['j', 'u[0]', 'u[-1]'])}"),
            block("for j in range(m):", f"{state}[i, j] = {state}[i, j - 1] - {source}[i, j]"),
            block(f"while {target}[i] < 3 and {target}[i] > -9:", f"{target}[i] += 2", "u[:] = u[::-1] + 1"),
            block("for j in range(len(v[0])):", "v[1, j] = v[0, j] + u[j] * 2", "v[0, j] = j"),
            f"u[int(abs({source}[i, -1])) % 4] = i",
            "u = u[::-1] * 2",
            block("for j in range(i % 3):", "u = u - u.max(initial=0)"),
            block("for j in range(max(i - 2, 0), min(i + 3, n)):", f"{target}[i] += {row}[j] - {row}[(j + 5) % n]"),
            f"{target}[i] += ({source} if i % 2 else {source} + 1)[0, 0]",
            block(f"if {source}[i, 0] > 1:", "u[:] = 5"),
        ]
        body = [self.choose.pick(steps) for _ in range(self.choose.pick([1, 2, 3]))]
        made = [f"u = np.ones({size}, {self.dtype!r})", f"v = np.zeros((2, len(u)), {self.dtype!r})"]
        ending = block("for j in range(len(u)):", f"{target}[i] += u[j] - v[1, j]")
        return [*lines, block("for i in range(n):", *made, *self._repeated(body, 40), ending)]

    def _windows(self):
        self.steps, lines = ["unclip", "unclip", "vectorize"], []
        source, target, reach = (
            self._argument("n"),
            self._output("n", lines),
            self.choose.pick(["2", "p", "m * 9", "-p"]),
        )
        start = self.choose.weighted(
            {f"max(i - {reach}, 0)": 6, f"max(1, i - {reach})": 2, "i": 1, "max(i // 2, 3)": 1}
        )
        stop = self.choose.weighted(
            {f"min(i + {reach} + 1, n)": 6, "min(n - 1, i + 3)": 2, "i + 1": 1, "min(i + 2, m)": 1}
        )
        term = self.choose.pick([f"{source}[j]", f"{source}[j] * (j - i)", f"{source}[j - 1] - {source}[i]"])
        total = self.choose.pick(["s", f"{target}[i]"])
        window = block(f"for j in range({start}, {stop}):", self._sometimes("j - i", self._fold(total, term)))
        return [*lines, block("for i in range(n):", f"s = {self.zero}", window, f"{target}[i] += s")]

    def _segments(self):
        self.steps, lines = ["segment"], []
        source, target = self._argument("n"), self._output("n", lines)
        low, high = self.choose.weighted({("0", "n + 1"): 6, ("-2", "n + 1"): 1, ("0", "n + 4"): 1})
        offsets = self.choose.weighted({"np.sort({})": 4, "{}": 1}).format(f"rng(1).integers({low}, {high}, m + 1)")
        starts, stop = self.inputs.bind("at", offsets), self.choose.weighted({"hi": 5, "hi + 1": 1, "lo + 2": 1})
        forms = [block(f"for j in range(lo, {stop}):", f"{target}[j] += {source}[j] + i"), f"{target}[lo:{stop}] -= i"]
        forms += [block("for j in range(lo + 1, hi):", f"{target}[j] -= {target}[j - {self.choose.pick([1, 1, 2])}]")]
        forms += [block("if hi > lo:", f"{target}[lo] = {target}[hi - {self.choose.pick([1, 1, 0])}] + 1")]
        body = [self.choose.pick(forms) for _ in range(self.choose.pick([1, 2]))]
        return [*lines, block("for i in range(m):", f"lo, hi = {starts}[i], {starts}[i + 1]", *body)]

    def _batches(self):
        """Array statements in a time loop. Most keep each row to itself."""
        self.steps, names = ["reuse", "reuse", "shrink", "fuse"], ["x", "y"]
        dims = self.choose.pick(["n", "nm", "np", "np"])
        first, second = self._argument(dims), self._argument(dims)
        forms = {"{0} = {1} - {2}": 6, "{0} = np.minimum({1}, 3) + 1": 3, "{0} += {1}": 2, "x, y = y, x - 1": 2}
        forms |= {"{0} = {1}[::-1] + 1": 1, "{0} = {1} - {2}[:1]": 1, "{0} = {1}[..., ::-1] - {2}": 2}
        forms |= {"{0} = {1} - {2}.max(axis=-1, keepdims=True)": 3, f"{{0}} = {{1}} + {second}": 3}

        def statements():
            count = self.choose.pick([1, 2, 3])
            return [self.choose.weighted(forms).format(*map(self.choose.pick, [names] * 3)) for _ in range(count)]

        inner = [block("for k in range(m % 3):", *statements())] * self.choose.chance(30)
        self._results += self.choose.pick([["x"], ["x", "y"]])
        start = f"x, y = {first}{self.choose.pick(['', '.copy()'])}, {second} + 1"
        return [start, block(f"for step in range({self.choose.pick(['3', 'n % 4', 'm'])}):", *statements(), *inner)]

    def _tables(self):
        self.steps, lines = ["window"], []
        source, target, back = self._argument("nm"), self._output("p", lines), self.choose.pick([1, 1, 2, 3])
        edges = ["t[0, 0] = 7", "t[:, 0] = np.arange(len(t))", "t[0] = np.arange(m + 1)", "t[2:, -1] = 4", "t[-1] = 2"]
        edges += [block("for j in range(n):", f"t[j + 1, 0] = {source}[j, k % m]"), "t[1] += 1"]
        made = [f"t = np.full((n + {back}, m + 1), k, {self.dtype!r})"]
        made += [self.choose.pick(edges) for _ in range(self.choose.below(4))]
        columns = self.choose.pick(["m", "m", "max(i - 3, 0), min(i + 3, m)", "i % 2, m, 2"])
        above = self.choose.weighted({f"i + {back - 1}": 12, "0": 1, "i // 2": 1})
        cell = f"t[i + {back}, j + 1] = min(t[i, j], t[{above}, j + 1], t[i + {back}, j]) + {source}[i, j]"
        rows = block(
            f"for i in range({self.choose.weighted({'n': 9, 'n - 1': 1})}):", block(f"for j in range({columns}):", cell)
        )
        last = self.choose.weighted({"t[-1, -1]": 6, "t[-1].max()": 3, "t[n, 0]": 2, "t[0, 1]": 1, "t[-2, -1]": 1})
        return [*lines, block("for k in range(p):", *made, rows, f"{target}[k] = {last}")]

    def _assembly(self):
        """Costly work on each element, and then a scatter in order."""
        self.steps, lines = ["extract", "precheck"], []
        source, target = self._argument("n"), self._output("m", lines)
        places, others = (self.inputs.table("n", self.choose.weighted({own: 9, "n + m": 1})) for own in "mn")
        work = [f"v = {source}[{others}[i]] * 3 - {source}[i]", "w = np.abs(v) // 3 - v // 2 + np.minimum(v, 2) // 5"]
        work += [f"u = np.zeros(11, {self.dtype!r})\nu[i % 11] = w\nw = u[3]"] * self.choose.chance(30)
        updates = [f"{target}[{places}[i]] += w", f"{target}[({places}[i] + 1) % m] = v - {target}[i % m]"]
        updates += [self._sometimes("w", f"{target}[{places}[i] + {self.choose.pick([0, 0, 1])}] -= w * 2", 100)]
        return [*lines, block("for i in range(n):", *work, *(self.choose.pick(updates) for _ in range(2)))]

    def _quotients(self):
        """Divisors that the lanes share, and integers that fit in fewer bits than they have."""
        self.steps = ["vectorize"]
        kind = self.choose.pick(["u1", "i1", "i2", "u2", "i4", "u4", "i8"])
        a, b = (self.inputs.bind("x", f"rng({k}).integers(0, 2**63, n).astype({kind!r})") for k in range(2))
        scale = self.choose.pick(["1.0", "1e-300", "1e300", "1e-240", "1e-310"])
        x = self.inputs.bind("x", f"np.where(rng(2).random(n) < 0.1, -0.0, rng(3).normal(size=n) * {scale})")
        by = self.inputs.bind("s", f"np.float64({self.choose.pick([3, -7.1, 1e-9, 1e200, 1e-31, 0, 'np.inf'])})")
        whole = self.inputs.bind("s", f"np.dtype({kind!r}).type({self.choose.pick([1, 3, 7, 100, 127])})")
        p, q = f"np.int64({a}[i])", f"np.int64({b}[i])"
        integers = [
            f"abs({p} - {q}) + {p}",
            f"{p} * {q} - 9",
            f"max({p}, -{q}) * 3",
            f"({p} if {p} < {q} - 5 else -{q})",
        ]
        integers += [f"{a}[i] // {whole}", f"{a}[i] % {whole}", f"{a}[i] // {b}[i]", f"({p} - 99) % (i - 3)"]
        self._results += ["r", "f"]
        body = f"r[i] = {self.choose.pick(integers)}", f"f[i] = {x}[i] / {self.choose.pick([by, by, '3.0', '-0.1'])}"
        return ["r, f = np.zeros(n, np.int64), np.zeros(n)", block("for i in range(n):", *body)]
