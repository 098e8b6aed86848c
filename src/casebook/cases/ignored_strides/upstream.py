"""bitsandbytes as released, just before the fix and just after it."""

import sys
from pathlib import Path
from typing import Any

from casebook.hardware.upstream import UpstreamError
from casebook.hardware.upstream.packages import Package
from casebook.hardware.upstream.study import Study
from casebook.hardware.upstream.workshop import Workshop

RELEASES = {
    "0.49.1": Package(
        "https://files.pythonhosted.org/packages/1d/4f/02d3cb62a1b0b5a1ca7ff03dce3606be1bf3ead4744f47eb762dbf471069/bitsandbytes-0.49.1-py3-none-manylinux_2_24_x86_64.whl",
        "e7940bf32457dc2e553685285b2a86e82f5ec10b2ae39776c408714f9ae6983c",
    ),
    "0.49.2": Package(
        "https://files.pythonhosted.org/packages/19/57/3443d6f183436fbdaf5000aac332c4d5ddb056665d459244a5608e98ae92/bitsandbytes-0.49.2-py3-none-manylinux_2_24_x86_64.whl",
        "54b771f06e1a3c73af5c7f16ccf0fc23a846052813d4b008d10cb6e017dd1c8c",
    ),
}

_FOLDER = Path(__file__).parent


def _measure(shop: Workshop) -> dict[str, list[dict[str, Any]]]:
    tables: dict[str, list[dict[str, Any]]] = {"views": [], "report": []}
    for version, wheel in RELEASES.items():
        driver = _FOLDER / "upstream_slices.py"
        result = shop.run([sys.executable, "-P", driver, wheel.unpacked(shop.cache)])
        if result["ending"] != "finished":
            raise UpstreamError(f"the driver stopped: {result.get('error', 'it timed out')}")
        if result["release"] != version:
            raise UpstreamError(f"bitsandbytes {result['release']} was loaded, and not {version}")
        for name, rows in tables.items():
            rows += [{"release": version, "torch": result["torch"], **row} for row in result[name]]
    return tables


STUDY = Study(_FOLDER, tuple(RELEASES.values()), ("a GPU", "PyTorch"), _measure)
