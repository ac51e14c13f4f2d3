"""Judges each interval between fixes against the ones around it, since a mover's rate of reporting changes."""

from __future__ import annotations

import numpy as np

from diffvec.recovery.fixes import Fixes
from diffvec.recovery.kernels import distance, kernel, subroutine

NEIGHBOURS = 20
PERCENTILE = 0.8
LONG = 1.75  # times the neighbours' percentile
JUMP = 20_000.0  # metres; an impossible leg this long is reported however short its interval


def long_intervals(fixes: Fixes, ticks: np.ndarray) -> np.ndarray:
    """The fixes that a gap follows."""
    found = np.zeros(len(fixes), bool)
    _find_long(fixes.starts, ticks, found)
    return np.flatnonzero(found)


def jumps(fixes: Fixes) -> np.ndarray:
    """The fixes after which the track is suddenly somewhere else."""
    found = np.zeros(len(fixes), bool)
    _find_jumps(fixes.track, fixes.seconds, fixes.xyz, fixes.speed_limit, found)
    return np.flatnonzero(found)


def usual_steps(
    fixes: Fixes, ticks: np.ndarray, after: np.ndarray, closed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Around each of these fixes: the median interval, and the length past which one is a gap. 0 if it has none."""
    step, threshold = np.zeros(len(after), np.int64), np.zeros(len(after))
    _measure(fixes.starts, fixes.track, ticks, after, closed, np.empty(NEIGHBOURS + 1, np.int64), step, threshold)
    return step, threshold


@subroutine
def _window(first: int, last: int, i: int) -> tuple[int, int]:
    low = max(first, min(i - NEIGHBOURS // 2, last - NEIGHBOURS - 1))
    return low, min(low + NEIGHBOURS + 1, last)


@subroutine
def _sort_neighbours(ticks: np.ndarray, low: int, high: int, skip: int, steps: np.ndarray) -> int:
    count = 0
    for j in range(low, high):
        if j != skip:
            step, slot = ticks[j + 1] - ticks[j], count
            while slot and steps[slot - 1] > step:
                steps[slot] = steps[slot - 1]
                slot -= 1
            steps[slot] = step
            count += 1
    return count


@kernel
def _find_long(starts: np.ndarray, ticks: np.ndarray, found: np.ndarray) -> None:
    for track in range(len(starts) - 1):
        first, last = starts[track], starts[track + 1] - 1
        for i in range(first, last if last - first > 1 else first):
            low, high = _window(first, last, i)
            bar, shorter = (ticks[i + 1] - ticks[i]) / LONG, 0
            for j in range(low, high):
                shorter += ticks[j + 1] - ticks[j] < bar
            found[i] = shorter > int(PERCENTILE * (high - low - 2))


@kernel
def _find_jumps(track: np.ndarray, seconds: np.ndarray, xyz: np.ndarray, limit: np.ndarray, found: np.ndarray) -> None:
    for i in range(len(track) - 1):
        reach = max(JUMP, limit[track[i]] * (seconds[i + 1] - seconds[i]))
        found[i] = track[i] == track[i + 1] and distance(xyz[i], xyz[i + 1]) > reach


@kernel
def _measure(
    starts: np.ndarray,
    track: np.ndarray,
    ticks: np.ndarray,
    after: np.ndarray,
    closed: np.ndarray,
    steps: np.ndarray,
    step: np.ndarray,
    threshold: np.ndarray,
) -> None:
    for g in range(len(after)):
        i = after[g]
        low, high = _window(starts[track[i]], starts[track[i] + 1] - 1, i)
        count = _sort_neighbours(ticks, low, high, i if closed[g] else -1, steps)
        if count:
            step[g], threshold[g] = steps[(count - 1) // 2], LONG * steps[int(PERCENTILE * (count - 1))]
