"""What a kernel means: compiled numba's arithmetic, in plain Python."""
