"""Random functions whose results show the order of their sums and products."""

from fuzz.writer import Writer, block

# Round the eight partial sums, and round the blocks of 64.
LENGTHS = (1, 3, 7, 8, 9, 15, 16, 17, 63, 64, 65, 71, 72, 127, 129, 200, 259)
TERMS = {"{0}": 8, "{0} * {1}": 8, "({0} - {1}) / 3": 2, "abs({0})": 1, "{0} / (1 + abs({1}))": 2}
REAL_TERMS = {"np.exp(-abs({0}))": 2, "np.sin({0}) * {1}": 2, "np.log1p(abs({0}))": 1, "np.tanh({0})": 1}
REAL_TERMS |= {"{0} ** 3": 1, "abs({0}) ** 1.5": 1, "np.sqrt(abs({0}))": 1, "np.hypot({0}, {1})": 1}


class SumKernels(Writer):
    def _with_inexact_numbers(self, may_be_complex=True):
        pick, self.inputs.is_inexact = self.choose.pick, True
        self.dtype = self.choose.weighted({"f8": 8, "f4": 6, "c16": 2 * may_be_complex, "c8": may_be_complex})
        long, short = pick([*LENGTHS[8:], *LENGTHS]), pick([2, 3, 4, *LENGTHS[:13]])
        self.inputs.resize(*pick([(long, short), (long, short), (short, long)]), pick([1, 2, 3, 9, 17]))

    def _term(self, first, second):
        forms = TERMS | (REAL_TERMS if self.kind == "f" else {"{0} * np.conj({1})": 3})
        return f"({self.choose.weighted(forms).format(first, second)})"

    def _library_sums(self):
        self._with_inexact_numbers()
        self.steps, choose = ["stream", "band", "fuse_loops", "tile", "peel", "unroll", "collapse"], self.choose
        a, lines = self._argument("nm"), []

        def terms():
            return self._term(a, choose.pick([a, f"{a}[::-1]", f"{a}[0]", f"{a}[:, :1]"]))

        def mask():
            return f"{a}.real > {choose.pick([0, -2, 3])}"

        axis = choose.pick(["axis=0", "axis=0", "axis=1", ""])
        forms = {
            lambda: f"{terms()}.{choose.pick(['sum', 'sum', 'mean'])}({axis})": 10,
            lambda: f"({a}[1:] - {a}[:-1]).sum({axis})": 2,
            lambda: f"(np.roll({a}, 1, axis={choose.below(2)}) * {a}).sum({axis})": 3,
            lambda: f"{a}[{choose.pick([':, 0', '0', '::2, -1', '::-1, 1:'])}].sum()": 2,
            lambda: f"{a}[{mask()}].sum()": 2,
            lambda: f"np.sum({a}, where={mask()}, {axis})": 1,
            lambda: f"{a} - {a}.mean(axis={choose.below(2)}, keepdims=True)": 2,
            lambda: f"{a}.std({axis})": 1,
            lambda: f"(1 + {a} / 16).prod({axis or 'axis=1'})": 1,
            lambda: f"np.cumsum({a}, {axis})": 1,
            lambda: choose.pick([f"{terms()} @ {a}[0]", f"{a}[:, 0] @ {a}", f"np.dot({a}[:, 0], {a}[:, -1])"]): 4,
            lambda: f"{a} @ {self._argument('mp')}": 2,
            lambda: f"np.einsum('ij,ij->{choose.pick(['i', 'j', ''])}', {a}, {a}[::-1])": 2,
        }
        for _ in range(choose.pick([1, 1, 2])):
            self._results.append(name := self._name("r"))
            lines.append(f"{name} = {choose.weighted(forms)()}")
        return lines

    def _sums_in_loops(self):
        """Library sums of rows, of columns and of slices whose length changes."""
        self._with_inexact_numbers()
        self.steps, choose, lines = ["vectorize", "stream", "fission", "tile", "unroll"], self.choose, []
        a, target = self._argument("nm"), self._output("n", lines)
        reach = choose.pick([1, 2, 3, 4, 9, 40])
        windows = [f"i:i + {reach}, -1", f"max(i - {reach}, 0):i + {reach + 1}, 0", f"i, :i % {reach + 3}"]
        windows.append(f"max(i - 1, 0):i + 2, :{reach}].ravel()[:")
        row = f"{a}[{choose.pick(['i', 'i', 'i, :i', 'i:, 0', 'i, :3', *windows])}]"
        total = choose.pick([f"{self._term(row, row)}.sum()"] * 3 + [f"{row} @ {row}", f"{row}[{row}.real > 0].sum()"])
        self._results.append("s")
        use = choose.pick([f"{target}[i] = {total}", f"{target}[i] += {total}", f"s += {total}"])
        return [*lines, f"s = {self.zero}", block("for i in range(n):", use)]

    def _written_sums(self):
        """Sums and products in nests, which must be made in the written order."""
        self._with_inexact_numbers()
        self.steps = ["vectorize", "interchange", "stream", "collapse", "tile", "promote", "accumulate", "fission"]
        choose, lines = self.choose, []
        a = self._argument("nm")
        (outer, rows), (inner, columns) = choose.pick([("in", "jm"), ("in", "jm"), ("jm", "in")])
        term = self._term(f"{a}[i, j]", choose.pick([f"{a}[i, j]", f"{a}[i, 0]", f"{a}[0, j]", f"{a}[i - 1, j]"]))

        def folded(total, term=term):
            forms = {"{0} += {1}": 8, "{0} -= {1}": 2, "{0} = {1} + {0}": 1, "{0} = {0} + {1} + 0.1": 1}
            forms |= {"{0} = {0} * (1 + {1} / 64)": 2, "{0} += {1}\n{0} -= 0.3": 1}
            return self._sometimes(f"{a}[i, j].real", choose.weighted(forms).format(total, term), 20)

        header, start = f"for {inner} in range({columns}):", choose.pick([self.zero, f"{self.zero} + 1.1"])
        match choose.weighted({"whole": 3, "rows": 3, "both": 2, "element": 3}):
            case "whole":
                body = [block(header, folded("s"))]
            case "rows":
                body = [f"u = {start}", block(header, folded("u")), f"{self._output(rows, lines)}[{outer}] = u"]
            case "both":
                body = [f"u = {start}", block(header, folded("u")), choose.pick(["s += u", "s -= u * u"])]
            case "element":
                dim, place = choose.pick([("n", "i"), ("m", "j"), ("n", "0"), ("p", "(i + j) % p")])
                body = [block(header, folded(f"{self._output(dim, lines)}[{place}]"))]
        self._results.append("s")
        return [*lines, f"s = {start}", block(f"for {outer} in range({rows}):", *body)]

    def _wide_sums(self):
        """Sums of Python ints whose running totals, or only their partial sums in another order, pass 64 bits."""
        self.steps, choose = ["vectorize"], self.choose
        scale = choose.pick(["2**55", "2**57", "2**59", "2**61 // 3", "2**62 // 3"])
        signs = choose.pick(["np.arange(n) % 2 * 2 - 1", "np.arange(n) // 2 % 2 * 2 - 1", "rng(n).integers(-1, 2, n)"])
        values = self.inputs.bind("x", f"({signs}) * ({scale}) + np.arange(n)")
        update = choose.pick(["s += {}", "s += {}", "s -= {}", "s = {} + s"]).format(f"int({values}[i])")
        self._results.append(choose.pick(["s", "s", "s % 1000"]))
        start = choose.pick(["0", "0", "2**62", "2**63 - 2**58", "-(2**63) + 2**60"])
        return [f"s = {start}", block("for i in range(n):", self._sometimes("i % 11", update, 20))]

    def _records(self):
        self._with_inexact_numbers(may_be_complex=False)
        self.steps, choose = ["vectorize", "fuse_loops", "fission"], self.choose
        kinds = {"k": choose.pick(["u1", "i2", "i8"]), "x": self.dtype, "v": choose.pick(["f4", "f8"]), "z": "c16"}
        fields = ", ".join(f"{name}={self.inputs.numbers('n', dtype)}" for name, dtype in kinds.items())
        cut = choose.pick(["", "", "[::-1]", "[::2]"])
        q = self.inputs.bind("q", f"records({choose.chance(50)}, {fields}){cut}")
        x, v, k, z = (choose.pick([f"{q}[i][{name!r}]", f"{q}[{name!r}][i]"]) for name in "xvkz")
        in_loops = [f"{x} += {v} * 0.1", f"{v} = {self._term(x, v)}", f"s += {x} * {k}", f"{z} += {x}"]
        in_loops += [f"{q}[i] = {q}[i - 1]", self._sometimes(x, f"{k} += 1", 70), f"s += abs({z})"]
        on_fields = [f"{q}['x'] += {q}['v'] / 3", f"s += ({q}['x'] * {q}['v']).sum()", f"{q}[1:] = {q}[:-1]"]
        on_fields += [f"{q}['v'][{q}['k'] > 1] = 0.1", f"{q}['z'] -= {q}['z'].mean()", f"{q}['x'] = {q}['z'].imag"]
        loop = block(f"for i in range(len({q})):", *(choose.pick(in_loops) for _ in range(choose.pick([1, 2, 3]))))
        self._results += ["s", *[f"{q}[{q}['x'] > 0]"] * choose.chance(20)]
        before, after = ([choose.pick(on_fields)] * choose.chance(50) for _ in range(2))
        return ["s = np.float64(0)", *before, loop, *after]
