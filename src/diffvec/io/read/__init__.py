"""Reading track files: whole with `read_tracks`, or a batch at a time with `read_files`."""

import warnings
from typing import Any

import geopandas as gpd
import numpy as np
import pyarrow as pa

from diffvec.errors import DiffvecWarning
from diffvec.io.read.combine import conform, unify_schemas
from diffvec.io.read.files import read_files
from diffvec.io.read.frame import to_frame
from diffvec.io.read.records import Batch, ReadOptions
from diffvec.io.read.sources import Source, find_files

__all__ = ["Batch", "ReadOptions", "conform", "find_files", "read_files", "read_tracks", "to_frame", "unify_schemas"]


def read_tracks(
    source: Source,
    *,
    time: str | None = None,
    track: str | None = None,
    x: str | None = None,
    y: str | None = None,
    crs: Any = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    layer: str | None = None,
    skip_unreadable: bool = False,
) -> gpd.GeoDataFrame:
    """Read AIS exports, other CSV, GPX, GeoPackage or Parquet as one frame of points.

    MarineCadastre and Danish Maritime Authority files need no options, and may stay in their `.zip`, `.gz` or `.zst`.
    Columns keep their names. Where files differ, the first one's names and CRS are used.

    Args:
        source: A path, several paths, or a folder to search, subfolders included.
        time: The time column, if its name is not a usual one.
        track: The column that tells movers apart, if its name is not a usual one.
        x: The longitude or easting column, likewise.
        y: The latitude or northing column, likewise.
        crs: The CRS of files that state none. Longitude and latitude columns default to EPSG:4326.
        dayfirst: Whether 01/02/2024 is the first of February. Needed only if no date in the file tells.
        decimal: The decimal mark, `"."` or `","`. Needed only if the other mark groups thousands.
        layer: The GeoPackage layer, if several hold points.
        skip_unreadable: Warn about a file that cannot be read and leave all of it out, instead of raising.

    Returns:
        Every row that is not empty, in the files' order. Times are datetimes and ids are text. A row with no position
        has a null geometry. A file with only a header gives an empty frame.

    Raises:
        DiffvecError: A file is missing, damaged or ambiguous. The message names it, the cause and the fix.

    Examples:
        >>> fixes = read_tracks("examples/data/virginia_ais.csv.gz")
        >>> list(fixes.columns)
        ['mmsi', 'time', 'lon', 'lat', 'geometry']
    """
    options = ReadOptions(
        time=time,
        track=track,
        x=x,
        y=y,
        crs=crs,
        dayfirst=dayfirst,
        decimal=decimal,
        layer=layer,
        skip_unreadable=skip_unreadable,
    )
    reading = read_files(find_files(source), options, lambda batch, _: batch)
    for reason in reading.skipped:
        warnings.warn(f"Skipped {reason}", DiffvecWarning, stacklevel=2)
    return _joined(reading.kept)


def _joined(batches: list[Batch]) -> gpd.GeoDataFrame:
    schema = unify_schemas(batch.table.schema for batch in batches)
    table = pa.concat_tables(conform(batch.table, schema) for batch in batches)
    x = np.concatenate([batch.x for batch in batches])
    y = np.concatenate([batch.y for batch in batches])
    z = None
    if any(batch.z is not None for batch in batches):
        z = np.concatenate([np.full(len(batch.x), np.nan) if batch.z is None else batch.z for batch in batches])
    return to_frame(table, x, y, z, batches[0].crs)
