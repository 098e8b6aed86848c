"""A lab's Fix exercise in CUDA C++. `grading.grade` judges it, on the trials that Python has.

The reader's file is a plain program with a host function `solve`. `program.py` builds it once with
a driver, which calls `solve` with one trial's arguments in each run.
"""

from casebook.book.cpp_cells import is_cpp
from casebook.lab.cpp.files import is_attempt, lab_named_in, requirements, starter_file

__all__ = ["is_attempt", "is_cpp", "lab_named_in", "requirements", "starter_file"]
