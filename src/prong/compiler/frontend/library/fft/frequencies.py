"""The helpers of `np.fft` and `scipy.fft`."""

from typing import Any

import numpy as np

from prong.compiler.frontend.library.common.registry import Named, composite


def _spacing(n: Any, d: Any) -> Any:
    if not isinstance(n, (int, np.integer)):
        raise ValueError("n should be an integer")
    return 1.0 / (n * d)


@composite(np.fft.fftfreq, Named("scipy.fft", "fftfreq"))
def fftfreq(n: Any, d: Any = 1.0) -> Any:
    spacing = _spacing(n, d)
    if n < 0:
        raise ValueError("negative dimensions are not allowed")
    count = int(n)
    cycles = np.arange(count)
    return np.where(cycles < (count + 1) // 2, cycles, cycles - count) * spacing


@composite(np.fft.rfftfreq, Named("scipy.fft", "rfftfreq"))
def rfftfreq(n: Any, d: Any = 1.0) -> Any:
    spacing = _spacing(n, d)
    return np.arange(int(n) // 2 + 1) * spacing


def _rolled_by_half(x: Any, axes: Any, direction: int) -> Any:
    if axes is None:
        return np.roll(x, [direction * (n // 2) for n in x.shape], [k for k, _ in enumerate(x.shape)])
    if isinstance(axes, (int, np.integer)):
        return np.roll(x, direction * (x.shape[axes] // 2), axes)
    return np.roll(x, [direction * (x.shape[k] // 2) for k in axes], axes)


@composite(np.fft.fftshift, Named("scipy.fft", "fftshift"))
def fftshift(x: Any, axes: Any = None) -> Any:
    return _rolled_by_half(np.asarray(x), axes, 1)


@composite(np.fft.ifftshift, Named("scipy.fft", "ifftshift"))
def ifftshift(x: Any, axes: Any = None) -> Any:
    return _rolled_by_half(np.asarray(x), axes, -1)


def _least_doubling(odd: int, least: int) -> int:
    while odd < least:
        odd *= 2
    return odd


def _least_with_3_and_5(factor: int, least: int, best: int) -> int:
    """The least product of `factor` with 2s, 3s and 5s that reaches `least`, or `best` if that is less."""
    while factor < best:
        odd = factor
        while odd < best:
            best = min(best, _least_doubling(odd, least))
            odd *= 3
        factor *= 5
    return best


@composite(Named("scipy.fft", "next_fast_len"))
def next_fast_len(target: Any, real: bool = False) -> int:
    if not isinstance(target, (int, np.integer)):
        raise TypeError("the target length must be an integer")
    least = int(target)
    if least < 0:
        raise ValueError("Target length must be positive")
    best = _least_with_3_and_5(1, least, 2 * least)
    elevens = 1
    while elevens < best and not real:
        sevens = elevens
        while sevens < best:
            best = _least_with_3_and_5(sevens, least, best)
            sevens *= 7
        elevens *= 11
    return best
