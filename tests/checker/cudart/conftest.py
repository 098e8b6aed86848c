import functools
import tempfile
from pathlib import Path

import pytest

from casebook import toolkit
from casebook.checker.frontends.cudart.hosting import run_executable
from casebook.checker.runtime.session import Options


@pytest.fixture(scope="session")
def built():
    """The executable of a file in this folder."""
    if reason := toolkit.missing():
        pytest.skip(reason)
    return functools.cache(lambda name: toolkit.build([Path(__file__).with_name(name)]))


@pytest.fixture(scope="session")
def check(built):
    """Runs a command on the stand-in. Returns the Run, and all that the program printed."""

    def run(*command, timeout=60, **options):
        with tempfile.TemporaryFile() as output:
            words = list(map(str, command))
            result = run_executable(
                "it", words, Options(**options), toolkit.require(), timeout=timeout, output=output
            )
            output.seek(0)
            return result, output.read().decode()

    return run
