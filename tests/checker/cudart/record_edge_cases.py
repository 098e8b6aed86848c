"""Runs edge_cases.cu on a GPU. Usage: python record_edge_cases.py edge_cases.json"""

import datetime
import hashlib
import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOURCE = Path(__file__).with_name("edge_cases.cu")


def output(*command):
    return subprocess.run(["timeout", "45", *command], capture_output=True, text=True).stdout


def main(target):
    text = SOURCE.read_text()
    card = output("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader")
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/edge_cases"
        flags = ["-arch=compute_80", "-code=compute_80"]
        subprocess.run(["nvcc", *flags, SOURCE, "-o", program], check=True)
        sections = re.findall(r'section == "(\w+)"', text)
        with ThreadPoolExecutor(8) as pool:
            lines = pool.map(lambda section: output(program, section).splitlines(), sections)
        printed = dict(zip(sections, lines, strict=True))
    recording = {
        "card": card.strip(),
        "nvcc": re.search(r"V(\d\S+)", output("nvcc", "--version"))[1],
        "date": datetime.date.today().isoformat(),
        "source": hashlib.sha256(text.encode()).hexdigest(),
        "printed": printed,
    }
    Path(target).write_text(json.dumps(recording, indent=1) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
