"""A batch of AIS files to one GeoPackage.

    python examples/vessels.py [FILE OR FOLDER ...] [-o vessels.gpkg]

With no files, it uses the Virginia sample. For more than fits in memory, use `diffvec recover` instead.
"""

import argparse
from pathlib import Path

import diffvec

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("inputs", nargs="*", default=[Path(__file__).parent / "data"])
parser.add_argument("-o", "--output", default="vessels.gpkg")
parser.add_argument("--overwrite", action="store_true")
args = parser.parse_args()

fixes = diffvec.read_tracks(args.inputs)
filled = fixes.diffvec.recover()
filled.diffvec.to_geopackage(args.output, overwrite=args.overwrite)

print(f"Read {len(fixes):,} rows, recovered {filled.recovered.sum():,} points, and wrote {args.output}.")
print("Gaps left:", fixes.diffvec.gaps().reason.value_counts().to_dict())
print("Errors on fixes hidden from these same tracks:", fixes.diffvec.evaluate().round(2), sep="\n")
