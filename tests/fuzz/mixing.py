"""Mix into a random program statements that only the interpreter can run, and objects that cross the boundary."""

import ast
import io
from contextlib import nullcontext, suppress  # noqa: F401 - for the programs
from textwrap import indent

import numpy as np

CAUGHT = "(IndexError, ValueError, ArithmeticError, AssertionError)"
OF_ANY = [
    "box.log.append(shown({0}))",
    "box.log.append(shown({0} + {0} * 3))",
    "box.log.append({0})",  # the object itself, which may change later
    "print(len(box.name), np.ndim({0}), file=box.out)",
    "box.table['other'] = {0}",
    "peek = lambda: {0}",
    "box.log.append(shown(peek()))",
    "{0} = same({0})",
    "box.count += 1",
    "box.log += [box.count * 2 + 1]",
]
OF_AN_ARRAY = [
    "box.array = {0}",
    "box.table['array'] = {0}[::-1]",
    "box.array[...] = box.count + 1",
    "box.array[:1] = box.array[-1:]",
    "box.table['array'][:1] = 2",
    "box.array *= box.array",
    "box.double()",
    "poke({0})",
    "print({0}[:2] == 0, file=box.out)",
    "pair = [{0}, {0}]\nbox.log.append(pair)\npair[0] = 5",
]
ROUND_A_STATEMENT = [
    f"try:\n{{0}}\nexcept {CAUGHT}:\n    box.log.append('caught')",
    "try:\n{0}\nfinally:\n    box.count += 1",
    "with nullcontext():\n{0}",
    f"with suppress(*{CAUGHT}):\n{{0}}",
    "match box.name:\n  case 'box':\n{0}",
]


class Box:
    def __init__(self):
        self.name, self.count, self.log, self.out = "box", 0, [], io.StringIO()
        self.array, self.table = np.zeros(3), {"array": np.zeros(2)}

    def double(self):
        self.array += self.array

    def contents(self):
        """Only the ends of the log, since the judge compares each pair of arrays for shared memory."""
        log = [len(self.log), self.log[:50], self.log[-50:]]
        return [self.count, log, self.array, list(self.table.values()), list(self.out.getvalue().encode())]


def shown(value):
    """A number may have any of the types that its name has had."""
    return np.array(value).copy() if isinstance(value, np.ndarray) else np.complex128(np.array(value).item())


def same(value):
    return {"value": value}.pop("value")


def poke(array):
    if array.size and array.flags.writeable:
        array.flat[array.size // 2] = 1


def mixed(choose, source, bindings):
    module = ast.parse(source)
    function = module.body[-1]
    parameters = [parameter.arg for parameter in function.args.args]
    arrays = [name for name in parameters if f"{name}[" in source or f"{name}.shape" in source]
    for node in ast.walk(function):
        if isinstance(node, ast.Return):
            node.value = ast.parse(f"({ast.unparse(node.value) if node.value else '()'}, box.contents())").body[0].value
    for _ in range(choose.pick([1, 1, 2, 3, 5])):
        block, position, names, index = choose.pick(list(_places(function.body, parameters or ["box.count"], None)))
        kind = choose.weighted({"any": 5, "array": 5 * bool(arrays), "round": 3})
        if kind == "round":
            text = choose.pick(ROUND_A_STATEMENT).format(indent(ast.unparse(block.pop(position)), "    "))
        else:
            text = choose.pick(OF_ANY if kind == "any" else OF_AN_ARRAY).format(
                choose.pick(names if kind == "any" else arrays)
            )
            if index and choose.chance(60):
                text = f"if {index} % {choose.pick([2, 5, 50])} == 1:\n{indent(text, '    ')}"
        block[position:position] = ast.parse(text).body
    function.body[:0] = ast.parse("peek = int").body
    function.args.args.append(ast.arg("box"))
    return ast.unparse(module), {**bindings, "box": "Box()"}


def _places(block, names, index):
    """Before each statement: the names that are likely to be bound there, and the index of the innermost loop."""
    for position, statement in enumerate(block):
        yield block, position, names, index
        if isinstance(statement, ast.For) and isinstance(statement.target, ast.Name):
            yield from _places(statement.body, [*names, statement.target.id], statement.target.id)
        elif isinstance(statement, ast.While | ast.If | ast.For | ast.Try | ast.With):
            yield from _places(statement.body, names, index)
        elif isinstance(statement, ast.Assign) and getattr(statement.targets[0], "id", "peek") not in ("peek", "pair"):
            names = [*names, statement.targets[0].id]
