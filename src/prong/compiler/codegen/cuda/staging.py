"""Large transfers, in chunks through two pinned buffers.

    the CPU's threads    fill 0 | fill 1 | fill 0 | ...
    the copy engine             | send 0 | send 1 | send 0

The driver stages pageable memory too, but with one thread, which is slower than the bus. An upload returns with its
last chunks still under way, and a download once it is complete.
"""

from collections.abc import Callable

from prong.abi.frame import PINNED_BYTES, THREADS
from prong.compiler.codegen.cpu.launching import BEGIN, END, WORDS
from prong.compiler.codegen.cpu.module import FRAME, WORKER, Module
from prong.compiler.codegen.cuda.streams import DOWNLOADS, STAGING_EVENTS, UPLOADS
from prong.compiler.codegen.llvm.text import Code, Value, constant
from prong.compiler.ir.types import BOOL, I32, I64

_CHUNK = PINNED_BYTES // 2
_BYTES_FOR_A_THREAD = 2**18
_SESSION, _BUFFERS, _HOST, _DEVICE = (Value(f"%{name}", None) for name in ("session", "buffers", "host", "device"))
_BYTES = Value("%bytes", I64)
_PARAMETERS = ", ".join(map(str, (FRAME, _SESSION, _BUFFERS, _HOST, _DEVICE, _BYTES)))


class Staging:
    """The functions that do it, which are written when they are first called."""

    def __init__(self, module: Module) -> None:
        self._module, self._written = module, set[str]()

    @staticmethod
    def buffers(code: Code, session: Value, host: Value, size: Value) -> Value:
        """Null if the transfer is better left to the driver, or no memory can be pinned."""
        is_large, has_threads = code.binary("icmp sge", size, _CHUNK), code.binary("icmp sgt", _threads(code), 1)

        def pinned() -> list[Value]:
            return [code.call("prong_cuda_pinned", [session, host], None)]

        return code.branch(code.binary("and", is_large, has_threads), pinned, lambda: [Value("null", None)])[0]

    def transfer(self, code: Code, direction: str, *arguments: Value) -> None:
        """The arguments are the session, the buffers, the host's address, the device's, and the bytes."""
        if not self._written:
            self._module.functions.append(_copier(self._module.new_code()))
        if direction not in self._written:
            self._written.add(direction)
            getattr(chunks := _Chunks(self._module.new_code()), direction)()
            self._module.functions.append(chunks.code.function(f"internal i32 @staged_{direction}({_PARAMETERS})"))
        code.pass_on_failure(code.let(f"call i32 @staged_{direction}({', '.join(map(str, (FRAME, *arguments)))})", I32))


def _threads(code: Code) -> Value:
    return code.word(FRAME, THREADS)


def _copier(code: Code) -> str:
    ends = [code.offset(code.word(WORDS, position, None), BEGIN) for position in range(2)]
    arguments = [*ends, code.binary("sub", END, BEGIN), constant(False, BOOL)]
    code.do(code.call_text("llvm.memcpy.p0.p0.i64", arguments, "void"))
    return code.function(f"internal i32 @copy_bytes{WORKER}")


class _Chunks:
    """A chunk is named by its offset. Its buffer's event is recorded after the copy engine's use of that buffer."""

    def __init__(self, code: Code) -> None:
        self.code = code

    def upload(self) -> None:
        def send(start: Value) -> None:
            buffer, event, size = self._chunk(start)
            self._runtime("await", event)
            self._copy(buffer, self.code.offset(_HOST, start), size)
            self._runtime("upload", constant(UPLOADS), self.code.offset(_DEVICE, start), buffer, size)
            self._runtime("record", constant(UPLOADS), event)

        self._each(send)

    def download(self) -> None:
        def request(start: Value) -> None:
            """Past the end it has no bytes."""
            buffer, event, size = self._chunk(start)
            self._runtime("wait", constant(DOWNLOADS), event)  # an upload may still be reading the buffer
            self._runtime("download", constant(DOWNLOADS), buffer, self.code.offset(_DEVICE, start), size)
            self._runtime("record", constant(DOWNLOADS), event)

        def receive(start: Value) -> None:
            request(self.code.binary("add", start, _CHUNK))
            buffer, event, size = self._chunk(start)
            self._runtime("await", event)
            self._copy(self.code.offset(_HOST, start), buffer, size)

        request(constant(0))
        self._each(receive)

    def _each(self, do: Callable[[Value], None]) -> None:
        def step(state: list[Value]) -> list[Value]:
            do(state[0])
            return [self.code.binary("add", state[0], _CHUNK)]

        self.code.loop([constant(0)], lambda state: self.code.binary("icmp slt", state[0], _BYTES), step)

    def _chunk(self, start: Value) -> tuple[Value, Value, Value]:
        """Its buffer, its event and its size."""
        code = self.code
        turn = code.binary("and", code.binary("udiv", start, _CHUNK), 1)
        size = code.extreme("min", code.binary("sub", _BYTES, start), constant(_CHUNK))
        buffer = code.offset(_BUFFERS, code.binary("mul", turn, _CHUNK))
        return buffer, code.binary("add", turn, STAGING_EVENTS[0]), size

    def _copy(self, to: Value, source: Value, size: Value) -> None:
        code = self.code
        job = [Value("@copy_bytes", None), code.record([to, source]), size, constant(_BYTES_FOR_A_THREAD)]
        code.pass_on_failure(code.call("prong_parallel", [*job, _threads(code), FRAME, constant(False, BOOL)], I32))

    def _runtime(self, name: str, *arguments: Value) -> None:
        self.code.pass_on_failure(self.code.call(f"prong_cuda_{name}", [_SESSION, *arguments], I32))
