"""Spread timed points along a way."""

from __future__ import annotations

import numpy as np

from diffvec.recovery.earth import lengths


def moments(times: np.ndarray) -> np.ndarray:
    """The distinct times strictly between the first and the last. Each can turn one corner."""
    return np.unique(times[(times > times[0]) & (times < times[-1])])


def can_turn(way: np.ndarray, times: np.ndarray) -> bool:
    return len(way) - 2 <= len(moments(times))


def effort(way: np.ndarray, times: np.ndarray) -> float:
    """The integral of squared speed, which is least for a short way at a steady pace."""
    steps, spans = lengths(np.diff(place(way, times), axis=0)), np.diff(times)
    return float((steps[spans > 0] ** 2 / spans[spans > 0]).sum())


def place(way: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Positions at a steady pace, but with a point on every corner if there are enough."""
    along = np.r_[0, np.cumsum(lengths(np.diff(way, axis=0)))]
    passing = times[0] + (times[-1] - times[0]) * along / max(along[-1], 1e-9)
    if 0 < len(way) - 2 <= len(free := moments(times)):
        passing[1:-1] = _nearest_in_order(passing[1:-1], free)
    passing[-1] = times[-1]
    return np.stack([np.interp(times, passing, axis) for axis in way.T], 1)


def _nearest_in_order(ideal: np.ndarray, free: np.ndarray) -> np.ndarray:
    """A different free time for each ideal one, in order, with the least squared difference."""
    costs = [(free - ideal[0]) ** 2]
    for time in ideal[1:]:
        costs.append((free - time) ** 2 + np.r_[np.inf, np.minimum.accumulate(costs[-1])[:-1]])
    chosen = [len(free)]
    for cost in reversed(costs):
        chosen.append(int(np.argmin(cost[: chosen[-1]])))
    return free[chosen[:0:-1]]
