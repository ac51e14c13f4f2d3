"""What fine-tuning gains on a set that the base model never saw.    python -m benchmarks.finetune --data DIR"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.data import SETS, as_frame, read

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", type=Path, required=True)
parser.add_argument("--left-out", default="road_porto", choices=SETS)
parser.add_argument("--base", default="2min", help="training time for the base model")
parser.add_argument("--budget", default="1min", help="time for fine-tuning")
args = parser.parse_args()

with tempfile.TemporaryDirectory() as folder:
    for name in set(SETS) - {args.left_out}:
        Path(folder, name).symlink_to((args.data / name).resolve())
    base = Path(folder, "base.safetensors")
    subprocess.run(
        [sys.executable, "-m", "diffvec", "train", "--data", folder, "-o", base, "--budget", args.base], check=True
    )
    known, unseen = (as_frame(read(args.data, args.left_out, split)) for split in ("train", "dev"))
    tuned = known.diffvec.finetune(model=base, budget=args.budget)
    print(tuned.report)
    for label, model in (("Before", base), ("After", tuned)):
        print(label, unseen.diffvec.evaluate(masking="paper", history=known, model=model).round(2), sep="\n")
