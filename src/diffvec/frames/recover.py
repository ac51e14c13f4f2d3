"""A frame's way down to arrays, through a method, and back."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd

from diffvec.collector import collector_paused
from diffvec.errors import DiffvecError
from diffvec.frames.assemble import SETTINGS, Assembler, lay_out
from diffvec.frames.gaps import gap_ids, report
from diffvec.frames.history import find_sources
from diffvec.frames.options import Options, check_count
from diffvec.frames.plan import Plan, check_row_count, list_points, plan_recovery, plan_resampling
from diffvec.frames.provenance import Labels
from diffvec.frames.tracks import Tracks, parse_tracks
from diffvec.recovery import curves
from diffvec.recovery.earth import lengths

HISTORY_LABELS = ("", "+own_history", "+history")
BARRIER_LABELS = ("", "+detour", "+blocked", "+cuts_corner")
MOST_SAMPLES = 10_000


class Placed(NamedTuple):
    xyz: np.ndarray
    radius: np.ndarray
    method: np.ndarray  # for each gap, its history label plus three times its barrier label
    model: str | None


@collector_paused()
def recover(frame: gpd.GeoDataFrame, options: Options) -> gpd.GeoDataFrame:
    tracks = parse_tracks(frame, options.roles)
    tracks.warn_of_unusable_rows("kept as they are")
    return next(fill(tracks, plan_recovery(tracks, options), options))


def resample(frame: gpd.GeoDataFrame, options: Options) -> gpd.GeoDataFrame:
    tracks = parse_tracks(frame, options.roles)
    tracks.warn_of_unusable_rows("left out")
    return next(fill(tracks, plan_resampling(tracks, options), options))


def gaps(frame: gpd.GeoDataFrame, options: Options) -> pd.DataFrame:
    tracks = parse_tracks(frame, options.roles)
    tracks.warn_of_unusable_rows("in no gap")
    plan = plan_recovery(tracks, options)
    return report(tracks, plan.found, plan.points)


def sample(frame: gpd.GeoDataFrame, count: int, options: Options) -> gpd.GeoDataFrame:
    check_count(count, "n", 1, MOST_SAMPLES)
    if options.method != "diffvec" or options.steps == 1:
        raise DiffvecError("Only method='diffvec' with steps of 2 or more draws paths. Use recover() for one path.")
    if "sample" in frame.columns:
        raise DiffvecError("sample() writes a 'sample' column, and will not overwrite yours. Rename it first.")
    tracks = parse_tracks(frame, options.roles)
    tracks.warn_of_unusable_rows("kept as they are")
    plan = plan_recovery(tracks, options)
    check_row_count(count * (len(frame) + plan.runs.size.sum()) - len(frame), "n")
    paths = [path.assign(sample=number) for number, path in enumerate(fill(tracks, plan, options, count))]
    return pd.concat(paths, ignore_index=options.every is not None and isinstance(paths[0].index, pd.RangeIndex))


def fill(tracks: Tracks, plan: Plan, options: Options, draws: int = 1) -> Iterator[gpd.GeoDataFrame]:
    points = list_points(tracks, plan)
    assembler = Assembler(tracks, points, lay_out(tracks, plan, points, in_place=options.every is None))
    gap, methods = points.wanted.gap, [options.method + a + b for b in BARRIER_LABELS for a in HISTORY_LABELS]
    ids, seconds = gap_ids(tracks, plan.found.slots[points.found])[gap], abs(points.wanted.gaps.seconds)[gap]
    columns = {"time": str(tracks.time.name), "track": str(tracks.track.name) if tracks.track else ""}
    heights = assembler.heights()
    for placed in place(tracks, points.wanted, options, draws):
        labels = Labels(methods, placed.method[gap], placed.model, ids, seconds, placed.radius)
        result = assembler.build(tracks.coordinates.locate(placed.xyz, heights), labels)
        result.attrs = tracks.frame.attrs | {SETTINGS: options.settings() | columns}
        yield result


def place(tracks: Tracks, wanted: curves.Wanted, options: Options, draws: int = 1) -> Iterator[Placed]:
    """Each draw's positions for the wanted points."""
    options = with_barriers(options, tracks.coordinates.crs)
    estimates = _estimate(tracks, wanted, options, draws)
    if options.avoid is None or not len(wanted.gap):
        yield from estimates
        return
    start, end = curves.ends(tracks.fixes, wanted.gaps)
    longest = tracks.fixes.speed_limit[tracks.fixes.track[wanted.gaps.anchor]] * abs(wanted.gaps.seconds)
    closed = wanted.gaps.far >= 0
    for placed in estimates:
        xyz, outcome = options.avoid.steer(start, end, closed, wanted.gap, wanted.share, placed.xyz, longest=longest)
        radius = np.hypot(placed.radius, lengths(xyz - placed.xyz))
        yield Placed(xyz, radius, placed.method + len(HISTORY_LABELS) * outcome, placed.model)


def with_barriers(options: Options, crs: Any) -> Options:
    if options.avoid is None:
        return options
    from diffvec.barriers import Barriers  # brings scipy's graph routines

    return options if isinstance(options.avoid, Barriers) else replace(options, avoid=Barriers(options.avoid, crs))


def _estimate(tracks: Tracks, wanted: curves.Wanted, options: Options, draws: int) -> Iterator[Placed]:
    if options.method != "diffvec":
        xyz = (curves.linear if options.method == "linear" else curves.pchip)(tracks.fixes, wanted)
        yield Placed(xyz, np.full(len(xyz), np.nan), np.zeros(len(wanted.gaps), np.int8), None)
        return
    from diffvec.model.devices import find_device  # these bring torch
    from diffvec.model.weights import as_model
    from diffvec.recovery.predict import Predictor, predict

    model, device = as_model(options.model), find_device(options.device)
    sources = find_sources(tracks, options.history) if len(wanted.gap) else []
    predictor = Predictor(model, device, sources, options.steps, options.seed, draws, options.progress)
    prediction = predict(predictor, tracks.fixes, wanted)
    for xyz, radius in zip(prediction.xyz, prediction.radius, strict=True):
        yield Placed(xyz, radius, prediction.history, model.label)
