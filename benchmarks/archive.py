"""MarineCadastre CSV to GeoParquet at 5 and 50 million rows.    python -m benchmarks.archive --data DIR

Needs about 15 GB of disk under --scratch.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROWS = 5_000_000


def write_copies(data, folder, copies):
    """Each copy has its own ids, day and longitudes, so that no copy is another's history."""
    import pandas as pd
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.csv

    from benchmarks.data import read

    table = read(data, "vessel_us", "train")[:ROWS].sort_values("time", kind="stable")
    for copy in range(copies):
        times = pa.array((table.time + pd.Timedelta(days=copy)).dt.tz_localize(None).dt.as_unit("s")).cast(pa.string())
        name = pc.binary_join_element_wise("VESSEL ", pa.array(table.track).cast(pa.string()), "")
        columns = {
            "MMSI": table.track + 200_000_000 + 100_000 * copy,
            "BaseDateTime": pc.replace_substring(times, " ", "T"),
        }
        columns |= {"LAT": table.lat, "LON": ((table.lon + 180 + 7 * copy) % 360 - 180).round(5)}
        columns |= {
            "SOG": table.sog.fillna(102.3),
            "COG": table.cog.fillna(360),
            "Heading": table.cog.fillna(511).round(),
        }
        columns |= {"VesselName": name, "IMO": pa.repeat("IMO0000000", ROWS), "CallSign": pa.repeat("WDA1234", ROWS)}
        columns |= {
            column: table.track % 90 for column in ("VesselType", "Status", "Length", "Width", "Draft", "Cargo")
        }
        columns |= {"TransceiverClass": pa.repeat("A", ROWS)}
        options = pyarrow.csv.WriteOptions(quoting_style="none")
        pyarrow.csv.write_csv(pa.table(columns), f"{folder}/AIS_{copy}.csv", options)


def measure(label, *command):
    """In a process of its own, so that its peak memory is its own."""
    started, process = time.perf_counter(), subprocess.Popen([sys.executable, *map(str, command)])
    _, status, usage = os.wait4(process.pid, 0)
    print(f"{label}: {time.perf_counter() - started:.1f} s, peak {usage.ru_maxrss / 2**20:.2f} GB\n", flush=True)
    if status:
        sys.exit(f"{label} failed")


WRITE = """import pathlib, sys
from benchmarks.archive import write_copies
write_copies(pathlib.Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))"""
PYOGRIO = """import sys, time, geopandas
frame = geopandas.read_parquet(sys.argv[1])
started = time.perf_counter()
frame.to_file(sys.argv[2], use_arrow=True)
print(f"pyogrio wrote {len(frame):,} points in {time.perf_counter() - started:.1f} s")"""
MILLION = """import pathlib, sys
from benchmarks.data import as_frame, read
import numpy
table = read(pathlib.Path(sys.argv[1]), "vessel_us", "train")[:1_000_000].copy()
as_frame(table, numpy.random.default_rng(0).random(len(table)) < 0.1).diffvec.recover()"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--copies", type=int, default=10)
    parser.add_argument("--scratch", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.scratch) as scratch:
        (csv := Path(scratch, "csv")).mkdir()
        subprocess.run([sys.executable, "-c", WRITE, args.data, csv, str(args.copies)], check=True)
        recover, one = ("-m", "diffvec", "recover"), csv / "AIS_0.csv"
        measure("A million rows in memory, a tenth missing", "-c", MILLION, args.data)
        measure("5 million rows to GeoParquet", *recover, one, "-o", f"{scratch}/one.parquet")
        measure("5 million rows to GeoPackage", *recover, one, "-o", f"{scratch}/one.gpkg")
        measure("The same points through pyogrio", "-c", PYOGRIO, f"{scratch}/one.parquet", f"{scratch}/plain.gpkg")
        if args.copies > 1:
            measure(f"{5 * args.copies} million rows to GeoParquet", *recover, csv, "-o", f"{scratch}/all.parquet")


if __name__ == "__main__":
    main()
