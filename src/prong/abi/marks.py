"""The numbers by which code that is compiled for a profile says which line it is running. They hold in one process."""

from prong.errors import NOWHERE, Span

PLACES = [NOWHERE]  # 0 stands for the interpreter


def number_of(span: Span) -> int:
    place = Span(span.file, span.line, span.function)
    if place not in PLACES:
        PLACES.append(place)
    return PLACES.index(place)
