"""Ways of testing: samples, folds, groups and resamples."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict

import gpsserve
from gpsserve import DataError, OptionError
from gpsserve.training.preparation.draws import wichmann_hill
from tests.support.data import boston, credit
from tests.training.problems import simulated


def rows(grove):
    return grove._grove.rows


@pytest.fixture
def out_of_fold(tmp_path):
    def run(data, target, **options):
        grove = gpsserve.train(data, target, save_oob=tmp_path / "oob.csv", **options)
        return grove, pd.read_csv(tmp_path / "oob.csv")

    return run


@pytest.mark.parametrize("options", [{"exact_fraction": 0.2}, {"exact_fraction": True, "test_fraction": 0.2}])
def test_an_exact_fraction(options):
    assert rows(gpsserve.train(boston(), "MV", **options)) == {"learn": 405, "test": 101}


def test_a_test_file_and_a_partition_column_equal_the_same_random_rows(tmp_path):
    data = credit()
    is_test = wichmann_hill(len(data), 0) > 0.7
    data[is_test].iloc[:, ::-1].rename(columns=str.upper).to_csv(tmp_path / "test.csv", index=False)
    drawn = gpsserve.train(data, "Status", test_fraction=0.3).select()
    for grove in (
        gpsserve.train(data[~is_test], "Status", test_file=tmp_path / "test.csv"),
        gpsserve.train(
            data.assign(part=np.where(is_test, "Test ", "TRAIN")), "Status", partition_column="part"
        ),
        gpsserve.train(data.assign(is_test=is_test), "Status", partition_column="is_test"),
    ):
        assert (grove.select().fingerprint, grove.select().metrics) == (drawn.fingerprint, drawn.metrics)


def test_a_fault_in_the_test_file_names_that_file(tmp_path):
    boston().drop(columns="RM").to_csv(tmp_path / "test.csv", index=False)
    with pytest.raises(DataError, match=r"no column 'RM' in '.*test.csv'"):
        gpsserve.train(boston(), "MV", test_file=tmp_path / "test.csv")


def test_marks_that_could_mean_either_sample_are_refused():
    with pytest.raises(DataError, match=r"'part' has '0' in row 1.*learn, test or holdout"):
        gpsserve.train(boston().assign(part=np.arange(506) % 2), "MV", partition_column="part")
    with pytest.raises(OptionError, match=r"--partition-column.*--folds"):
        gpsserve.train(boston().assign(part=["learn", "test"] * 253), "MV", partition_column="part", folds=3)


@pytest.mark.parametrize("marks", [["learn", "test", "learn", "holdout"], ["learn", "holdout"]])
def test_holdout_rows_change_no_coefficient_and_get_their_own_figures(marks):
    data = credit()[:2000].assign(part=np.resize(marks, 2000), w=np.arange(2000) % 3 + 1.0)
    held = data.part == "holdout"
    changed = data.copy()
    changed.loc[held, ["Status", "Home", "Income", "Debt", "w"]] = ["bad", "castle", 1e7, np.nan, 77.0]
    options = {"partition_column": "part", "weight": "w", "cap": 1}
    before, after = (gpsserve.train(frame, "Status", **options).select() for frame in (data, changed))
    assert (after.fingerprint, after.metrics["test"]) == (before.fingerprint, before.metrics["test"])
    expected = log_loss(data.Status[held] == "bad", before.predict(data[held]), sample_weight=data.w[held])
    assert before.metrics["holdout"]["cross_entropy"] == pytest.approx(expected)


def test_folds_by_split_block_random_and_column(out_of_fold):
    data = boston()[:100]

    def folds(frame=data, **options):
        return out_of_fold(frame, "MV", **options)[1].FOLD.to_numpy()

    np.testing.assert_array_equal(folds(folds=4), np.arange(100) % 4 + 1)
    np.testing.assert_array_equal(folds(folds=4, fold_method="block"), np.arange(100) // 25 + 1)
    np.testing.assert_array_equal(folds(data.assign(f=[10, 9] * 50), fold_column="f"), [2, 1] * 50)
    first, again, other = (folds(folds=4, fold_method="random", seed=seed) for seed in (1, 1, 2))
    assert np.bincount(first).tolist() == [0, 25, 25, 25, 25]
    assert (first == again).all()
    assert (first != other).mean() > 0.5


@pytest.mark.parametrize("folds", ["loo", 40])
def test_leave_one_out(folds):
    x, y = simulated(0, 40, 3)
    expected = np.mean((cross_val_predict(LinearRegression(), x, y, cv=LeaveOneOut()) - y) ** 2)
    model = gpsserve.train(x, y, folds=folds, elasticity=1).select(point=200)
    assert model.metrics["test"]["mse"] == pytest.approx(expected, rel=1e-3)


def test_out_of_fold_predictions_give_back_the_cross_validated_figures(out_of_fold):
    data = credit()
    data.loc[[3, 9], "Status"] = None
    grove, scores = out_of_fold(data, "Status", save_folds=True, fold_method="random")
    model, is_bad = grove.select(), scores.Status == "bad"
    assert scores.CASEID.tolist() == (data.dropna(subset="Status").index + 1).tolist()
    assert log_loss(is_bad, scores.RESPONSE) == pytest.approx(model.metrics["test"]["cross_entropy"])
    assert roc_auc_score(is_bad, scores.RESPONSE) == pytest.approx(model.metrics["test"]["roc"])
    for number, fold in enumerate(model.folds, 1):
        own = scores[number == scores.FOLD]
        np.testing.assert_allclose(fold.predict(data.loc[own.CASEID - 1]), own.RESPONSE, rtol=1e-9)
    assert len(model.folds) == 10


@pytest.mark.parametrize("method", ["split", "block", "random"])
def test_a_group_stays_in_one_fold(out_of_fold, method):
    data = credit()[:600].assign(customer=[f"c{n}" for n in np.random.default_rng(0).integers(90, size=600)])
    grove, scores = out_of_fold(data, "Status", group="customer", fold_method=method)
    assert (scores.FOLD.groupby(data.customer).nunique() == 1).all()
    assert scores.FOLD.nunique() == 10
    assert "customer" not in grove._grove.preparation.predictors


def test_a_group_stays_in_one_sample():
    data = boston()[:500].assign(customer=np.arange(500) % 50)
    assert rows(gpsserve.train(data, "MV", group="customer", exact_fraction=0.1))["test"] == 50
    assert rows(gpsserve.train(data, "MV", group="customer", test_fraction=0.3))["test"] % 10 == 0
    with pytest.raises(DataError, match=r"keeps the rows of '0' together, but row 1 .* and row 451"):
        gpsserve.train(
            data.assign(p=["learn"] * 450 + ["test"] * 50), "MV", group="customer", partition_column="p"
        )


def test_a_resample_draws_whole_groups():
    x, y = simulated(1, 60, 3)

    def widths(**options):
        grove = gpsserve.train(x.repeat(9, axis=0), y.repeat(9), elasticity=1, bootstrap=200, **options)
        return np.diff(list(grove.select(point=200).intervals.values()))

    np.testing.assert_allclose(widths(group=np.arange(60).repeat(9)) / widths(), 3, rtol=0.3)


@pytest.mark.parametrize("binary", [False, True])
def test_bounds_at_the_end_of_a_path_cover_at_about_their_rate(binary):
    rng, truth, covered = np.random.default_rng(2), np.array([1.0, -0.5, 0.0, 0.25]), []
    for _ in range(40):
        x = rng.normal(size=(450, 4)) + rng.normal(size=(450, 1)) / 2
        y = x @ truth + rng.logistic(size=450)
        grove = gpsserve.train(
            x, y > 0 if binary else y, elasticity=1, bootstrap=49, confidence=0.8, no_test=True, points=2
        )
        bounds = grove.select(point=2).intervals
        covered += [
            bounds[f"X{j + 1}"][0] <= value <= bounds[f"X{j + 1}"][1] for j, value in enumerate(truth)
        ]
    assert 0.71 < np.mean(covered) < 0.89


@pytest.mark.parametrize(("columns", "options"), [(30, {}), (700, {"refit": "ridge"}), (30, {"force": "X9"})])
def test_true_terms_are_chosen_often_and_noise_seldom(columns, options):
    grove = gpsserve.train(*simulated(3, 300, columns, effects=3), elasticity=0, bootstrap=60, **options)
    model = grove.select()
    bounds = model._point.details.bootstrap
    shares = {
        grove._grove.terms[term][0].input: share
        for term, share in zip(bounds.terms, bounds.chosen, strict=True)
    }
    assert min(shares[name] for name in ("X1", "X2", "X3")) == 1
    assert shares.get("X20", 0) < 0.5
    assert all(
        low < model.coefficients[name] < high for name, (low, high) in list(model.intervals.items())[:3]
    )


def test_bounds_on_many_rows_have_the_width_of_least_squares_errors():
    x, y = simulated(4, 30_000, 140)
    bounds = (
        gpsserve.train(x, y, elasticity=1, bootstrap=49, confidence=0.68, folds=2).select(point=200).intervals
    )
    errors = np.sqrt(np.diag(np.linalg.inv(np.cov(x.T))) / len(y))
    widths = [np.diff(bounds[f"X{j + 1}"])[0] for j in range(140)]
    assert np.mean(widths / errors) == pytest.approx(2, rel=0.1)
