"""Runs the model over gaps, a cache-sized batch to each core, and turns its offsets back into places."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from diffvec.model.devices import one_thread_each
from diffvec.model.inputs import KNOTS, State, Windows
from diffvec.model.network import SCHEDULE, Estimate, Network
from diffvec.model.restraj import reverse_chain
from diffvec.model.weights import Model
from diffvec.recovery.curves import Wanted, keep_at_rest, place_on_knots
from diffvec.recovery.earth import lengths
from diffvec.recovery.fixes import Fixes
from diffvec.recovery.history.describe import OWN
from diffvec.recovery.inputs import Source, build_windows
from diffvec.recovery.kernels import core_count, in_parallel, scramble, slices

CPU_BATCH, GPU_BATCH = 1024, 8192
TEMPERATURE = 1.0
DRAW_PENALTY = 1.2  # a drawn path's radius grows by this much of its distance from the best estimate


@dataclass(frozen=True)
class Predictor:
    model: Model
    device: torch.device
    sources: Sequence[Source]
    steps: int
    seed: int
    draws: int = 1
    progress: bool | None = None


class Prediction(NamedTuple):
    xyz: np.ndarray  # (draws, points, 3)
    radius: np.ndarray  # (draws, points) metres
    history: np.ndarray  # (gaps,) 0 for no passages, 1 for the mover's own only, 2 for others' too


def predict(predictor: Predictor, fixes: Fixes, wanted: Wanted) -> Prediction:
    shape = predictor.draws, len(wanted.share)
    result = Prediction(np.empty((*shape, 3)), np.empty(shape), np.empty(len(wanted.gaps), np.int8))
    network, on_cpu = predictor.model.on(predictor.device), predictor.device.type == "cpu"
    batches = slices(len(wanted.gaps), CPU_BATCH if on_cpu else GPU_BATCH)
    fixes.thrown, fixes.velocity  # noqa: B018 - worked out once, not by every thread
    hide = None if predictor.progress is None else not predictor.progress
    bar = tqdm(total=len(wanted.gaps), unit="gap", disable=hide, delay=0 if predictor.progress else 2, leave=False)

    def run(batch: slice) -> None:
        frames, windows = build_windows(fixes, wanted.gaps.take(batch), predictor.sources)
        real, own = windows.traits[..., 0], windows.traits[..., OWN]
        result.history[batch] = real.max(1) + (real - own).max(1)
        points = slice(*np.searchsorted(wanted.gap, [batch.start, batch.stop]))
        gap, share = wanted.gap[points] - batch.start, wanted.share[points]
        with torch.inference_mode():
            tensors = Windows(*(torch.as_tensor(column, device=predictor.device) for column in windows))
            for draw, knots in enumerate(_paths(predictor, network, tensors, frames)):
                if predictor.steps == 1:
                    keep_at_rest(frames, windows.context, windows.lag, knots)
                place_on_knots(frames, knots, gap, share, result.xyz[draw, points], result.radius[draw, points])
        bar.update(len(frames))

    with bar, one_thread_each():
        in_parallel(run, batches, min(core_count(), 8))
    return result


def _paths(predictor: Predictor, network: Network, windows: Windows, frames: np.ndarray) -> Iterator[np.ndarray]:
    """For each draw, (gaps, knots, 3): the offsets and the log radius."""
    first = network(windows)
    best = torch.cat([first.offsets, first.log_radius[..., None]], -1).cpu().numpy()
    if predictor.steps == 1:
        yield best
        return
    best = _halve(best)
    seeds = scramble(scramble(frames["key"] ^ scramble(frames["time"].view(np.uint64))) + np.uint64(predictor.seed))
    seeds += frames["seconds"] < 0
    for draw in range(predictor.draws):
        offsets = _draw(network, windows, first, predictor.steps, scramble(scramble(seeds) + np.uint64(draw)))
        radius = np.hypot(np.exp(best[..., 2]), DRAW_PENALTY * lengths(offsets - best[..., :2]))
        yield np.concatenate([offsets, np.log(radius)[..., None]], -1)


def _draw(network: Network, windows: Windows, first: Estimate, steps: int, seeds: np.ndarray) -> np.ndarray:
    """One path from the ResTraj chain, with a point added between each two knots for the wander that they miss."""
    kappa, latest = first.kappa, first

    def denoise(offsets: torch.Tensor, level: int) -> torch.Tensor:
        nonlocal latest
        levels, eta = torch.full_like(kappa[:, 0, 0], level), torch.full_like(kappa, SCHEDULE.eta[level])
        latest = network(windows, State(offsets, levels, eta, kappa, first.offsets[:, 1:]))
        return latest.offsets[:, 1:]

    def noise(level: int) -> torch.Tensor:
        return torch.as_tensor(_normal(seeds, level), device=kappa.device)

    reverse_chain(denoise, torch.zeros_like(first.offsets[:, 1:]), kappa * TEMPERATURE, noise, SCHEDULE, steps)
    mean, spread = latest.roughness.unbind(1)
    level = (mean + 1.3 * spread.clamp(max=1) * noise(-1)[:, 0, 0]).clamp(max=0)
    path = _halve(latest.offsets.cpu().numpy())
    path[:, 1::2] += (noise(0) * kappa * level.exp()[:, None, None] / 2**0.5).cpu().numpy()
    return path


def _halve(knots: np.ndarray) -> np.ndarray:
    finer = np.repeat(knots, 2, axis=1)[:, :-1]
    finer[:, 1::2] = (knots[:, :-1] + knots[:, 1:]) / 2
    return np.ascontiguousarray(finer)


def _normal(seeds: np.ndarray, level: int) -> np.ndarray:
    """Noise that depends on each gap's own seed alone, so that row order and batching cannot change a path."""
    counters = np.arange(2 * KNOTS, dtype=np.uint64) + np.uint64((level + 1) * 2 * KNOTS)
    uniform = ((scramble(seeds[:, None] + counters) >> np.uint64(12)) + 0.5) / 2.0**52
    return torch.special.ndtri(torch.from_numpy(uniform)).float().numpy().reshape(-1, KNOTS, 2)
