"""What the network is shown of each gap.

Everything is in the gap's own frame: the origin at its first anchor, x along its chord, lengths in units of
its scale and times in units of its duration. An *offset* is measured from the blurred prior.
"""

from __future__ import annotations

from typing import Any, NamedTuple

KNOTS = 16  # evenly spread in time; the last is the far anchor, where there is one
POINTS = 2 * KNOTS  # of a sampled path
STRIDES = (1, 2, 3, 4, 6, 8, 12, 18, 30, 60)  # context fixes, counted outwards from each anchor
REPORTS = 3  # fixes on each side whose reported velocity is shown, the anchor first
PASSAGES = 32
TIMED_SLOTS = (0, 2, 5)  # context fixes compared with a passage at the same time from the anchor
PACED_SLOTS = (3, 7)  # and at the same distance from it
MISFITS = 2 + len(TIMED_SLOTS) + len(PACED_SLOTS)  # on each side; the first two are the anchor's place and velocity
TRAITS = 10


class Windows(NamedTuple):
    """One window a gap, as float32 numpy arrays or torch tensors. Side 0 is before the gap, side 1 after."""

    gap: Any  # (n, 6): chord, log scale in metres, log seconds, has no far anchor, runs backwards, passages found
    context: Any  # (n, side, STRIDES, 2): from the side's anchor
    lag: Any  # (n, side, STRIDES): time from the side's anchor; 0 where the track has ended
    reported: Any  # (n, side, REPORTS, 2): velocity, or NaN
    routes: Any  # (n, passages, 2, KNOTS, 2): offsets at the passage's own pace, and at an even one
    misfits: Any  # (n, passages, side, MISFITS, 2): the passage less this track, or NaN
    traits: Any  # (n, passages, TRAITS): the first is 1 for a passage and 0 for padding


class State(NamedTuple):
    """Where a ResTraj chain stands. The first estimate is made without one, from the blurred prior alone."""

    offsets: Any  # (n, POINTS, 2)
    level: Any  # (n,)
    eta: Any  # (n, 1, 1)
    kappa: Any  # (n, 1, 1)
    first: Any  # (n, KNOTS, 2): the first estimate
