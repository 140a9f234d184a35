"""Write LLVM IR as text: instructions, control flow, and the IR's pure operations."""
