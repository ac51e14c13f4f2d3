"""`.diffvec` on a dask-geopandas frame."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from diffvec.frames import recover
from diffvec.frames.columns import Roles, fields_of, find_time, find_track, track_keys
from diffvec.frames.history import as_archive, gather, shares_history
from diffvec.frames.options import Options
from diffvec.frames.tracks import parse_tracks
from diffvec.recovery.history.thinning import thin_history

KEY = "diffvec_track_key"


class DaskAccessor:
    """Lazy `recover()`, `resample()` and `gaps()`, with the options that a GeoDataFrame's take.

    Rows are shuffled so that each partition holds whole tracks. Tracks come back in no particular order.
    """

    def __init__(self, owner: Any) -> None:
        self._owner = owner

    def recover(self, **options: Any) -> Any:
        """The same rows as `GeoDataFrame.diffvec.recover()` gives, however the input is partitioned."""
        return self._map(recover.recover, Options.of(options))

    def resample(self, every: Any, **options: Any) -> Any:
        """The same rows as `GeoDataFrame.diffvec.resample()` gives."""
        return self._map(recover.resample, Options.of(options | {"every": every}))

    def gaps(self, **options: Any) -> Any:
        """The same lines as `GeoDataFrame.diffvec.gaps()` gives."""
        return self._map(recover.gaps, replace(Options.of(options), history=False))

    def _map(self, job: Any, options: Options) -> Any:
        frame, empty = self._owner, self._owner._meta
        fields = fields_of(empty)
        time, track = find_time(fields, options.roles.time)[0], find_track(fields, options.roles.track)
        roles = replace(options.roles, time=time.name, track=track.name if track else options.roles.track)
        options = recover.with_barriers(replace(options, roles=roles, progress=False), empty.crs)
        meta = job(empty, replace(options, method="linear"))
        if track:
            keyed = frame.map_partitions(_with_key, track.name, meta=empty.assign(**{KEY: np.uint64(0)}))
            tracks = keyed.shuffle(KEY, shuffle_method="tasks").map_partitions(_without_key, meta=empty)
        else:
            tracks = frame.repartition(npartitions=1)
        mapping = {"meta": meta, "enforce_metadata": False, "clear_divisions": True}
        if not shares_history(options):
            return tracks.map_partitions(partial(job, options=options), **mapping)
        # Each shared value is a Series of one partition, which Dask sends to every partition that asks for it.
        rows = _boxed(tracks, len).repartition(npartitions=1)
        contributions = _boxed(tracks, partial(_contribution, roles), rows).repartition(npartitions=1)
        history = _boxed(contributions, partial(gather, archive=as_archive(options.history, roles)))
        return tracks.map_partitions(partial(_with_history, job, replace(options, history=False)), history, **mapping)


def _boxed(collection: Any, work: Callable[..., object], *shared: Any) -> Any:
    """A lazy Series that holds what `work` makes of each partition."""
    meta = pd.Series(dtype=object)
    return collection.map_partitions(
        partial(_box, work), *shared, meta=meta, enforce_metadata=False, clear_divisions=True
    )


def _box(work: Callable[..., object], *args: Any) -> pd.Series:
    box = np.empty(1, object)
    box[0] = work(*args)
    return pd.Series(box)


def _contribution(roles: Roles, part: gpd.GeoDataFrame, rows: pd.Series) -> object:
    return thin_history(parse_tracks(part, replace(roles, speed=False)).fixes, int(rows.sum()))


def _with_history(job: Any, options: Options, part: gpd.GeoDataFrame, history: pd.Series) -> Any:
    return job(part, replace(options, history=history.iloc[0]))


def _with_key(part: gpd.GeoDataFrame, name: Any) -> gpd.GeoDataFrame:
    track = next(field for field in fields_of(part) if field.name == name)
    codes, ids = pd.Series(track.values).factorize()
    return part.assign(**{KEY: np.append(track_keys(ids), np.uint64(0))[codes]})


def _without_key(part: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    return part.drop(columns=KEY)
