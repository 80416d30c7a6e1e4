"""A job that is too large is refused with an estimate and advice, and one that fits is not."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse

import gpsserve
from gpsserve import DataError
from gpsserve.training.memory import files, job
from gpsserve.training.memory.machine import room_in_groups
from tests.support.caps import needs_caps
from tests.support.needs import ROOT
from tests.training.problems import simulated


@pytest.fixture
def allow(monkeypatch):
    def set_room(count):
        for module in (files, job):
            monkeypatch.setattr(module, "available_memory", lambda with_swap: count)
            monkeypatch.setattr(module, "NEGLIGIBLE_BYTES", 0)

    return set_room


def words(rows=2000, columns=50_000):
    rng = np.random.default_rng(0)
    return sparse.random_array((rows, columns), density=40 / columns, format="csr", rng=rng), rng.normal(
        size=rows
    )


def zips(rows=3000):
    frame = pd.DataFrame({"x": np.arange(rows) % 7, "zip": [f"z{row % 300}" for row in range(rows)]})
    return frame, np.sin(np.arange(rows))


JOBS = {
    "tall": (lambda: simulated(0, 40_000, 40), {"points": 10}, "--scheduler local"),
    "binary": (lambda: simulated(0, 20_000, 5, binary=True), {"points": 30}, "--scheduler local"),
    "sparse": (words, {"steps": 20}, "--elasticity 1"),
    "folds": (lambda: simulated(0, 300, 5), {"folds": 100}, "fewer --folds"),
    "points": (lambda: simulated(0, 300, 5), {"points": 3000}, "fewer --points"),
    "resamples": (lambda: simulated(0, 30_000, 3), {"bootstrap": 50, "points": 5}, "no --bootstrap"),
    "levels": (zips, {"steps": 20}, "--exclude 'zip', which makes 300 terms"),
}


@pytest.mark.parametrize("name", JOBS)
def test_a_job_runs_in_the_memory_of_its_peak_and_is_refused_in_a_sixth_of_it(allow, name):
    make, options, advice = JOBS[name]
    data = make()
    gpsserve.train(*data, **options)  # compiling takes memory too
    tracemalloc.start()
    try:
        gpsserve.train(*data, **options, threads=1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    allow(peak)
    gpsserve.train(*data, **options)
    allow(peak // 6)
    with pytest.raises(DataError, match=r"needs at least \d+ MiB more memory.* is available") as refused:
        gpsserve.train(*data, **options)
    assert advice in str(refused.value)
    assert name != "sparse" or "--scheduler" not in str(refused.value)


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.parquet", "a.dta", "folder"])
def test_a_file_is_refused_before_it_is_read(tmp_path, allow, monkeypatch, name):
    frame = pd.DataFrame(np.arange(400_000).reshape(-1, 10) % 7).add_prefix("x")
    (tmp_path / "folder").mkdir()
    for path in [tmp_path / name] if "." in name else [tmp_path / name / f"{part}.parquet" for part in "ab"]:
        write = {".parquet": frame.to_parquet, ".dta": frame.to_stata}.get(path.suffix, frame.to_csv)
        write(path, **{"write_index" if path.suffix == ".dta" else "index": False})
    allow(2 << 20)
    monkeypatch.setattr("gpsserve.training.sources.open_table", None)
    with pytest.raises(
        DataError, match=rf"Reading '.*{name}' for training needs at least \d+ MiB.*--scheduler local"
    ):
        gpsserve.train(tmp_path / name, "x0")


def test_a_long_text_file_that_just_fails_to_fit_is_refused(tmp_path, allow):
    """Its text, its cells' offsets and its numbers alone take 8, 32 and 16 MB, and its rows' places 64."""
    (path := tmp_path / "a.csv").write_text("x,y\n" + "1,2\n2,5\n" * 1_000_000)
    allow(100 << 20)
    with pytest.raises(DataError, match="Reading"):
        gpsserve.train(path, "y")


def test_a_file_whose_start_is_unlike_its_rest_is_not_refused(tmp_path, allow):
    """Judged by its first blocks, it would have four times the rows."""
    (path := tmp_path / "a.csv").write_text(
        "x,y,z\n" + "1,2,\n2,5,\n" * 400_000 + f"3,3,{'z' * 996}\n" * 12_000
    )
    allow(100 << 20)
    assert gpsserve.train(path, "y", predictors="x", points=2, elasticity=1, no_test=True).select().size == 1


@needs_caps
def test_the_command_obeys_a_limit_on_address_space(tmp_path):
    zeros = pa.table({f"x{column}": np.zeros(1_000_000) for column in range(4)})
    with pq.ParquetWriter(tmp_path / "a.parquet", zeros.schema) as writer:
        for _ in range(20):
            writer.write_table(zeros)
    script = (
        "import sys, pyarrow.parquet, pyarrow.compute; from tests.support.caps import cap_memory; "
        "from gpsserve.cli.main import main; cap_memory(1 << 30); main(sys.argv[1:])"
    )
    command = [sys.executable, "-c", script, "train", tmp_path / "a.parquet", "--target", "x0"]
    done = subprocess.run([*command, "-o", tmp_path / "a.grv"], capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 2
    assert "needs at least 1.5 GiB more memory" in done.stderr


@pytest.mark.parametrize(
    ("line", "folder", "names"),
    [
        ("0::/pod/job", "", ["memory.max", "memory.current", "inactive_file"]),
        (
            "4:memory:/pod/job",
            "memory",
            ["memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"],
        ),
    ],
)
def test_a_container_leaves_its_limit_less_what_is_not_cache(tmp_path, line, folder, names):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(f"5:cpu,cpuacct:/other\n{line}\n")
    for group, limit in [("pod", "1000"), ("pod/job", "max")]:
        (place := tmp_path / "sys/fs/cgroup" / folder / group).mkdir(parents=True)
        (place / names[0]).write_text(f"{limit}\n")
        (place / names[1]).write_text("700\n")
        (place / "memory.stat").write_text(f"anon 500\n{names[2]} 200\n")
    assert list(room_in_groups(tmp_path)) == [500]
    assert not list(room_in_groups(tmp_path / "elsewhere"))
