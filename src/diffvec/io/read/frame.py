"""From an Arrow table and coordinates to a GeoDataFrame."""

from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from diffvec.io.read.columns import unused_name
from diffvec.io.read.records import Floats

# The default text dtype of pandas 3 is Arrow-backed already.
TEXT = pd.api.types.pandas_dtype("str" if int(pd.__version__.split(".")[0]) >= 3 else "string[pyarrow]")


def to_frame(table: pa.Table, x: Floats, y: Floats, z: Floats | None, crs: Any) -> gpd.GeoDataFrame:
    """A frame of points, null where x or y is NaN. Integers and booleans are nullable, and text stays in Arrow."""
    frame = table.to_pandas(types_mapper=_pandas_type, ignore_metadata=True)
    frame = frame.rename(columns={"geometry": unused_name("geometry", table.column_names)})
    placed = np.isfinite(x) & np.isfinite(y)
    points = np.full(len(x), None, object)
    if z is not None:
        raised = placed & np.isfinite(z)
        points[raised] = shapely.points(x[raised], y[raised], z[raised])
        placed &= ~raised
    points[placed] = shapely.points(x[placed], y[placed])
    return gpd.GeoDataFrame(frame, geometry=gpd.array.GeometryArray(points, crs=crs))


def _pandas_type(kind: pa.DataType) -> Any:
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        return TEXT
    if pa.types.is_integer(kind):
        return pd.api.types.pandas_dtype(f"{'U' if pa.types.is_unsigned_integer(kind) else ''}Int{kind.bit_width}")
    return pd.BooleanDtype() if pa.types.is_boolean(kind) else None
