"""What is known of a function that the interpreter runs a part of, for its report and its warning."""

import os
import pickle
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from prong.compiler.report.facts import Facts, Source
from prong.dispatch.dispatcher import Dispatcher
from prong.dispatch.residuals import Router
from prong.dispatch.selection import Unavailable
from prong.errors import Obstacle, Span

_MOST_NAMED = 5


def obstacles_of(whole: Dispatcher, router: Router) -> list[Obstacle]:
    """One for each line. What a compilation has found comes before what was guessed."""
    dispatchers = [whole, *(dispatcher for _, dispatcher in router.sites())]
    found = [own for d in dispatchers for variant in d.selector.variants for own in variant.artifact.obstacles]
    for dispatcher in (dispatcher for dispatcher in dispatchers[1:] if dispatcher.is_retired):
        if (variants := dispatcher.selector.variants) and all(variant.artifact.declines for variant in variants):
            continue  # it has given its reasons, and its own pieces go on being compiled
        code = dispatcher.loader.function.__code__
        why = "the types or the constants that reach this keep changing, so it is no longer compiled"
        found.append(
            Obstacle(Span(code.co_filename, code.co_firstlineno, code.co_name), why, dispatcher.loader.terms.in_loop)
        )
    guessed = [own for predictor in router.predictors() for own in predictor.obstacles()]
    return by_line([*found, *guessed])


def by_line(obstacles: Iterable[Obstacle]) -> list[Obstacle]:
    lines: dict[tuple[str, int], Obstacle] = {}
    for own in obstacles:
        first = lines.setdefault((own.span.file, own.span.line), own)
        lines[own.span.file, own.span.line] = first._replace(in_loop=first.in_loop or own.in_loop)
    return [lines[place] for place in sorted(lines)]


def warning_for(whole: Dispatcher, router: Router, seconds: float, interpreted: float) -> str:
    obstacles = sorted(obstacles_of(whole, router), key=lambda own: not own.in_loop)
    lines = [f"  {os.path.basename(span.file)}, line {span.line}: {why}" for span, why, _ in obstacles[:_MOST_NAMED]]
    lines += [f"  and {len(obstacles) - _MOST_NAMED} more lines"] * (len(obstacles) > _MOST_NAMED)
    name = whole.loader.function.__name__
    opening = f"`{name}` spent {interpreted:.1f} s of a call of {seconds:.1f} s in the interpreter:"
    reasons = lines or ["  an int does not fit in 64 bits, or the constants that it is called with keep changing"]
    return "\n".join([opening, *reasons, f"`{name}.profile(...)` gives the time of each line."])


def compile_first_pieces(whole: Dispatcher, router: Router, arguments: Mapping[str, Any]) -> None:
    """Those that need nothing but the function's arguments. The others wait until they are reached."""
    function = whole.loader.function
    router.route(function)
    for piece, dispatcher in router.sites(function):
        names = piece.function.__code__.co_varnames[: piece.function.__code__.co_argcount]
        if piece.is_first and piece.is_heavy and arguments.keys() >= {*names}:
            with suppress(Unavailable):
                dispatcher.selector.resolve(tuple(arguments[name] for name in names), {})


def facts_in_pieces(whole: Dispatcher, router: Router) -> Facts:
    """Of all that has been compiled so far."""
    parts = []
    for piece, dispatcher in [(None, whole), *router.sites()]:
        if kept := [variant.artifact.facts for variant in dispatcher.selector.variants if variant.artifact.facts]:
            parts.append(facts := pickle.loads(kept[-1]))
            for loop in (loop for loop in facts.loops if piece and piece.has_side_exits and not loop.outer):
                loop.why_serial = loop.why_serial and "some of its iterations need the interpreter"
    shown = {own: None for predictor in router.predictors() for own in predictor.with_helpers()}
    sources = [Source.of(own.name, own.function.__code__.co_filename, own.lines) for own in shown]
    return Facts.together(sources, parts, obstacles_of(whole, router))
