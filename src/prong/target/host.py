"""Describe the machine that this process runs on."""

import os

import llvmlite.binding as llvm

from prong.target.description import Target
from prong.target.locks import once
from prong.target.systems import SYSTEM


@once
def host() -> Target:
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every system; the CPU's name then implies them
        features = ""
    memory_bytes = 1 << (SYSTEM.memory_bytes() - 1).bit_length()
    cache_bytes = min(max(SYSTEM.cache_bytes() or 2**19, 2**18), 2**21)
    triple, cores = llvm.get_process_triple(), os.cpu_count() or 1
    return Target(triple, llvm.get_host_cpu_name(), features, cache_bytes, memory_bytes, cores)
