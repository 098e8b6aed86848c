"""A Python that has done a notebook's imports already, and forks a process for each that asks.

    with forks.python(environment) as python:
        process.run([*python, "a.module", "an argument"], ...)  # as `python -m` would run it

The imports of papermill, a kernel and the checker take longer than most labs' own work. The server
runs no cell itself, so each notebook still starts from the same state, in a process of its own.
"""

import contextlib
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

PLAIN = (sys.executable, "-P", "-m")

_HERE = Path(__file__).parent


@contextlib.contextmanager
def python(environment: Mapping[str, str]) -> Iterator[tuple[str, ...]]:
    """The start of a command. Variables that act as Python starts are taken from `environment`."""
    if sys.platform != "linux":  # Windows cannot fork, and macOS's libraries do not survive it
        yield PLAIN
        return
    with tempfile.TemporaryDirectory() as folder:
        address = str(Path(folder, "s"))
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(address)
            listener.listen()  # so that a client may come before the imports are done
            server = subprocess.Popen(
                [sys.executable, "-P", _HERE / "server.py", str(listener.fileno())],
                env=environment,
                stdin=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                pass_fds=[listener.fileno()],
                start_new_session=True,
            )
        with server:  # which closes its standard input, and so ends it
            yield (sys.executable, "-P", str(_HERE / "client.py"), address)
