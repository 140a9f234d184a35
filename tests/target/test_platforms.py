"""What differs between platforms. Code for the others is generated here, and not run."""

import os
import re
import subprocess
import sys
import warnings

import numpy as np
import pytest

import prong
from prong.compiler.frontend.request import Request
from prong.compiler.pipeline import Options
from prong.compiler.translation import translate
from prong.runtime import blas, heap, loader, pool
from prong.target.description import Target
from prong.target.host import host
from prong.target.llvm import Effort, assembly, object_code
from support import agrees
from systems import posix

ELF, MACH_O = b"\x7fELF", b"\xcf\xfa\xed\xfe"
TARGETS = {
    "windows": Target("x86_64-pc-windows-msvc", "x86-64-v3", "+avx2,+fma,+f16c", 2**19, 2**34),
    "linux on arm": Target("aarch64-unknown-linux-gnu", "neoverse-n1", "", 2**20, 2**34),
    "macos": Target("arm64-apple-darwin23.0.0", "apple-m1", "", 2**21, 2**34),
}
INSTRUCTIONS = {
    "windows": [r"vmulpd.*ymm", r"vcvttpd2dq", r"%gs:16"],
    "linux on arm": [r"fmul\s+v\d+\.2d", r"fcvtzs"],
    "macos": [r"fmul\.2d", r"fcvtzs"],
}


def depth(n):
    return 0 if n == 0 else 1 + depth(n - 1)


def mixture(a, n):
    return (np.exp(a) * 3).astype(np.int32), depth(n)


@pytest.mark.parametrize("name", TARGETS)
def test_the_code_for_each_target(name):
    request = Request(mixture, {"a": np.ones(10**6), "n": 5}, TARGETS[name])
    compilation, artifact = translate(request, Options())
    assert all(code.contents.startswith(MACH_O if name == "macos" else ELF) for code in artifact.binary.code)
    assert "prong_parallel" in artifact.binary.imports
    listing = "".join(assembly(part.text, part.target) for part in compilation.module.with_kernels)
    assert all(re.search(instruction, listing) for instruction in INSTRUCTIONS[name])


@posix
@pytest.mark.parametrize("name", TARGETS)
def test_the_runtime_for_each_target(name):
    from prong.target.systems import linux, macos

    target, system = TARGETS[name], macos.MacOS() if name == "macos" else linux.Linux()
    own = loader.source_of("systems/windows.ll") if name == "windows" else loader.system_source(system)
    texts = own, pool.source(target), heap.source(), blas.source(), loader.source_of("signals.ll")
    codes = [object_code(text, target, Effort.LEAST) for text in texts]
    wanted = {symbol for code in codes for symbol in code.declared if symbol.startswith("prong_")}
    assert wanted - {symbol for code in codes for symbol in code.exported} == {"prong_sweeper", "prong_none_hash"}
    assert {*codes[0].exported} == {*object_code(loader.system_source(), host(), Effort.LEAST).exported}
    assert ("__error" in codes[0].declared) == (name == "macos")


def test_neon_has_32_registers_of_16_bytes():
    assert (TARGETS["macos"].vector_bytes, TARGETS["macos"].vector_registers) == (16, 32)


def one_by_one(a, out):
    for k in range(len(a)):
        out[k : k + 1] = a[k : k + 1].astype(out.dtype)


@pytest.mark.parametrize("source", ["f8", "f4"])
@pytest.mark.parametrize("target", ["i1", "i2", "i4", "i8", "u8"])
def test_floats_out_of_range_are_cast_as_numpy_does_here(source, target):
    a = np.array([np.nan, np.inf, -np.inf, 300.7, -300.7, 70000.2, 3e9, -3e9, 1e19, -1e19, 3e19], source)
    with warnings.catch_warnings(action="ignore"):
        agrees(one_by_one, a, np.zeros(len(a), target))


def halved(a):
    return (a / 2).astype(np.uint8), np.float64(-3.0).astype(np.uint8)


def test_a_negative_float_wraps_to_a_small_unsigned_integer():
    lanes, constant = prong.jit(halved)(np.full(64, -6.0))
    assert {*lanes.tolist(), int(constant)} == {253}


ELSEWHERE = """
import sys, warnings
sys.modules["llvmlite"] = sys.modules["scipy_openblas32"] = None
import prong
from prong.cli import main
from prong.target.systems import SYSTEM

SYSTEM.machines = ()
with warnings.catch_warnings(record=True, action="always") as caught:
    assert [prong.jit(lambda x: x + k)(1) for k in range(3)] == [1, 2, 3]
(warning,) = caught
assert "cannot compile for" in str(warning.message) and warning.category is prong.InterpreterWarning
assert warning.filename == "<string>"
for call in (prong.jit(lambda: 1, strict=True), prong.jit(lambda: 1).explain):
    try:
        call()
    except prong.CompileError as error:
        print(error)
assert main(["info"]) == 1
"""


def test_another_platform_gets_the_interpreter_and_one_warning():
    done = subprocess.run([sys.executable, "-c", ELSEWHERE], capture_output=True, text=True, env=os.environ)
    assert (done.returncode, done.stdout.count("it supports")) == (0, 2), done.stderr
