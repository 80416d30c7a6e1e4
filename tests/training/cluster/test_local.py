"""`--scheduler local`, in a process of its own."""

import signal
import subprocess
import sys
import time

import psutil
import pytest
from distributed import Client

from tests.support.needs import ROOT

UNGUARDED = """
import sys
import gpsserve

print("started")
here = gpsserve.train(sys.argv[1], "loss", predictors="age,city", elasticity=1)
assert not {"dask", "distributed"} & sys.modules.keys()
there = gpsserve.train(sys.argv[1], "loss", predictors="age,city", elasticity=1, scheduler="local", threads=1)
print(here.select().fingerprint == there.select().fingerprint)
"""


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    return scratch


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def test_an_unguarded_script_runs_once_and_leaves_nothing(folder, tmp_path, scratch):
    (script := tmp_path / "script.py").write_text(UNGUARDED)
    done = subprocess.run([sys.executable, script, folder], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("started\nTrue\n", "")
    assert not list(scratch.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_it_is_private_and_cleans_up_after_ctrl_c(folder, tmp_path, scratch):
    command = [sys.executable, "-m", "gpsserve", "train", folder, "--target", "status", "--predictors", "age"]
    command += ["--bootstrap", "10000", "--scheduler", "local", "--threads", "1", "-o", tmp_path / "a.grv"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        try:
            driver = psutil.Process(run.pid)
            scheduler = eventually(lambda: [own.raddr for own in driver.net_connections() if own.raddr])[0]
            helpers = driver.children(recursive=True)
            ends = [own for process in (driver, *helpers) for own in process.net_connections()]
            assert {own.laddr.ip for own in ends} == {"127.0.0.1"}
            assert [path.stat().st_mode & 0o777 for path in scratch.iterdir()] == [0o700]
            with pytest.raises(OSError):  # it has no keys
                Client(f"tcp://127.0.0.1:{scheduler.port}", timeout=0.5, set_as_default=False)
        finally:
            run.send_signal(signal.SIGINT)
        assert run.wait() == 130
    eventually(lambda: not any(map(is_alive, helpers)))
    assert not list(scratch.iterdir())


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
