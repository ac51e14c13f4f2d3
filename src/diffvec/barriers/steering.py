"""Screen all gaps at once, then steer the few that need it."""

from __future__ import annotations

from typing import Any

import numpy as np

from diffvec.barriers.charts import WGS84, Chart, Plane
from diffvec.barriers.detour import BLOCKED, UNTOUCHED, Path, detour
from diffvec.barriers.polygons import Polygons
from diffvec.barriers.reading import read_polygons
from diffvec.barriers.scene import Scene
from diffvec.barriers.screen import Paths, suspects


class Barriers:
    """Polygons that recovered paths must stay out of. Picklable, and safe to share between threads.

    `avoid` is a GeoDataFrame or GeoSeries in any CRS, or shapely polygons in `default_crs`, the tracks' CRS.
    """

    def __init__(self, avoid: object, default_crs: Any) -> None:
        parts, crs = read_polygons(avoid, default_crs)
        self._polygons = Polygons(parts, Chart(crs))
        self._charts = [self._polygons.chart]
        for other in (default_crs, WGS84):
            if all(chart.crs != other for chart in self._charts):
                self._charts.append(Chart(other))

    def steer(
        self,
        start: np.ndarray,
        end: np.ndarray,
        closed: np.ndarray,
        gap: np.ndarray,
        share: np.ndarray,
        xyz: np.ndarray,
        *,
        longest: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The points, moved where need be, and each gap's UNTOUCHED, DETOUR, BLOCKED or TOO_FEW_POINTS.

        Positions are Earth-centred metres. `start`, `end` and `closed` have a row for each gap; one that is not
        closed ends at its last point. `gap`, `share` (of the gap's duration) and `xyz` have a row for each point,
        in order. The points of an untouched or blocked gap are not moved. `longest` is how many metres the mover
        could have covered in each gap.
        """
        steered, outcome = xyz.copy(), np.full(len(start), UNTOUCHED, np.int8)
        if not len(gap) or not len(self._polygons):
            return steered, outcome
        first = np.searchsorted(gap, np.arange(len(start) + 1))
        paths = Paths.join(start, end, closed, first, xyz)
        for i in suspects(self._polygons, paths):
            rows = slice(first[i], first[i + 1])
            outcome[i], moved = self._steer_one(paths.of(i), share[rows], bool(closed[i]), float(longest[i]))
            if moved is not None:
                steered[rows] = moved
        return steered, outcome

    def _steer_one(
        self, xyz: np.ndarray, share: np.ndarray, closed: bool, longest: float
    ) -> tuple[int, np.ndarray | None]:
        plane = Plane(xyz[0] + xyz[-1])
        if not plane.holds(xyz):
            return BLOCKED, None
        scene = Scene(self._polygons, self._charts, plane, xyz[[0, -1] if closed else [0]])
        times = np.r_[0, np.clip(share, 0, 1), 1] if closed else np.r_[0, share, share[-1]]
        outcome, xy = detour(scene, Path(plane.flatten(xyz), times.astype(float)), closed, longest)
        if xy is None:
            return outcome, None
        kept = (xy == plane.flatten(xyz)).all(1, keepdims=True)
        return outcome, np.where(kept, xyz, plane.lift(xy))[1:-1]
