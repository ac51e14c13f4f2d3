"""Works out again the columns that MovingPandas derived, which new rows would otherwise leave stale."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import pyproj
import shapely

from diffvec.frames.columns import as_floats

QUANTITIES = ("distance", "speed", "direction", "acceleration", "angular_difference", "timedelta")


class Motion:
    """MovingPandas' quantities for stacked trajectories, in metres or the CRS's unit, and seconds."""

    def __init__(self, frame: gpd.GeoDataFrame) -> None:
        self.frame = frame
        self.first = np.diff(frame.index.codes[0], prepend=-1) != 0

    def _change(self, values: np.ndarray) -> np.ndarray:
        return np.where(self.first, np.nan, np.diff(values, prepend=values[:1]))

    def _from_second_row(self, values: np.ndarray) -> np.ndarray:
        return np.where(self.first, np.roll(values, -1), values)

    @cached_property
    def _legs(self) -> tuple[np.ndarray, np.ndarray]:
        x, y = shapely.bounds(np.asarray(self.frame.geometry.array))[:, :2].T
        if not self.frame.crs.is_geographic:
            east, north = self._change(x), self._change(y)
            return np.hypot(east, north), np.arctan2(east, north)
        metres = pyproj.Geod(ellps="WGS84").inv(np.roll(x, 1), np.roll(y, 1), x, y)[2]
        turn, here, there = np.radians([self._change(x), np.roll(y, 1), y])
        north = np.cos(here) * np.sin(there) - np.sin(here) * np.cos(there) * np.cos(turn)
        return metres, np.arctan2(np.sin(turn) * np.cos(there), north)

    @cached_property
    def timedelta(self) -> pd.TimedeltaIndex:
        return self.frame.index.get_level_values(1).diff().where(~self.first)

    @property
    def distance(self) -> np.ndarray:
        return np.where(self.first, 0, self._legs[0])

    @property
    def speed(self) -> np.ndarray:
        return self._from_second_row(self._legs[0] / self.timedelta.total_seconds().to_numpy())

    @property
    def direction(self) -> np.ndarray:
        return self._from_second_row(np.degrees(self._legs[1]) % 360)

    @property
    def acceleration(self) -> np.ndarray:
        return self._from_second_row(self._change(self.speed) / self.timedelta.total_seconds().to_numpy())

    @property
    def angular_difference(self) -> np.ndarray:
        turn = abs(self._change(self.direction))
        return np.where(self.first, 0, np.minimum(turn, 360 - turn))


def refresh_derived(before: gpd.GeoDataFrame, after: gpd.GeoDataFrame, trajectory: Any) -> None:
    """MovingPandas keeps no record of units, and a copy forgets what was derived: both are read off the values."""
    old, new = Motion(before), Motion(after)
    for quantity in QUANTITIES:
        name = getattr(trajectory, f"{quantity}_col_name", quantity)
        if name not in before.columns:
            continue
        if quantity == "timedelta":
            if before[name].dtype.kind == "m":
                after[name] = new.timedelta
        elif before[name].dtype.kind in "fiu":
            stored, expected = as_floats(before[name]), getattr(old, quantity)
            usable = np.isfinite(stored + expected) & (abs(expected) > 1e-9)
            ratios = stored[usable] / expected[usable]
            unit = np.median(ratios) if len(ratios) else 1.0
            if hasattr(trajectory, f"{quantity}_col_name") or (
                len(ratios) and np.median(abs(ratios / unit - 1)) < 1e-6
            ):
                after[name] = getattr(new, quantity) * unit
