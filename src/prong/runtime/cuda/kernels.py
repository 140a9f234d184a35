"""The kernels of one compiled function, loaded on the device."""

import ctypes
from collections.abc import Sequence

from prong.runtime.cuda import cublas, driver, emulator, nvrtc
from prong.target import memo


class Kernels:
    """The kernels of `source`, numbered as in `names`. They are unloaded with this object.

    With `wants_blas`, a session that runs them has cuBLAS if it is installed.
    """

    def __init__(self, source: str, names: Sequence[str], wants_blas: bool = False) -> None:
        gpu = driver.load()
        self.names, self.wants_blas = tuple(names), wants_blas
        self.functions = (ctypes.c_void_p * len(self.names))()
        if wants_blas:
            cublas.library()
        if not self.names:
            return
        image = _image(gpu, source)
        with gpu.current():
            module = gpu.create("cuModuleLoadData", image)
            gpu.when_collected(self, gpu.attempt, "cuModuleUnload", module)
            for index, name in enumerate(self.names):
                self.functions[index] = gpu.create("cuModuleGetFunction", module, name.encode())


def _image(gpu: driver.Driver, source: str) -> bytes:
    if gpu.is_emulated:
        return emulator.image(source)
    gpu.require(nvrtc.version())
    key = source, gpu.architecture, nvrtc.version(), nvrtc.OPTIONS
    return memo.remembered("cuda", key, lambda: nvrtc.image(source, gpu.architecture), False)
