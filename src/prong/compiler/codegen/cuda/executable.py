"""Compile the host's module to machine code, and keep with it what the runtime needs to load the kernels."""

from dataclasses import replace

from prong.abi.artifact import GpuBinary
from prong.compiler.codegen.cpu.executable import binary_of
from prong.compiler.codegen.cpu.module import Module
from prong.compiler.ir.evaluator import evaluator_text
from prong.compiler.ir.function import Function


def gpu_binary_of(function: Function, module: Module, threads: int) -> GpuBinary:
    assert module.cuda is not None
    host = binary_of(function, module, threads)
    arena_bytes = evaluator_text(function.params, [function.gpu_arena_bytes])
    return GpuBinary(replace(host, inputs=host.inputs + "Q"), module.cuda, tuple(module.kernel_names), arena_bytes)
