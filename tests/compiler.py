"""nvcc's output for the tests' own programs, which is kept in the toolkit's cache between runs.

It is for tests of what the checker does with a program. A test of building one calls nvcc itself.
"""

import hashlib
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from casebook import toolkit
from casebook.toolkit import cache


def output(nvcc, source, *flags):
    """The file that nvcc makes of `source`. It is made again if anything that nvcc read changed."""
    tools, host = toolkit.require(), Path(shutil.which("g++")).resolve()
    settings = sorted(item for item in os.environ.items() if re.match("NVCC_|CPATH", item[0]))
    recipe = repr([source, flags, tools, host, host.stat().st_mtime_ns, settings])
    with cache.entry(_digest(recipe.encode() + Path(__file__).read_bytes())) as entry:
        folder = entry / "tests"
        made, rule, inputs = folder / "output", folder / "rule", folder / "inputs.json"
        if not (made.exists() and inputs.exists() and _are_current(inputs)):
            folder.mkdir(exist_ok=True)
            inputs.unlink(missing_ok=True)
            before = _digests([str(source)])
            subprocess.run([nvcc, *flags, source, "-MD", "-MF", rule, "-o", made], check=True)
            names = re.findall(r"(?:\\ |[^\s\\])+", rule.read_text().partition(" : ")[2])
            rule.write_text(json.dumps(_digests(n.replace("\\ ", " ") for n in names) | before))
            rule.rename(inputs)
        os.utime(folder)  # the cache drops what was used longest ago
    return made


def _are_current(inputs):
    digests = json.loads(inputs.read_text())
    return all(map(os.path.isfile, digests)) and _digests(digests) == digests


def _digests(names):
    return {name: _digest(Path(name).read_bytes()) for name in names}


def _digest(data):
    return hashlib.sha256(data).hexdigest()[:24]
