"""Builds the network's windows. Recovery and training both come through here."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from diffvec.model.inputs import KNOTS, MISFITS, PASSAGES, TRAITS, Windows
from diffvec.recovery.fixes import Fixes
from diffvec.recovery.history.describe import describe
from diffvec.recovery.history.index import Index
from diffvec.recovery.history.ranking import MATCH
from diffvec.recovery.history.search import search
from diffvec.recovery.windows import Gaps, surround


class Source(NamedTuple):
    """An index to draw passages from, and whether a gap may use only its own mover's."""

    passages: Index
    own_only: bool = False


def build_windows(
    fixes: Fixes, gaps: Gaps, sources: Sequence[Source], *, padded: bool = False
) -> tuple[np.ndarray, Windows]:
    """The gaps' frames and windows. Unless `padded`, there are only as many passage slots as some gap needs."""
    around = surround(fixes, gaps)
    frames, n = around.frames, len(gaps)
    matches = np.zeros((n, PASSAGES), MATCH)
    matches["cost"] = np.inf
    for number, source in enumerate(sources):
        search(source.passages, number, source.own_only, frames, around.context, around.lag, matches)
    found = np.isfinite(matches["cost"]).sum(1)
    slots = PASSAGES if padded else found.max(initial=1)
    routes = np.zeros((n, slots, 2, KNOTS, 2), np.float32)
    misfits = np.full((n, slots, 2, MISFITS, 2), np.nan, np.float32)
    traits = np.zeros((n, slots, TRAITS), np.float32)
    for number, source in enumerate(sources):
        describe(source.passages, number, frames, around.context, around.lag, matches, routes, misfits, traits)
    scale, seconds = frames["scale"], frames["seconds"]
    gap = [frames["chord"] / scale, np.log(scale), np.log(abs(seconds)), frames["open"], seconds < 0, found]
    windows = Windows(
        np.stack(gap, 1, dtype=np.float32), around.context, around.lag, around.reported, routes, misfits, traits
    )
    return frames, windows
