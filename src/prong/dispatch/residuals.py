"""What the interpreter runs when compiled code declines a call: residuals, with a dispatcher for each piece."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import CellType, CodeType, FunctionType, MethodType
from typing import TYPE_CHECKING, Any

from prong.abi.references import uncompiled
from prong.dispatch.dispatcher import Dispatcher
from prong.dispatch.variant_loader import VariantLoader
from prong.runtime.clock import outside_the_interpreter
from prong.target import locks

if TYPE_CHECKING:
    from prong.compiler.splitting.pieces import Piece
    from prong.compiler.splitting.prediction import Known, Predictor

_MOST_FUNCTIONS = 1024  # that are split for one compiled function: a program may keep making new ones


@dataclass
class _Residual:
    """Of one code object. With no `code`, the function runs as it is."""

    original: CodeType
    names: dict[str, Any]  # its globals
    code: CodeType | None = None
    closure: list[CellType | int] = field(default_factory=list)  # a cell of its own, or the position of the function's
    sites: list[tuple[Piece, Dispatcher]] = field(default_factory=list)
    last: tuple[Any, ...] = (None, None, None, None)  # a function with no closure, its defaults, and its residual


class Router:
    def __init__(self, loader: VariantLoader, entry: FunctionType) -> None:
        """`entry` is the user's function, which the loader's may only wrap."""
        self._loader, self._entry = loader, entry
        self._residuals: tuple[dict[int, _Residual], ...] = ({}, {})  # by code; the second are for calls under a `try`
        self._predictors: Known = {}

    def route(self, target: Any, is_caught: bool = False) -> Any:
        """What to call in its place."""
        if type(target) is not FunctionType:
            if type(target) is MethodType:
                function = self.route(target.__func__, is_caught)
                return target if function is target.__func__ else MethodType(function, target.__self__)
            if type(target) is functools.partial:
                return functools.partial(self.route(target.func, is_caught), *target.args, **target.keywords)
            return self.route(self._entry, is_caught) if uncompiled(target) is self._entry else target
        residual = self._residuals[is_caught].get(id(target.__code__)) or self._split(target, is_caught)
        if residual.code is None or residual.names is not target.__globals__:
            return target
        last, defaults, named_defaults, made = residual.last
        if last is target and defaults is target.__defaults__ and named_defaults is target.__kwdefaults__:
            return made
        own: Any = target.__closure__
        closure: Any = tuple([own[cell] if type(cell) is int else cell for cell in residual.closure])
        made = FunctionType(residual.code, residual.names, target.__name__, target.__defaults__, closure)
        made.__kwdefaults__, made.__qualname__ = target.__kwdefaults__, target.__qualname__
        if own is None and "<" not in target.__qualname__:  # so that no data is kept alive
            residual.last = target, target.__defaults__, target.__kwdefaults__, made
        return made

    def _split(self, function: FunctionType, is_caught: bool) -> _Residual:
        residual, known = _Residual(function.__code__, function.__globals__), self._residuals[is_caught]
        if len(known) >= _MOST_FUNCTIONS:
            return residual
        with outside_the_interpreter(), locks.compiling() as is_nested:
            if id(function.__code__) not in known and not is_nested:
                self._fill(residual, function, is_caught)
                known[id(function.__code__)] = residual
            return known.get(id(function.__code__), residual)

    def _fill(self, residual: _Residual, function: FunctionType, is_caught: bool) -> None:
        from prong.compiler.splitting.residual import CONSTANTS, ROUTE, ROUTE_CAUGHT, split

        loader, predictor = self._loader, self.predictor_for(function)
        terms = loader.terms._replace(is_caught=is_caught)
        if not predictor or not (found := split(predictor, terms, function is self._entry and not is_caught)):
            return
        routes = {ROUTE: self.route, ROUTE_CAUGHT: functools.partial(self.route, is_caught=True)}
        cells: dict[str, CellType | int] = {name: CellType(held) for name, held in {**CONSTANTS, **routes}.items()}
        cells.update((name, position) for position, name in enumerate(function.__code__.co_freevars))
        settings = loader.settings._replace(schedule="none" if loader.settings.schedule == "none" else None)
        if function is self._entry and settings != loader.settings:
            remark = f"`{function.__qualname__}` is compiled in pieces, so its schedule is not used"
            warnings.warn_explicit(remark, UserWarning, function.__code__.co_filename, function.__code__.co_firstlineno)
        for piece in found.pieces:
            cells[piece.site] = cell = CellType()
            own = VariantLoader(piece.function, settings, loader.source_text, piece.terms)
            residual.sites.append(
                (piece, dispatcher := Dispatcher(own, functools.partial(setattr, cell, "cell_contents")))
            )
            dispatcher.start_again()
        residual.code, residual.closure = found.code, [cells[name] for name in found.code.co_freevars]

    def predictor_for(self, function: FunctionType) -> Predictor | None:
        """None if it has no source, or is another package's."""
        from prong.compiler.splitting.prediction import predictor_for

        return predictor_for(function, self._entry, self._loader.source_text, self._predictors)

    def sites(self, function: FunctionType | None = None) -> Iterator[tuple[Piece, Dispatcher]]:
        """Of this function, or of all so far."""
        for residual in (residual for known in self._residuals for residual in list(known.values())):
            if function is None or residual.original is function.__code__:
                yield from residual.sites

    def predictors(self) -> list[Predictor]:
        """Of the functions that have been split."""
        codes = {residual.original for known in self._residuals for residual in list(known.values())}
        return [own for own in list(self._predictors.values()) if own and own.function.__code__ in codes]
