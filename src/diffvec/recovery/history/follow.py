"""Places along an indexed track. A *place* is a fix's index plus the share of the leg that follows it."""

from __future__ import annotations

from typing import Any

from diffvec.recovery.kernels import dot, minus, subroutine


@subroutine
def _next(place: float) -> int:
    return int(place) + (place > int(place))


@subroutine
def time_at(fixes: Any, place: float) -> float:
    a, b, share = fixes[int(place)], fixes[_next(place)], place - int(place)
    return a.time + share * (b.time - a.time)


@subroutine
def arc_at(fixes: Any, place: float) -> float:
    a, b, share = fixes[int(place)], fixes[_next(place)], place - int(place)
    return a.arc + share * (b.arc - a.arc)


@subroutine
def leg_seconds(fixes: Any, place: float) -> float:
    return fixes[_next(place)].time - fixes[int(place)].time


@subroutine
def velocity_at(fixes: Any, place: float) -> tuple[float, float, float]:
    a, b, s = fixes[int(place)], fixes[_next(place)], place - int(place)
    u, v = a.velocity, b.velocity
    return u[0] + s * (v[0] - u[0]), u[1] + s * (v[1] - u[1]), u[2] + s * (v[2] - u[2])


@subroutine
def position_at(fixes: Any, place: float) -> tuple[float, float, float]:
    """On the Catmull-Rom curve through the fixes, which cuts corners less than the legs do."""
    a, b, s = fixes[int(place)], fixes[_next(place)], place - int(place)
    seconds, u, v, leg = b.time - a.time, a.velocity, b.velocity, minus(b.xyz, a.xyz)
    seconds = min(seconds, 2 * (b.arc - a.arc) / (max(dot(u, u), dot(v, v)) ** 0.5 + 1e-9))  # no overshoot at a stop
    on, out, into = s * s * (3 - 2 * s), seconds * s * (1 - s) ** 2, seconds * s * s * (s - 1)
    return (
        a.xyz[0] + on * leg[0] + out * u[0] + into * v[0],
        a.xyz[1] + on * leg[1] + out * u[1] + into * v[1],
        a.xyz[2] + on * leg[2] + out * u[2] + into * v[2],
    )


@subroutine
def _reading(fixes: Any, i: int, by_arc: bool) -> float:
    return fixes[i].arc if by_arc else fixes[i].time


@subroutine
def seek(fixes: Any, near: float, first: int, last: int, value: float, by_arc: bool) -> float:
    """The place in `first..last` with this time or arc length, or the nearer end. Gallops out from `near`."""
    low = high = int(near)
    stride = 1
    while low > first and _reading(fixes, low, by_arc) > value:
        low, high, stride = max(low - stride, first), low, 2 * stride
    while high < last and _reading(fixes, high, by_arc) <= value:
        low, high, stride = high, min(high + stride, last), 2 * stride
    while high - low > 1:
        middle = (low + high) // 2
        if _reading(fixes, middle, by_arc) <= value:
            low = middle
        else:
            high = middle
    before, after = _reading(fixes, low, by_arc), _reading(fixes, high, by_arc)
    return low + min(max((value - before) / (after - before), 0.0), 1.0) if after > before else float(low)


@subroutine
def _receding(fix: Any, point: Any) -> float:
    return dot(minus(fix.xyz, point), fix.velocity)


@subroutine
def approach(fixes: Any, starts: Any, low: int, high: int, point: Any) -> float:
    """The place in `low..high` where the track stops nearing `point` and starts to leave it, or -1."""
    track = fixes[low].track
    if _receding(fixes[low], point) >= 0:
        return float(low) if low == starts[track] else -1.0
    if _receding(fixes[high], point) < 0:
        return float(high) if high == starts[track + 1] - 1 else -1.0
    while high - low > 1:
        middle = (low + high) // 2
        if _receding(fixes[middle], point) < 0:
            low = middle
        else:
            high = middle
    leg = minus(fixes[high].xyz, fixes[low].xyz)
    return low + min(max(dot(minus(point, fixes[low].xyz), leg) / (dot(leg, leg) + 1e-12), 0.0), 1.0)
