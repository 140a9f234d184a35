"""An object in a process of its own, which runs only while it is answering.

Between requests the process is stopped, so the threads that a library leaves spinning cannot slow the next one's turn.
Each process has an empty cache folder, so its first call is a real compile.
"""

import multiprocessing
import os
import signal
import tempfile

PATIENCE_SECONDS = 240


class Failure(Exception):
    """The object raised or gave a wrong answer, or its process died."""


class Overdue(Failure):
    """No answer came in time."""


class Apart:
    """`with Apart(Class, *args) as remote: remote.ask("method", *args)`."""

    def __init__(self, factory, *args):
        context = multiprocessing.get_context("spawn")
        self._cache = tempfile.TemporaryDirectory()
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end, self._cache.name, factory, args))
        self._process.start()
        far_end.close()

    def ask(self, method, *args, patience=PATIENCE_SECONDS):
        try:
            os.kill(self._process.pid, signal.SIGCONT)
            self._pipe.send((method, args))
            if not self._pipe.poll(patience):
                self._process.kill()
                raise Overdue(f"no answer in {patience} s")
            answer = self._pipe.recv()
            os.kill(self._process.pid, signal.SIGSTOP)
        except (EOFError, OSError):
            raise Failure("crashed") from None
        if isinstance(answer, Failure):
            raise answer
        return answer

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.join()
        self._pipe.close()
        self._cache.cleanup()


def _serve(pipe, cache, factory, factory_args):
    os.environ["PRONG_CACHE_DIR"] = os.environ["NUMBA_CACHE_DIR"] = cache
    del os.environ["PRONG_CACHE_MB"]  # so that a first call pays for filling the cache, as a user's does
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends this process
    target = None
    while True:
        method, args = pipe.recv()
        try:
            if target is None:
                target = factory(*factory_args)
            pipe.send(getattr(target, method)(*args))
        except Exception as error:
            pipe.send(Failure(f"{type(error).__name__}: {' '.join(str(error).split())[:160]}"))
