"""What the samples of `np.fft` leave out, and `scipy.fft`."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.fft

import prong
from support import agrees, layouts, small_grains, threads

RNG = np.random.default_rng(0)


def batches(a):
    return np.fft.rfft(a, axis=0), np.fft.ifft(a[:, ::-2], axis=1), np.fft.irfft(a.T, 50)


def test_chunks_and_threads_do_not_show():
    with small_grains():
        compiled = agrees(batches, RNG.random((127, 75, 3)))
    for count, shape in ((1, (128, 70, 2)), (3, (40, 9, 130))):
        a = RNG.random(shape)
        with threads(count):
            np.testing.assert_equal(compiled(a), batches(a))


def test_single_precision_follows_numpy():
    agrees(lambda a: (np.fft.rfft(a), np.fft.rfft(a, norm="ortho"), np.fft.irfft(a)), RNG.random((9, 31), np.float32))


def filtered_in_place(a, b):
    for _ in range(2):
        a[...] = np.fft.irfft(np.fft.rfft(b) * 0.5, len(a))


def test_arguments_that_overlap():
    a = RNG.random(20)
    agrees(filtered_in_place, a[1:], a[:-1])


@pytest.mark.parametrize(
    "function",
    [
        lambda a: np.fft.fft(a, len(a) - 4),
        lambda a: np.fft.rfft(a * 1j),
        lambda a: np.fft.fft(a, norm="both"),
        lambda a: np.fft.fft2(a),
        lambda a: np.fft.fftfreq(a[0]),
        lambda a: scipy.fft.fftn(a, axes=(0, 0)),
    ],
)
def test_errors(function):
    agrees(function, np.ones(4))


def test_an_error_state_that_would_show_is_refused():
    with np.errstate(over="raise"), pytest.raises(prong.CompileError, match="heeds `over`"):
        prong.jit(lambda a: np.fft.fft(a))(np.ones(4))


WITHOUT_MEMORY = """
import resource, sys, numpy as np, prong
def f(a): return np.fft.fft(a, 3_000_017)[0, 0]
f = prong.jit(f, strict=True)
a = np.ones((1, 2), complex)
f.ir(a), prong.jit(lambda a: np.fft.fft(a), strict=True)(a)
assert "scipy" not in sys.modules
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 200 * 2**20, -1))
try:
    f(a)
except MemoryError as error:
    print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_lack_of_memory_inside_pocketfft_in_a_process_without_scipy(tmp_path):
    (script := tmp_path / "script.py").write_text(WITHOUT_MEMORY)
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=60, check=False)
    assert "Fourier" in done.stdout, done.stderr


def of_scipy(a):
    z, fft = a + 1j * a[::-1], scipy.fft
    return (
        fft.fft(a, axis=0, workers=-1),
        fft.ifftn(a, (4, 9), norm="ortho"),
        fft.ifft2(z),
        fft.rfftn(a),
        fft.irfft2(z, (7, 5)),
        fft.hfft(z, norm="forward"),
        fft.ihfft2(a),
        fft.irfft(z[..., :0], 4),
    )


@pytest.mark.parametrize("a", [RNG.random((3, 6, 5)).T, RNG.random((7, 8), np.float32)], ids=["f8", "f4"])
def test_scipy(a):
    assert layouts(agrees(of_scipy, a, rounding=True)(a)) == layouts(of_scipy(a))


def test_the_helpers_of_scipy():
    def fast_lengths(n, real):
        return scipy.fft.next_fast_len(n, real), scipy.fft.fftshift(scipy.fft.fftfreq(n % 7 + 1))

    compiled = prong.jit(fast_lengths)
    for n in (*range(300), 10**6 + 1, 10**12 + 1):
        np.testing.assert_equal([compiled(n, False), compiled(n, True)], [fast_lengths(n, 0), fast_lengths(n, 1)])


def cosines_and_sines(a, kind):
    fft = scipy.fft
    return fft.dct(a, kind, axis=0), fft.idst(a, kind, 9, norm="ortho"), fft.idctn(a, kind, norm="ortho")


def test_cosine_and_sine_transforms():
    compiled, a = prong.jit(cosines_and_sines, strict=True), np.random.default_rng(1).normal(size=(6, 7))
    for kind in range(1, 5):
        for got, wanted in zip(compiled(a, kind), cosines_and_sines(a, kind), strict=True):
            np.testing.assert_allclose(got, wanted, 0, 1e-13, strict=True)
