"""What the stand-in knows of a Python program's check. Every such check imports this file."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from casebook.checker.runtime.session import Session
from casebook.checker.stops import Site


@dataclass(eq=False)
class Caller:
    session: Session
    site: Callable[[], Site]  # the program's line, for a library that has no debug information
    give_up: Callable[[], None]  # ends the process with a report, if the check is all that it does
    dying: Callable[[str], None]  # takes a sentence on the signal that is about to end it
    guests: Any = None  # its `Guests`, from the first call of CUDA's on
