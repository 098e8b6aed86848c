"""`RawKernel` and `RawModule`: compiling them, placing their lines, and passing arguments."""
