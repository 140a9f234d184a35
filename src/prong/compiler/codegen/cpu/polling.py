"""Write loops that look for a reason to stop: a signal, or the failure of an earlier iteration on another thread.

    before                          after, polling each strip
    fork k < m: x = x * x + c       for each strip of k:
                                        fork k in the strip: x = x * x + c
                                        if watched word != 0: attend, and leave if that says so

A poll is one load and a branch that is not taken. `poll_interval` places them, and `runtime/signals.ll` answers.
"""

from collections.abc import Sequence
from functools import cached_property

from prong.compiler.codegen.cpu.failures import OUTSIDE_THE_POOL
from prong.compiler.codegen.cpu.module import FRAME, Module
from prong.compiler.codegen.cpu.poll_interval import PollInterval
from prong.compiler.codegen.llvm.text import Code, Step, Test, Value, constant
from prong.compiler.ir.types import I32, I64

_STRIP = 2**14  # iterations: a multiple of any number of lanes
_ALARM = 1  # what the main thread's word holds when it is time for Python's handlers

_DECLARATIONS = {
    "prong_watched": "declare ptr @prong_watched(ptr) nounwind willreturn memory(none)",
    # It writes only the frame's failure, which no plain access touches, so loads may move across it.
    "prong_attend": "declare preserve_mostcc i32 @prong_attend(ptr, i64) nounwind cold "
    "memory(inaccessiblemem: readwrite)",
}


class Poller:
    """Writes the polls of one LLVM function."""

    def __init__(self, code: Code, module: Module) -> None:
        self._code, self._module = code, module
        self.position = OUTSIDE_THE_POOL  # of the piece that it runs: see `failures.py`
        self.is_owed = False  # the loop round this point counts on its inner loops to poll

    @cached_property
    def watched(self) -> Value:
        """The address of the word that says when to attend. It depends on the thread."""
        return self._code.at_entry(f"call ptr @{self._declared('prong_watched')}({FRAME})", None)

    def _declared(self, name: str) -> str:
        self._module.declarations[name] = _DECLARATIONS[name]
        return name

    def is_due(self, exactly: bool = False) -> Value:
        """Unless `exactly`, also after a later piece has failed, which `attend` then ignores."""
        code = self._code
        word = code.let(f"load volatile i64, {self.watched}", I64)
        if not exactly:
            return code.binary("icmp ne", word, 0)
        limit = code.extreme("max", self.position, constant(_ALARM + 1))
        return code.binary("and", code.binary("icmp ne", word, 0), code.binary("icmp slt", word, limit))

    def attend(self) -> None:
        call = f"call preserve_mostcc i32 @{self._declared('prong_attend')}({FRAME}, {self.position})"
        self._code.pass_on_failure(self._code.let(call, I32))

    def poll(self, state: Sequence[Value]) -> list[Value]:
        """Gives the loop's state back. Poll between iterations, where little else is live.

        The call clobbers the vector registers. If the state crossed it, LLVM would spill on the usual path too.
        """
        code = self._code

        def aside() -> list[Value]:
            clobbered = [value for value in state if value.lanes > 1 or (value.scalar and value.scalar.is_float)]
            slots = {value: code.at_entry(f"alloca {value.type}, align 8", None) for value in clobbered}
            for value, slot in slots.items():
                code.do(f"store volatile {value}, {slot}, align 8")
            self.attend()
            back = {v: code.let(f"load volatile {v.type}, {at}, align 8", v.scalar, v.lanes) for v, at in slots.items()}
            return [back.get(value, value) for value in state]

        return code.branch(self.is_due(), aside, lambda: state, is_rare=True)

    def loop(self, interval: PollInterval, inits: Sequence[Value], test: Test, body: Step) -> list[Value]:
        """As `Code.loop`."""
        was_owed, self.is_owed = self.is_owed, interval in (PollInterval.PASS, PollInterval.EACH_STRIP)
        finals = self._code.loop(
            inits, test, (lambda s: self.poll(body(s))) if interval is PollInterval.EACH_ITERATION else body
        )
        self.is_owed = was_owed
        return self.poll(finals) if was_owed and interval in (PollInterval.SHORT, PollInterval.PASS) else finals

    def counted_loop(
        self, interval: PollInterval, inits: Sequence[Value], end: Value, step: int, body: Step
    ) -> list[Value]:
        """The first of the state is an index, which takes whole steps up to `end`. `body` gives the rest of it."""
        code = self._code

        def fits(state: list[Value], limit: Value) -> Value:
            if step == 1:
                return code.binary("icmp slt", state[0], limit)
            return code.binary("icmp sle", code.binary("add nsw", state[0], step), limit)

        def iteration(state: list[Value]) -> list[Value]:
            return [code.binary("add nsw", state[0], step), *body(state)]

        def strip(state: list[Value]) -> list[Value]:
            is_last = code.binary("icmp slt", code.binary("sub nsw", end, state[0]), _STRIP)
            limit = code.select(is_last, end, code.binary("add", state[0], _STRIP))
            return self.poll(self.loop(interval, state, lambda state: fits(state, limit), iteration))

        if interval is PollInterval.EACH_STRIP:
            return code.loop(inits, lambda state: fits(state, end), strip)
        return self.loop(interval, inits, lambda state: fits(state, end), iteration)
