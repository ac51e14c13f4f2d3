"""A folder of GPX files to one GeoPackage.

    python examples/walks.py [FOLDER] [-o walks.gpkg]

With no folder, it simulates some walks.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import diffvec

ROUTE = np.array([0, 200, 200 + 120j, 330 + 160j, 330 + 320j, 120 + 360j])  # metres east and north


def simulate_walks(folder: Path) -> Path:
    """Eight days of one route, each of which loses its signal for two minutes."""
    rng, corners = np.random.default_rng(0), np.r_[0, np.cumsum(abs(np.diff(ROUTE)))]
    for day in range(8):
        pace = rng.uniform(1.2, 1.5)
        seconds = np.arange(0, int(corners[-1] / pace), 2)
        drift = rng.normal(0, 0.2, (len(seconds), 2)).cumsum(0) @ [1, 1j]
        places = np.interp(pace * seconds, corners, ROUTE) + drift
        times = np.datetime64("2024-05-01T08:00:00") + 86_400 * day + seconds
        heard = abs(seconds - (130 + 45 * day)) > 60
        points = "".join(
            f'<trkpt lat="{55.68 + place.imag / 111_300:.7f}" lon="{12.57 + place.real / 62_900:.7f}">'
            f"<time>{time}Z</time></trkpt>"
            for place, time in zip(places[heard], times[heard], strict=True)
        )
        header = '<gpx version="1.1" creator="simulation" xmlns="http://www.topografix.com/GPX/1/1">'
        (folder / f"day{day + 1}.gpx").write_text(f"{header}<trk><trkseg>{points}</trkseg></trk></gpx>")
    return folder


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("folder", nargs="?")
parser.add_argument("-o", "--output", default="walks.gpkg")
parser.add_argument("--overwrite", action="store_true")
args = parser.parse_args()

with tempfile.TemporaryDirectory() as scratch:
    if not args.folder:
        print("No folder was given, so these walks are simulated.")
    walks = diffvec.read_tracks(args.folder or simulate_walks(Path(scratch)))

filled = walks.diffvec.recover()
filled.diffvec.to_geopackage(args.output, overwrite=args.overwrite)
print(f"Read {len(walks):,} rows, recovered {filled.recovered.sum():,} points, and wrote {args.output}.")
print(filled.groupby("recovery_method").error_radius_m.median().round(1).to_string())
