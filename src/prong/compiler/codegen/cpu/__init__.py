"""LLVM IR for the host processor, as text: threads, SIMD lanes, vector maths and alias scopes."""
