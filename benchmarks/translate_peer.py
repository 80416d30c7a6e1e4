"""m2cgen in an environment of its own, and the numeric models on which it is compared."""

import subprocess
import venv
from pathlib import Path

import numpy as np

from gpsserve.model.inputs import NumberInput, Target
from gpsserve.model.model import Model, Origin
from gpsserve.model.terms import NumberValue

HOME = Path(__file__).parents[1] / ".benchmark-peers" / "m2cgen"


def peer_python() -> Path:
    python, installed = HOME / "bin" / "python", HOME / "installed"
    if not installed.exists():
        venv.create(HOME, clear=True, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "m2cgen", "scikit-learn"], check=True)
        installed.touch()
    return python


def numeric_model(size: int) -> Model:
    """Give a model with one plain term for each of the inputs x0, x1 and so on."""
    random = np.random.default_rng(size)
    inputs = tuple(NumberInput(f"x{n}", fill) for n, fill in enumerate(random.normal(size=size).tolist()))
    return Model(
        target=Target("y"),
        link="identity",
        inputs=inputs,
        terms=tuple((NumberValue(item.name),) for item in inputs),
        coefficients=tuple(random.normal(size=size).tolist()),
        constant=0.5,
        origin=Origin(None, "normal", "lasso", 1.0, 1, {"learn": 1}, {"learn": {}}),
    )
