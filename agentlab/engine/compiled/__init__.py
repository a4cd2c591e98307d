"""The back end that turns a program into machine code, through LLVM."""
