"""Write a file whole or not at all, and JSON so that it is easy to read in a diff."""

import contextlib
import glob
import hashlib
import json
import os
import re
import shutil
import uuid
from pathlib import Path
from typing import Any

_WIDTH = 100
_FOLDERS = re.compile(r"(?<![\w:/.)\]])(?:/|[A-Za-z]:\\)(?:[^\s/\\\"':]+[/\\])+")


def write_json(file: Path, data: Any) -> None:
    write_text(file, _layout(data, "") + "\n")


def write_text(file: Path, text: str) -> None:
    """Replace `file` in one step, so that a failure or Ctrl-C leaves the earlier one whole."""
    draft = file.with_name(f"{_draft_prefix(file)}{uuid.uuid4().hex}")
    try:
        with draft.open("w", encoding="utf-8") as stream:
            with contextlib.suppress(FileNotFoundError):
                shutil.copymode(file, draft)
            stream.write(text)
            stream.flush()
            os.fsync(stream.fileno())
        with contextlib.suppress(FileNotFoundError):  # another writer came just after us
            draft.replace(file)
        file.stat()
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(file)) from error
    finally:
        draft.unlink(missing_ok=True)
    remove_drafts(file)


def remove_drafts(file: Path) -> None:
    """A process that was killed could not remove its own."""
    for draft in file.parent.glob(glob.escape(_draft_prefix(file)) + "[0-9a-f]" * 32):
        with contextlib.suppress(OSError):  # it may be another user's
            draft.unlink()


def _draft_prefix(file: Path) -> str:
    name = os.fsencode(file.name)  # which may have 255 bytes in all
    return f".{file.name if len(name) < 200 else hashlib.sha256(name).hexdigest()}."


def without_folders(text: str) -> str:
    """`text` with each absolute path cut down to its last part."""
    return _FOLDERS.sub("", text)


def _layout(value: Any, indent: str) -> str:
    """A container goes on one line if it fits or holds no dict, and otherwise a line an item."""
    flat = json.dumps(value, allow_nan=False)
    if len(indent + flat) <= _WIDTH or not isinstance(value, dict | list):
        return flat
    if "{" not in flat[1:]:
        return flat
    inner = indent + " "
    if isinstance(value, list):
        lines = [inner + _layout(item, inner) for item in value]
        return "[\n" + ",\n".join(lines) + f"\n{indent}]"
    lines = [f"{inner}{json.dumps(key)}: {_layout(item, inner)}" for key, item in value.items()]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
