"""The training columns: which term each is, and their values laid out for the engine."""

from collections.abc import Sequence

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.errors import DataError, OptionError, listed, quoted
from gpsserve.model.evaluation import TermEvaluator
from gpsserve.model.inputs import Input, NumberInput
from gpsserve.model.terms import Comparison, NumberValue, Term
from gpsserve.training.preparation.dataset import Dataset
from gpsserve.training.matrices.standardizing import Scaling, Standardizer, gather
from gpsserve.training.options import Options
from gpsserve.training.partition import Partition
from gpsserve.training.preparation.quantiles import quantiles
from gpsserve.training.terms.plain import propose_plain_terms
from gpsserve.training.threads import Threads, spans

_VALUES_A_TASK = 1 << 18
_FEWEST_COLUMNS_A_TASK = 16


class Design:
    """Complete numbers come first, and are their own terms: they are read in place, and get an input and a
    median only once a path uses them, since there may be a million. The other predictors' terms follow."""

    def __init__(self, data: Dataset, partition: Partition, options: Options, threads: Threads) -> None:
        self._data = data
        self._threads = threads
        self._filled = options.missing != "drop"
        self._learn = np.flatnonzero(partition.is_learn)
        prepared = data.predictors.has_gaps | bool(options.cap)
        self._complete = data.predictors.in_name_order(~prepared)
        self._plain = propose_plain_terms(data, data.predictors.in_name_order(prepared), self._learn, options)
        self.column_count = len(self._complete) + len(self._plain.terms)
        self.filled_values = self._plain.filled_values

    def lay_out(self, standardizer: Standardizer, out: Floats) -> Scaling:
        data, plain, first_plain = self._data, self._plain, len(self._complete)
        numbers = np.array(plain.numbers, np.float64).reshape(-1, len(data.rows))
        levels = np.array(plain.levels, np.int32).reshape(-1, len(data.rows))
        input_rows = {item.name: row for row, item in enumerate(plain.inputs)}

        def lay_out_span(columns: slice) -> Scaling:
            if columns.start < first_plain:
                return standardizer.lay_out(
                    data.predictors.numbers, self._complete[columns], data.rows, out[columns]
                )
            terms = plain.terms[columns.start - first_plain : columns.stop - first_plain]
            read = np.unique([input_rows[factor.input] for term in terms for factor in term])
            is_number = read < len(numbers)
            evaluator = TermEvaluator([plain.inputs[row] for row in read], terms)
            values = evaluator.evaluate(numbers[read[is_number]], levels[read[~is_number] - len(numbers)])
            return standardizer.lay_out(
                values, np.arange(len(terms)), np.arange(len(data.rows)), out[columns]
            )

        if not self.column_count:
            raise self._nothing_varies(np.zeros(0))
        tasks = self._spans(0, first_plain) + self._spans(first_plain, self.column_count)
        parts = self._threads.map(lay_out_span, tasks)
        scaling = Scaling(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))
        for column in np.flatnonzero(~np.isfinite(scaling.spreads).all(axis=0)).tolist():
            raise too_large(self.term(column)[0].input)
        if not scaling.scales.any():
            raise self._nothing_varies(scaling.scales)
        return scaling

    def term(self, column: int) -> Term:
        if column < len(self._complete):
            return (NumberValue(self._data.predictors.number_names[self._complete[column]]),)
        return self._plain.terms[column - len(self._complete)]

    def columns_of(self, items: Sequence[str], option: str, with_flags: bool = True) -> Ints:
        """Give the columns of the predictors that an option lists, with or without their missing flags."""
        predictors = self._data.predictors
        names = set(predictors.lists.names(items))
        if not names:
            return np.empty(0, np.intp)
        terms = [(column, self.term(column)[0]) for column in range(self.column_count)]
        found = [(column, factor) for column, factor in terms if factor.input in names]
        usable = {factor.input for _, factor in found}
        for item in items:
            if usable.isdisjoint(predictors.lists.names([item])):
                raise OptionError(
                    f"{option} names {quoted(item)}, which is not a usable predictor. "
                    "Check --predictors and --exclude, or take it out."
                )
        return np.array(
            [column for column, factor in found if with_flags or not isinstance(factor, Comparison)]
        )

    def inputs(self, columns: Ints) -> list[Input]:
        """Give the inputs that these columns read."""
        data = self._data
        numbers = self._complete[columns[columns < len(self._complete)]]
        fills = self._medians(numbers) if self._filled else [None] * len(numbers)
        complete = [
            NumberInput(data.predictors.number_names[j], fill)
            for j, fill in zip(numbers.tolist(), fills, strict=True)
        ]
        plain_columns = columns[columns >= len(self._complete)].tolist()
        read = {factor.input for column in plain_columns for factor in self.term(column)}
        return [*complete, *(item for item in self._plain.inputs if item.name in read)]

    def left_out(self, scales: Floats) -> dict[str, str]:
        """Name the predictors that no path can use, with the reasons."""
        first_plain = len(self._complete)
        varying = {
            term[0].input
            for term, scale in zip(self._plain.terms, scales[first_plain:], strict=True)
            if scale
        }
        constant = [
            self.term(column)[0].input for column in np.flatnonzero(scales[:first_plain] == 0).tolist()
        ]
        constant += [item.name for item in self._plain.inputs if item.name not in varying]
        return (
            self._data.predictors.left_out
            | dict.fromkeys(self._plain.empty, "empty")
            | dict.fromkeys(constant, "constant")
        )

    def _medians(self, numbers: Ints) -> list[float]:
        rows, weights = self._data.rows[self._learn], self._data.weights[self._learn]

        def span_medians(columns: slice) -> Floats:
            values = np.empty((columns.stop - columns.start, len(rows)))
            gather(
                self._data.predictors.numbers,
                numbers[columns],
                rows,
                np.arange(len(rows)),
                np.zeros(len(values)),
                values,
            )
            return quantiles(values, weights, [0.5])[0]

        return [
            m for part in self._threads.map(span_medians, self._spans(0, len(numbers))) for m in part.tolist()
        ]

    def _spans(self, start: int, stop: int) -> list[slice]:
        return spans(start, stop, max(_FEWEST_COLUMNS_A_TASK, _VALUES_A_TASK // len(self._data.rows)))

    def _nothing_varies(self, scales: Floats) -> DataError:
        reasons = listed(f"{name}: {reason}" for name, reason in self.left_out(scales).items())
        return DataError(
            f"No predictor can be used ({reasons}). A model needs one that varies on the learn rows."
        )


def too_large(name: str) -> DataError:
    return DataError(
        f"Column {quoted(name)} has values too large to square. Rescale it, or blank such values."
    )
