"""What the compiler did with a function, for people and for programs.

`facts` reads a compilation. `wording` puts the facts in words and `listing` sets those beside the source. `text`,
`terminal` and `html` only lay a listing out, so a new kind of fact touches none of the three.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from prong.compiler.report.facts import Facts
from prong.compiler.report.html import as_html
from prong.compiler.report.listing import listing_of
from prong.compiler.report.text import as_text

if TYPE_CHECKING:
    from rich.console import RenderableType


class Report:
    """The source with notes: plain as `str(report)`, in colour by `report.show()`, and as HTML in a notebook."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts

    @property
    def schedule(self) -> str:
        """Python source that defines `schedule(s)`, which gives the same code when it is passed back."""
        return self._facts.schedule

    def to_dict(self) -> dict[str, Any]:
        """The same facts for programs, ready for JSON."""
        return self._facts.to_dict()

    def show(self) -> None:
        """Print the report: in colour on a terminal, unless `NO_COLOR` is set, and as plain text anywhere else."""
        from prong.compiler.report.terminal import show

        show(listing_of(self._facts))

    def __str__(self) -> str:
        return as_text(listing_of(self._facts))

    def __repr__(self) -> str:
        return str(self)

    def __rich__(self) -> RenderableType:
        from prong.compiler.report.terminal import in_colour

        return in_colour(listing_of(self._facts))

    def _repr_html_(self) -> str:
        return as_html(listing_of(self._facts))
