"""`.diffvec` on a dask-geopandas frame."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import dask
import geopandas as gpd
import numpy as np
import pandas as pd

from diffvec.frames import parts, recover
from diffvec.frames.columns import fields_of, find_time, find_track, track_keys
from diffvec.frames.history import as_archive
from diffvec.frames.options import Options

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
        history = options.history
        if parts.shares_history(options):
            # Unoptimised, so that this pass and the next share one shuffle.
            pieces = tracks.to_delayed(optimize_graph=False)
            rows = dask.delayed(sum)([dask.delayed(len)(piece) for piece in pieces])
            contributions = [dask.delayed(parts.contribution)(piece, roles, rows) for piece in pieces]
            history = dask.delayed(parts.gather)(contributions, as_archive(history, roles))
        settings = dask.delayed(_with_history)(_Opaque(replace(options, history=None)), history)
        return tracks.map_partitions(job, settings, meta=meta, enforce_metadata=False, clear_divisions=True)


class _Opaque:
    """Keeps Dask from taking the options apart in search of tasks."""

    def __init__(self, options: Options) -> None:
        self.options = options


def _with_history(wrapped: _Opaque, history: Any) -> Options:
    return replace(wrapped.options, history=history)


def _with_key(part: gpd.GeoDataFrame, name: Any) -> gpd.GeoDataFrame:
    track = next(field for field in fields_of(part) if field.name == name)
    codes, ids = pd.Series(track.values).factorize()
    return part.assign(**{KEY: np.append(track_keys(ids), np.uint64(0))[codes]})


def _without_key(part: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    return part.drop(columns=KEY)
