"""Find the time of each line, by sampling: from the mark that compiled code leaves, or else from Python's frames."""

import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from prong.abi.marks import PLACES
from prong.errors import Span, frames, sources
from prong.runtime import signals

COMPILING = Span("", 0, "compiling")
_INTERVAL = 0.001


@contextmanager
def sampling() -> Iterator[dict[Span, float]]:
    """The seconds of this thread, by line. They are complete when the block ends."""
    seconds: dict[Span, float] = defaultdict(float)
    thread, is_over, (marked_thread, mark) = threading.get_ident(), threading.Event(), signals.marks()

    def sample() -> None:
        last = time.perf_counter()
        while not is_over.wait(_INTERVAL):
            place = PLACES[number] if (number := mark.value) else _place_of(sys._current_frames()[thread])
            seconds[place] += (now := time.perf_counter()) - last
            last = now

    sampler, interval = threading.Thread(target=sample, name="prong profile", daemon=True), sys.getswitchinterval()
    marked_thread.value, mark.value = thread, 0
    sys.setswitchinterval(_INTERVAL)
    sampler.start()
    try:
        yield seconds
    finally:
        is_over.set()
        sampler.join()
        sys.setswitchinterval(interval)
        marked_thread.value = 0


def _place_of(innermost: FrameType) -> Span:
    """The innermost line of a function that Prong has read, so that a library's time goes to the line that calls it."""
    frame: FrameType | None = innermost
    while frame is not None:
        code = frame.f_code
        if frames.is_own(code) and code.co_name in ("_add_variant", "_split", "add_entry"):
            return COMPILING
        name = "lambda" if code.co_name == "<lambda>" else code.co_name
        if sources.is_known(code.co_filename, frame.f_lineno or 0, name):
            return Span(code.co_filename, frame.f_lineno, name)
        frame = frame.f_back
    return Span("", 0)
