"""Finding track files, and opening what is inside archives and compressed files."""

import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path, PurePath
from typing import IO

import pyarrow as pa

from diffvec.errors import DiffvecError

Source = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

FORMATS = {
    ".csv": "csv",
    ".tsv": "csv",
    ".gpx": "gpx",
    ".gpkg": "gpkg",
    ".parquet": "parquet",
    ".geoparquet": "parquet",
    ".pq": "parquet",
}
CODECS = {".gz": "gzip", ".zst": "zstd", ".bz2": "bz2"}


def find_files(source: Source) -> list[Path]:
    """The files that a path, several paths or a folder stand for, each once."""
    given = [source] if isinstance(source, str | os.PathLike) else list(source)
    files: dict[Path, Path] = {}
    for item in given:
        if not isinstance(item, str | os.PathLike):
            raise DiffvecError(f"Expected the path of a file or folder, not {type(item).__name__}.")
        for file in _expand(Path(item).expanduser()):
            files.setdefault(file.resolve(), file)
    if not files:
        raise DiffvecError("No files were given. Pass a path, several paths or a folder.")
    return list(files.values())


def short_names(files: Sequence[Path]) -> list[str]:
    """A distinct name for each file: its path below the folder that they all share."""
    paths = [Path(os.path.abspath(file)) for file in files]
    levels = zip(*(path.parent.parts for path in paths), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return [PurePath(*path.parts[shared:]).as_posix() for path in paths]


def _expand(path: Path) -> list[Path]:
    if not path.exists():
        raise DiffvecError(f"{path}: no such file or folder.")
    if not path.is_dir():
        return [path]
    found = sorted(file for file in path.rglob("*") if _is_listed(file.relative_to(path)) and not file.is_dir())
    if not found:
        raise DiffvecError(f"{path}: the folder holds no track files ({', '.join([*FORMATS, '.zip'])}).")
    return found


def _is_listed(path: PurePath) -> bool:
    return _is_track_file(path) or (_is_zip(path) and not _is_hidden(path))


def _is_track_file(path: PurePath) -> bool:
    return _suffix(path) in FORMATS and not _is_hidden(path)


def _is_hidden(path: PurePath) -> bool:
    return any(part.startswith(".") for part in path.parts)


def _is_zip(path: PurePath) -> bool:
    return path.suffix.lower() == ".zip"


def _suffix(path: PurePath) -> str:
    """The suffix that tells the format, under any that tells the compression."""
    return (PurePath(path.stem) if path.suffix.lower() in CODECS else path).suffix.lower()


@dataclass(frozen=True)
class Member:
    """One table's bytes: a file, or the entry `inner` of a zip archive."""

    path: Path
    inner: str | None = None

    @property
    def format(self) -> str:
        return FORMATS.get(_suffix(self._name), "csv")

    @property
    def _name(self) -> PurePath:
        return PurePath(self.inner or self.path)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The decompressed bytes."""
        codec = CODECS.get(self._name.suffix.lower())
        if self.inner is None:
            with pa.input_stream(pa.OSFile(os.fsencode(self.path)), compression=codec) as stream:
                yield stream
        else:
            with zipfile.ZipFile(self.path) as archive, archive.open(self.inner) as entry:
                yield pa.input_stream(entry, compression=codec) if codec else entry

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """A plain file, for the formats that need random access."""
        # pyogrio takes "!" in a path for the end of an archive's name.
        is_plain = self.inner is None and self.path.suffix.lower() not in CODECS and "!" not in str(self.path.resolve())
        if is_plain:
            yield self.path.resolve()
            return
        with tempfile.TemporaryDirectory(prefix="diffvec-") as folder:
            copy = Path(folder, f"tracks.{self.format}")
            with self.open() as stream, copy.open("wb") as target:
                shutil.copyfileobj(stream, target)
            yield copy


def members(path: Path) -> list[Member]:
    """The tables in a file: itself, or the track files in a zip archive."""
    if not _is_zip(path):
        return [Member(path)]
    with zipfile.ZipFile(path) as archive:
        entries = [entry for entry in archive.infolist() if _is_track_file(PurePath(entry.filename))]
    if not entries:
        raise DiffvecError(f"the archive holds no track files ({', '.join(FORMATS)}).")
    if any(entry.flag_bits & 1 for entry in entries):
        raise DiffvecError("the archive has a password. Unpack it first.")
    return [Member(path, name) for name in sorted(entry.filename for entry in entries if not entry.is_dir())]
