"""Random expressions, as text. Kinds, shapes and loop bounds are tracked, so that few of them raise."""

from dataclasses import dataclass, field, replace

from fuzz.inputs import Array

MOST_ELEMENTS = 70_000

# An axis of an array expression is a dimension and one of these forms. The slices of a form are equally long.
SLICES = {
    "whole": [":"] * 6 + ["::-1"],
    "one less": ["1:", ":-1", "1:", ":-1", ":0:-1"],
    "two less": ["1:-1", "2:", ":-2"],
    "half": ["::2", "::2", "::-2"],
}
LITERALS = {"f": ["1.0", "2.0", "3.0", "0.0", "np.float32(2)"], "i": ["1", "2", "3", "0", "np.int32(2)"]}
INEXACT = ["({} * 0.1)", "({} / 3)", "np.sin({})", "np.exp(-abs({}))", "np.log1p(abs({}))", "np.sqrt(abs({}))"]
PYTHON_TYPES = {"f": "float", "i": "int"}


@dataclass(frozen=True)
class Index:
    name: str
    dim: str
    offsets: tuple[int, ...] = (0,)  # that stay in range


@dataclass(frozen=True)
class Scalar:
    name: str
    kind: str
    is_accumulator: bool = False


@dataclass
class Scope:
    indices: tuple[Index, ...] = ()
    scalars: list[Scalar] = field(default_factory=list)
    arrays: list[Array] = field(default_factory=list)
    trips: int = 1
    depth: int = 0
    in_loop: bool = False

    def nested(self, **changes):
        return replace(self, scalars=[*self.scalars], arrays=[*self.arrays], depth=self.depth + 1, **changes)


def whole(dims):
    return tuple((dim, "whole") for dim in dims)


class Expressions:
    def __init__(self, choices, inputs):
        self.choose, self.inputs = choices, inputs
        # Left to chance, few loops would be free. A tame function keeps most of them so.
        self.is_tame = choices.chance(55)
        self.sealed = set()  # the arrays that the current nest writes tamely

    def kind(self):
        return self.choose.pick("ffi")

    def _operand_kind(self, kind):
        return "i" if self.choose.chance(20) else kind

    def array(self, scope, dims, kind):
        for known, percent in ((scope.arrays, 65), (self.inputs.arrays, 75)):
            fitting = [
                array for array in known if (array.dims, array.kind) == (dims, kind) and array not in self.sealed
            ]
            if fitting and self.choose.chance(percent):
                return self.choose.pick(fitting)
        return self.inputs.array(dims, kind)

    def fits(self, dims):
        return self.inputs.count(dims) <= MOST_ELEMENTS

    def indexable(self, scope):
        """The dimensions that have an index here."""
        looped = {index.dim for index in scope.indices}
        return [dim for dim, size in self.inputs.sizes.items() if size or dim in looped] or ["n"]

    def position(self, scope, dim, index=None):
        """An index into an axis of extent `dim`."""
        own = [each for each in scope.indices if each.dim == dim]
        if not scope.indices or (not own and self.choose.chance(30)):
            return self.choose.pick(["0", "-1", f"{dim} // 2", f"{dim} - 1"])
        if own and self.choose.chance(88):
            index = index or self.choose.pick(own)
            i, offset = index.name, self.choose.pick(index.offsets)
            plain = f"{i} {'+-'[offset < 0]} {abs(offset)}" if offset else i
            return self.choose.weighted({plain: 24, f"{dim} - 1 - {i}": 2, f"{i} // 2": 1, f"-{i} - 1": 1})
        index = self.choose.pick(scope.indices)
        if self.choose.chance(60):
            return f"{self.inputs.table(index.dim, dim)}[{index.name}]"
        i = index.name
        forms = {f"({i} + 1) % {dim}": 4, f"{i} * 3 % {dim}": 2, f"min({i} + 1, {dim} - 1)": 4, f"{i} - 1": 2}
        return self.choose.weighted({**forms, f"{i} + 1": 1} if index.dim == dim else {f"{i} % {dim}": 1})

    def target(self, scope, kind, may_stay=False):
        """An element to write. With `may_stay`, it may be the same throughout a loop, as a reduction's is."""
        indices = [index for index in scope.indices if not may_stay or self.choose.chance(65)]
        dims = tuple(index.dim for index in indices)
        if not (self.is_tame and dims and self.fits(dims) and self.choose.chance(92)):
            return self.element(scope, kind, is_target=not may_stay)
        self.sealed.add(array := self.inputs.array(dims, kind))
        return f"{array.name}[{', '.join(index.name for index in indices)}]"

    def element(self, scope, kind, is_target=False):
        indices = [index for index in scope.indices if self.choose.chance(90 if is_target else 75)][-3:]
        if self.choose.chance(15):
            indices.reverse()
        axes = [(index.dim, index) for index in indices]
        if not axes or (len(axes) == 1 and self.choose.chance(12)):
            axes.append((self.choose.pick(self.indexable(scope)), None))
        while not self.fits([dim for dim, _ in axes]):
            axes.pop()
        array = self.array(scope, tuple(dim for dim, _ in axes), kind)
        return f"{array.name}[{', '.join(self.position(scope, dim, index) for dim, index in axes)}]"

    def _leaf(self, scope, kind):
        sees_accumulators = not self.is_tame and self.choose.chance(30)
        names = [s.name for s in scope.scalars if s.kind == kind and (sees_accumulators or not s.is_accumulator)]
        has_index = bool(scope.indices) and kind == "i"
        match self.choose.weighted({"element": 12, "name": 8 * bool(names), "literal": 3, "index": 3 * has_index}):
            case "element":
                return self.element(scope, kind)
            case "name":
                return self.choose.pick(names)
            case "index":
                return self.choose.pick(["{}", "({} % 5)"]).format(self.choose.pick(scope.indices).name)
        return self.literal(kind)

    def literal(self, kind):
        return self.inputs.scalar(kind) if self.choose.chance(15) else self.choose.pick(LITERALS[kind])

    def scalar(self, scope, kind, depth=2):
        if not depth or self.choose.chance(25 if depth > 1 else 50):
            return self._leaf(scope, kind)
        forms = {"sum": 14, "product": 6, "unary": 3, "choice": 2, "extreme": 2, "cast": 1, "helper": 1, "reduction": 1}
        form = self.choose.weighted({**forms, "guarded": 3 * bool(scope.indices)})
        if form == "guarded":
            return self._guarded(scope, kind)
        if form == "reduction" and scope.trips < 300:
            return self.reduction(scope, (), kind)
        if form == "cast":
            cast = self.choose.pick({"f": ["float", "np.float32"], "i": ["int", "np.int64"]}[kind])
            return f"{cast}({self._leaf(scope, self.kind())})"
        left = self.scalar(scope, kind, depth - 1)
        match form:
            case "unary" if kind == "f" and self.inputs.is_inexact:
                return self.choose.pick([*INEXACT, "math.cos({})", "math.sqrt({} + 9)"]).format(left)
            case "product":
                return f"{left} * {self._leaf(scope, self._operand_kind(kind))}"
            case "unary":
                own = {"f": ["({}) / 2", "np.floor({})"], "i": ["({}) // 2", "(({}) & 6)", "(({}) >> 1)"]}[kind]
                return self.choose.pick(["abs({})", "(-{})", "(({}) % 7)", *own]).format(left)
            case "choice":
                return f"({left} if {self.condition(scope)} else {self._leaf(scope, kind)})"
            case "extreme":
                return f"{self.choose.pick(['min', 'max'])}({left}, {self._leaf(scope, kind)})"
            case "helper":
                return f"gap({left}, {self._leaf(scope, kind)})"
        return f"({left} {self.choose.pick('++-')} {self.scalar(scope, self._operand_kind(kind), depth - 1)})"

    def _guarded(self, scope, kind):
        """Something that would raise or fault where its guard is false."""
        index, otherwise = self.choose.pick(scope.indices), self.choose.pick(LITERALS[kind])
        i, n = index.name, index.dim
        element = self.array(scope, (n,), kind).name + "[{}]"
        match self.choose.pick(["next", "previous", "far", "quotient"]):
            case "next":
                return f"({element.format(f'{i} + 1')} if {i} + 1 < {n} else {otherwise})"
            case "previous":
                return f"({otherwise} if {i} < 2 else {element.format(f'{i} - 2')})"
            case "far":
                at = f"int({self.inputs.table(n, n)}[{i}])"
                return f"({element.format(f'{at} + {at} % 2 * 10**12')} if {at} % 2 == 0 else {otherwise})"
        divisor = f"{PYTHON_TYPES[kind]}({element.format(i)})"
        return f"(12 // {divisor} if {divisor} != 0 else {otherwise})"

    def condition(self, scope):
        if self.choose.chance(15):
            return f"({self.condition(scope)} {self.choose.pick(['and', 'or'])} {self._comparison(scope)})"
        return self._comparison(scope)

    def _comparison(self, scope):
        if scope.indices and self.choose.chance(35):
            index, other = self.choose.pick(scope.indices), self.choose.pick(scope.indices)
            tests = ["> 0", f"< {index.dim} - 1", "% 2 == 0", "% 3 != 1", f"<= {other.name}", f"== {index.dim} // 2"]
            return f"{index.name} {self.choose.pick(tests)}"
        right = self._leaf(scope, self.kind()) if self.choose.chance(25) else self.choose.pick(["0", "1", "4", "-3"])
        return f"{self._leaf(scope, self.kind())} {self.choose.pick(['>', '<', '>=', '==', '!='])} {right}"

    def dims(self, scope):
        """Of an array statement."""
        dims = self.choose.weighted({"n": 6, "nm": 6, "m": 2, "mn": 1, "nn": 1, "nmp": 1})
        is_affordable = self.fits(dims) and self.inputs.count(dims) * scope.trips < 20 * MOST_ELEMENTS
        return tuple(dims) if is_affordable else (min("nm", key=self.inputs.sizes.get),)

    def axes(self, dims):
        forms = {"whole": 6, "one less": 3, "two less": 2, "half": 1}
        return tuple((dim, self.choose.weighted(forms)) for dim in dims)

    def sliced(self, array, axes):
        cuts = [self.choose.pick(SLICES[form]) for _, form in axes]
        return array.name if set(cuts) == {":"} else f"{array.name}[{', '.join(cuts)}]"

    def view(self, scope, axes, kind):
        dims = tuple(dim for dim, _ in axes)
        if len(axes) == 2 and self.choose.chance(15):
            return self.sliced(self.array(scope, dims[::-1], kind), axes[::-1]) + ".T"
        extra = self.choose.pick([index.dim for index in scope.indices] or self.indexable(scope))
        if len(axes) < 3 and self.choose.chance(65 if scope.indices else 6) and self.fits((extra, *dims)):
            at = self.choose.pick([0, 0, len(axes)])
            cuts = [self.choose.pick(SLICES[form]) for _, form in axes]
            cuts.insert(at, self.position(scope, extra))
            return f"{self.array(scope, (*dims[:at], extra, *dims[at:]), kind).name}[{', '.join(cuts)}]"
        return self.sliced(self.array(scope, dims, kind), axes)

    def _operand(self, scope, axes, kind, depth):
        """Something that broadcasts to `axes`."""
        match self.choose.weighted({"same": 10, "literal": 3, "scalar": 2, "lower": 4 * (len(axes) > 1)}):
            case "literal":
                return self.literal(kind)
            case "scalar":
                # A name may have two number types, and the dtype of an array must not depend on which.
                leaf = self._leaf(scope, kind)
                return leaf if "[" in leaf else f"{PYTHON_TYPES[kind]}({leaf})"
            case "lower" if self.choose.chance(50):
                return self.elementwise(scope, axes[1:], kind, depth)
            case "lower":
                return f"({self.elementwise(scope, axes[:-1], kind, depth)})[..., None]"
        return self.elementwise(scope, axes, kind, depth)

    def elementwise(self, scope, axes, kind, depth=2):
        """An array expression of exactly this shape."""
        if not depth or self.choose.chance(20 if depth > 1 else 45):
            return self.view(scope, axes, kind)
        dims = tuple(dim for dim, _ in axes)
        is_whole = axes == whole(dims)
        forms = {"binary": 16, "unary": 3, "where": 2, "extreme": 1, "cast": 1, "reduction": 3, "gather": 2 * is_whole}
        match form := self.choose.weighted(forms):
            case "reduction":
                return self.reduction(scope, axes, kind)
            case "gather" if self.fits(source := (self.choose.pick(self.indexable(scope)), *dims[1:])):
                return f"{self.array(scope, source, kind).name}[{self.inputs.table(dims[0], source[0])}]"
            case "cast":
                dtype = self.choose.pick({"f": ["float32", "float64"], "i": ["int32", "int64"]}[kind])
                return f"{self.view(scope, axes, self.kind())}.astype(np.{dtype})"
        left = self.elementwise(scope, axes, kind, depth - 1)
        if form == "unary":
            forms = ["np.abs({})", "(-{})", "({} % 5)", "{}.copy()", "np.clip({}, 1, 3)", "np.square({})"]
            forms += INEXACT * 2 * (kind == "f" and self.inputs.is_inexact)
            return self.choose.pick(forms).format(left)
        right = self._operand(scope, axes, self._operand_kind(kind), depth - 1)
        if form == "where":
            return f"np.where({self.mask(scope, axes)}, {left}, {right})"
        if form == "extreme":
            return f"np.{self.choose.pick(['minimum', 'maximum'])}({left}, {right})"
        return f"({left} {self.choose.pick('++-*')} {right})"

    def mask(self, scope, axes):
        return f"{self.view(scope, axes, self.kind())} {self.choose.pick(['> 0', '< 2', '== 1', '!= 0'])}"

    def reduction(self, scope, axes, kind):
        """A NumPy reduction or product that leaves `axes`."""
        kept = [dim for dim, _ in axes]
        options = [dim for dim in "nmp" if self.fits([*kept, dim]) and len(axes) < 3]
        if not options:
            return self.view(scope, axes, kind)
        (gone,) = self.axes(self.choose.pick(options))
        if len(axes) < 3 and self.choose.chance(15):
            left, right = (*axes[:1], gone), (gone, *axes[1:])
            if all(self.fits([dim for dim, _ in side]) for side in (left, right)):
                return f"({self.view(scope, left, kind)} @ {self.view(scope, right, kind)})"
        at = self.choose.below(len(axes) + 1)
        source, axis = (*axes[:at], gone, *axes[at:]), f"axis={at}" if axes else ""
        if not axes and scope.trips == 1 and self.choose.chance(40):
            source = self.axes(self.dims(scope))
        if kind == "i" and self.choose.chance(15):
            return f"({self.mask(scope, source)}).sum({axis})"
        is_filled = all(self.inputs.sizes[dim] > 2 for dim, _ in source) or self.choose.chance(10)
        methods = {"sum": 5, "max": is_filled, "min": is_filled, "argmax": is_filled and kind == "i"}
        method = self.choose.weighted(methods | {"mean": is_filled and kind == "f" and self.inputs.is_inexact})
        return f"{self.elementwise(scope, source, kind, 1)}.{method}({axis})"
