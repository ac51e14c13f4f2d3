"""Reading many files as one input, leaving out whole any that cannot be read if asked to."""

import copy
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from pyproj import CRS

from diffvec.errors import DiffvecError
from diffvec.io.read.combine import Harmoniser
from diffvec.io.read.records import Batch, ReadOptions
from diffvec.io.read.sources import short_names
from diffvec.io.read.stream import blaming, read_batches

T = TypeVar("T")


class Reading(NamedTuple, Generic[T]):
    kept: list[T]  # one for each batch
    roles: dict[str, str]
    crs: CRS
    skipped: list[str]  # why each file was left out


def read_files(files: Sequence[Path], options: ReadOptions, keep: Callable[[Batch, bool], T]) -> Reading[T]:
    """Pass every batch, under shared names and one CRS, to `keep`, which is also told if none is kept before it."""
    kept: list[T] = []
    settled, skipped = Harmoniser(), []
    for file, name in zip(files, short_names(list(files)), strict=True):
        harmonise, before = copy.copy(settled), len(kept)  # a file that fails halfway must leave no trace
        try:
            for batch in read_batches(file, options, name=name):
                with blaming(file):
                    batch = harmonise(batch)
                kept.append(keep(batch, not kept))
        except DiffvecError as error:
            if not options.skip_unreadable:
                raise
            skipped.append(str(error))
            del kept[before:]
        else:
            settled = harmonise
    if settled.crs is None:
        raise DiffvecError("\n".join([f"None of the {len(files):,} file(s) could be read.", *skipped]))
    return Reading(kept, settled.roles, settled.crs, skipped)
