"""Draw a whole program, a statement at a time. Each is rehearsed, and drawn again if it ends the program too soon."""

import ast
import random
from contextlib import suppress
from dataclasses import replace
from functools import partial

from fuzz.case import words
from fuzz.choices import Choices
from fuzz.objects import classes, expressions, functions, statements
from fuzz.objects.case import IMPORTS, ObjectCase
from fuzz.objects.kinds import NO_VALUES, settled
from fuzz.objects.rehearsal import UnfairError, rehearse
from fuzz.objects.scope import Place, Scope
from fuzz.objects.templates import Filler, NoFitError
from fuzz.shrink import tidied
from fuzz.writer import block

SIZES = 2, 3, 3, 4, 4, 6, 8, 14  # statements in `f`, with the nested ones; the last statement may overshoot
STRESSED = 35  # percent of the programs
PARAMETERS = {"C": 14, "T": 3, "Node": 2, "Store": 1, "list[Shape]": 1, "array": 1, "rng": 1, "Random": 1, "legacy": 1}
EMPTY = "[]", "{}", "set()", "deque([])", "Counter()", "log"
FEATURED = statements.CHANGES + statements.BRANCHES + statements.LOOPS + statements.TRIES
ATTEMPTS = 60


def _size(text):
    return sum(isinstance(node, ast.stmt) for node in ast.walk(ast.parse(text)))


class _Program:
    def __init__(self, choose):
        self._choose, self._filler = choose, Filler(choose)
        self._definitions, self._lines = [classes.define(self._filler, Scope())], []
        self._bindings = {"n": f"{choose.pick([2, 3, 4, 5])} + turn", "log": choose.pick(["[]", "[1, 2]", "[3] * 20"])}
        self._scope, self._turns = Scope(functions.COMMON), choose.pick([(0,), (0, 1), (0, 1, -2)])

    def _case(self, lines, scope):
        used = words("\n".join(lines))
        kept = [place for place in scope.variables if place.text in used - {"n", "log"}]
        results = [f"next({p.text}, None)" if p.kind[0] == "iter" else p.text for p in kept if _is_result(p)]
        function = block(
            f"def f({', '.join(self._bindings)}):", *lines, f"return ({''.join(r + ', ' for r in results)})"
        )
        return ObjectCase(function, dict(self._bindings), None, turns=self._turns)

    def _escapes(self, lines, scope):
        """The error that ends the first call, or None."""
        case = self._case(lines, scope)
        parts = IMPORTS, *self._definitions, case.source
        errors = [rehearse(parts, partial(case.arguments, turn=turn)) for turn in self._turns]
        return errors[0]

    def _add_parameter(self, kind):
        """Its value may hold the earlier ones."""
        place = Place(self._filler.name("a"), kind)
        earlier = Scope(tuple(other for other in self._scope.variables if other.text in self._bindings))
        values = [self._filler.expression(kind, earlier, 0) for _ in range(2)]
        self._bindings[place.text] = values[values[0] in EMPTY]  # with which most of the program would not run
        try:
            self._escapes([], earlier)
            self._scope = self._scope.plus(place)
        except UnfairError:
            del self._bindings[place.text]

    def _plain(self):
        return self._filler.statement(self._scope)

    def _featured(self):
        """From any template at all, with new variables or parameters for what it needs, so that none is rare."""
        choose, filler, bound, lines = self._choose, self._filler, dict(self._filler.constants), []
        if choose.chance(35):
            template = choose.pick(FEATURED)
        else:
            pattern, template = choose.pick([row for row in expressions.COMPOUND if row[0] != ("index",)])
            kind = settled(pattern, bound, choose)
            use, bound["X"] = kind if kind[0] in statements.USES else ("value", kind)
            template = choose.pick(statements.USES[use]).replace("{}", template)
        template = filler.decided(template)
        missing = filler.missing(template, bound, self._scope)
        passed = [kind for kind in missing if kind[0] != "iter" and choose.chance(50)]
        for kind in passed:
            self._add_parameter(kind)
        scope = self._scope
        for kind in (kind for kind in missing if kind not in passed):
            line, scope = filler.fill("<v!X> = <X>", filler.constants | {"X": kind}, scope, choose.below(2))
            lines.append(line)
        text, scope = filler.fill(template, bound, scope, choose.chance(25))
        return "\n".join([*lines, text]), scope

    def _helper(self):
        self._definitions.append(functions.helper(self._filler, self._scope))
        return self._first_call()

    def _closure(self):
        definition, call = functions.closure(self._filler, self._scope)
        self._filler.calls.append(call)
        text, scope = self._first_call()
        return f"{definition}\n{text}", scope

    def _first_call(self):
        result, call = self._filler.calls[-1]
        return self._filler.fill(f"<v!R> = {call}", self._filler.constants | {"R": result}, self._scope)

    def _add_statement(self, room, may_raise):
        """Whether an error now ends the program."""
        definitions, calls = list(self._definitions), list(self._filler.calls)
        may_define = len(calls) < 2 and len(self._scope.variables) > 2 and room > 3
        ways = {self._plain: 12, self._featured: 10, self._helper: 2 * may_define, self._closure: may_define}
        ways[self._helper] *= not any(call.startswith("h") for _, call in calls)  # it could not reach a closure
        with suppress(UnfairError, NoFitError):
            text, scope = self._choose.weighted(ways)()
            is_small = _size("\n".join([text, *self._definitions[len(definitions) :]])) <= room + 6
            if is_small and (not (error := self._escapes([*self._lines, text], scope)) or may_raise):
                self._lines, self._scope = [*self._lines, text], scope
                return bool(error)
        self._definitions, self._filler.calls = definitions, calls
        return False

    def draw(self):
        choose, size = self._choose, self._choose.pick(SIZES)
        for _ in range(choose.pick([1, 1, 2, 2])):
            self._add_parameter(self._filler.kind(choose.weighted(PARAMETERS), self._scope))
        self._scope = replace(self._scope, result=self._filler.kind("T", self._scope) if choose.chance(30) else None)
        may_raise = choose.chance(45)
        for _ in range(ATTEMPTS):
            room = size - _size("\n".join(self._lines + self._definitions[1:]))
            if room <= 0 or self._add_statement(room, may_raise and room < size * 0.6):
                break
        case = self._case(self._lines, self._scope)
        source = tidied("\n".join([*self._definitions, case.source]), case.bindings)
        return replace(case, source=source, is_stressed=choose.chance(STRESSED))


def _is_result(place):
    """Some iterators are left as they are."""
    return place.kind[0] not in NO_VALUES or (place.kind[0] == "iter" and place.text[-1] in "02468")


def program(choose):
    """The tape is too short for the statements that are drawn again, so it seeds a longer one."""
    seed = repr([choose.below(2**16) for _ in range(64)])
    return _Program(Choices(random.Random(seed).randbytes(2**17))).draw()
