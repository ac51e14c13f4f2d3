"""Adds `.diffvec` to each library's classes once that library is imported, and imports none of them itself."""

from functools import partial
from importlib import import_module
from types import ModuleType

import wrapt

from diffvec.collector import collector_paused

ACCESSORS = {
    "geopandas": ("frame", "FrameAccessor", ["GeoDataFrame"]),
    "movingpandas": ("trajectory", "TrajectoryAccessor", ["Trajectory", "TrajectoryCollection"]),
    "dask_geopandas": ("partitioned", "DaskAccessor", ["GeoDataFrame"]),
}


def register_accessors() -> None:
    for library, entry in ACCESSORS.items():
        wrapt.register_post_import_hook(partial(_attach, *entry), library)


def _attach(module: str, accessor: str, classes: list[str], library: ModuleType) -> None:
    def diffvec(owner: object) -> object:
        """Gap filling: recover(), gaps(), resample(), sample() and more."""
        with collector_paused():
            return getattr(import_module(f"diffvec.accessors.{module}"), accessor)(owner)

    for name in classes:
        getattr(library, name).diffvec = property(diffvec)
