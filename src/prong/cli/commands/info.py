"""`prong info`: what Prong would use on this machine."""

import argparse
import platform

import llvmlite.binding as llvm

import prong
from prong import cache
from prong.cli.commands import version_of
from prong.cli.commands.cache import amount, folder
from prong.runtime.cuda import driver
from prong.target.host import host


def run(_: argparse.Namespace) -> int:
    machine, place, llvm_version = host(), folder(), ".".join(map(str, llvm.llvm_version_info))
    rows = {
        "Prong": version_of("prong"),
        "Python": f"{platform.python_version()}, with NumPy {version_of('numpy')} and LLVM {llvm_version}",
        "CPU": f"{machine.cpu} ({machine.triple}), with {8 * machine.vector_bytes}-bit SIMD",
        "threads": prong.get_num_threads(),
        "BLAS": f"OpenBLAS {version_of('scipy-openblas32')}",
        "GPU": driver.describe(),
        "cache": f"{amount(*cache.usage())} in {place}",
    }
    for label, value in rows.items():
        print(f"{label:9}{value}")
    return 0
