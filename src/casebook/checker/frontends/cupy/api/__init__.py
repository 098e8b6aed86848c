"""CuPy's arrays, functions and streams, over numpy and the runtime."""
