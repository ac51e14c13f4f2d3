"""A way between two points: search ever larger windows, then fit its corners to the points at hand."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from diffvec.barriers.corners import fewest_corners, merge_corners
from diffvec.barriers.scene import Scene
from diffvec.barriers.shortest import length, shortest_way
from diffvec.barriers.water import Water, ellipse, find_water

WIDEST = 2.5  # times the shortest way; the longest that is worth taking for its fewer corners


class Router(NamedTuple):
    scene: Scene
    clearance: float
    longest: float

    def way(self, ends: np.ndarray, points: int) -> np.ndarray | None:
        """A way with at most `points` corners if one is found, or else the shortest. None if there is none."""
        if (found := self._shortest(ends)) is None:
            return None
        water, shortest = found
        if len(way := merge_corners(water, shortest, points)) - 2 <= points:
            return way
        reach = min(WIDEST * length(shortest), self.longest)
        if (wide := self._water(ends, reach)) is None:
            return shortest
        for fewer in (merge_corners, fewest_corners):
            wider = fewer(wide, way, points)
            if wider is not None and len(wider) - 2 <= points and length(wider) <= reach:
                return wider
        return shortest

    def way_towards(self, ends: np.ndarray, points: int) -> np.ndarray | None:
        """A way to the reachable place nearest the second end, cut short where the points run out."""
        water = self._water(ends, 2 * length(ends), anchors=1)
        goal = None if water is None else water.nearest(ends[1])
        if water is None or goal is None or (way := shortest_way(water, np.stack([ends[0], goal]))) is None:
            return None
        return merge_corners(water, way, points)[: points + 2]

    def _shortest(self, ends: np.ndarray) -> tuple[Water, np.ndarray] | None:
        chord = length(ends)
        spare = 0.1 * chord + 1
        while True:
            reach = min(chord + spare, self.longest)
            if (found := self._within(ends, reach)) is not None:
                break
            if reach == self.longest:
                return None
            spare *= 4
        if length(found[1]) > reach:  # a shorter way may leave the window
            wider = self._within(ends, min(length(found[1]), self.longest))
            if wider is not None and length(wider[1]) < length(found[1]):
                found = wider
        return found if length(found[1]) <= self.longest else None

    def _within(self, ends: np.ndarray, reach: float) -> tuple[Water, np.ndarray] | None:
        water = self._water(ends, reach)
        if water is None or not water.holds(ends[1]) or (way := shortest_way(water, ends)) is None:
            return None
        return water, way

    def _water(self, ends: np.ndarray, reach: float, anchors: int = 2) -> Water | None:
        window = ellipse(ends, max(reach, length(ends)) + 8 * self.clearance)
        return find_water(self.scene, ends[:anchors], window, self.clearance)
