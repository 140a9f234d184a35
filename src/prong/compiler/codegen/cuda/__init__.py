"""Kernels as CUDA C++, and the LLVM code of the host that launches them."""
