"""Runs main.cu on a GPU. Usage: python record.py recorded.json"""

import datetime
import hashlib
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).with_name("main.cu")
KERNELS = re.findall(r"ENTRY\((?!name)(\w+)\)", SOURCE.read_text())


def fingerprint():
    files = sorted(SOURCE.parent.glob("*.cu*"))
    return hashlib.sha256("".join(file.read_text() for file in files).encode()).hexdigest()


def by_kernel(printed):
    parts = [part.splitlines() for part in re.split(r"(?m)^# ", printed)[1:]]
    return {name: lines for name, *lines in parts}


def _output(*command):
    return subprocess.check_output(command, text=True, timeout=120)


def main(target):
    card = _output("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader")
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/together"
        _output("nvcc", "-arch=compute_80", "-code=compute_80", SOURCE, "-o", program)
        printed = by_kernel(_output(program))
    recording = {
        "version": 1,
        "card": card.strip(),
        "nvcc": re.search(r"V(\d\S+)", _output("nvcc", "--version"))[1],
        "date": datetime.date.today().isoformat(),
        "source": fingerprint(),
        "printed": printed,
    }
    Path(target).write_text(json.dumps(recording, indent=1) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
