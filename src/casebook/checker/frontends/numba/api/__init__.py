"""The stand-in for `numba.cuda`. `standin` assembles it from the other files."""
