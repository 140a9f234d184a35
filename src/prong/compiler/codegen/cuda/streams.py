"""Order the GPU's work by the memory chains, and by nothing else.

    upload a          (stream 1) record e
    kernel(b)         (stream 0)
    kernel(a)         (stream 0) wait e
    download a        (stream 2) record on stream 0, wait; record f
    x = load a        the host awaits f

For each chain the host code keeps a word: what last touched it. That is nothing that may still be running, or the main
stream, or an event. Work on the main stream records no event until another stream has to follow it, so a loop of
kernels makes no other call. An event that is recorded again only comes later, which is safe. Chains whose tokens are
exchanged share a word.
"""

from collections.abc import Callable, Iterable

from prong.compiler.codegen.common import exchanged_chains
from prong.compiler.codegen.llvm.text import Code, Value, constant
from prong.compiler.ir.nodes import Var
from prong.compiler.ir.statements import Block

MAIN, UPLOADS, DOWNLOADS, SIDE = range(4)
_COMPLETE, _ON_MAIN = constant(0), constant(1)  # the second is also the event that is recorded for it
STAGING_EVENTS = 2, 3
Runtime = Callable[..., None]  # calls an entry point, and leaves if it or a kernel has failed


class Streams:
    def __init__(self, code: Code, body: Block, runtime: Runtime) -> None:
        self._code, self._runtime = code, runtime
        self._groups = exchanged_chains(body)
        self._words: dict[object, Value] = {}
        self._events = STAGING_EVENTS[-1]

    def _words_of(self, tokens: Iterable[Var]) -> list[Value]:
        groups = dict.fromkeys(self._groups.find(token.type) for token in tokens)
        for group in (group for group in groups if group not in self._words):
            self._words[group] = word = self._code.at_entry("alloca i64", None)
            self._code.prologue.append(f"  store {_COMPLETE}, {word}")
        return [self._words[group] for group in groups]

    def _follow(self, word: Value, stream: int | None) -> None:
        """Make the stream, or the host, wait for what the word names."""
        code, last = self._code, self._code.word(word, 0)

        def wait() -> None:
            if stream != MAIN:
                code.branch(code.binary("icmp eq", last, _ON_MAIN), lambda: self._runtime("record", MAIN, _ON_MAIN))
            self._runtime("await", last) if stream is None else self._runtime("wait", stream, last)

        code.branch(code.binary("icmp ugt", last, _ON_MAIN if stream == MAIN else _COMPLETE), wait)

    def submit(self, stream: int, tokens: Iterable[Var], enqueue: Callable[[], object]) -> None:
        words = self._words_of(tokens)
        for word in words:
            self._follow(word, stream)
        enqueue()
        last = _ON_MAIN
        if stream != MAIN:
            self._events += 1
            self._runtime("record", stream, last := constant(self._events))
        for word in words:
            self._code.set_word(word, 0, last)

    def wait_for_all(self, tokens: Iterable[Var]) -> None:
        """Before the host touches these chains."""
        for word in self._words_of(tokens):
            self._follow(word, None)
            self._code.set_word(word, 0, _COMPLETE)
