"""Random functions, as source text, with arguments to call them on."""

import ast
from textwrap import indent

from fuzz.case import words
from fuzz.error_kernels import RAISE
from fuzz.expressions import PYTHON_TYPES, Expressions, Index, Scalar, Scope, whole
from fuzz.inputs import DTYPES, Array, Inputs, shape_text

MOST_TRIPS = 13_000  # of the innermost statement, which CPython has to run too
MOST_STATEMENTS = 3  # that hold no others; compiling takes most of the time

HELPERS = {
    "gap": "def gap(u, v):\n    if u > v:\n        return u - v\n    return v - u + 1",
    "shift": "def shift(to, source):\n    for h in range(1, len(to)):\n        to[h] = source[h - 1] + 1",
    "blend": "def blend(to, source):\n    to += source\n    return to * 2",
}
# With the offsets from the index that stay in range; -1 does so by wrapping round.
RANGES = {
    ("range({n})", (0,)): 12,
    ("range(1, {n})", (0, 0, -1)): 3,
    ("range({n} - 1)", (0, 0, 1)): 3,
    ("range(1, {n} - 1)", (0, 0, -1, 1)): 3,
    ("range(2, {n} - 2)", (0, 0, -2, 2, 1)): 1,
    ("range({n} - 1, -1, -1)", (0, 0, 0, -1)): 1,
    ("reversed(range({n} - 1))", (0, 0, 1)): 1,
    ("range(0, {n} - 1, 2)", (0, 1)): 1,
    ("range(1, {n}, 3)", (0, -1)): 1,
    ("range({n} - 1, 0, -2)", (0, -1)): 1,
    ("range({n})", (0, 0, 1)): 1,  # this one runs off the end
    ("range(min({n}, 4))", (0,)): 1,
}
TRIANGLES = [("range({i})", (0, 0, 1)), ("range({i} + 1)", (0,)), ("range({i} + 1, {n})", (0, 0, -1))]


def program(choices):
    """Give the source, which defines `f`, and the bindings of its arguments."""
    writer = _Writer(choices, Inputs(choices))
    return writer.function(), writer.inputs.bindings


def _suite(header, lines):
    return [header, indent("\n".join(lines), "    ")]


class _Writer(Expressions):
    """Each kind of statement is a method that gives its lines."""

    def __init__(self, choices, inputs):
        super().__init__(choices, inputs)
        self._top, self._names, self._statements = Scope(), 0, 0
        self._prologue, self._results = [], []
        self._has_returned = False

    def function(self):
        body = self._block(self._top, self.choose.pick([1, 1, 2, 2, 3]))
        if self.inputs.arrays and self.choose.chance(10):
            array = self.choose.pick(self.inputs.arrays)
            self._results.append(self.sliced(array, self.axes(array.dims)))
        text = "\n".join([*self._prologue, *body, "return RESULTS"]).replace(" RESULTS", " " + ", ".join(self._results))
        parameters = list(self.inputs.parameters)
        for dim in sorted(words(text) & set(self.inputs.sizes), reverse=True):
            holders = [array for array in self.inputs.arrays if dim in array.dims]
            if holders and self.choose.chance(80):
                text = f"{dim} = {holders[0].name}.shape[{holders[0].dims.index(dim)}]\n{text}"
            else:
                parameters.append(dim)
        helpers = [source for name, source in HELPERS.items() if name in words(text)]
        return ast.unparse(ast.parse("\n".join([*helpers, *_suite(f"def f({', '.join(parameters)}):", [text])])))

    def _name(self, stem):
        self._names += 1
        return f"{stem}{self._names}"

    def _block(self, scope, length):
        lines = self._statement(scope)
        for _ in range(length - 1):
            lines += self._statement(scope) if self._statements < MOST_STATEMENTS else []
        return lines

    def _body(self, scope):
        return self._block(scope, self.choose.pick([1, 1, 1, 2, 2, 3]))

    def _statement(self, scope):
        may_nest = scope.depth < 4 and self._statements < MOST_STATEMENTS
        loops = len(scope.indices)
        if not loops:
            self.sealed.clear()
        compound = {
            self._for: [12, 10, 3, 0, 0][loops] * bool(self._affordable(scope)),
            self._nest: 10 * (loops == 0 and bool(self._affordable(scope))),
            self._twins: [6, 3, 0, 0, 0][loops] * bool(self._affordable(scope)),
            self._scratch: 2 * (loops == 1 and bool(self._affordable(scope))),
            self._inner_sum: 3 * (0 < loops < 3 and bool(self._affordable(scope))),
            self._if: 4 if loops else 1,
            self._while: scope.trips < MOST_TRIPS / 4,
            self._steps: 2 * (scope.depth == 0),
        }
        on_elements = {self._store: 12, self._update: 5, self._accumulate: 5, self._local: 3, self._leave: 2}
        on_arrays = {
            self._assign: 5,
            self._assign_to_itself: 2,
            self._temporary: 4,
            self._overwrite_input: 2,
            self._new_array: 2,
            self._name_view: 1,
            self._scatter: 1,
            self._call: 1,
            self._reduce: 2 * (scope.depth == 0),
        }
        weights = {**(compound if may_nest else {}), **(on_elements if loops else {self._store: 1})}
        if not loops or (scope.trips < 300 and self.choose.chance(15 if self.is_tame else 35)):
            weights |= on_arrays
        write = self.choose.weighted(weights)
        self._statements += write not in compound
        return write(scope)

    def _affordable(self, scope):
        return [dim for dim, size in self.inputs.sizes.items() if scope.trips * size <= MOST_TRIPS]

    def _loop(self, scope):
        """The header of a counted loop, and the scope inside it."""
        looped = {index.dim: index.name for index in scope.indices}
        liking = {"n": 6, "m": 4, "p": 1}
        dim = self.choose.weighted({dim: 1 if dim in looped else liking[dim] for dim in self._affordable(scope)})
        is_triangle = dim in looped and self.choose.chance(60)
        bounds, offsets = self.choose.pick(TRIANGLES) if is_triangle else self.choose.weighted(RANGES)
        index = Index("ijkl"[len(scope.indices)], dim, offsets)
        trips = scope.trips * max(self.inputs.sizes[dim], 1)
        inside = scope.nested(indices=(*scope.indices, index), trips=trips, in_loop=True)
        if offsets == (0,) and self.choose.chance(6):
            inside.scalars.append(item := Scalar(self._name("v"), self.kind()))
            return f"for {index.name}, {item.name} in enumerate({self.array(scope, (dim,), item.kind).name}):", inside
        return f"for {index.name} in {bounds.format(n=dim, i=looped.get(dim))}:", inside

    def _for(self, scope):
        header, inside = self._loop(scope)
        return _suite(header, self._body(inside))

    def _nest(self, scope):
        """Loops with nothing between them, which can be interchanged or collapsed."""
        header, inside = self._loop(scope)
        goes_on = self._affordable(inside) and self.choose.chance([100, 25, 0][len(scope.indices)])
        return _suite(header, self._nest(inside) if goes_on else self._body(inside))

    def _twins(self, scope):
        """Two loops over one range, which can be fused. The second tends to read what the first wrote."""
        header, inside = self._loop(scope)
        known = len(self.inputs.arrays)
        first = self._block(inside.nested(), 1)
        self.sealed.clear()
        inside.arrays += self.inputs.arrays[known:]
        return [*_suite(header, first), *_suite(header, self._block(inside, 1))]

    def _scratch(self, scope):
        """One row that every iteration fills and then reads, which can be made private."""
        (header, inside), kind, name = self._loop(scope), self.kind(), self._name("t")
        index = inside.indices[-1]
        self._prologue.append(f"{name} = np.zeros({index.dim}, dtype={self.choose.weighted(DTYPES[kind])!r})")
        self._statements += 2
        fill = f"{name}[{index.name}] = {self.scalar(inside, kind, 1)}"
        use = f"{self.target(inside, kind)} = {name}[{self.position(inside, index.dim, index)}] + 1"
        return [*_suite(header, [fill]), *_suite(header, [use])]

    def _inner_sum(self, scope):
        total = Scalar(self._name("s"), self.kind(), is_accumulator=True)
        header, inside = self._loop(scope)
        self._statements += 2
        lines = [f"{total.name} = {self._zero(total.kind)}", *_suite(header, self._accumulate(inside, total))]
        scope.scalars.append(Scalar(total.name, total.kind))
        return [*lines, f"{self.target(scope, total.kind)} = {total.name}"]

    def _if(self, scope):
        lines = _suite(f"if {self.condition(scope)}:", self._body(scope.nested()))
        return lines + (_suite("else:", self._block(scope.nested(), 1)) if self.choose.chance(40) else [])

    def _while(self, scope):
        """At most a few trips, and their number depends on the data."""
        count = self._name("w")
        start = f"{count} = int({self.element(scope, 'i')}) % 5"
        scope.scalars.append(Scalar(count, "i"))
        test = f"{count} < 4" + (f" and {self.condition(scope)}" if self.choose.chance(40) else "")
        body = self._body(scope.nested(trips=scope.trips * 3, in_loop=True))
        return [start, *_suite(f"while {test}:", [f"{count} += 1", *body])]

    def _steps(self, scope):
        """A time loop that swaps two arrays."""
        dims, kind = self.dims(scope), self.kind()
        old = self.inputs.array(dims, kind)
        new = self.inputs.array(dims, kind, old.dtype)
        inside = scope.nested(trips=3, in_loop=True)
        inside.arrays += [old, new]
        axes = self.axes(dims)
        self._statements += 2
        body = [f"{self._target(self.sliced(new, axes))} = {self.sliced(old, axes)} + {self.view(inside, axes, kind)}"]
        body += self._block(inside, 1) if self.choose.chance(50) else []
        self._give(scope, new.name)
        swap = f"{old.name}, {new.name} = {new.name}, {old.name}"
        return _suite(f"for step in range({self.choose.pick(['2', '3', 'n % 4'])}):", [*body, swap])

    def _store(self, scope):
        kind = self.kind()
        if self.choose.chance(6):
            first, second = (self.element(scope, kind, is_target=True) for _ in range(2))
            return [f"{first}, {second} = {second}, {first}"]
        value, target = self.scalar(scope, kind), self.target(scope, kind)
        if self.is_tame:
            scope.scalars.append(Scalar(target, kind))
        return [f"{target} = {value}"]

    def _update(self, scope):
        kind = self.kind()
        return [self._folding(self.target(scope, kind, may_stay=True), self.scalar(scope, kind, 1), kind)]

    def _folding(self, target, term, kind):
        forms = {"{0} += {1}": 10, "{0} -= {1}": 2, "{0} = {1} + {0}": 1, "{0} = max({0}, {1})": 2}
        forms |= {"{0} = min({1}, {0})": 1, "if {1} > {0}:\n    {0} = {1}": 1, "{0} = {1}": 1, "{0} = {1} - {0}": 1}
        forms |= {"{0} ^= {1}": kind == "i", "{0} = ({0} * 3 + {1}) % 11": kind == "i"}
        forms |= {"{0} *= 1 + np.tanh({1}) / 64": kind == "f" and self.inputs.is_inexact}
        return self.choose.weighted(forms).format(target, term)

    def _zero(self, kind):
        return self.choose.pick(
            {"f": ["0.0", "0.0", "np.float64(1)", "np.float32(0)"], "i": ["0", "np.int64(1)"]}[kind]
        )

    def _accumulate(self, scope, total=None):
        known = [scalar for scalar in scope.scalars if scalar.is_accumulator]
        if not total and known and self.choose.chance(40):
            total = self.choose.pick(known)
        elif not total:
            total = Scalar(self._name("s"), self.kind(), is_accumulator=True)
            self._prologue.append(f"{total.name} = {self._zero(total.kind)}")
            # Converted, because a name with two number types may come back in either.
            self._results.append(f"{PYTHON_TYPES[total.kind]}({total.name})")
            self._top.scalars.append(total)
            scope.scalars.append(total)
        if total.kind == "i" and self.choose.chance(20):
            return [f"{total.name} += {self.choose.pick('12')}"]
        return [self._folding(total.name, self.scalar(scope, total.kind, 1), total.kind)]

    def _local(self, scope):
        local = Scalar(self._name("v"), self.kind())
        line = f"{local.name} = {self.scalar(scope, local.kind, 1)}"
        scope.scalars.append(local)
        return [line, *self._statement(scope)]

    def _leave(self, scope):
        how = self.choose.weighted({"continue": 8, "break": 6, "return RESULTS": 3, RAISE: 3})
        how = "continue" if self.is_tame and self.choose.chance(70) else how
        self._has_returned |= how.startswith("return")
        return [*_suite(f"if {self.condition(scope)}:", [how]), *self._statement(scope)]

    def _give(self, scope, name):
        """Every `return` gives the same names, so they must be bound before the first."""
        if scope is self._top and not self._has_returned:
            self._results.append(name)

    def _target(self, view):
        return view if view.endswith("]") else f"{view}[...]"

    def _assign(self, scope):
        axes, kind = self.axes(self.dims(scope)), self.kind()
        target = self._target(self.view(scope, axes, kind))
        return [f"{target} {self.choose.pick(['=', '=', '+=', '-='])} {self.elementwise(scope, axes, kind)}"]

    def _assign_to_itself(self, scope):
        array = self.array(scope, self.dims(scope), self.kind())
        axes = self.axes(array.dims)
        target, first, second = (self.sliced(array, axes) for _ in range(3))
        if axes == axes[::-1] and len(axes) == 2:
            first += ".T"
        value = self.choose.pick([first, f"{first} + {second}", f"{first} - {self.view(scope, axes, array.kind)}"])
        return [f"{self._target(target)} {self.choose.pick(['=', '=', '+='])} {value}"]

    def _define(self, scope, array, value):
        scope.arrays.append(array)
        if self.choose.chance(50):
            self._give(scope, array.name)
        return [f"{array.name} = {value}"]

    def _use(self, scope, array):
        axes = self.axes(array.dims)
        target = self._target(self.view(scope, axes, array.kind))
        return [f"{target} = {self.sliced(array, axes)} + {self.elementwise(scope, axes, array.kind, 0)}"]

    def _temporary(self, scope):
        array = Array(self._name("t"), self.dims(scope), self.kind())
        lines = self._define(scope, array, self.elementwise(scope, whole(array.dims), array.kind))
        return lines + (self._use(scope, array) if self.choose.chance(60) else [])

    def _overwrite_input(self, scope):
        """A temporary that is read after its input has changed."""
        source = self.array(scope, self.dims(scope), self.kind())
        array = Array(self._name("t"), source.dims, source.kind)
        value = f"{self.sliced(source, whole(source.dims))} + {self.literal(source.kind)}"
        element = f"{source.name}[{', '.join(self.position(scope, dim) for dim in source.dims)}]"
        is_single = self.inputs.count(source.dims) and self.choose.chance(30)
        target = element if is_single else self._target(self.sliced(source, self.axes(source.dims)))
        self._statements += 2
        lines = [f"{array.name} = {value}", f"{target} {self.choose.pick(['=', '+='])} 7", *self._use(scope, array)]
        scope.arrays.append(array)
        return lines

    def _new_array(self, scope):
        kind, dims = self.kind(), self.dims(scope)
        array = Array(self._name("t"), dims, kind)
        dtype = f"{shape_text(dims)}, dtype={self.choose.weighted(DTYPES[kind])!r}"
        if scope.indices or scope.trips * self.inputs.count(dims) > MOST_TRIPS or self.choose.chance(40):
            lines = self._define(scope, array, f"np.{self.choose.pick(['zeros', 'ones'])}({dtype})")
            return lines + self._statement(scope)
        indices = tuple(Index(name, dim) for name, dim in zip("ijk", dims, strict=False))
        inside = scope.nested(indices=indices, trips=scope.trips * self.inputs.count(dims))
        lines = [f"{array.name}[{', '.join(index.name for index in indices)}] = {self.scalar(inside, kind)}"]
        for index in reversed(indices):
            lines = _suite(f"for {index.name} in range({index.dim}):", lines)
        return [*self._define(scope, array, f"np.empty({dtype})"), *lines, *self._use(scope, array)]

    def _name_view(self, scope):
        array = Array(self._name("t"), self.dims(scope), self.kind())
        return self._define(scope, array, self.view(scope, whole(array.dims), array.kind)) + self._statement(scope)

    def _scatter(self, scope):
        kind, dims = self.kind(), self.dims(scope)
        if self.choose.chance(40):
            return [f"{self.array(scope, dims, kind).name}[{self.mask(scope, whole(dims))}] = {self.literal(kind)}"]
        limit = self.choose.pick(self.indexable(scope))
        target, table = self.array(scope, (limit,), kind).name, self.inputs.table(dims[0], limit)
        form = self.choose.pick(["{}[{}] = {}", "{}[{}] += {}"])
        # Copied, because NumPy leaves open what a scatter does with values that overlap its target.
        return [form.format(target, table, f"{self.elementwise(scope, whole(dims[:1]), kind, 1)} + 1")]

    def _call(self, scope):
        axes, kind = self.axes(self.dims(scope)[:1]), self.kind()
        to, source = self.view(scope, axes, kind), self.view(scope, axes, kind)
        if scope.trips * self.inputs.sizes[axes[0][0]] <= MOST_TRIPS and self.choose.chance(60):
            return [f"shift({to}, {source})"]
        return [f"{self._target(self.view(scope, axes, kind))} = blend({to}, {source})"]

    def _reduce(self, scope):
        kind, dims, name = self.kind(), self.dims(scope)[1:], self._name("r")
        line = f"{name} = {self.reduction(scope, whole(dims), kind)}"
        if dims:
            scope.arrays.append(Array(name, dims, kind))
        else:
            scope.scalars.append(Scalar(name, kind))
        self._give(scope, name)
        return [line]
