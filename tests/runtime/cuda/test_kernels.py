"""Compiling and loading kernels, and what their built-in operations compute."""

import gc
import math
import re

import numpy as np
import pytest

from prong.errors import DeviceError
from prong.runtime.cuda import nvrtc
from prong.runtime.cuda.kernels import Kernels
from runtime.cuda.harness import BASICS, KERNEL, load, run

LANE = np.arange(64) % 32
THREAD = np.arange(64)
# Each is the value of an expression for thread `t`, of a block of 64 whose lanes are `lane`.
EXPRESSIONS = {
    "__shfl_sync(~0u, t, 3)": THREAD - LANE + 3,
    "__shfl_sync(~0u, t, 9, 8)": THREAD // 8 * 8 + 1,
    "__shfl_down_sync(~0u, -t - (1LL << 40), 5)": -np.where(LANE < 27, THREAD + 5, THREAD) - 2**40,
    "__shfl_down_sync(~0u, t + 0.5, 1, 4) * 2": np.where(LANE % 4 < 3, THREAD + 1, THREAD) * 2 + 1,
    "__shfl_up_sync(~0u, (unsigned)t, 2)": np.where(LANE >= 2, THREAD - 2, THREAD),
    "__shfl_xor_sync(~0u, t + 0.25f, 17) * 4": (THREAD ^ 17) * 4 + 1,
    "__ballot_sync(~0u, lane < 5)": 31,
    "lane % 2 ? __ballot_sync(0xAAAAAAAA, lane < 4) : __ballot_sync(0x55555555, lane < 4)": np.where(LANE % 2, 10, 5),
    "__any_sync(~0u, t == 40)": THREAD >= 32,
    "__all_sync(~0u, t != 40)": THREAD < 32,
    "__match_any_sync(~0u, (long long)(lane / 8) << 35)": 255 << LANE // 8 * 8,
    "__match_any_sync(~0u, lane % 2 ? 0.0 : -0.0)": np.where(LANE % 2, 0xAAAAAAAA, 0x55555555),
    "__syncthreads_or(t == 63) != 0": 1,
    "__syncthreads_or(t == 64)": 0,
    "(__syncwarp(), __threadfence(), __ffs(t))": [(t & -t).bit_length() for t in range(64)],
    "__popc(t) + __popcll((unsigned long long)t << 40)": [2 * t.bit_count() for t in range(64)],
    "__clzll(t)": [64 - t.bit_length() for t in range(64)],
    "__mul64hi(-t, 1LL << 62)": -THREAD >> 2,
    "__umul64hi(~0ULL, t)": np.maximum(THREAD - 1, 0),
    "__double_as_longlong(__longlong_as_double(t) * 2)": 2 * THREAD,
    "__float_as_int(__int_as_float(t) * 2)": 2 * THREAD,
    "blockDim.x * 100 + blockDim.y * 10 + gridDim.x": 1641,
}
UNARY = (
    "sqrt", "fabs", "floor", "ceil", "trunc", "exp", "exp2", "expm1", "cbrt", "log", "log2", "log10", "log1p", "erf",
    "erfc", "lgamma", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "atanh",
)  # fmt: skip
FUNCTIONS = {**{name: getattr(math, name) for name in UNARY}, "tgamma": math.gamma, "rint": round}
CALLS = {
    **{f"{name}@(x)": function(0.75) for name, function in FUNCTIONS.items()},
    **{f"{name}@(x, -x * 4)": getattr(math, name)(0.75, -3) for name in ("copysign", "pow", "hypot", "fmod", "atan2")},
    "acosh@(x * 2)": math.acosh(1.5),
    "fma@(x, x, x)": 1.3125,
}


def stores(expressions, suffix=""):
    return "".join(f"  y[{place}] = {text.replace('@', suffix)};\n" for place, text in expressions)


SOURCE = f"""
{KERNEL} builtins(long long* y) {{
  int t = threadIdx.y * blockDim.x + threadIdx.x, lane = t % 32;
{stores((f"{64 * row} + t", text) for row, text in enumerate(EXPRESSIONS))}}}
{KERNEL} doubles(double* y, double x) {{
{stores(enumerate(CALLS))}}}
{KERNEL} floats(float* y, double wide) {{
  float x = wide;
{stores(enumerate(CALLS), "f")}}}
__device__ __noinline__ double unfused(double a, double b, double c) {{ return a * b + c; }}
{KERNEL} exact(double* y, double a, double b, double c) {{ y[0] = unfused(a, b, c); y[1] = fma(a, b, c); }}
__device__ __forceinline__ double block_sum(double value) {{
  __shared__ double partial[8];
  for (int distance = 16; distance; distance /= 2) value += __shfl_down_sync(~0u, value, distance);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
  __syncthreads();
  value = 0;
  for (int warp = 0; warp < 8; ++warp) value += partial[warp];
  __syncthreads();
  return value;
}}
{KERNEL} sums(double* y, const double* x) {{
  double value = x[blockIdx.x * 256 + threadIdx.x], total = block_sum(value), squares = block_sum(value * value);
  if (threadIdx.x == 255) y[blockIdx.x] = total + squares;
}}
{KERNEL} atomics(unsigned long long* y) {{
  int t = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(y, t);
  atomicMin((long long*)y + 1, -t);
  atomicMax((int*)(y + 2), t);
  atomicOr((unsigned*)(y + 3), 1u << t % 8);
  atomicXor(y + 4, t == 5 ? 6 : 0);
  atomicAnd(y + 5, ~(1ULL << t % 2));
  if (atomicCAS(y + 6, 0, 1) == 0) atomicAdd(y + 7, 1);
}}
{KERNEL} histogram(int* counts, const int* keys) {{
  int key = keys[blockIdx.x * blockDim.x + threadIdx.x];
  if (key < 0) return;
  unsigned peers = __match_any_sync(__activemask(), key);
  if (threadIdx.x % 32 == __ffs(peers) - 1) atomicAdd(counts + key, __popc(peers));
}}
"""


@pytest.fixture(scope="module")
def kernels():
    return load(SOURCE)


def test_warp_operations_barriers_and_bit_functions(kernels):
    found = run(kernels, "builtins", np.zeros((len(EXPRESSIONS), 64), np.int64), block=(16, 4))
    for row, (text, expected) in zip(found, EXPRESSIONS.items(), strict=True):
        np.testing.assert_array_equal(row, expected, text)


@pytest.mark.parametrize(("name", "dtype"), [("doubles", np.float64), ("floats", np.float32)])
def test_mathematics(kernels, name, dtype):
    found = run(kernels, name, np.zeros(len(CALLS), dtype), 0.75, block=(1, 1))
    np.testing.assert_allclose(found, list(CALLS.values()), rtol=16 * np.finfo(dtype).eps)


def test_only_fma_is_fused(kernels):
    assert list(run(kernels, "exact", np.zeros(2), 1 + 2.0**-30, 1 - 2.0**-30, -1.0, block=(1, 1))) == [0, -(2.0**-60)]


def test_a_reduction_through_shared_memory(kernels):
    x = np.random.default_rng(0).integers(-99, 99, (37, 256)).astype(float)
    assert np.array_equal(run(kernels, "sums", np.zeros(37), x, grid=(37, 1)), (x + x * x).sum(axis=1))


def test_atomics(kernels):
    found = run(kernels, "atomics", np.array([0, 0, 0, 0, 3, 15, 0, 0]), grid=(4, 1), block=(25, 1))
    assert list(found) == [4950, -99, 99, 255, 5, 12, 1, 1]


def test_lanes_that_are_still_active_can_cooperate(kernels):
    keys = np.random.default_rng(1).integers(-2, 5, 6 * 80, np.int32)
    found = run(kernels, "histogram", np.zeros(5, np.int32), keys, grid=(6, 1), block=(80, 1))
    assert np.array_equal(found, np.bincount(keys[keys >= 0]))


@pytest.mark.parametrize("architecture", [80, 90])
def test_nvrtc_takes_what_the_emulator_does(architecture):
    assert nvrtc.cubin(SOURCE + BASICS, architecture).startswith(b"\x7fELF")


def test_nvrtc_keeps_arithmetic_exact():
    text = nvrtc.ptx(f"{KERNEL} f(float* x) {{ x[0] = sqrtf(x[1] * x[2] + x[3]) / x[4]; }}")
    assert ".target sm_80" in text
    assert re.findall(r"(\w+)\.rn\.f32", text) == ["mul", "add", "sqrt", "div"]
    assert "ftz" not in text and "\0" not in text


def test_the_image_suits_the_gpu():
    assert nvrtc.image(BASICS, 86).startswith(b"\x7fELF")
    assert re.fullmatch(rb"[^\0]*\.target sm_\d+[^\0]*\0", nvrtc.image(BASICS, 990))
    with pytest.raises(DeviceError, match="too old: it is sm_61"):
        nvrtc.image(BASICS, 61)


@pytest.mark.parametrize("compile_source", [nvrtc.ptx, load])
def test_a_compilation_error_quotes_the_compiler(compile_source):
    with pytest.raises(DeviceError, match=r"kernels\.cu[:(]2.*undeclared_name"):
        compile_source(f"\n{KERNEL} f(double* x) {{ x[0] = undeclared_name; }}")


def test_a_missing_kernel_is_an_error():
    with pytest.raises(DeviceError, match="NOT_FOUND"):
        Kernels(BASICS, ["scale", "absent"])


def test_kernels_are_unloaded_with_their_object(gpu, monkeypatch):
    calls, attempt = [], gpu.attempt
    gc.collect()
    monkeypatch.setattr(gpu, "attempt", lambda name, *rest: calls.append((name, attempt(name, *rest))) or calls[-1][1])
    kernels = load(BASICS)
    assert ("cuModuleUnload", 0) not in calls
    del kernels
    assert ("cuModuleUnload", 0) in calls
