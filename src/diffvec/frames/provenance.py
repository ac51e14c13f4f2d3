"""The columns that tell recovered rows from observed ones."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from diffvec.errors import DiffvecError

TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
COLUMNS = ("recovered", "recovery_method", "recovery_model", "gap_id", "gap_seconds", "error_radius_m")


class Labels(NamedTuple):
    """Provenance for each recovered point."""

    methods: Sequence[str]
    method: np.ndarray  # index into `methods`
    model: str | None
    gap_id: np.ndarray
    gap_seconds: np.ndarray
    radius: np.ndarray


def already_recovered(frame: pd.DataFrame) -> np.ndarray:
    """The rows that an earlier call recovered. Any other use of a provenance column's name is refused."""
    present = [name for name in COLUMNS if name in frame.columns]
    if not present:
        return np.zeros(len(frame), bool)
    if len(present) == len(COLUMNS) and frame["recovered"].dropna().isin([True, False]).all():
        return frame["recovered"].astype("boolean").to_numpy(bool, na_value=False)
    raise DiffvecError(
        f"diffvec writes its provenance to {present}, and will not overwrite your own columns. Rename them: "
        f"gdf.rename(columns={{{present[0]!r}: {'my_' + present[0]!r}}}). If this is an earlier result, keep all of "
        f"{list(COLUMNS)}."
    )


def provenance_columns(labels: Labels, point: np.ndarray, earlier: dict[str, Any]) -> dict[str, Any]:
    """The columns for a result whose rows hold these recovered points, or -1, over what `earlier` calls wrote."""
    rows = np.flatnonzero(point >= 0)

    def spread(values: np.ndarray, blank: float) -> np.ndarray:
        column = np.full(len(point), blank, values.dtype)
        column[rows] = values[point[rows]]
        return column

    def text(choices: Sequence[str | None], chosen: np.ndarray) -> Any:
        return TEXT.__from_arrow__(pa.array(choices, pa.large_string()).take(pa.array(chosen, mask=point < 0)))

    columns = {
        "recovered": point >= 0,
        "recovery_method": text(labels.methods, spread(labels.method, 0)),
        "recovery_model": text([labels.model], np.zeros(len(point), np.int8)),
        "gap_id": pd.arrays.IntegerArray(spread(labels.gap_id, 0), point < 0),
        "gap_seconds": spread(labels.gap_seconds, np.nan),
        "error_radius_m": spread(labels.radius, np.nan),
    }
    for name, values in earlier.items():
        old = pd.Series(values)
        old = old.astype("boolean").fillna(False) if name == "recovered" else old
        columns[name] = pd.Series(columns[name]).where(point >= 0, old.astype(columns[name].dtype)).array
    return columns
