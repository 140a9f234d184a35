"""What compiled code runs on: LLVM, threads, scratch memory and BLAS."""
