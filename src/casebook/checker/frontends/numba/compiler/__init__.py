"""Gives each variable of a kernel one type, by numba-cuda's rules, and emits instructions.

    program = compile_kernel(function, [ArrayType(np.dtype("f4"), 1, "C")])

It raises `Refusal` where numba-cuda would refuse the kernel, and `NotModelled` where it cannot
tell. Device functions are inlined. `rules` and `library` hold the tables. `statements`, `loops`,
`expressions` and `calls` walk the syntax, and import each other since it nests; no other module
imports them but `kernel`. `builder` collects what they emit.
"""
