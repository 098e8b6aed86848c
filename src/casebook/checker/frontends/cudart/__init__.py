"""The host's side of CUDA C++.

The program runs natively against `standin.c`, which forwards each call of the CUDA runtime.
`hosting` starts it and listens, `runtime` answers one message, and `api/` has what each call means.
`in_process` serves the libraries that a Python program loads, with no socket.
"""
