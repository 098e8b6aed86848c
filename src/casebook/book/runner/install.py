"""Put the runner in a site: its script and styles in every page, and the runtime in runner/."""

import json
import shutil
import zipfile
from collections.abc import Callable
from pathlib import Path

from casebook.book.runner import bytecode, runtime
from casebook.report.markup import Html, asset

FOLDER = "runner"

_PACKAGE = Path(__file__).parent.parent.parent
_RECORDED = ("recordings.json", "upstream.json", "further.json", "on_checker.json")
_CONFINED = "default-src 'none'; script-src 'unsafe-inline'"


def add_to_pages(stage: Path) -> None:
    """Before Jupyter Book runs, which links every page to what is in _static."""
    (stage / "_static").mkdir(exist_ok=True)
    (stage / "_static" / "runner.js").write_text(_asset("page.bundle.js"), encoding="utf-8")
    (stage / "_static" / "runner.css").write_text(_asset("runner.css"), encoding="utf-8")


def add_runtime(site: Path, report: Callable[[str], None]) -> None:
    folder, package = site / FOLDER, _package()
    base, numpy = "", "numpy.zip"
    try:
        shutil.copytree(fetched := runtime.fetch(), folder)
        package |= bytecode.compiled(package, fetched)
    except bytecode.NotCompiled as error:
        report(f"Pages will be slower to start Python, since {error}")
    except runtime.NotFetched as error:
        folder.mkdir()
        base, numpy = runtime.public_address(), runtime.PUBLIC_NUMPY
        report(f"Pages will load Python from {base} and have a plain editor, since {error}")
    with zipfile.ZipFile(folder / "casebook.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in package.items():
            archive.writestr(name, content)
    ours = {"worker.js": _asset("worker.bundle.js"), "host.html": _host(), "viewer.html": _viewer()}
    for name, text in ours.items():
        (folder / name).write_text(text, encoding="utf-8")
    addresses = {
        **{name: base + name for name in (*runtime.PYODIDE, runtime.LOCK)},
        **{name: name for name in ("casebook.zip", *ours)},
        "numpy.zip": base + numpy,
    }
    manifest = {
        "files": addresses,
        "bytes": None if base else sum((folder / a).stat().st_size for a in addresses.values()),
        "editor": None if base else runtime.EDITOR,
    }
    (folder / "runtime.json").write_text(json.dumps(manifest), encoding="utf-8")


def _asset(name: str) -> str:
    return asset(f"book/runner/{name}")


def _package() -> dict[str, bytes]:
    files = {}
    for file in sorted(_PACKAGE.rglob("*")):
        inside = file.relative_to(_PACKAGE)
        needed = file.suffix in (".py", ".patch", ".json") and file.name not in _RECORDED
        if needed and {"examples", "pinned"}.isdisjoint(inside.parts):
            files[f"casebook/{inside.as_posix()}"] = file.read_bytes()
    return files


def _frame(policy: str, body: str, script: str) -> str:
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}"></head>'
        f"<body>{body}<script>{_asset(script)}</script></body></html>"
    )


def _host() -> str:
    """The worker inherits this policy, which leaves it no address to reach."""
    return _frame(f"{_CONFINED} 'unsafe-eval' data:; worker-src data:", "", "host.bundle.js")


def _viewer() -> str:
    policy = f"{_CONFINED}; style-src 'unsafe-inline'; img-src data:"
    return _frame(
        policy,
        Html('<div class="cb-frame"></div>', ("live.css",))._repr_html_(),
        "viewing.bundle.js",
    )
