"""Runs one operation for many threads at once, and tells whoever listens what happened.

    Machine(program, grid, arguments, schedule, device).run()

A `Wave` is the blocks that run together. Its threads form `Group`s by their place in the code, and
each of a group's registers is an array with an item for each thread, or a scalar while all agree.
It knows no language, and names no check.
"""
