"""From an Arrow table and coordinates to a GeoDataFrame."""

from typing import Any

import geopandas as gpd
import pandas as pd
import pyarrow as pa

from diffvec.frames.coordinates import make_points
from diffvec.frames.provenance import TEXT
from diffvec.io.read.records import Floats
from diffvec.names import unused_name


def to_frame(table: pa.Table, x: Floats, y: Floats, z: Floats | None, crs: Any) -> gpd.GeoDataFrame:
    """A frame of points, null where x or y is NaN. Integers and booleans are nullable, and text stays in Arrow."""
    return gpd.GeoDataFrame(to_pandas(table), geometry=gpd.array.GeometryArray(make_points(x, y, z), crs=crs))


def to_pandas(table: pa.Table) -> pd.DataFrame:
    frame = table.to_pandas(types_mapper=_pandas_type, ignore_metadata=True)
    return frame.rename(columns={"geometry": unused_name("geometry", table.column_names)})


def _pandas_type(kind: pa.DataType) -> Any:
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        return TEXT
    if pa.types.is_integer(kind):
        return pd.api.types.pandas_dtype(f"{'U' if pa.types.is_unsigned_integer(kind) else ''}Int{kind.bit_width}")
    return pd.BooleanDtype() if pa.types.is_boolean(kind) else None
