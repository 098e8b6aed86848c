"""CuPy: `api` stands in for its arrays and streams, and `raw` runs its C++ kernels as PTX.

`standin.standing_in` is the way in. The rest is loaded only if the program imports CuPy.
"""
