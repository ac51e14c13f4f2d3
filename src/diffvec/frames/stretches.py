"""Joins a result's points into lines, each wholly observed or wholly one gap's."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from diffvec.frames.assemble import SETTINGS
from diffvec.frames.columns import Roles, as_floats, fields_of, find_time, find_track
from diffvec.frames.gaps import FILLED
from diffvec.frames.options import Options, as_duration
from diffvec.frames.plan import find_gaps, spread
from diffvec.frames.provenance import COLUMNS, already_recovered
from diffvec.frames.tracks import Tracks, parse_tracks
from diffvec.recovery.earth import lengths, to_metres


def stretches_of(frame: gpd.GeoDataFrame, roles: Roles) -> gpd.GeoDataFrame:
    """Lines with the track id, `start`, `end`, and the provenance; a gap's error radius is its largest.

    No line crosses a gap that was left, or the antimeridian.
    """
    recovered, settings = already_recovered(frame), frame.attrs.get(SETTINGS, {})
    tracks, labels = _as_paths(frame, roles, settings)
    rows, fixes = tracks.rows[tracks.fix_places], tracks.fixes
    gap_id, gap_seconds = np.full((2, len(rows)), np.nan)
    if recovered.any():
        gap_id, gap_seconds = (as_floats(frame[name])[rows] for name in ("gap_id", "gap_seconds"))
    drawn = np.diff(fixes.track) == 0
    found = find_gaps(tracks, Options(max_gap=_max_gap(settings)))[0]
    left = found.anchor[found.closed & (found.verdict != FILLED)]
    filled_span = np.fmax(gap_seconds[left], gap_seconds[left + 1])
    drawn[left[~(fixes.seconds[left + 1] - fixes.seconds[left] <= filled_span)]] = False
    legs = np.flatnonzero(drawn)
    speaker = np.where(recovered[rows[legs + 1]], legs + 1, legs)  # the end whose provenance is the leg's
    kind = np.nan_to_num(gap_id[speaker], nan=-1)
    begins = (np.diff(legs, prepend=-2) > 1) | (np.diff(kind, prepend=np.nan) != 0)
    firsts = np.flatnonzero(begins)
    first, last = legs[firsts], legs[np.roll(begins, -1)] + 1
    lines, stretch = _lines(tracks, first, last)
    table = {name: values.take(rows[first]) for name, values in labels.items()}
    table |= {"start": tracks.times[rows[first]], "end": tracks.times[rows[last]]}
    table["recovered"] = recovered[rows[speaker[firsts]]]
    if "recovered" in frame.columns:
        table |= {name: frame[name].array.take(rows[speaker[firsts]]) for name in COLUMNS[1:-1]}
        table["error_radius_m"] = np.fmax.reduceat(as_floats(frame["error_radius_m"])[rows[speaker]], firsts)
    return gpd.GeoDataFrame(pd.DataFrame(table).take(stretch).reset_index(drop=True), geometry=lines, crs=frame.crs)


def _max_gap(settings: dict[str, str]) -> Any:
    given = settings.get("max_gap", "auto")
    return None if given == "None" else as_duration(given, "max_gap")


def _as_paths(frame: gpd.GeoDataFrame, roles: Roles, settings: dict[str, str]) -> tuple[Tracks, dict[str, Any]]:
    """The frame with every point counted as a fix and each sample as a track, and the columns that name a path."""
    fields = fields_of(frame)
    used: dict[str, Any] = {
        role: field.name for role in ("time", "track") for field in fields if str(field.name) == settings.get(role)
    }
    used |= {"track": False} if settings.get("track") == "" else {}
    roles = replace(roles, **{role: name for role, name in used.items() if getattr(roles, role) is None})
    track = find_track(fields, roles.track)
    name = str(track.name) if track else ""
    labels = {"track" if name in ("start", "end", "geometry") else name: track.values} if track else {}
    if "sample" in frame.columns and "recovered" in frame.columns and frame["sample"].dtype.kind in "iu":
        labels["sample"] = frame["sample"].array
    slim = gpd.GeoDataFrame({"time": find_time(fields, roles.time)[1]}, geometry=frame.geometry.array)
    if labels:
        path = pd.DataFrame(labels).groupby(list(labels), observed=True).ngroup()
        slim["track"] = path.where(path >= 0)
    return parse_tracks(slim, Roles(time="time", track="track" if labels else roles.track)), labels


def _lines(tracks: Tracks, first: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lines through fixes `first..last`, cut at the edge of the map, and the stretch that each belongs to."""
    stretch, number = spread(last - first + 1)
    fix, places = first[stretch] + number, tracks.coordinates
    rows = tracks.rows[tracks.fix_places[fix]]
    xy, lon, lat = np.stack([places.x[rows], places.y[rows]], 1), places.lon[rows], places.lat[rows]
    begins = number == 0
    wraps = np.flatnonzero((abs(np.diff(lon)) > 180) & ~begins[1:])
    if not places.crs.is_geographic:  # only some projections have their edge there
        metres = lengths(tracks.fixes.xyz[fix[wraps + 1]] - tracks.fixes.xyz[fix[wraps]])
        wraps = wraps[lengths(xy[wraps + 1] - xy[wraps]) > 20 * metres + 1e6]
    if len(wraps):
        west = 0 if (lon > 180).any() else -180
        eastward = lon[wraps + 1] < lon[wraps]
        leaving, entering = west + 360 * eastward, west + 360 * ~eastward
        before, after = abs(leaving - lon[wraps]), abs(entering - lon[wraps + 1])
        edge_lat = np.repeat(lat[wraps] + (lat[wraps + 1] - lat[wraps]) * before / (before + after + 1e-12), 2)
        edge = np.stack([leaving, entering], 1).ravel()
        x, y = edge, edge_lat
        if not places.crs.is_geographic:
            located = places.locate(to_metres(edge * (1 - 1e-12), edge_lat), None)
            x, y = located.x, located.y
        at = np.repeat(wraps + 1, 2)
        xy, stretch = np.insert(xy, at, np.stack([x, y], 1), 0), np.insert(stretch, at, stretch[at])
        begins = np.insert(begins, at, np.tile([False, True], len(wraps)))
    lines = shapely.linestrings(xy, indices=np.cumsum(begins) - 1) if len(xy) else np.empty(0, object)
    return lines, stretch[begins]
