"""Turns the `history=` option into indexes to search."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import geopandas as gpd

from diffvec.errors import DiffvecError
from diffvec.frames.columns import Roles, fields_of
from diffvec.frames.options import Options
from diffvec.frames.tracks import Tracks, parse_tracks
from diffvec.frames.trajectories import is_trajectories, stack
from diffvec.recovery.fixes import Fixes
from diffvec.recovery.history.index import Index, build_index
from diffvec.recovery.history.thinning import thin_history
from diffvec.recovery.inputs import Source


class History:
    """An archive of tracks, indexed once so that many calls can pass it as `history=`.

    Args:
        tracks: A GeoDataFrame of fixes, a MovingPandas `Trajectory` or `TrajectoryCollection`, or a list of
            trajectories. Any CRS will do.
        time: The time column, if it cannot be found.
        track: The id column, if it cannot be found.
    """

    def __init__(self, tracks: Any, *, time: Hashable | None = None, track: Hashable | None = None) -> None:
        roles = Roles(time=time, track=track, speed=False)
        if is_trajectories(tracks):
            tracks, roles = stack(tracks, Roles(speed=False))
        if not isinstance(tracks, gpd.GeoDataFrame):
            raise DiffvecError(
                f"history= cannot use a {type(tracks).__name__}. Pass True, False, 'own', a GeoDataFrame, "
                "MovingPandas trajectories or a diffvec.History."
            )
        self._index = build_index(thin_history(parse_tracks(tracks, roles).fixes, len(tracks)))

    def __repr__(self) -> str:
        return f"<diffvec.History of {len(self._index.keys):,} tracks>"


class WholeInput(NamedTuple):
    """The history of a frame that is one part of a larger input: the whole input's index, and any archive."""

    passages: Index
    archive: History | None


def shares_history(options: Options) -> bool:
    """Whether one part's tracks can shape another's points."""
    alone = options.history is False or isinstance(options.history, str)
    return options.method == "diffvec" and not alone


def gather(contributions: Iterable[Fixes], archive: History | None) -> WholeInput:
    """From each part's fixes, already thinned."""
    return WholeInput(build_index(Fixes.join(list(contributions))), archive)


def as_archive(history: Any, roles: Roles) -> History | None:
    """The archive that `history=` adds to the frame's own passages, if it adds one."""
    if isinstance(history, bool | str):
        return None
    if isinstance(history, History):
        return history
    names = [field.name for field in fields_of(history)] if isinstance(history, gpd.GeoDataFrame) else []
    time, track = (name if name in names else None for name in (roles.time, roles.track))
    return History(history, time=time, track=track)


def find_sources(tracks: Tracks, history: Any) -> list[Source]:
    if history is False:
        return []
    if isinstance(history, str):
        return [Source(build_index(tracks.fixes), own_only=True)]
    if not isinstance(history, WholeInput):
        archive = as_archive(history, tracks.roles)
        history = WholeInput(build_index(thin_history(tracks.fixes, len(tracks.frame))), archive)
    return [Source(history.passages), *([Source(history.archive._index)] if history.archive else [])]
