"""CuPy's own arrays and PyTorch's own tensors, on a real GPU. Elsewhere stand-ins play them."""

from types import SimpleNamespace

import numpy as np
import pytest

import prong

X = np.arange(1200.0).reshape(40, 30) % 23


@pytest.fixture(params=["cupy", "torch"])
def library(request, gpu):
    if gpu.is_emulated:
        pytest.skip("it needs a real GPU")
    module = pytest.importorskip(request.param)
    if request.param == "cupy":
        return SimpleNamespace(up=module.asarray, down=module.asnumpy, stream=module.cuda.Stream(non_blocking=True))
    if not module.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    stream = module.cuda.stream(module.cuda.Stream())
    return SimpleNamespace(up=lambda a: module.tensor(a, device="cuda"), down=lambda a: a.cpu().numpy(), stream=stream)


def smooth(a):
    a += 1
    return a[1:] + a[:-1], a.sum()


@pytest.mark.parametrize("view", [lambda a: a, lambda a: a.T, lambda a: a[3:, ::2]])
def test_an_argument_is_written_in_place_and_the_result_is_of_its_library(library, view):
    given, want = library.up(X), X.copy()
    result, total = prong.jit(smooth, device="cuda")(view(given))
    want_result, want_total = smooth(view(want))
    assert type(result) is type(given) and total == want_total
    np.testing.assert_array_equal(library.down(result), want_result)
    np.testing.assert_array_equal(library.down(given), want)


def test_a_call_waits_for_the_work_on_the_librarys_stream(library):
    compiled = prong.jit(lambda a: a.min(), device="cuda")
    with library.stream:
        a = library.up(np.zeros(2**24))
        compiled(a)  # so that the next call is quick to start
        for _ in range(200):
            a += 1
        assert compiled(a) == 200
