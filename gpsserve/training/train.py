"""A training run from end to end."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpsserve.arrays import Ints
from gpsserve.grove.grove import Grove, Preparation
from gpsserve.grove.paths import BLEND, Coefficients, path_name
from gpsserve.grove.subsets import notable_paths
from gpsserve.training import bootstrap
from gpsserve.training.draft import Draft, NewPath, mean_model
from gpsserve.training.kernels import on_compiling
from gpsserve.training.measuring.measurer import Measurer
from gpsserve.training.methods.gps_paths import Walk, WalkedPath
from gpsserve.training.options import Options
from gpsserve.training.penalties import column_rules
from gpsserve.training.preparation.prepared import Prepared, prepare
from gpsserve.training.problem import Problem, pose_problem
from gpsserve.training.progress import Progress
from gpsserve.training.recording import command_line, recorded_options
from gpsserve.training.saving import in_raw_units, with_terms
from gpsserve.training.sources import Sources
from gpsserve.training.threads import working_threads

_REFIT = "refit-ridge"
_RIDGE = 2.0


class Trained(NamedTuple):
    grove: Grove
    out_of_fold: dict[str, NDArray[Any]] | None  # the columns for `--save-oob`


def train_grove(sources: Sources, target: Any, options: Options, progress: Progress | None = None) -> Trained:
    progress = progress or Progress()
    progress.update("Preparing the data", 0.0)
    with working_threads(options.threads), on_compiling(progress.compiling):
        data = prepare(sources, target, options)
        return _Run(data, options, progress).grow(command_line(sources.words, data, options))


class _Run:
    def __init__(self, data: Prepared, options: Options, progress: Progress) -> None:
        self._data, self._options, self._progress = data, options, progress
        self._problem = pose_problem(data, options)
        self._rules = column_rules(data.design, self._problem, options)
        self._walk = Walk(self._problem, self._rules, options)
        self._walked: dict[str, WalkedPath] = {}

    def grow(self, command: tuple[str, ...]) -> Trained:
        options, draft = self._options, self._start_draft(command)
        paths = self._walk.paths(options.elasticity, self._stage("Walking the paths"))
        self._add(draft, {path_name(path.elasticity): path for path in paths})
        bests = [draft.models(draft.best(name)) for name in self._walked]
        first_stage = draft.best()
        if options.refit:
            chosen = [model.terms for model in draft.models(first_stage)]
            [refit] = self._walk.paths([_RIDGE], self._stage("Refitting"), chosen)
            self._add(draft, {_REFIT: refit})
        # A mean of models would break a limit that each of them keeps.
        if len(bests) > 1 and not options.max_predictors and options.max_correlation in (None, 1):
            draft.add_paths([NewPath(BLEND, None, 0, list(map(mean_model, zip(*bests, strict=True))))])
        if options.bootstrap:
            self._bootstrap(draft, options.bootstrap, first_stage.path.name, first_stage.index)
        out_of_fold = draft.out_of_fold(draft.best()) if options.save_oob else None
        skews = {f"skew {name}": path.skew for name, path in self._walked.items()}
        grove = replace(
            draft.grove,
            paths=notable_paths(draft.grove) if options.brief else draft.grove.paths,
            settings={"learn_rate": self._walk.rate, **skews},
        )
        return Trained(with_terms(grove, self._problem, self._data), out_of_fold)

    def _stage(self, name: str) -> Callable[[float], None]:
        return lambda done: self._progress.update(name, done)

    def _add(self, draft: Draft, paths: dict[str, WalkedPath]) -> None:
        self._progress.update("Measuring the points", 0.0)
        self._walked |= paths
        draft.add_paths(
            [NewPath(name, path.elasticity, path.steps, path.fits) for name, path in paths.items()]
        )

    def _start_draft(self, command: tuple[str, ...]) -> Draft:
        data, problem, design = self._data, self._problem, self._data.design
        measurer = Measurer(problem, data.target.classes is not None)
        left_out = design.left_out(problem.scaling.scales)
        grove = Grove(
            target=data.target,
            family=data.family.name,
            link=data.family.link,
            metric_kind="binary" if data.target.classes else "squared",
            inputs=(),
            terms=(),
            term_means=np.empty(0),
            term_spreads=np.empty(0),
            paths=(),
            samples=measurer.samples,
            preparation=Preparation(
                design.predictors, left_out, data.dropped_rows, design.filled_values, data.gaps
            ),
            options=recorded_options(data, self._options),
            settings={},
            fold_rows=problem.partition.fold_rows,
            command=command,
            missing_codes=data.missing_codes,
        )
        return Draft(grove, problem, measurer, self._options.save_folds)

    def _bootstrap(self, draft: Draft, cycles: int, first_path: str, first_index: int) -> None:
        """Bound the optimal point, and the end of its path. Each resample repeats any first stage."""
        options, problem, optimal = self._options, self._problem, draft.best()

        def walk_resamples(resampled: Problem, done: float) -> list[Coefficients]:
            walk = Walk(resampled, self._rules, options, self._walk.rate)

            def follow(name: str, allowed: list[Ints] | None) -> list[Coefficients]:
                like = self._walked[name]
                [path] = walk.paths(
                    [like.elasticity], lambda _: self._stage("Resampling")(done), allowed, like
                )
                return path.fits

            fits = follow(first_path, None)
            if optimal.path.name == _REFIT:
                fits = follow(_REFIT, [points.at(first_index)[0] for points in fits])
            return [in_raw_units(points, problem) for points in fits]

        resamples = bootstrap.resampled_fits(problem, cycles, options.seed, walk_resamples)
        for index in {optimal.index, options.points - 1}:
            bounds = bootstrap.bounds(
                resamples, index, optimal.path.coefficients.at(index)[0], options.confidence
            )
            draft.add_details(optimal.path.name, {index + 1: {"bootstrap": bounds}})
