"""Where torch runs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from diffvec.errors import DiffvecError


def find_device(device: str | torch.device | None) -> torch.device:
    """The named device, or CUDA where there is one."""
    if device is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError) as error:
        raise DiffvecError(f"device={device!r} is not available here ({error}). Use device='cpu'.") from error


@contextmanager
def one_thread_each() -> Iterator[None]:
    """Batches this small run faster side by side than split by torch, whose threads stall on a busy machine."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        if before > 1:  # else another call is under way, and will restore it
            torch.set_num_threads(before)
