"""Being Python to a program: how it starts and ends, and all the places where it may launch.

`watch.watching` is the way in, for the cpu backend and for the pytest plugin.
"""
