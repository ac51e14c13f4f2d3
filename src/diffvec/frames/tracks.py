"""A frame read as tracks: its rows in order of track and time, and the fixes among them."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from diffvec.errors import DiffvecError, DiffvecWarning
from diffvec.frames.columns import Field, Roles, fields_of, find_motion, find_time, find_track, track_keys
from diffvec.frames.coordinates import Coordinates, read_coordinates
from diffvec.frames.provenance import already_recovered
from diffvec.recovery.earth import lengths, to_metres, velocity_of
from diffvec.recovery.fixes import Fixes

TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


@dataclass(frozen=True)
class Tracks:
    frame: gpd.GeoDataFrame
    roles: Roles
    fields: list[Field]
    time: Field
    track: Field | None
    times: pd.DatetimeIndex
    ids: Any  # of the tracks, sorted
    coordinates: Coordinates
    # The *timeline* is every row that has a time and a track, in order of track and time.
    rows: np.ndarray
    codes: np.ndarray  # index into `ids`
    ticks: np.ndarray  # time, in the column's own unit
    masked: np.ndarray  # has no point
    fix_places: np.ndarray  # where each fix is on the timeline
    fixes: Fixes

    @property
    def per_second(self) -> int:
        return TICKS_PER_SECOND[self.times.unit]

    def in_ticks(self, duration: pd.Timedelta) -> float:
        return duration / pd.Timedelta(1, self.times.unit)

    def as_times(self, ticks: np.ndarray) -> pd.DatetimeIndex:
        times = pd.DatetimeIndex(ticks.view(f"M8[{self.times.unit}]"))
        return times if self.times.tz is None else times.tz_localize("UTC").tz_convert(self.times.tz)

    def unusable_rows(self) -> np.ndarray:
        unusable = np.ones(len(self.frame), bool)
        unusable[self.rows] = False
        return np.flatnonzero(unusable)

    def warn_of_unusable_rows(self, fate: str) -> None:
        if count := len(self.frame) - len(self.rows):
            where = " or ".join(repr(field.name) for field in (self.time, self.track) if field)
            warnings.warn(f"{count:,} rows have no {where}. They are {fate}, and not used as fixes.", DiffvecWarning, 4)


def parse_tracks(frame: gpd.GeoDataFrame, roles: Roles, coordinates: Coordinates | None = None) -> Tracks:
    """A caller that has the coordinates already may pass them, and then needs no points unless it fills the frame."""
    coordinates, fields, recovered = coordinates or read_coordinates(frame), fields_of(frame), already_recovered(frame)
    time, times = find_time(fields, roles.time)
    track = find_track(fields, roles.track)
    codes, ids = (
        pd.Series(track.values).factorize(sort=True) if track else (np.zeros(len(frame), np.int64), pd.Index([""]))
    )
    masked, motion = np.isnan(coordinates.x), find_motion(fields, roles)
    observed = ~masked & ~recovered
    ties = [~observed, coordinates.lon, coordinates.lat, *([] if coordinates.z is None else [coordinates.z])]
    rows, repeat = _timeline(np.flatnonzero((codes >= 0) & ~times.isna()), codes, times.asi8, [*ties, *(motion or [])])
    codes, ticks = codes[rows].astype(np.int64, copy=False), times.asi8[rows]
    places = np.flatnonzero(observed[rows] & ~repeat)
    seconds = _seconds(ticks[places], TICKS_PER_SECOND[times.unit])
    if times.unit == "ns":  # a float tells apart only times 0.3 microseconds apart
        distinct = (np.diff(seconds, prepend=np.nan) != 0) | (np.diff(codes[places], prepend=-1) != 0)
        places, seconds = places[distinct], seconds[distinct]
    fix_rows = rows[places]
    xyz = to_metres(coordinates.lon[fix_rows], coordinates.lat[fix_rows])
    reported = velocity_of(xyz, motion[0][fix_rows], motion[1][fix_rows]) if motion else None
    fixes = Fixes(track_keys(ids), codes[places], seconds, xyz, reported)
    tracks = Tracks(
        frame, roles, fields, time, track, times, ids, coordinates, rows, codes, ticks, masked[rows], places, fixes
    )
    if track is None and roles.track is None:
        _refuse_several_movers(tracks, observed)
    return tracks


def _seconds(ticks: np.ndarray, per_second: int) -> np.ndarray:
    """The same float for the same instant, whatever its unit."""
    whole = ticks // per_second
    return whole + (ticks - whole * per_second) / per_second


def _timeline(
    rows: np.ndarray, codes: np.ndarray, ticks: np.ndarray, ties: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Sort rows by track and time, and mark those that repeat both. `ties` orders these, so that row order cannot."""
    if (np.diff(codes[rows]) < 0).any():
        narrow = codes[rows].astype(np.min_scalar_type(codes.max()))  # numpy sorts 16 bits in linear time
        rows = rows[np.argsort(narrow, kind="stable")]
    same_track, step = np.diff(codes[rows]) == 0, np.diff(ticks[rows])
    if (same_track & (step < 0)).any():
        rank = np.empty(len(rows), np.int64)
        rank[np.argsort(ticks[rows])] = np.arange(len(rows))
        rows = rows[np.argsort(codes[rows] * len(rows) + rank)]
        step = np.diff(ticks[rows])
    repeat = np.zeros(len(rows), bool)
    repeat[1:] = same_track & (step == 0)
    if repeat.any():
        tied = np.flatnonzero(repeat | np.roll(repeat, -1))
        members = rows[tied]
        rows[tied] = members[np.lexsort([members, *(tie[members] for tie in ties[::-1]), np.cumsum(~repeat[tied])])]
    return rows, repeat


def _refuse_several_movers(tracks: Tracks, observed: np.ndarray) -> None:
    """Several movers read as one are in two places at once, or keep doubling back."""
    places = np.flatnonzero(observed[tracks.rows])
    rows = tracks.rows[places]
    legs = np.diff(to_metres(tracks.coordinates.lon[rows], tracks.coordinates.lat[rows]), axis=0)
    metres = lengths(legs)
    at_once = np.count_nonzero((np.diff(tracks.ticks[places]) == 0) & (metres > 10))
    turns = np.einsum("ij,ij->i", legs[1:], legs[:-1]) < -0.3 * metres[1:] * metres[:-1]
    zigzags = np.count_nonzero(turns & (np.minimum(metres[1:], metres[:-1]) > 50))
    thrown = np.count_nonzero(tracks.fixes.thrown)
    if at_once > max(1, 0.2 * len(rows)) or zigzags > max(1, 0.3 * len(rows)) or thrown > max(4, 0.02 * len(rows)):
        raise DiffvecError(
            f"These {len(rows):,} fixes jump about like several movers, and none of the columns "
            f"{[field.name for field in tracks.fields]} is a known id. Name the id column with track=, "
            "or pass track=False if this is one mover."
        )
