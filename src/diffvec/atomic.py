"""Writing a file so that its name never holds half of it."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from diffvec.errors import DiffvecError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` only if the block ends well."""
    path = path.expanduser().resolve()
    if not path.parent.is_dir():
        raise DiffvecError(f"Cannot write {path}: the folder {path.parent} does not exist. Create it first.")
    if path.is_dir():
        raise DiffvecError(f"Cannot write {path}: it is a folder. Give a file name.")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".diffvec-") as folder:
        draft = Path(folder, path.name)
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
