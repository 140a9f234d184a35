"""Describe the machine that this process runs on."""

import os
from pathlib import Path

import llvmlite.binding as llvm

from prong.target.description import Target
from prong.target.locks import once


@once
def host() -> Target:
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every system; the CPU's name then implies them
        features = ""
    memory_bytes = 1 << (os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") - 1).bit_length()
    triple, cores = llvm.get_process_triple(), os.cpu_count() or 1
    return Target(triple, llvm.get_host_cpu_name(), features, _second_level_cache(), memory_bytes, cores)


def _second_level_cache() -> int:
    try:
        size = Path("/sys/devices/system/cpu/cpu0/cache/index2/size").read_text(encoding="ascii").strip()
        return min(max(int(size.removesuffix("K")) * 1024, 2**18), 2**21)
    except (OSError, ValueError):
        return 2**19
