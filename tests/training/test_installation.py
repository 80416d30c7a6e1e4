"""Training where it is short of a folder to write to or of memory, and on data with nothing to learn."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import gpsserve
from tests.support.caps import needs_caps
from tests.support.needs import ROOT


def run_python(code, folder=ROOT, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    outcome = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env=environment | variables, capture_output=True, text=True
    )
    assert outcome.returncode == 0, outcome.stderr
    return outcome.stdout.split()


@pytest.fixture
def read_only(tmp_path):
    """A file in the place of each cache folder stops even root, whom permissions do not."""
    shutil.copytree(ROOT / "gpsserve", tmp_path / "gpsserve", ignore=shutil.ignore_patterns("__pycache__"))
    for module in list(tmp_path.rglob("__init__.py")):
        (module.parent / "__pycache__").touch()
    return tmp_path


def test_training_needs_no_folder_for_its_compiled_code(read_only):
    rows = [[1.0, 2.0], [2.0, 1.0], [3.0, 5.0], [4.0, 3.0], [5.0, 9.0]]
    call = f"gpsserve.train({rows}, [1, 2, 4, 4, 7], no_test=True, elasticity=[1]).select().constant"
    nowhere = str(read_only / "gpsserve/__pycache__/home")
    code = f"import gpsserve; print(gpsserve.__file__, {call})"
    package, constant = run_python(code, read_only, HOME=nowhere, XDG_CACHE_HOME=nowhere)
    assert package.startswith(str(read_only))
    expected = gpsserve.train(rows, [1, 2, 4, 4, 7], no_test=True, elasticity=[1]).select().constant
    assert float(constant) == expected
    assert not list(read_only.rglob("*.nbi"))


def test_a_read_only_install_keeps_compiled_code_in_the_users_cache(read_only):
    (read_only / "gpsserve/probe.py").write_text(
        "from gpsserve.training.kernels import kernel\n@kernel\ndef twice(x):\n    return 2 * x\n"
    )
    code = "from gpsserve.probe import twice; print(twice(2), len(twice.stats.cache_hits))"
    home = {"HOME": str(read_only / "home"), "XDG_CACHE_HOME": str(read_only / "home")}
    assert [run_python(code, read_only, **home) for _ in range(2)] == [["4", "0"], ["4", "1"]]


WIDE = """
import numpy as np, gpsserve
from tests.support.caps import cap_memory

x = np.random.default_rng(0).normal(size=(60, 50_000))
options = dict(folds=3, threads=2, elasticity=[1, 2])
for y in (x[:, 7], x[:, 7] > 0):  # compiles first, which the cap is not for
    gpsserve.train(x[:, :2000], y, **options)
cap_memory(1 << 30)
for y in (x[:, 7], x[:, 7] > 0):
    print(*gpsserve.train(x, y, **options).select(size=1).inputs)
"""


@needs_caps
def test_wide_data_needs_no_square_matrix():
    """One of 50,000 x 50,000 would take 10 GB even in single precision."""
    assert run_python(WIDE) == ["X8", "X8"]


@pytest.mark.parametrize(
    ("target", "weight", "message"),
    [
        ([5, 5, 5], None, "'5' in every row"),
        ([np.nan] * 3, None, "no value"),
        ([1, 2, 4], [1, -1, 1], "-1 at row 2"),
        ([1, 2, 4], [0, 0, 0], "weight"),
    ],
)
def test_a_target_or_weights_that_allow_no_fit_get_a_message(target, weight, message):
    with pytest.raises(gpsserve.GpsserveError, match=message):
        gpsserve.train([[1.0], [2.0], [3.0]], target, weight=weight)
