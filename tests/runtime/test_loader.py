"""Compiling and linking LLVM IR."""

import ctypes
import gc
import math
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes import CFUNCTYPE, c_double, c_int64

import llvmlite.binding as llvm
import pytest

from prong.runtime import loader
from prong.runtime.loader import NativeModule
from prong.target.host import host
from prong.target.llvm import Effort, assembly, object_code
from prong.target.locks import once
from prong.target.systems import SYSTEM
from systems import posix, unemulated

CALLS_OUT = "declare i64 @outside()\ndefine i64 @f() {\n %r = call i64 @outside()\n ret i64 %r\n}"


def constant(value):
    return NativeModule(f"define i64 @f() {{ ret i64 {value} }}", {})


def call(module):
    return CFUNCTYPE(c_int64)(module.address("f"))()


def test_host():
    assert host() is host()
    assert host().vector_bytes in (16, 32, 64)


@pytest.mark.parametrize("effort", Effort)
def test_libm_resolves_by_itself(effort):
    text = """
    declare double @tanh(double)
    declare double @llvm.exp.f64(double)
    define double @f(double %x) {
      %a = call double @tanh(double %x)
      %b = call double @llvm.exp.f64(double %a)
      %c = fadd double %b, 1.5
      ret double %c
    }"""
    module = NativeModule([object_code(text, host(), effort)], {})
    assert CFUNCTYPE(c_double, c_double)(module.address("f"))(0.5) == math.exp(math.tanh(0.5)) + 1.5


def test_symbols_belong_to_one_module():
    targets = [constant(1), constant(2)]
    callers = [NativeModule(CALLS_OUT, {"outside": target.address("f"), "unused": 8}) for target in targets]
    assert [call(caller) for caller in callers] == [1, 2]
    assert llvm.address_of_symbol("outside") is None


def test_symbols_win_over_libc():
    target = constant(-5)
    assert call(NativeModule(CALLS_OUT.replace("outside", "random"), {"random": target.address("f")})) == -5


def test_variables_are_imported_and_exported():
    cell = c_int64(42)
    text = """
    @theirs = external global i64
    @ours = global i64 7
    @secret = internal global i64 0
    define i64 @f() {
      %r = load i64, ptr @theirs
      ret i64 %r
    }"""
    module = NativeModule(text, {"theirs": ctypes.addressof(cell)})
    assert call(module) == 42
    assert c_int64.from_address(module.address("ours")).value == 7
    with pytest.raises(KeyError, match="secret"):
        module.address("secret")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CALLS_OUT, "unresolved: outside"),
        ("define nonsense", "parsing error"),
        ("define i64 @f() {\n %a = add i64 %b, 1\n %b = add i64 1, 1\n ret i64 %a\n}", "does not dominate"),
    ],
)
def test_bad_modules_raise(text, message):
    with pytest.raises(RuntimeError, match=message):
        NativeModule(text, {})
    assert call(constant(3)) == 3


def test_missing_helper_of_code_generation_raises():
    if SYSTEM.c_function("__divti3"):
        pytest.skip("this process has the helper")
    with pytest.raises(RuntimeError, match="unresolved"):
        NativeModule("define i128 @f(i128 %a, i128 %b) {\n %c = sdiv i128 %a, %b\n ret i128 %c\n}", {})


def test_loops_are_optimized_but_neither_vectorized_nor_unrolled():
    text = """
    define void @double_all(ptr %a) {
    entry:
      br label %loop
    loop:
      %i = phi i64 [ 0, %entry ], [ %next, %loop ]
      %p = getelementptr double, ptr %a, i64 %i
      %x = load double, ptr %p
      %y = call double @helper(double %x)
      store double %y, ptr %p
      %next = add i64 %i, 1
      %more = icmp slt i64 %next, 1024
      br i1 %more, label %loop, label %done
    done:
      ret void
    }
    define internal double @helper(double %x) {
      %y = fmul double %x, 3.0
      ret double %y
    }"""
    listing = assembly(text, host())
    assert "double_all" in listing
    assert "helper" not in listing
    if host().triple.startswith("x86_64"):
        assert re.findall(r"mul[sp]d", listing) == ["mulsd"]


def test_many_threads_compile_and_discard():
    def check(value):
        module = constant(value)
        return call(module)

    with ThreadPoolExecutor(4) as executor:
        assert list(executor.map(check, range(24))) == list(range(24))
    gc.collect()
    assert not loader._unused


def test_once_makes_one_value():
    get = once(lambda: constant(1))
    with ThreadPoolExecutor(4) as executor:
        assert len({id(future.result()) for future in [executor.submit(get) for _ in range(8)]}) == 1


@posix
@unemulated
def test_fork_while_another_thread_compiles():
    code = """
import os, signal, threading
from prong.runtime.loader import NativeModule

def build():
    NativeModule("define void @f() { ret void }", {})

def keep_building():
    while not stop.wait(0.0001):
        build()

stop = threading.Event()
thread = threading.Thread(target=keep_building, daemon=True)
thread.start()
for _ in range(5):
    build()
    if (child := os.fork()) == 0:
        signal.alarm(60)
        build()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
stop.set()
thread.join()
"""
    subprocess.run([sys.executable, "-W", "ignore", "-c", code], check=True, timeout=120)


def test_numba_shares_the_process():
    numba = pytest.importorskip("numba")
    before = constant(1)
    assert numba.njit(lambda x: x + 1)(1) == 2
    assert (call(before), call(constant(3))) == (1, 3)
