"""Random functions that raise midway, with writes to their arguments before and after."""

from fuzz.runs import OWN_MESSAGE
from fuzz.writer import Writer, block

STEPS = ["vectorize", "parallel", "precheck", "fission", "fuse_loops", "tile", "version", "unroll", "promote"]
RAISE = f"raise ValueError({OWN_MESSAGE!r})"


class ErrorKernels(Writer):
    def _with_long_loops(self, lengths):
        self.inputs.resize(self.choose.pick(lengths), self.choose.pick([3, 9, 17, 33]), self.choose.pick([2, 5, 21]))

    def _spoiled(self, dims, usual, bad):
        """An argument with a few bad elements, or none. They lie near each other, or near where threads start."""
        count, choose = self.inputs.count(dims), self.choose
        near = [count // 2 - 2, count // 2 + 1, count // 3 - 2, count // 3 + 1, count - 1, count - 9]
        places = [
            choose.pick([*near, choose.below(count), choose.below(count)])
            for _ in range(choose.pick([0, 1, 1, 2, 2, 3]))
        ]
        return self.inputs.bind(
            "b", f"spoiled({usual}, { {place % count: bad + k for k, place in enumerate(places)} })"
        )

    def _hazard(self, dims, at):
        """A number that some iterations fail to compute."""
        size, table = f"({', '.join(dims)},)", self._argument("p", 0)
        match self.choose.weighted({"index": 5, "root": 2, "quotient": 2}):
            case "index":
                keys = self._spoiled(dims, f"rng(1).integers(-p, p, {size})", self.choose.pick([50, -90, 10**12]))
                return f"{table}[{keys}[{at}]]"
            case "root":
                return f"math.sqrt({self._spoiled(dims, f'np.full({size}, 4.0)', -9)}[{at}])"
        return f"12 // (int({self._spoiled(dims, f'np.full({size}, 3)', 100)}[{at}]) // 50 - 2)"

    def _own_check(self, dims, at):
        value = self._spoiled(dims, f"np.ones(({', '.join(dims)},))", -9) + f"[{at}]"
        test, choose = f"if {value} < 0:", self.choose
        if choose.chance(65):
            return choose.pick([f"assert {value} > 0", block(test, RAISE)])
        notes = self._argument("p", 0)
        last_words = choose.pick([f"{notes}[0] = {value}", f"{notes}[:] += 1", f"{notes}[1:] = {notes}[:-1]"])
        return block(test, last_words, choose.pick([RAISE, RAISE, "s += 1 // 0"]))

    def _fallible_body(self, dims, at, targets, count):
        choose, lines = self.choose, []
        forms = {
            lambda to: f"{to}[{at}] {choose.pick(['=', '+='])} {self._hazard(dims, at)}": 6,
            lambda to: f"s += {self._hazard(dims, at)}": 2,
            lambda to: self._own_check(dims, at): 3,
            lambda to: f"{choose.pick([f'{to}[0]', f'{to}[i % 7]'])} += {self._hazard(dims, at)}": len(dims) == 1,
        }
        for _ in range(count):
            write = choose.pick(["{0}[{1}] += 1", "{0}[{1}] += 1", "{0}[{1}] = i", "{0}[{1}] = {0}[{1}] * 2 + 1"])
            statements = [write.format(choose.pick(targets), at)] * choose.chance(55)
            statements.insert(choose.pick([0, 1, 1]), choose.weighted(forms)(choose.pick(targets)))
            lines += [self._sometimes("i % 13", statement, 12) for statement in statements]
        return lines

    def _failing_loops(self):
        """Loops with checks among their writes, and array statements between them."""
        self._with_long_loops([40, 67, 130, 259, 1003])
        self.steps, choose, lines = STEPS, self.choose, ["s = 0.0"]
        targets = [self._argument("n", 0), self._output("n", lines)]
        for count in choose.pick([[1], [1], [2], [2], [3], [1, 1], [1, 1]]):
            rows = choose.weighted({"n": 8, "n - 1, -1, -1": 1, "1, n, 2": 1, "n + 1": 1})
            lines += [f"{choose.pick(targets)} += 3"] * choose.chance(25)
            lines.append(block(f"for i in range({rows}):", *self._fallible_body("n", "i", targets, count)))
        self._results.append("s")
        return self._repeated(lines + [f"{targets[0]} *= 2"] * choose.chance(30), 10)

    def _races(self):
        """A few iterations are slow, so that several threads are at work when the loop fails, and any may be first."""
        self._with_long_loops([67, 130, 259])
        self.steps, choose = ["parallel"], self.choose
        ballast, target, table = self.inputs.bind("x", "np.arange(1e5)"), self._argument("n", 0), self._argument("p", 0)
        early, late = choose.pick([2, 3, 5]), choose.pick(["n // 2 + 1", "n - 2", "n // 3 + 2"])
        keys = self.inputs.bind("b", f"spoiled(np.zeros(n, int), {{{early}: 50, {late}: 60}})")
        is_slow = choose.pick(["i < 2", f"i == 0 or 0 <= {late} - i < 4"])
        body = [block(f"if {is_slow}:", f"s = max(s, np.sin({ballast} + i).max())"), f"{target}[i] += 1"]
        checks = [f"{target}[i] -= {table}[{keys}[i]]", f"assert {keys}[i] < 9", block(f"if {keys}[i] > 9:", RAISE)]
        body.insert(choose.pick([1, 2]), choose.pick([checks[0], *checks]))
        self._results.append("s")
        return ["s = np.float64(0)", block("for i in range(n):", *body)]

    def _failing_nests(self):
        self._with_long_loops([9, 23, 40, 67])
        self.steps, choose, lines = ["interchange", "collapse", "stream", "skew", *STEPS], self.choose, ["s = 0.0"]
        (outer, rows), (inner, columns) = choose.pick([("in", "jm"), ("jm", "in")])
        body = self._fallible_body("nm", "i, j", [self._argument("nm", 0)], choose.pick([1, 1, 2]))
        nest = [block(f"for {inner} in range({columns}):", *body)]
        if choose.chance(40):
            own = choose.pick([self._own_check(rows, outer), f"{self._argument(rows, 0)}[{outer}] += 1"])
            nest.insert(choose.below(2), own)
        self._results.append("s")
        return [*lines, block(f"for {outer} in range({rows}):", *nest)]

    def _failing_statements(self):
        """Validation before writes, and gathers and scatters with bad indices."""
        self._with_long_loops([40, 67, 130, 259, 1003])
        self.steps, choose = ["fuse_loops", "band", "accumulate", "arbitrate", "precheck"], self.choose
        x, y, table = self._argument("n", 0), self._argument("n", 0), self._argument("p", 0)
        keys = [self._spoiled("n", f"rng({seed}).integers(-p, p, n)", 50 * seed) for seed in (1, 2)]
        fallible = [
            *("{x}[:] = {table}[{k}]", "t = {table}[{k}] + {y}", "{table}[{k}] = {y}", "{table}[{k}] += 1"),
            *("np.add.at({table}, {k}, {y})", "t = t + {table}[{k}].max()", "{x}[-1] = {table}[{k}[n // 2 + 1]]"),
            *("assert ({k} < p).all()", block("if {k}.max() >= p:", RAISE), "{x}[1:] = {y}[:p]"),
            block("for i in range(n):", block("if {k}[i] >= p:", RAISE)),
            block("for i in range(n):", "{table}[{k}[i]] += {y}[i]"),
            block("for i in range(n):", "t[i] = {table}[{k}[i]]"),
        ]
        writes = ["{x} += 1", "{x}[:] = t", "{x}[1:] -= t[:-1]", "{x}[0] = 9", "{x}[:] = {y} * 2"]
        writes.append(block("for i in range(n):", "{x}[i] -= t[i]"))
        lines = [f"t = {x} + 1"]
        for forms in choose.pick(["fw", "wf", "wfw", "ff", "fwf", "ffw"]):
            first, second = choose.pick([(x, y), (y, x)])
            form = choose.pick(fallible if forms == "f" else writes)
            lines.append(form.format(x=first, y=second, table=table, k=choose.pick(keys)))
        self._results += ["t"] * choose.chance(50)
        return lines
