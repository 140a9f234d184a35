"""Link compiled code to `ziggurat.ll` in place of NumPy's normal and exponential draws. Both give the same bits.

NumPy does not export its tables. They are measured, by giving its function words of our choosing.
"""

import ctypes
from collections.abc import Iterable
from functools import cache

import numpy as np

from prong.abi.routines import numpy_random
from prong.abi.routines.table import SYMBOL_PREFIX
from prong.runtime import loader
from prong.target.llvm import Effort
from prong.target.locks import once

_LAYERS = 256
_PCG64_MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645
_FIELDS = {"normal": (0, 9, 52), "exponential": (3, 11, 53)}  # where the layer and the size begin; the size's bits
_Word, _Double = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_void_p), ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p)


class _Ziggurat(ctypes.Structure):
    _fields_ = (("bounds", ctypes.c_uint64 * _LAYERS), ("widths", ctypes.c_double * _LAYERS), ("own", ctypes.c_void_p))


def symbols(declared: Iterable[str]) -> dict[str, int]:
    names = {f"{SYMBOL_PREFIX}random_standard_{name}": name for name in _FIELDS}
    return {symbol: _address_of(names[symbol]) for symbol in declared if symbol in names}


@once
def _module() -> loader.NativeModule:
    module = loader.load(loader.source_of("ziggurat.ll", multiplier=_PCG64_MULTIPLIER), effort=Effort.FULL)
    ctypes.c_void_p.from_address(module.address("prong_pcg64")).value = _pcg64()
    return module


def _pcg64() -> int | None:
    """The address of its function for a word, if its state is as `ziggurat.ll` has it. Under Windows it is not."""
    source = np.random.PCG64(0)
    old, step = (source.state["state"][name] for name in ("state", "inc"))
    source.random_raw()
    state = ctypes.string_at(ctypes.c_size_t.from_address(source.ctypes.state_address).value, 32)
    is_as_expected = int.from_bytes(state, "little") == (old * _PCG64_MULTIPLIER + step) % 2**128 | step << 128
    return ctypes.cast(source.ctypes.next_uint64, ctypes.c_void_p).value if is_as_expected else None


@cache
def _address_of(name: str) -> int:
    (layer_at, size_at, bits), given, asked = _FIELDS[name], list[int](), list[int]()
    table = _Ziggurat.from_address(_module().address(f"prong_{name}_layers"))
    table.own = numpy_random.address_of(f"standard_{name}")

    def next_word(_: object) -> int:
        asked.append(1)
        return given.pop() if given else 2 << layer_at

    def next_double(_: object) -> float:
        asked.append(1)
        return 0.5

    callbacks = _Word(next_word), _Double(next_double)
    word, double = (ctypes.cast(callback, ctypes.c_void_p) for callback in callbacks)
    generator = (ctypes.c_void_p * 5)(None, word, None, double, None)

    def drawn(layer: int, size: int) -> float:
        given[:], asked[:] = [layer << layer_at | size << size_at], []
        value: float = _Double(table.own)(generator)
        return value

    table.widths[:] = widths = [drawn(layer, 1) for layer in range(_LAYERS)]
    for layer, width in enumerate(widths):
        # A layer is accepted as far as the one above it reaches. If that is not so here, it is all left to NumPy.
        size = min(int(widths[layer - 1] / width * 2**bits) - 64, 2**bits - 1) if width > 0 else 0
        table.bounds[layer] = size if size > 1 and drawn(layer, size) == size * width and len(asked) == 1 else 0
    return _module().address(f"prong_standard_{name}")
