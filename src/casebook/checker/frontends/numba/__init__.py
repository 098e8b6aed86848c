"""Python programs that use numba.cuda.

`compiler` turns a kernel into operations, `api` stands in for `numba.cuda`, and `hosting` runs the
program as Python would.
"""
