"""Let threadpoolctl read and set the number of threads, without importing it for a program that does not."""

import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from prong.runtime import threads

_NAME = "threadpoolctl"
LEFT_ALONE: set[Path] = set()  # Prong's OpenBLAS, whose results would vary with its threads


def install() -> None:
    if module := sys.modules.get(_NAME):
        _register(module)
    else:
        sys.meta_path.insert(0, _Finder())


def _register(threadpoolctl: Any) -> None:
    _spare_own_openblas(threadpoolctl)
    if not hasattr(threadpoolctl, "register"):  # before 3.2
        return

    class ProngController(threadpoolctl.LibController):  # type: ignore[misc]
        user_api = internal_api = "prong"
        # A controller must name a shared library that is loaded. The pool is none, so NumPy's core stands for it.
        filename_prefixes = ("_multiarray_umath",)

        def get_num_threads(self) -> int:
            return threads.get_num_threads()

        def set_num_threads(self, num_threads: int) -> None:
            threads.set_num_threads(min(max(num_threads, 1), threads.MAX_THREADS))

        def get_version(self) -> None:
            return None

    threadpoolctl.register(ProngController)


def _spare_own_openblas(threadpoolctl: Any) -> None:
    """threadpoolctl sets the threads of every OpenBLAS in the process, and offers no way to opt out."""
    if (controller := getattr(threadpoolctl, "OpenBLASController", None)) is None:
        return
    set_threads = controller.set_num_threads

    def set_num_threads(self: Any, *args: Any, **kwargs: Any) -> Any:
        return None if Path(self.filepath).resolve() in LEFT_ALONE else set_threads(self, *args, **kwargs)

    controller.set_num_threads = set_num_threads


class _Finder:
    """Finds threadpoolctl as the other finders do, and has `_register` run once it has been executed."""

    def __init__(self) -> None:
        self._is_searching = False

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != _NAME or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_searching = False
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)
        _register(module)
