"""Runs one notebook: `python -m casebook.book.papermill_child SOURCE TARGET BACKEND PYTHON...`.

PYTHON is the command that runs the kernel's module. This is a process of its own, because
papermill changes the working folder. It exits with 0 once TARGET is written, whether or not a cell
failed: the failure is in the notebook.
"""

import contextlib
import json
import os
import sys
import tempfile
from pathlib import Path

import papermill
from traitlets.config import Config

KERNEL = "casebook-build"


def main(source: str, target: str, backend: str, *python: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        # The reader's own "python3" kernel may belong to another environment.
        spec = Path(folder, "kernels", KERNEL, "kernel.json")
        spec.parent.mkdir(parents=True)
        argv = [*python, "ipykernel_launcher", "-f", "{connection_file}"]
        argv.append("--HistoryManager.enabled=False")
        spec.write_text(json.dumps({"argv": argv, "display_name": KERNEL, "language": "python"}))
        os.environ["JUPYTER_PATH"] = folder
        os.environ["IPYTHONDIR"] = folder  # the reader's start-up files must not shape a page
        config = Config()
        if os.name == "posix":  # kernels that start together can pick the same TCP port
            config.KernelManager.transport = "ipc"
            config.KernelManager.ip = str(Path(folder, "k"))
        work = Path(folder, "work")
        work.mkdir()
        with contextlib.suppress(papermill.PapermillExecutionError):
            papermill.execute_notebook(
                # papermill reads a path as a template.
                *(path.replace("{", "{{").replace("}", "}}") for path in (source, target)),
                parameters={"backend": backend},
                kernel_name=KERNEL,
                cwd=work,
                progress_bar=False,
                request_save_on_cell_execute=False,
                start_timeout=120,
                shutdown_kernel="immediate",
                config=config,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
