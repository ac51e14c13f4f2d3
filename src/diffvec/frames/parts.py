"""History for an input that is worked through in parts, each holding whole tracks."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import geopandas as gpd

from diffvec.frames.columns import Roles
from diffvec.frames.history import History, WholeInput
from diffvec.frames.options import Options
from diffvec.frames.tracks import parse_tracks
from diffvec.recovery.fixes import Fixes
from diffvec.recovery.history.index import build_index
from diffvec.recovery.history.thinning import thin_history


def shares_history(options: Options) -> bool:
    alone = options.history is False or options.history is None or isinstance(options.history, str)
    return options.method == "diffvec" and not alone


def contribution(part: gpd.GeoDataFrame, roles: Roles, rows: int) -> Fixes:
    """What one part adds to the history of an input with this many rows."""
    return thin_history(parse_tracks(part, replace(roles, speed=False)).fixes, rows)


def gather(contributions: Iterable[Fixes], archive: History | None) -> WholeInput:
    return WholeInput(build_index(Fixes.join(list(contributions))), archive)
