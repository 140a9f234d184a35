"""Show on a terminal what a slow compilation is doing, and erase it afterwards."""

import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TextIO

PATIENCE_SECONDS = 2.0
_TICK_SECONDS = 0.25


@contextmanager
def showing(function: str, steps: Sequence[str]) -> Iterator[Callable[[], object]]:
    """Gives what to call as each step ends."""
    stream, remaining, is_over = sys.stderr, list(steps), threading.Event()
    if not _is_terminal(stream):
        yield lambda: None
        return
    name = "".join(character if character.isprintable() else "?" for character in function)
    # A pass can take long by itself, so the compiling thread cannot be the one that writes.
    painter = threading.Thread(target=_paint, args=(stream, name, remaining, is_over), daemon=True)
    painter.start()
    try:
        yield lambda: len(remaining) > 1 and remaining.pop(0)
    finally:
        is_over.set()
        painter.join()


def _is_terminal(stream: TextIO | None) -> bool:
    with suppress(AttributeError, ValueError):  # it may be a stand-in, or closed
        return stream is not None and stream.isatty()
    return False


def _paint(stream: TextIO, name: str, remaining: list[str], is_over: threading.Event) -> None:
    start, width = time.monotonic(), 0
    with suppress(OSError, ValueError):
        while not is_over.wait(_TICK_SECONDS if width else PATIENCE_SECONDS):
            line = f"prong: compiling {name}: {remaining[0]} ({time.monotonic() - start:.0f} s)"
            line = line[: shutil.get_terminal_size().columns - 1]  # a line that wraps cannot be erased
            width = max(width, len(line))
            print(f"\r{line:<{width}}", end="", file=stream, flush=True)
        if width:
            print(f"\r{'':<{width}}\r", end="", file=stream, flush=True)
