"""The host's side of a Python program, which the stand-ins for numba.cuda and CuPy share."""
