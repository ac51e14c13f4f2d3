"""Observed fixes as arrays, and which of them to believe."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from diffvec.recovery.kernels import distance, dot, kernel, minus, subroutine

ANY_MOVER_SPEED = 30.0  # m/s that even a track seen only at rest is allowed
AIRLINER_SPEED = 400.0  # the limit for a track too short to show what it is
JITTER = 30.0  # metres; a shorter jump is noise, however fast


@dataclass(frozen=True)
class Fixes:
    """Fixes grouped by track, with strictly rising times in each."""

    keys: np.ndarray  # (tracks,) uint64: the same mover has the same key in any frame
    track: np.ndarray  # (n,) int64 index into `keys`, never falling
    seconds: np.ndarray  # (n,) since 1970
    xyz: np.ndarray  # (n, 3) Earth-centred metres
    reported: np.ndarray | None = None  # (n, 3) float32 velocity, NaN where there is none

    def __len__(self) -> int:
        return len(self.track)

    def take(self, rows: np.ndarray) -> Fixes:
        reported = None if self.reported is None else self.reported[rows]
        return Fixes(self.keys, self.track[rows], self.seconds[rows], self.xyz[rows], reported)

    @staticmethod
    def join(parts: Sequence[Fixes]) -> Fixes:
        """The parts' tracks one after another, without reported velocities."""
        offsets = np.cumsum([0, *(len(part.keys) for part in parts)])
        return Fixes(
            np.concatenate([part.keys for part in parts]),
            np.concatenate([part.track + offset for part, offset in zip(parts, offsets, strict=False)]),
            np.concatenate([part.seconds for part in parts]),
            np.concatenate([part.xyz for part in parts]),
        )

    @cached_property
    def starts(self) -> np.ndarray:
        """Track `k` is the fixes `starts[k]:starts[k + 1]`."""
        return np.searchsorted(self.track, np.arange(len(self.keys) + 1))

    @cached_property
    def speed_limit(self) -> np.ndarray:
        """For each track, a speed that it could not reach."""
        limit = np.empty(len(self.keys))
        _find_speed_limits(self.starts, self.seconds, self.xyz, limit)
        return limit

    @cached_property
    def thrown(self) -> np.ndarray:
        """Fixes that the track jumps out to and straight back from."""
        thrown = np.zeros(len(self), bool)
        _find_thrown(self.starts, self.seconds, self.xyz, self.speed_limit, thrown)
        return thrown

    @cached_property
    def velocity(self) -> np.ndarray:
        """Reported velocities, NaN where they contradict the track. Empty if none were reported."""
        if self.reported is None:
            return np.empty((0, 3), np.float32)
        velocity = self.reported.copy()
        _drop_contradictions(self.starts, self.seconds, self.xyz, velocity)
        return velocity


@subroutine
def _speed(seconds: np.ndarray, xyz: np.ndarray, i: int, j: int) -> float:
    return distance(xyz[i], xyz[j]) / (seconds[j] - seconds[i])


@kernel
def _find_speed_limits(starts: np.ndarray, seconds: np.ndarray, xyz: np.ndarray, limit: np.ndarray) -> None:
    """Three times the top speed kept up over two legs, which neither a jump nor two movers under one id raise."""
    for track in range(len(limit)):
        first, end = starts[track], starts[track + 1]
        top, before = 0.0, 0.0
        for i in range(first + 1, end):
            leg = _speed(seconds, xyz, i - 1, i)
            if min(leg, before) > top:
                top = max(top, min(leg, before, _speed(seconds, xyz, i - 2, i)))
            before = leg
        limit[track] = max(3 * top, ANY_MOVER_SPEED if end - first > 3 else AIRLINER_SPEED)


@kernel
def _find_thrown(
    starts: np.ndarray, seconds: np.ndarray, xyz: np.ndarray, limit: np.ndarray, thrown: np.ndarray
) -> None:
    for track in range(len(limit)):
        first, last = starts[track], starts[track + 1] - 1
        for i in range(first + 1, last):
            out, back = distance(xyz[i - 1], xyz[i]), distance(xyz[i], xyz[i + 1])
            if min(out, back) < JITTER or out + back < 2 * distance(xyz[i - 1], xyz[i + 1]):
                continue
            leaving, returning = _speed(seconds, xyz, i - 1, i), _speed(seconds, xyz, i, i + 1)
            usual = _speed(seconds, xyz, i - 1, i + 1)
            if i - 1 > first:
                usual = max(usual, _speed(seconds, xyz, i - 2, i - 1))
            if i + 1 < last:
                usual = max(usual, _speed(seconds, xyz, i + 1, i + 2))
            sudden = min(leaving, returning) > 4 * usual + 1
            thrown[i] = sudden or max(leaving, returning) > max(limit[track], 2 * usual)


@kernel
def _drop_contradictions(starts: np.ndarray, seconds: np.ndarray, xyz: np.ndarray, velocity: np.ndarray) -> None:
    """Judge reports where the track runs straight and steady. If most of those are off, so is the whole track's."""
    for track in range(len(starts) - 1):
        first, last = starts[track], starts[track + 1] - 1
        judged = wrong = 0
        for i in range(first, last + 1 if last > first else first):
            a, b = max(i - 1, first), min(i, last - 1)  # the legs into and out of this fix
            into, out = minus(xyz[a + 1], xyz[a]), minus(xyz[b + 1], xyz[b])
            before, after = seconds[a + 1] - seconds[a], seconds[b + 1] - seconds[b]
            u = into[0] / before, into[1] / before, into[2] / before
            v = out[0] / after, out[1] / after, out[2] / after
            speed = max(dot(u, u), dot(v, v)) ** 0.5
            off = min(distance(velocity[i], u), distance(velocity[i], v))
            steady = a != b and speed > 1 and distance(u, v) < 0.3 * speed
            if steady and not np.isnan(off):
                judged += 1
                wrong += off > 0.35 * speed
            if off > (0.7 * speed + 1 if steady else 2 * speed + 8):
                velocity[i, 0] = velocity[i, 1] = velocity[i, 2] = np.nan
        if 2 * wrong > judged + 1:
            for i in range(first, last + 1):
                velocity[i, 0] = velocity[i, 1] = velocity[i, 2] = np.nan
