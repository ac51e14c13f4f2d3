"""Parquet, GeoPackage and GPX, as Arrow tables."""

import json
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pyogrio
import shapely
from pyproj import CRS

from diffvec.errors import DiffvecError
from diffvec.io.read.records import WGS84, RawTable, ReadOptions

CHUNK_ROWS = 65_536
GPX_BOOKKEEPING = {"track_fid", "track_seg_point_id", "route_fid", "route_point_id"}


def open_parquet(path: Path) -> RawTable:
    """A Parquet file, with its points and CRS if it is GeoParquet."""
    with pq.ParquetFile(path) as file:
        schema = file.schema_arrow
    geo = json.loads((schema.metadata or {}).get(b"geo", "{}"))
    geometry = geo.get("primary_column")
    about = geo.get("columns", {}).get(geometry, {})
    boxes = {column for column, _ in about.get("covering", {}).get("bbox", {}).values()}
    columns = [name for name in schema.names if name not in boxes and not name.startswith("__index_level_")]
    columns = [name for name in columns if name != "__null_dask_index__"]

    def scan() -> Generator[pa.RecordBatch, None, None]:
        with pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
            yield from file.iter_batches(CHUNK_ROWS, columns=columns)

    with closing(scan()) as chunks:
        head = next(chunks, pa.RecordBatch.from_pylist([], schema).select(columns))
    crs = _crs(about.get("crs", WGS84)) if geometry else None
    return RawTable(head=head, scan=scan, geometry=geometry if geometry in columns else None, crs=crs)


def open_geopackage(path: Path, options: ReadOptions) -> RawTable:
    """The point layer of a GeoPackage."""
    layer = _point_layer(path, options.layer)
    with pyogrio.open_arrow(path, layer=layer, use_pyarrow=True) as (about, reader):
        stored = reader.schema
    # GDAL labels every datetime as UTC. As text, those written without a zone can be told apart.
    datetimes = tuple(field.name for field in stored if pa.types.is_timestamp(field.type))
    request = {"layer": layer, "use_pyarrow": True, "batch_size": CHUNK_ROWS, "datetime_as_string": True}

    def scan() -> Generator[pa.RecordBatch, None, None]:
        with pyogrio.open_arrow(path, **request) as (_, reader):
            yield from reader

    with closing(scan()) as chunks:
        head = next(chunks, pa.RecordBatch.from_pylist([], stored))
    geometry = (about["geometry_name"] or "wkb_geometry") if about["geometry_type"] else None
    return RawTable(head=head, scan=scan, geometry=geometry, crs=_crs(about["crs"]), datetimes=datetimes)


def _point_layer(path: Path, wanted: str | None) -> str:
    kinds = dict(pyogrio.list_layers(path))
    if wanted is not None:
        if wanted not in kinds:
            raise DiffvecError(f"there is no layer {wanted!r} for layer=. The layers are {list(kinds)}.")
        return wanted
    points = [name for name, kind in kinds.items() if kind and kind.startswith("Point")]
    points = points or [name for name, kind in kinds.items() if kind == "Unknown"]
    if "points" in points:
        return "points"
    if len(points) > 1:
        raise DiffvecError(f"the layers {points} all hold points. Choose one with layer=.")
    if not points:
        raise DiffvecError(f"none of the layers {list(kinds)} holds points. Export one timed point for each fix.")
    return str(points[0])


def _crs(stated: Any) -> CRS | None:
    if stated is None:
        return None
    crs = CRS.from_user_input(stated)
    return WGS84 if crs.equals(WGS84, ignore_axis_order=True) else crs


def open_gpx(path: Path, name: str) -> RawTable:
    """The points of a GPX file's tracks, or of its routes if it has no tracks. Ids are `name#1`, `name#2`, ..."""
    for kind in ("track", "route"):
        points = _gpx_layer(path, f"{kind}_points")
        if points.num_rows:
            break
    else:
        raise DiffvecError("it holds no track points. Waypoints alone are not a track.")
    if points["time"].null_count == points.num_rows:
        raise DiffvecError("its points have no times, as in a planned route. Export the recorded track instead.")
    owner = points[f"{kind}_fid"]
    titles = _gpx_layer(path, f"{kind}s")["name"]
    columns = {
        "track": pa.array([f"{name}#{number + 1}" for number in range(len(titles))]).take(owner),
        "time": points["time"],
        "track_name": titles.take(owner),
    }
    for column in points.column_names:
        if column not in {*GPX_BOOKKEEPING, "ele", "wkb_geometry"}:
            columns.setdefault("segment" if column == "track_seg_id" else column, points[column])
    table = pa.table({column: cells for column, cells in columns.items() if cells.null_count < len(cells)})
    xy = shapely.get_coordinates(shapely.from_wkb(points["wkb_geometry"].to_numpy()))
    z = pc.cast(points["ele"], pa.float64()).to_numpy()
    table = table.append_column("geometry", pa.StructArray.from_arrays([xy[:, 0], xy[:, 1], z], names=list("xyz")))
    chunks = table.combine_chunks().to_batches(CHUNK_ROWS)
    return RawTable(head=chunks[0], scan=lambda: iter(chunks), geometry="geometry", crs=WGS84, utc=True)


def _gpx_layer(path: Path, layer: str) -> pa.Table:
    return pyogrio.read_arrow(path, layer=layer, datetime_as_string=True)[1]
