"""Random functions for a program to call: plain ones, recursive ones, generators and closures."""

from dataclasses import replace

from fuzz.objects.scope import Place, Scope
from fuzz.writer import block

COMMON = Place("n", ("int",), False), Place("log", ("list", ("int",)), False)  # every function has these


def _spelt(kind):
    return kind[0] + (f"[{','.join(map(_spelt, kind[1:]))}]" if kind[1:] else "")


def helper(filler, outer):
    """A function of the module, with parameters like the variables in `outer`. Later expressions may call it."""
    choose, name, result = filler.choose, filler.name("g"), filler.kind("T", outer)
    own = [Place(filler.name("p"), filler.kind(kind, outer)) for kind in choose.pick(["C", "T", "CT"])]
    scope = Scope((*COMMON, *own), result, nesting=1)
    holes = "".join(f", <{_spelt(place.kind)}>" for place in own)
    match choose.pick(["plain", "recursive", "generator"]):
        case "plain":
            body, scope = filler.block(scope, choose.pick([1, 2, 3]))
            lines = [body, f"return {filler.expression(result, scope)}"]
        case "recursive":
            lines = [block("if n <= 0:", f"return {filler.expression(result, scope, 0)}")]
            before, scope = filler.block(scope, 1)
            call, scope = filler.fill(
                f"<r!R> = {name}(n - `1;1;2`, log{holes})", filler.constants | {"R": result}, scope
            )
            after, scope = filler.block(scope, 1)
            lines += [before, call, after, f"return {filler.expression(result, scope)}"]
        case _:
            scope = replace(scope, result=None, yields=result)
            header = "for <i:int> in range(n)", "for <x:T> in <each[T]>", "for <i:int> in range(3)"
            template = block(
                f"{choose.pick(header)}:", *choose.pick([["<loop>", "yield <+Y>"], ["yield <+Y>", "<loop>"]])
            )
            lines = [filler.fill(template, filler.constants | {"Y": result}, scope)[0], filler.block(scope, 1)[0]]
            result = "iter", result
    call = f"{name}(`n % 4;2;3`, log{holes})"
    filler.calls.append((result, call))
    return block(f"def {name}(n, log, {', '.join(place.text for place in own)}):", *lines)


def closure(filler, outer):
    """A nested function, which may assign variables of the outer one, and a template that calls it."""
    name, result = filler.name("h"), filler.kind("T", outer)
    parameter = Place(filler.name("p"), filler.kind("T", outer))
    assignable = [place for place in outer.variables if place.is_assignable]
    shared = filler.choose.pick(assignable)
    scope = outer.enclosed(result, [shared.text]).plus(parameter)
    change = f"{shared.text} = {filler.expression(shared.kind, scope)}"
    body, scope = filler.block(scope, 1)
    lines = f"nonlocal {shared.text}", change, body, f"return {filler.expression(result, scope, 0)}"
    return block(f"def {name}({parameter.text}):", *lines), (result, f"{name}(<{_spelt(parameter.kind)}>)")
