"""Describe the machine, and measure the two things that bound any program on it: memory bandwidth and arithmetic."""

import ctypes
import os
import platform
import re
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

import numpy as np

REPEATS = 7
CHAINS = 12  # independent multiply-adds: enough to hide their latency, and few enough for sixteen registers
CHAIN_LENGTH = 20_000_000
STREAMED_BYTES = 2**29


def describe():
    import llvmlite.binding as llvm

    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text() if cpuinfo.exists() else "")
    packages = ("numpy", "llvmlite", "numba", "jax")
    return {
        "cpu": f"{model[1] if model else platform.machine()} ({llvm.get_host_cpu_name()})",
        "cores": cores(),
        "versions": {"Python": platform.python_version()}
        | {name: found.version for name in packages for found in metadata.distributions(name=name)},
    }


def cores():
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


class Probe:
    def limits(self):
        return {
            "bytes_per_second": bandwidth(),
            "flops_per_second": {"f32": peak_flops("float", 32), "f64": peak_flops("double", 64)},
            "cache_bytes": cache_bytes(),
        }


def cache_bytes():
    sizes = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    return max((1024 * int(path.read_text().strip().removesuffix("K")) for path in sizes), default=0)


def bandwidth():
    """Bytes read and written in a second, by the best of a scan, a copy and an update in place."""
    halves = [np.ones((2, max(STREAMED_BYTES, 4 * cache_bytes()) // 16 // cores())) for _ in range(cores())]
    size = sum(pair.nbytes for pair in halves)
    streams = [
        (np.max, size),
        (lambda pair: np.copyto(*pair), size),
        (lambda pair: np.add(pair, 1, out=pair), 2 * size),
    ]
    return max(moved / _seconds_on_all_cores(stream, halves) for stream, moved in streams)


def peak_flops(element, bits):
    """Operations in a second, of fused multiply-adds on the widest vectors, each counted as two."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features()
    lanes = (512 if features.get("avx512f") else 256 if features.get("avx") else 128) // bits
    target = llvm.Target.from_default_triple()
    machine = target.create_target_machine(llvm.get_host_cpu_name(), features.flatten(), opt=3)
    module = llvm.parse_assembly(_chains(f"<{lanes} x {element}>", f"llvm.fmuladd.v{lanes}f{bits}"))
    with llvm.create_mcjit_compiler(module, machine) as engine:
        engine.finalize_object()
        run = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(engine.get_function_address("chains"))
        registers = [np.zeros((CHAINS + 1, lanes), f"f{bits // 8}") for _ in range(cores())]
        seconds = _seconds_on_all_cores(lambda values: run(values.ctypes.data), registers)
    return 2 * lanes * CHAINS * CHAIN_LENGTH * cores() / seconds


def _chains(vector, fma):
    """LLVM IR for `x[k] = factor * factor + x[k]`, over and over."""

    def each(line):
        return "\n".join(line.replace("#", str(k)) for k in range(1, CHAINS + 1))

    return f"""
        declare {vector} @{fma}({vector}, {vector}, {vector})
        define void @chains(ptr %memory) {{
        entry:
            %factor = load {vector}, ptr %memory, align 4
            {each(f"%at# = getelementptr {vector}, ptr %memory, i64 #")}
            {each(f"%start# = load {vector}, ptr %at#, align 4")}
            br label %loop
        loop:
            %count = phi i64 [0, %entry], [%next, %loop]
            {each(f"%old# = phi {vector} [%start#, %entry], [%new#, %loop]")}
            {each(f"%new# = call {vector} @{fma}({vector} %factor, {vector} %factor, {vector} %old#)")}
            %next = add i64 %count, 1
            %done = icmp eq i64 %next, {CHAIN_LENGTH}
            br i1 %done, label %exit, label %loop
        exit:
            {each(f"store {vector} %new#, ptr %at#, align 4")}
            ret void
        }}"""


def _seconds_on_all_cores(work, shares):
    """The best time for one thread to each share. `work` must release the GIL."""
    times = []
    with ThreadPoolExecutor(len(shares)) as pool:
        for _ in range(REPEATS):
            start = time.perf_counter()
            list(pool.map(work, shares))
            times.append(time.perf_counter() - start)
    return min(times)
