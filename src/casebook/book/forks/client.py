"""`python client.py SOCKET MODULE ARGUMENT...` has the server run MODULE in this process's place.

The module gets our folder, environment and standard streams. It ends if we do, and we with it.
"""

import marshal
import os
import select
import signal
import socket
import sys


def main(address: str, *words: str) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    parent = os.getppid()
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b"."], [0, 1, 2])
        server.sendall(marshal.dumps((words, os.getcwd(), dict(os.environ))))
        while not select.select([server], [], [], 0.5)[0]:
            if os.getppid() != parent:  # papermill was killed, and a kernel is not in its group
                return 1
        return server.recv(1)[0]


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except (OSError, IndexError):
        sys.exit("the process that starts the notebooks has ended")
