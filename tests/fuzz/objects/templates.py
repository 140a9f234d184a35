"""Fill the holes of templates with well-typed text.

    `a;b`       one of the texts
    <T>         an expression of that kind; <+T> may use the names that the template declares
    <@T>        a variable, item or attribute, the same each time it is written; <&T> is drawn anew
    <=T>        like <@T>, but one that can be assigned
    <x:T>       a new name, which <x> repeats; <x!T> stays in scope after the statement, and <x.T> is never assigned
    <block>     statements; <loop> is the body of a loop, and <guarded> one that `try` encloses

In the tables, a kind or a weight heads each group of templates.
"""

import re
from dataclasses import replace
from textwrap import indent

from fuzz.objects import expressions, statements
from fuzz.objects.kinds import parse, settled, unified
from fuzz.objects.scope import Place

HOLE = re.compile(r"<([@&=+]|[a-z][:!.])?([A-Za-z][\w\[\],]*)>")
MOST_NESTED = 3
ATTEMPTS = 12


class NoFitError(Exception):
    """Nothing in scope has the kind that a hole needs."""


class Filler:
    def __init__(self, choose):
        self.choose, self._names = choose, 0
        self.fields, self.constants = {}, {}  # of each class; and the kinds that this program gives to P and Q
        self.calls = []  # the kind that each function of the program gives, and a template that calls it

    def name(self, stem):
        self._names += 1
        return f"{stem}{self._names}"

    def kind(self, text, scope=None, bound=None):
        kinds = [place.kind for place in scope.variables if place.text not in ("n", "log")] if scope else []
        preferred = [kind for kind in kinds if len(str(kind)) < 36] + [kind[-1] for kind in kinds if len(kind) > 1]
        return settled(parse(text), dict(self.constants) if bound is None else bound, self.choose, preferred)

    def expression(self, kind, scope, depth=1):
        choose = self.choose
        if kind == ("num",) and choose.chance(45):
            return self.expression((choose.pick(["int", "float"]),), scope, depth)
        places = [place for place in scope.places(self.fields) if place.kind == kind]
        if places and choose.chance(30 if depth > 0 else 75):
            return choose.pick(places).text
        if depth > 0:
            options = self._fitting(expressions.COMPOUND, kind) + self._fitting(self.calls * 8, kind)
            for _ in range(ATTEMPTS if options else 0):
                try:
                    return self.fill(*choose.pick(options), scope, depth - choose.chance(85))[0]
                except NoFitError:
                    continue
        if not (literals := self._fitting(expressions.LITERALS, kind)):  # such as a dict whose keys are lists
            raise NoFitError
        return self.fill(*choose.pick(literals), scope, 0)[0]

    def _fitting(self, table, kind):
        matches = ((template, unified(pattern, kind, self.constants)) for pattern, template in table)
        return [(template, bound) for template, bound in matches if bound is not None]

    def statement(self, scope):
        """Its text, and the scope after it."""
        while True:
            templates = self.choose.weighted(statements.weights(scope, scope.nesting < MOST_NESTED, bool(self.calls)))
            for _ in range(ATTEMPTS):
                template = self.choose.pick(templates or [call for _, call in self.calls])
                bound = self.constants | {"R": scope.result, "Y": scope.yields}
                try:
                    return self.fill(template, bound, scope, self.choose.weighted({0: 5, 1: 6, 2: 1}))
                except NoFitError:
                    continue

    def block(self, scope, count=None):
        """Its text, and the scope at its end."""
        lines = []
        for _ in range(count or self.choose.pick([1, 1, 1, 2, 2])):
            text, scope = self.statement(scope)
            lines.append(text)
        return "\n".join(lines), scope

    def decided(self, template):
        return re.sub(r"`(.*?)`", lambda found: self.choose.pick(found[1].split(";")), template, flags=re.S)

    def missing(self, template, bound, scope):
        """The kinds of place that a decided template needs and the scope lacks. It settles their variables."""
        needed = [self.kind(found[2], scope, bound) for found in HOLE.finditer(template) if found[1] in ("@", "&", "=")]
        present = {place.kind for place in scope.places(self.fields) if place.is_assignable}
        return [kind for kind in dict.fromkeys(needed) if kind not in present]

    def fill(self, template, bound, scope, depth=0):
        """The text, and the scope with the names that stay."""
        template = self.decided(template)
        bound, holes = dict(bound), [(found[1] or "", found[2]) for found in HOLE.finditer(template)]
        texts, inner, after = {}, scope, scope
        for mark, text in dict.fromkeys(holes):
            if mark in ("@", "="):
                texts[mark, text], bound = self._place(text, bound, scope, mark == "=")
        for mark, text in holes:
            if len(mark) == 2:
                place = Place(self.name(mark[0]), self.kind(text, scope, bound), mark[1] != ".")
                texts[mark, text] = texts["", mark[0]] = place.text
                inner, after = (inner, after.plus(place)) if mark[1] == "!" else (inner.plus(place), after)

        def filled(found):
            mark, text = found[1] or "", found[2]
            if (mark, text) in texts:
                return texts[mark, text]
            if text in ("block", "loop", "guarded"):
                margin = template[: found.start()].rpartition("\n")[2]
                return indent(self._body(text, inner), margin).lstrip()
            kind = self.kind(text, scope, bound)
            if mark == "&":
                return self._place(text, bound, scope, False)[0]
            return self.expression(kind, inner if mark == "+" else scope, depth)

        return HOLE.sub(filled, template), after

    def _body(self, role, scope):
        scope = replace(scope, nesting=scope.nesting + 1, in_loop=scope.in_loop or role == "loop")
        if role != "guarded":
            return self.block(scope)[0]
        scope = replace(scope, yields=None)
        lines = [self.block(scope, 1)[0]]
        while len(lines) < 2:
            templates = statements.exits(scope) if self.choose.chance(35) else statements.RISKS
            try:
                risk = self.fill(self.choose.pick(templates), self.constants | {"R": scope.result}, scope)[0]
            except NoFitError:
                continue
            lines.insert(self.choose.below(2), risk)
        return "\n".join(lines)

    def _place(self, text, bound, scope, is_assigned):
        places = [place for place in scope.places(self.fields) if place.is_assignable or not is_assigned]
        if self.choose.chance(70):
            places = [place for place in places if place.text != "log"]
        matches = [(place.text, unified(parse(text), place.kind, bound)) for place in places]
        if not (matches := [match for match in matches if match[1] is not None]):
            raise NoFitError
        return self.choose.pick(matches)
