"""Draws the README's picture: of the stretches where a line is over 250 m off, the one with the median gain.

python -m benchmarks.picture
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import diffvec
from diffvec.palette import OBSERVED, RECOVERED

ROOT = Path(__file__).parents[1]
WINDOW, FIRST, HIDDEN = 60, 15, 30

fixes = diffvec.read_tracks(ROOT / "examples/data").sort_values(["mmsi", "time"], ignore_index=True).to_crs(32618)
number = fixes.groupby("mmsi").cumcount()
window = ((number % WINDOW) == 0).cumsum()
seconds, metres = fixes.time.diff().dt.total_seconds(), fixes.distance(fixes.shift())
under_way = ((seconds < 300) & (metres > seconds)).groupby(window).transform("sum") == WINDOW
hidden = under_way & (number % WINDOW).between(FIRST, FIRST + HIDDEN - 1)
holes = fixes.set_geometry(fixes.geometry.mask(hidden))
ours, line = (holes.diffvec.recover(every=None, method=method) for method in ("diffvec", "linear"))
errors = [each.distance(fixes)[hidden].groupby(window).mean() for each in (ours, line)]
ranked = (errors[0] / errors[1])[errors[1] > 250].sort_values().index
typical = ranked[len(ranked) // 2]

rows = np.flatnonzero(window == typical)[FIRST - 6 : FIRST + HIDDEN + 6]
gap = rows[5:-5]
figure, ax = plt.subplots(figsize=(8, 4.4), layout="constrained")
origin, end = fixes.get_coordinates().to_numpy()[gap[[0, -1]]] @ [1, 1j]


def km(frame, chosen):
    """Turned so that the gap runs left to right."""
    places = (frame.get_coordinates().to_numpy()[chosen] @ [1, 1j] - origin) * abs(end - origin) / (end - origin) / 1000
    return places.real, places.imag


for *centre, radius in zip(*km(ours, gap[1:-1]), ours.error_radius_m[gap[1:-1]] / 1000, strict=True):
    disc = ax.add_patch(plt.Circle(centre, radius, color="#f9e2d0", zorder=0))
disc.set_label("90% error radius")
ax.plot(*km(fixes, np.setdiff1d(rows, gap[1:-1])), "o", color=OBSERVED, markersize=4, label="observed", zorder=3)
ax.plot(*km(fixes, gap), ".-", color="black", linewidth=1, label="truth, hidden")
ax.plot(*km(line, gap), "--", color="grey", label=f"straight line: {errors[1][typical]:.0f} m off")
ax.plot(*km(ours, gap), ".-", color=RECOVERED, label=f"diffvec: {errors[0][typical]:.0f} m off")
ax.set(xlabel="km", ylabel="km")
ax.set_aspect("equal", adjustable="datalim")
minutes = ours.gap_seconds[gap[1]] / 60
ax.set_title(f"{minutes:.0f} minutes of AIS off Virginia: the median of {len(ranked)} hidden stretches that bend")
figure.legend(loc="outside lower center", ncols=3, frameon=False)
figure.savefig(ROOT / "docs/typical-gap.png", dpi=110)
