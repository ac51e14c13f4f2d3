"""`Trajectory.diffvec` and `TrajectoryCollection.diffvec`."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import Any

import movingpandas as mpd
import pandas as pd

from diffvec.accessors.frame import FrameAccessor, Job
from diffvec.errors import DiffvecError
from diffvec.frames.derived import refresh_derived
from diffvec.frames.options import Options
from diffvec.frames.trajectories import members_of, stack, unstack


class TrajectoryAccessor(FrameAccessor):
    def _run(self, job: Job, options: dict[str, Any]) -> Any:
        checked = Options.of(options)
        frame, roles = stack(self._owner, checked.roles)
        result = job(frame, replace(checked, roles=roles))
        return result.rename(columns={roles.track: "traj_id"}) if type(result) is pd.DataFrame else result

    def _fill(self, job: Job, options: dict[str, Any]) -> Any:
        members = members_of(self._owner)

        def fill(frame: Any, checked: Options) -> Any:
            filled = job(frame, checked)
            if "sample" in frame.columns or "sample" not in filled.columns:
                return self._wrap(rebuild(frame, filled))
            paths = [rebuild(frame, path.copy()) for _, path in filled.groupby("sample")]
            return mpd.TrajectoryCollection([_renamed(each, n) for n, path in enumerate(paths) for each in path])

        def rebuild(frame: Any, filled: Any) -> list[Any]:
            if members:
                refresh_derived(frame, filled, members[0])
            return unstack(filled, members)

        return self._run(fill, options)

    def _wrap(self, trajectories: list[Any]) -> Any:
        if isinstance(self._owner, mpd.TrajectoryCollection):
            collection = copy.copy(self._owner)
            collection.trajectories = trajectories
            return collection
        if not trajectories:
            raise DiffvecError("Fewer than two ticks fall on this trajectory. Resample with a shorter duration.")
        return trajectories[0]


def _renamed(trajectory: Any, sample: int) -> Any:
    trajectory.id = f"{trajectory.id}_{sample}"
    trajectory.df[trajectory.get_traj_id_col()] = trajectory.id
    return trajectory
