"""What code is compiled for, as data. Passes read it from the request, and never ask the machine.

Only the front end asks anything of the process: how its Python and NumPy behave, since it must give their answers.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from prong.target.gpu import Gpu

CACHE_LINE = 64  # bytes


@dataclass(frozen=True)
class Target:
    """A processor, in LLVM's terms, its memory, and a GPU beside it."""

    triple: str
    cpu: str
    features: str
    cache_bytes: int  # of the largest cache that a core has to itself
    memory_bytes: int  # rounded up to a power of two, because the exact figure varies from boot to boot
    cores: int = 2
    gpu: Gpu = field(default_factory=Gpu)

    @cached_property
    def is_arm(self) -> bool:
        """Otherwise it is x86-64."""
        return self.triple.startswith(("aarch64", "arm64"))

    @property
    def is_windows(self) -> bool:
        return "windows" in self.triple

    @cached_property
    def vector_bytes(self) -> int:
        return 64 if self._has("avx512f") else 32 if self._has("avx2") else 16

    @property
    def vector_registers(self) -> int:
        return 32 if self.vector_bytes == 64 or self.is_arm else 16

    @property
    def has_mask_registers(self) -> bool:
        return self.vector_bytes == 64

    @property
    def converts_wide_integers(self) -> bool:
        """Whether it converts a whole vector between 64-bit integers and floats."""
        return self.has_mask_registers or self.is_arm

    @property
    def has_fma(self) -> bool:
        return self.is_arm or self._has("fma")

    @property
    def converts_float16(self) -> bool:
        return self.is_arm or self._has("f16c")

    def _has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")


class ObjectCode(NamedTuple):
    """An object file. It holds no address, so another process can link it."""

    contents: bytes
    declared: tuple[str, ...]
    defined: tuple[str, ...]
    exported: tuple[str, ...]
