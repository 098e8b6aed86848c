"""PTX, which is what nvcc and NVRTC make of CUDA C++, as a program for the machine.

    text -> parser -> syntax -> translator, instructions -> ir

`module.Module` is the way in. An instruction that is not modelled stops the check if a thread
reaches it, and does no harm otherwise.
"""
