"""Compile the host's module to machine code, and keep with it what the runtime needs to load the kernels."""

from dataclasses import replace

from prong.backends.cpu.executable import image_of
from prong.backends.cpu.module import Module
from prong.ir.evaluator import evaluator_text
from prong.ir.function import Function
from prong.runtime.cuda.executable import GpuImage


def gpu_image_of(function: Function, module: Module) -> GpuImage:
    assert module.cuda is not None
    host = image_of(function, module)
    arena_bytes = evaluator_text(function.params, [function.gpu_arena_bytes])
    return GpuImage(replace(host, inputs=host.inputs + "Q"), module.cuda, tuple(module.kernel_names), arena_bytes)
