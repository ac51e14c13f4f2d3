"""MVformer's parts: motion vectors, the step embedding, rotary encoder blocks and bidirectional reconstruction."""

from __future__ import annotations

import platform

import torch
from torch import Tensor, nn
from torch.nn import functional

ONEDNN = torch.backends.mkldnn.is_available() and platform.machine().lower() in ("x86_64", "amd64")


class Linear(nn.Linear):
    """Infers through oneDNN, which on AMD processors is about three times as fast as torch's default."""

    def forward(self, x: Tensor) -> Tensor:
        if ONEDNN and x.is_cpu and torch.is_inference_mode_enabled() and x.numel() > 8192:
            return torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, "none", [], "")
        return super().forward(x)


def motion_vectors(points: Tensor) -> Tensor:
    """vᵢ = pᵢ - pᵢ₋₁ along the next-to-last axis, for points measured from the one before the first."""
    return points - functional.pad(points[..., :-1, :], (0, 0, 1, 0))


def step_embedding(step: Tensor, width: int) -> Tensor:
    angles = step[:, None] * torch.logspace(0, -2, width // 2, device=step.device)
    return torch.cat([angles.sin(), angles.cos()], -1)


def rotate(x: Tensor) -> Tensor:
    """Rotary positions for (batch, tokens, heads, width): turn each pair of channels by the token's place."""
    rates = torch.logspace(0, -3, x.shape[-1] // 2, device=x.device)
    angles = torch.arange(x.shape[1], device=x.device)[:, None, None] * rates
    pairs = torch.view_as_complex(x.unflatten(-1, (-1, 2)))
    return torch.view_as_real(pairs * torch.complex(angles.cos(), angles.sin())).flatten(-2)


class Block(nn.Module):
    def __init__(self, width: int, heads: int, hidden: int) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm, self.feed_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.mix = Linear(width, 3 * width), Linear(width, width)
        self.up, self.down = Linear(width, hidden), Linear(hidden, width)

    def forward(self, x: Tensor) -> Tensor:
        qkv = self.qkv(self.attention_norm(x)).unflatten(-1, (3 * self.heads, -1))
        q, k = rotate(qkv[:, :, : 2 * self.heads]).transpose(1, 2).chunk(2, 1)
        v = qkv[:, :, 2 * self.heads :].transpose(1, 2)
        if x.is_cuda and x.shape[1] < 16:  # fused kernels pad so few tokens to 64
            attended = (q @ k.mT * q.shape[-1] ** -0.5).softmax(-1) @ v
        else:
            attended = functional.scaled_dot_product_attention(q, k, v)
        x = x + self.mix(attended.transpose(1, 2).flatten(2))
        return x + self.down(functional.silu(self.up(self.feed_norm(x))))


def reconstruct(vectors: Tensor, points: Tensor, anchored: Tensor, times: Tensor) -> Tensor:
    """Sum motion vectors forward and backward from the nearest anchors, and blend the two sums by time.

    `vectors[:, i]` leads into point `i`. `points` is read only where `anchored`, and those points come back as
    they are. With an anchor on one side only, that side's sum is used alone.
    """
    count = vectors.shape[1]
    place = torch.arange(count, device=vectors.device).expand_as(anchored)
    before = torch.where(anchored, place, -1).cummax(1).values
    after = torch.where(anchored, place, count).flip(1).cummin(1).values.flip(1)
    left, right = before.clamp(min=0), after.clamp(max=count - 1)
    start, end = times.gather(1, left), times.gather(1, right)
    share = (times - start) / (end - start).clamp(min=1e-9)
    share = torch.where(before < 0, 1.0, torch.where(after == count, 0.0, share))[..., None]
    summed = vectors.cumsum(1)
    drift = points - summed
    from_left, from_right = (drift.gather(1, side[..., None].expand_as(drift)) for side in (left, right))
    return torch.where(anchored[..., None], points, summed + torch.lerp(from_left, from_right, share))
