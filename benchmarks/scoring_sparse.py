"""Time the scoring of word counts, beside SciPy's bare product and scikit-learn's svmlight reader.

    python benchmarks/scoring_sparse.py [--rows 50000] [--terms 20000]

The matrix has a million columns and 100 words a row, and the model uses the commonest words.
Run it on an idle machine.
"""

import argparse
import tempfile
import timeit
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import gpsserve
from gpsserve.grove.file import load_grove, save_grove
from gpsserve.grove.paths import Coefficients
from gpsserve.model.inputs import NumberInput
from gpsserve.model.names import NumberedNames
from gpsserve.model.terms import NumberValue
from gpsserve.serving.local import local_server

COLUMNS, WORDS_A_ROW = 1_000_000, 100


def word_counts(rows: int) -> sparse.csr_matrix:
    """A word's frequency is inverse to its rank."""
    ranks = np.exp(np.random.default_rng(0).uniform(0, np.log(COLUMNS), rows * WORDS_A_ROW))
    starts = np.arange(rows + 1) * WORDS_A_ROW
    counts = sparse.csr_matrix((np.ones(len(ranks)), ranks.astype(np.int32) - 1, starts), (rows, COLUMNS))
    counts.sum_duplicates()
    return counts


def save_model(path: Path, slopes: np.ndarray) -> None:
    """Put these coefficients in the place of a small trained model's."""
    gpsserve.train(np.eye(20), np.arange(20.0), elasticity=[2]).select().save(path)
    grove, names, count = load_grove(path), NumberedNames("X", range(1, COLUMNS + 1)), len(slopes)
    coefficients = Coefficients(np.zeros(1), np.array([0, count]), np.arange(count), slopes)
    wide = replace(
        grove,
        inputs=tuple(NumberInput(name, 0.0) for name in names[:count]),
        terms=tuple((NumberValue(name),) for name in names[:count]),
        term_means=np.zeros(count),
        term_spreads=np.ones(count),
        paths=(replace(grove.paths[0], coefficients=coefficients, details={}),),
        preparation=replace(grove.preparation, predictors=names),
    )
    save_grove(wide, path)


def compare(work: str, ours: Callable[[], Any], peer: Callable[[], Any]) -> None:
    np.testing.assert_allclose(ours(), peer(), atol=1e-9)
    own, theirs = (min(timeit.repeat(call, number=1, repeat=3)) for call in (ours, peer))
    print(f"{work:<28}{own:12.4f}{theirs:12.5f}{own / theirs:16.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--terms", type=int, default=20_000)
    arguments = parser.parse_args()
    matrix, slopes = word_counts(arguments.rows), np.zeros(COLUMNS)
    slopes[: arguments.terms] = np.random.default_rng(1).normal(size=arguments.terms)
    tenth = matrix[: arguments.rows // 10]
    print(f"{'':<28}{'gpsserve s':>12}{'peer s':>12}{'time / peer':>16}")
    with tempfile.TemporaryDirectory() as name:
        grove, file = Path(name, "words.grv"), Path(name, "words.svm")
        save_model(grove, slopes[: arguments.terms])
        dump_svmlight_file(matrix, np.zeros(arguments.rows), str(file))
        model = gpsserve.load(grove).select()
        compare("a tenth of the matrix", lambda: model.predict(tenth), lambda: tenth @ slopes)
        compare("the matrix", lambda: model.predict(matrix), lambda: matrix @ slopes)
        compare("with 3 reasons", lambda: model.score(matrix, explain=3).RESPONSE, lambda: matrix @ slopes)
        compare(
            "the svmlight file",
            lambda: model.predict(file),
            lambda: load_svmlight_file(file, n_features=COLUMNS)[0] @ slopes,
        )
        with local_server(grove) as server, gpsserve.Client(server.address) as client:
            compare(
                "through the server", lambda: client.score("words", matrix).RESPONSE, lambda: matrix @ slopes
            )


if __name__ == "__main__":
    main()
