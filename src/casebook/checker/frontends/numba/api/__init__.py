"""The stand-in for `numba.cuda`. `standin` assembles it from the other files."""

from casebook.checker.frontends.python import ambient as ambient
