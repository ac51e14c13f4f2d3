"""Wider ways with fewer corners, since each corner takes up a point."""

from __future__ import annotations

import numpy as np
import shapely

from diffvec.barriers.shortest import cross, length
from diffvec.barriers.water import Water
from diffvec.recovery.earth import lengths

GRID = 14
TANGENTS = 14
CHEAP = 0.05  # of a step; corners less than a step apart are merged at this price even with points to spare


def merge_corners(water: Water, way: np.ndarray, points: int) -> np.ndarray:
    """Replace pairs of corners by the crossing of their outer legs, cheapest first, until the points suffice."""
    step = length(way) / (points + 1)
    while len(way) > 3:
        before, first, second, after = way[:-3], way[1:-2], way[2:-1], way[3:]
        apex, between = _crossing(before, first, after, second), lengths(second - first)
        cost = lengths(apex - first) + lengths(apex - second) - between
        wanted = np.isfinite(cost) if len(way) - 2 > points else (between < step) & (cost < CHEAP * step)
        pairs = np.flatnonzero(wanted)
        pairs = pairs[water.clear(first[pairs], apex[pairs]) & water.clear(second[pairs], apex[pairs])]
        if not len(pairs):
            break
        best = pairs[np.argmin(cost[pairs])]
        way = np.r_[way[: best + 1], apex[[best]], way[best + 3 :]]
    return way


def fewest_corners(water: Water, way: np.ndarray, points: int) -> np.ndarray | None:
    """The shortest way with at most `points` corners, among the way's own, its legs' crossings and a grid."""
    if points < 1:
        return None
    xy = np.r_[way[[0, -1]], way[1:-1][:: len(way) // 200 + 1], _candidates(water, way)]
    legs = np.full((len(xy), len(xy)), np.inf)
    np.fill_diagonal(legs, 0)
    here, there = np.triu_indices(len(xy), 1)
    if points == 1:
        here, there = here[here < 2], there[here < 2]
    clear = water.clear(xy[here], xy[there])
    here, there = here[clear], there[clear]
    legs[here, there] = legs[there, here] = lengths(xy[there] - xy[here])
    reached, came_from = legs[0], []
    for _ in range(min(points, len(xy))):
        through = reached[:, None] + legs
        came_from.append(through.argmin(0))
        reached = through.min(0)
    if not np.isfinite(reached[1]):
        return None
    rows = [1]
    for previous in reversed(came_from):
        rows.append(previous[rows[-1]])
    return xy[list(dict.fromkeys([*rows, 0]))[::-1]]


def _candidates(water: Water, way: np.ndarray) -> np.ndarray:
    legs = np.unique(np.linspace(0, len(way) - 2, TANGENTS).round().astype(int))
    early, late = (legs[rows] for rows in np.triu_indices(len(legs), 1))
    crossings = _crossing(way[early], way[early + 1], way[late + 1], way[late])
    low, high = shapely.bounds(water.polygon).reshape(2, 2)
    grid = np.stack(np.meshgrid(*np.linspace(low, high, GRID + 2)[1:-1].T), 2).reshape(-1, 2)
    xy = np.r_[crossings[np.isfinite(crossings).all(1)], grid]
    return xy[water.holds(xy)]


def _crossing(a: np.ndarray, past_a: np.ndarray, b: np.ndarray, past_b: np.ndarray) -> np.ndarray:
    """Where the ray from `a` through `past_a` meets that from `b` through `past_b`, beyond both; or NaN."""
    u, v = past_a - a, past_b - b
    turn = cross(u, v)
    turn = np.where(abs(turn) > 1e-9, turn, np.nan)
    s, t = cross(b - a, v) / turn, cross(b - a, u) / turn
    return a + np.where((s > 1) & (t > 1), s, np.nan)[:, None] * u
