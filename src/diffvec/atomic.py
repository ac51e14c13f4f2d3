"""Writing a file so that its name never holds half of it."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from diffvec.errors import DiffvecError


def scratch_beside(path: Path) -> tempfile.TemporaryDirectory[str]:
    """A hidden folder on the same disk as `path`."""
    if not path.parent.is_dir():
        raise DiffvecError(f"Cannot write {path}: the folder {path.parent} does not exist. Create it first.")
    if path.is_dir():
        raise DiffvecError(f"Cannot write {path}: it is a folder. Give a file name.")
    return tempfile.TemporaryDirectory(dir=path.parent, prefix=".diffvec-")


@contextmanager
def replacing(path: Path, suffix: str = "") -> Iterator[Path]:
    """A path to write to, which takes the place of `path` only if the block ends well."""
    path = path.expanduser().resolve()
    with scratch_beside(path) as folder:
        draft = Path(folder, f"draft{suffix}")
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
