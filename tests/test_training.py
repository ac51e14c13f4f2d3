import subprocess
import sys

import pandas as pd
import pytest

import diffvec
from diffvec.cli import main
from diffvec.training import loop, recipes


@pytest.fixture
def train(virginia, tmp_path, monkeypatch):
    """A tiny run, whose weights are thrown away."""
    (tmp_path / "bay").mkdir()
    columns = {"track": virginia.mmsi.astype(int), "t": virginia.time.dt.as_unit("s").astype(int)}
    columns |= {f"{axis}_e6": (virginia[axis] * 1e6).round().astype(int) for axis in ("lon", "lat")}
    pd.DataFrame(columns).to_parquet(tmp_path / "bay/train.parquet")
    (tmp_path / "bay/dev.parquet").write_text("never opened")
    monkeypatch.setattr(recipes, "plan_for", lambda _, rounds, seed: loop.Plan(rounds, 12, 64, 1, 20_000, seed=seed))
    return lambda name, *more: main(
        ["train", "--data", str(tmp_path), "-o", str(tmp_path / name), "--rounds", "2", *more]
    )


def weights_of(path):
    return diffvec.load_model(path).label.split("@")[1]


def test_training_is_seeded(train, tmp_path):
    assert train("a") == train("b") == train("c", "--seed", "1") == 0
    assert weights_of(tmp_path / "a") == weights_of(tmp_path / "b") != weights_of(tmp_path / "c")


def test_training_carries_on_from_a_saved_model(train, tmp_path):
    assert train("a") == train("b", "--model", str(tmp_path / "a")) == 0
    first, further = (diffvec.load_model(tmp_path / name).report for name in "ab")
    assert further["examples"] == 2 * first["examples"]
    assert further["validation_error"] < first["validation_error"]


def test_a_stopped_run_carries_on(train, tmp_path, monkeypatch):
    write, rounds = loop.write_checkpoint, []

    def stop_after_first(path, network, optimiser, state):
        write(path, network, optimiser, state)
        rounds.append(state.round)
        if len(rounds) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "write_checkpoint", stop_after_first)
    assert train("a") == 130 and train("a") == 0
    assert rounds == [1, 2] and not (tmp_path / "a.checkpoint").exists()


def test_training_needs_no_geospatial_library():
    code = "import sys, diffvec.training.recipes; print({'geopandas', 'shapely', 'pyproj'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
