"""The machine, the system and the interpreter that code is compiled for, and LLVM as far as an object file."""
