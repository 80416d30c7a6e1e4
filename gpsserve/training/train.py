"""A training run from end to end."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from gpsserve.grove.grove import Grove, Preparation
from gpsserve.grove.paths import Path, path_name
from gpsserve.tables.table import Table
from gpsserve.training.dataset import Dataset, read_dataset
from gpsserve.training.design import Design
from gpsserve.training.kernels import on_compiling
from gpsserve.training.measuring.measurer import Measurer
from gpsserve.training.methods.gps_paths import walk_paths
from gpsserve.training.options import Options
from gpsserve.training.partition import partition_rows
from gpsserve.training.problem import pose_problem
from gpsserve.training.progress import Progress
from gpsserve.training.saving import in_raw_units
from gpsserve.training.threads import Threads, working_threads

_WALKING_SHARE = 0.7  # of the progress bar


def train_grove(table: Table, target: Any, options: Options, progress: Progress | None = None) -> Grove:
    progress = progress or Progress()
    progress.update("Preparing the data", 0.0)
    data = read_dataset(table, target, options)
    with working_threads(options.threads) as threads, on_compiling(progress.compiling):
        return _grow(data, options, threads, progress)


def _grow(data: Dataset, options: Options, threads: Threads, progress: Progress) -> Grove:
    binary = data.target.classes is not None
    partition = partition_rows(len(data.rows), data.observed if binary else None, options)
    design = Design(data, partition, options, threads)
    problem = pose_problem(data, partition, design, threads)
    walked, rate = walk_paths(
        problem, options, threads, lambda done: progress.update("Walking the paths", _WALKING_SHARE * done)
    )
    saved = in_raw_units([path.fits[0] for path in walked], problem, design, data.predictors)

    samples = {"learn": {0: partition.learn_rows}, "test": partition.test_rows}
    measurers = {name: Measurer(problem, rows, binary, threads) for name, rows in samples.items() if rows}
    paths: list[Path] = []
    for path, coefficients in zip(walked, saved.paths, strict=True):
        progress.update(
            "Measuring the points", _WALKING_SHARE + (1 - _WALKING_SHARE) * len(paths) / len(walked)
        )
        measures = {name: measurer.measure(path.fits) for name, measurer in measurers.items()}
        paths.append(
            Path(
                name=path_name(path.elasticity),
                elasticity=path.elasticity,
                steps=path.steps,
                coefficients=coefficients,
                measured={name: measured.values for name, measured in measures.items()},
                standard_errors=measures["test"].standard_errors if "test" in measures else {},
            )
        )
    settings = {"folds": len(partition.held_out) - 1.0, "learn_rate": rate}
    return Grove(
        target=data.target,
        family=data.family.name,
        link=data.family.link,
        inputs=saved.inputs,
        terms=saved.terms,
        term_spreads=saved.term_spreads,
        paths=tuple(paths),
        samples={name: measurer.sample for name, measurer in measurers.items()},
        preparation=Preparation(
            data.predictors, design.left_out(problem.scaling.scales), data.dropped_rows, design.filled_values
        ),
        options=_recorded(options, data),
        settings=settings | {f"skew {path_name(path.elasticity)}": path.skew for path in walked},
    )


def _recorded(options: Options, data: Dataset) -> Mapping[str, Any]:
    """Leave out what cannot change the model, so that the same model gives the same bytes."""
    given = {item.name: getattr(options, item.name) for item in fields(options) if item.name != "threads"}
    return given | {"weight": data.weight_name}
