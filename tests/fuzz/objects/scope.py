"""What is in reach at one point of a program."""

from dataclasses import dataclass, replace
from typing import NamedTuple


class Place(NamedTuple):
    text: str
    kind: tuple
    is_assignable: bool = True


@dataclass(frozen=True)
class Scope:
    variables: tuple[Place, ...] = ()
    result: tuple | None = None  # what `return` may give here
    yields: tuple | None = None
    in_loop: bool = False
    nesting: int = 0

    def plus(self, *variables):
        return replace(self, variables=self.variables + variables)

    def enclosed(self, result, shared=()):
        """For a nested function, which may assign only the names in `shared`."""
        variables = tuple(place._replace(is_assignable=place.text in shared) for place in self.variables)
        return Scope(variables, result, nesting=self.nesting + 1)

    def places(self, fields):
        """The variables, several times each, and their items and attributes two levels down."""
        parts = [part for place in self.variables for part in _parts(place, fields)]
        return [*self.variables * 4, *parts, *(inner for part in parts for inner in _parts(part, fields))]


def _parts(place, fields):
    text = place.text
    match place.kind:
        case ("list" | "deque", item) if text != "log":
            return [Place(f"{text}[{-(len(text) % 2)}]", item)]
        case ("dict" | "ddict", (("int" | "str") as key,), item):
            return [Place(f"{text}[{1 if key == 'int' else 'a'!r}]", item)]
        case ("tuple", *items):
            return [Place(f"{text}[{at}]", item, False) for at, item in enumerate(items)]
        case (name,):
            return [Place(f"{text}.{field}", kind) for field, kind in fields.get(name, {}).items()]
    return []
