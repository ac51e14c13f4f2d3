"""Finds the gaps in tracks, and judges which of them may be filled."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from diffvec.frames.options import Options
from diffvec.frames.provenance import TEXT
from diffvec.frames.tracks import Tracks
from diffvec.recovery.earth import lengths
from diffvec.recovery.fixes import JITTER
from diffvec.recovery.kernels import scramble
from diffvec.recovery.rhythm import usual_steps

START, BETWEEN, END = range(3)  # a gap's *slot* is three times its anchor's number, plus one of these
FILLED, TOO_LONG, IMPOSSIBLE, NO_FIX = range(4)
REASONS = (None, "too long", "impossible speed", "no fix")


@dataclass(frozen=True)
class Found:
    """Gaps, in order of track and time."""

    slots: np.ndarray
    span: np.ndarray  # in ticks; for a missing start or end, to its farthest row
    limit: np.ndarray  # the longest span that may be filled
    step: np.ndarray  # the usual interval nearby
    threshold: np.ndarray  # the length at which one counts as a gap
    metres: np.ndarray
    verdict: np.ndarray

    @property
    def anchor(self) -> np.ndarray:
        return self.slots // 3

    @property
    def closed(self) -> np.ndarray:
        return self.slots % 3 == BETWEEN


def locate(tracks: Tracks, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those of the places whose track has a fix, and the slot of the gap that each is in or begins."""
    starts, codes = tracks.fixes.starts, tracks.codes[places]
    first, last = starts[codes], starts[codes + 1] - 1
    before = np.searchsorted(tracks.fix_places, places, "right") - 1
    slots = np.where(before < first, 3 * first + START, 3 * before + np.where(before == last, END, BETWEEN))
    return places[last >= first], slots[last >= first]


def judge(tracks: Tracks, options: Options, places: np.ndarray, slots: np.ndarray, after: np.ndarray) -> Found:
    """The gaps that hold these masked rows or follow these fixes, each with its verdict."""
    fixes, fix_ticks = tracks.fixes, tracks.ticks[tracks.fix_places]
    every_slot = np.sort(np.concatenate([slots, 3 * after + BETWEEN]))
    unique = every_slot[np.diff(every_slot, prepend=-1) > 0]
    anchor, closed = unique // 3, unique % 3 == BETWEEN
    far = anchor + closed
    span = fix_ticks[far] - fix_ticks[anchor]
    loose = slots % 3 != BETWEEN
    reach = abs(tracks.ticks[places[loose]] - fix_ticks[slots[loose] // 3])
    np.maximum.at(span, np.searchsorted(unique, slots[loose]), reach)
    metres = lengths(fixes.xyz[far] - fixes.xyz[anchor])
    step, threshold, limit = np.zeros(len(unique), int), np.zeros(len(unique)), np.full(len(unique), np.inf)
    verdict = np.zeros(len(unique), np.int8)
    if options.every is not None:
        step, threshold = usual_steps(fixes, fix_ticks, anchor, closed)
        too_fast = metres > fixes.speed_limit[fixes.track[anchor]] * span / tracks.per_second + 3 * JITTER
        thrown = (fixes.thrown[anchor] | fixes.thrown[far]) & (_stray(tracks, anchor, far) > 30 * JITTER)
        verdict[too_fast | thrown] = IMPOSSIBLE
    if isinstance(options.max_gap, pd.Timedelta):
        limit[:] = tracks.in_ticks(options.max_gap)
    elif options.max_gap == "auto" and options.every is not None:
        own = np.where(step > 0, step, np.where(closed, span, 60.0 * tracks.per_second))
        limit = np.maximum(np.clip(300 * own, 600.0 * tracks.per_second, 10_800.0 * tracks.per_second), 5 * own)
    verdict[(span > limit) & (verdict == FILLED)] = TOO_LONG
    return Found(unique, span, limit, step, threshold, np.where(closed, metres, np.nan), verdict)


def _stray(tracks: Tracks, anchor: np.ndarray, far: np.ndarray) -> np.ndarray:
    """How far a thrown anchor is from the fix on its other side."""
    xyz, thrown = tracks.fixes.xyz, tracks.fixes.thrown
    return np.maximum(lengths(xyz[anchor] - xyz[anchor - thrown[anchor]]), lengths(xyz[far] - xyz[far + thrown[far]]))


def fillable(tracks: Tracks, found: Found, places: np.ndarray, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A missing start or end is filled as far as the limit reaches."""
    gap = np.searchsorted(found.slots, slots)
    near = abs(tracks.ticks[places] - tracks.ticks[tracks.fix_places[slots // 3]]) <= found.limit[gap]
    fill = np.where(slots % 3 == BETWEEN, found.verdict[gap] == FILLED, near)
    return places[fill], gap[fill]


def gap_ids(tracks: Tracks, slots: np.ndarray) -> np.ndarray:
    """Ids that depend only on the track and the anchor's time, and that fit a float exactly."""
    fixes, anchor = tracks.fixes, slots // 3
    mixed = scramble(fixes.keys[fixes.track[anchor]] + (slots % 3).astype(np.uint64))
    return (scramble(mixed ^ fixes.seconds[anchor].view(np.uint64)) >> np.uint64(11)).astype(np.int64)


def report(tracks: Tracks, found: Found, points: np.ndarray) -> pd.DataFrame:
    """A line for each gap, and for each track that has masked rows and no fix."""
    anchor = tracks.ticks[tracks.fix_places[found.anchor]]
    start = anchor - np.where(found.slots % 3 == START, found.span, 0)
    codes = tracks.fixes.track[found.anchor]
    ids, span, metres, verdict = gap_ids(tracks, found.slots), found.span, found.metres, found.verdict
    bounds = np.searchsorted(tracks.codes, np.arange(len(tracks.ids) + 1))
    masked = np.bincount(tracks.codes[tracks.masked], minlength=len(tracks.ids))
    lost = np.flatnonzero((np.diff(tracks.fixes.starts) == 0) & (masked > 0))
    first, last = tracks.ticks[bounds[lost]], tracks.ticks[bounds[lost + 1] - 1]
    blank = np.zeros(len(lost), int)
    codes, start, span = np.r_[codes, lost], np.r_[start, first], np.r_[span, last - first]
    verdict = np.r_[verdict, blank + NO_FIX]
    columns = {
        "gap_id": np.r_[ids, (tracks.fixes.keys[lost] >> np.uint64(11)).astype(np.int64)],
        "start": tracks.as_times(start),
        "end": tracks.as_times(start + span),
        "gap_seconds": span / tracks.per_second,
        "distance_m": np.r_[metres, blank + np.nan],
        "points": np.r_[points, blank],
        "filled": verdict == FILLED,
        "reason": pd.array(REASONS, TEXT).take(verdict),
    }
    table = pd.DataFrame(columns)
    if tracks.track:
        table.insert(0, tracks.track.name, tracks.ids.take(codes), allow_duplicates=True)
    return table.take(np.argsort(codes, kind="stable")).reset_index(drop=True)
