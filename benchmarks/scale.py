"""Error on hidden fixes of each `dev` split, at its own size and enlarged.    python -m benchmarks.scale --data DIR"""

import argparse
from pathlib import Path

import pandas as pd
import pyproj

from benchmarks.data import SETS, as_frame, read, windows

GEOD = pyproj.Geod(ellps="WGS84")


def enlarged(table, times):
    """Each track scaled about its first fix, on the same clock."""
    lon, lat = table.groupby("track")[["lon", "lat"]].transform("first").to_numpy().T
    bearing, _, metres = GEOD.inv(lon, lat, table.lon, table.lat)
    lon, lat, _ = GEOD.fwd(lon, lat, bearing, times * metres)
    return table.assign(lon=lon, lat=lat)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data, rows = parser.parse_args().data, []
    for name in SETS:
        table, row = windows(read(data, name, "dev")), {"set": name}
        for times in (1, 20):
            errors = as_frame(enlarged(table, times)).diffvec.evaluate(masking="paper", history=False)
            row[f"x{times} error / linear"] = errors.mae_m["diffvec"] / errors.mae_m["linear"]
            row[f"x{times} inside"] = errors.inside_radius["diffvec"]
        rows.append(row)
    print(pd.DataFrame(rows).to_string(index=False, float_format="%.2f"))


if __name__ == "__main__":
    main()
