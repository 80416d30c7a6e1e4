"""Each control of a path, by its meaning."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import nnls
from sklearn.linear_model import LinearRegression, LogisticRegression

import gpsserve
from gpsserve import OptionError
from tests.support.data import boston, credit
from tests.support.needs import need_data
from tests.training.problems import path_arrays, simulated
from tests.training.reference import reference_points

ELASTICITIES = (0, 1, 1.1, 2)
SHAPES = pytest.mark.parametrize(
    ("rows", "columns", "binary"), [(200, 12, False), (500, 12, True), (120, 600, False), (150, 300, True)]
)


def every_coefficient(x, y, **options):
    grove = gpsserve.train(x, y, points=30, folds=3, **options)
    return np.concatenate([path_arrays(grove, x.shape[1], points=30, elasticity=e)[1] for e in ELASTICITIES])


def path_end(x, y, **options):
    return gpsserve.train(x, y, elasticity=1, **options).select(point=200)


@SHAPES
def test_max_predictors(rows, columns, binary):
    coefficients = every_coefficient(*simulated(0, rows, columns, binary=binary), max_predictors=4)
    assert np.count_nonzero(coefficients, axis=1).max() == 4


def test_at_max_predictors_the_path_goes_on_to_the_fit_of_those_columns():
    data = boston()
    model = path_end(data, "MV", max_predictors=3)
    exact = LinearRegression().fit(data[model.inputs], data.MV)
    assert list(model.coefficients.values()) == pytest.approx(exact.coef_, rel=1e-3)


@SHAPES
def test_no_two_chosen_predictors_correlate_above_the_limit(rows, columns, binary):
    x, y = simulated(1, rows, columns, binary=binary)
    x[:, ::2] *= -1
    correlations = abs(np.corrcoef(x.T)) - np.eye(columns)
    chosen = every_coefficient(x, y, max_correlation=0.27) != 0
    assert max(correlations[np.ix_(used, used)].max(initial=0) for used in chosen) <= 0.27
    assert chosen.sum(axis=1).max() >= 3


def test_a_limit_that_spm_reaches_too():
    model = gpsserve.train(boston(), "MV", max_correlation=0.95).select()
    assert (model.path, model.point) == ("compact", 200)
    assert model.metrics["test"]["mse"] == pytest.approx(23.51941, rel=0.004)


def test_speed_lets_a_term_enter_only_at_every_sth_step():
    def size(steps):
        return gpsserve.train(boston(), "MV", elasticity=2, speed=10, steps=steps).select(point=200).size

    assert [size(steps) for steps in (1, 10, 11, 20, 21, 61)] == [1, 1, 2, 2, 3, 7]


def test_a_path_with_a_speed_still_reaches_least_squares():
    x, y = simulated(2, 100, 6)
    np.testing.assert_allclose(
        path_end(x, y, speed=500).predict(x), LinearRegression().fit(x, y).predict(x), atol=1e-3
    )


# The reference solves for a logistic intercept where the engine takes one Newton step, so a near tie
# can fall the other way. The paths may then differ by one step, about 0.005.
@pytest.mark.parametrize(("columns", "binary", "tolerance"), [(700, False, 1e-8), (9, True, 5e-3)])
@pytest.mark.parametrize("elasticity", [0, 2])
def test_speed_one_is_the_exact_rule_at_any_width(columns, binary, tolerance, elasticity):
    x, y = simulated(3, 90, columns, binary=binary)
    grove = gpsserve.train(
        x, y, elasticity=elasticity, speed=1, steps=300, skew=1, learn_rate=0.001, no_test=True
    )
    _, expected = reference_points(x, y, binary=binary, elasticity=elasticity, steps=300)
    assert (abs(path_arrays(grove, columns)[1] - expected) * x.std(axis=0)).max() < tolerance


@pytest.mark.parametrize("columns", [13, 300])
def test_the_two_algorithms_agree(columns):
    x, y = simulated(4, 500, columns)
    covariance, naive = (every_coefficient(x, y, algorithm=name) for name in ("covariance", "naive"))
    assert (abs(covariance - naive) * x.std(axis=0) / y.std()).max() < 0.02


@SHAPES
def test_a_sign_holds_along_every_path(rows, columns, binary):
    x, y = simulated(5, rows, columns, binary=binary)
    free = every_coefficient(x, y)[59]
    against = {f"X{j + 1}": "-" if free[j] > 0 else "+" for j in range(3)}
    held = every_coefficient(x, y, sign={**against, "X4": "+" if free[3] > 0 else "-"})
    assert (held[:, :3] * free[:3] <= 0).all()
    assert (held[:, 3] * free[3] >= 0).all()
    assert held[:, 3].any()


def test_with_every_sign_positive_a_path_ends_at_non_negative_least_squares():
    x, y = simulated(6, 200, 8, effects=8)
    expected, _ = nnls(x - x.mean(axis=0), y - y.mean())
    found = path_end(x, y, sign="*=+").coefficients
    assert [found.get(f"X{j + 1}", 0) for j in range(8)] == pytest.approx(expected, abs=1e-4)


@SHAPES
def test_a_forced_column_is_in_every_model_and_unpenalized(rows, columns, binary):
    x, y = simulated(7, rows, columns, binary=binary)
    grove = gpsserve.train(x, y, force="X9,X2", points=30, folds=3)
    alone = (LogisticRegression(C=np.inf, solver="newton-cholesky") if binary else LinearRegression()).fit(
        x[:, [1, 8]], y
    )
    for elasticity in ELASTICITIES:
        coefficients = path_arrays(grove, columns, points=30, elasticity=elasticity)[1]
        assert coefficients[:, [1, 8]].all()
        assert coefficients[0, [1, 8]] == pytest.approx(alone.coef_.ravel(), rel=1e-3)
        assert np.count_nonzero(coefficients[0]) == 2
        residuals = y - grove.select(elasticity=elasticity, point=10).predict(x)
        assert abs(np.corrcoef(residuals, x[:, 1])[0, 1]) < 0.02


def test_a_forced_category_fits_its_levels_rates():
    data = credit()
    model = gpsserve.train(data, "Status", force="Job", elasticity=1).select(point=1)
    rates = (data.Status == "bad").groupby(data.Job, dropna=False).transform("mean")
    np.testing.assert_allclose(model.predict(data), rates, atol=1e-4)


def test_a_penalty_factor_scales_a_columns_share_of_the_lasso():
    x, y = simulated(8, 300, 5)
    factors = np.array([3, 1, 0.5, 1, 1])
    grove = gpsserve.train(x, y, elasticity=1, penalty_factor={"X1": 3, "X3": 0.5}, learn_rate=1e-5)
    model = grove.select(point=198)
    pulls = abs((y - model.predict(x)) @ (x / x.std(axis=0))) / factors
    assert model.size == 5
    np.testing.assert_allclose(pulls, pulls.mean(), rtol=0.02)
    assert "X2" not in path_end(x, y, penalty_factor="X2=inf").inputs
    assert path_end(x, y, penalty_factor="X2=0").fingerprint == path_end(x, y, force="X2").fingerprint


def test_without_standardizing_the_lasso_evens_out_raw_gradients():
    x, y = simulated(9, 300, 5)
    model = gpsserve.train(x, y, elasticity=1, no_standardize=True, learn_rate=1e-5).select(point=190)
    pulls = abs((y - model.predict(x)) @ x)
    active = [int(name[1:]) - 1 for name in model.inputs]
    assert len(active) > 2
    np.testing.assert_allclose(pulls[active], pulls.max(), rtol=0.02)


@pytest.mark.parametrize("binary", [False, True])
def test_no_intercept(binary):
    x, y = simulated(10, 300, 4, binary=binary)
    peer = LogisticRegression(C=np.inf, solver="newton-cholesky") if binary else LinearRegression()
    exact = peer.set_params(fit_intercept=False).fit(x, y)
    grove = gpsserve.train(x, y, no_intercept=True, elasticity=1)
    constants, coefficients = path_arrays(grove, 4)
    assert not constants.any()
    assert coefficients[-1] == pytest.approx(exact.coef_.ravel(), rel=0.01, abs=1e-4)
    learn = grove.select(point=200).metrics["learn"]
    assert learn["bic"] - learn["aic"] == pytest.approx(4 * (np.log(300) - 2))


def test_caps_are_percentiles_of_the_learn_rows_and_scoring_applies_them():
    data = boston()
    data["part"] = np.where(data.index % 4, "learn", "test")
    capped = data.copy()
    for name in data.columns.drop(["MV", "part"]):
        low, high = np.percentile(data[name][data.part == "learn"], [10, 90], method="averaged_inverted_cdf")
        capped[name] = data[name].clip(low, high) if low < high else data[name]
    model = gpsserve.train(data, "MV", cap=10, partition_column="part").select(path="ridge")
    by_hand = gpsserve.train(capped, "MV", partition_column="part").select(path="ridge")
    assert model.coefficients == pytest.approx(by_hand.coefficients)
    np.testing.assert_allclose(model.predict(data), by_hand.predict(capped))


def test_where_trains_on_the_rows_that_pass():
    data = credit()
    kept = data[(data.Age >= 30) & (data.Records == "no")]
    grove = gpsserve.train(data, "Status", where=["Age >= 30", "records = no"])
    assert grove.select().coefficients == pytest.approx(gpsserve.train(kept, "Status").select().coefficients)
    assert grove._grove.preparation.dropped_rows == {"outside --where": len(data) - len(kept)}


def test_ranges_patterns_and_files_of_columns(tmp_path):
    (tmp_path / "list.txt").write_text("crim\nZN\n")
    data = boston().rename(columns={"B": "R*"})

    def used(**options):
        return path_end(data, "MV", **options).inputs

    assert used(predictors="NOX..AGE") == used(predictors="age..nox") == ["NOX", "RM", "AGE"]
    assert used(predictors="*A*", exclude="T*") == ["CHAS", "AGE", "RAD", "LSTAT"]
    assert used(predictors="R*") == ["R*"]
    assert used(predictors=f"@{tmp_path / 'list.txt'},PT..MV") == ["CRIM", "ZN", "PT", "R*", "LSTAT"]


def test_by_sets_the_groves_optimal_point():
    plain, by_mad = (gpsserve.train(boston(), "MV", by=by) for by in (None, "mad"))
    assert by_mad.select().fingerprint == plain.select(by="mad").fingerprint != plain.select().fingerprint
    assert by_mad.select(by="mse").fingerprint == plain.select().fingerprint


def test_the_blend_is_the_mean_of_the_best_points_and_is_never_chosen_unasked():
    data = boston()
    grove = gpsserve.train(data, "MV", test_fraction=0.2)
    mean = np.mean([grove.select(elasticity=e).predict(data) for e in ELASTICITIES], axis=0)
    blend = grove.select(path="blend")
    np.testing.assert_allclose(blend.predict(data), mean)
    assert blend.metrics["learn"]["sse"] + blend.metrics["test"]["sse"] == pytest.approx(
        ((mean - data.MV) ** 2).sum()
    )
    assert blend.elasticity is None
    with pytest.raises(gpsserve.SelectionError):
        gpsserve.train(data, "MV", max_predictors=5).select(path="blend")
    assert "blend" not in {
        grove.select(by=by, sample="test").path for by in ("mse", "mad", "mrad", "r2_norm")
    }
    assert "blend" in blend.translate("sql")


def test_each_fold_refits_the_terms_that_it_chose_itself():
    x, y = simulated(11, 100, 60)
    grove = gpsserve.train(x, y, elasticity=1, refit="ridge", save_folds=True, folds=5)
    first, refit = grove.select(path="lasso"), grove.select(path="refit-ridge", point=200)
    assert refit.inputs == first.inputs
    assert [fold.inputs for fold in refit.folds] == [fold.inputs for fold in first.folds]
    assert len({tuple(fold.inputs) for fold in refit.folds}) > 1
    chosen = x[:, [int(name[1:]) - 1 for name in first.inputs]]
    np.testing.assert_allclose(refit.predict(x), LinearRegression().fit(chosen, y).predict(chosen), atol=0.01)


def test_a_refit_finds_nothing_in_noise():
    rng = np.random.default_rng(12)
    grove = gpsserve.train(rng.normal(size=(150, 2000)), rng.normal(size=150), refit="ridge")
    assert grove.select(path="refit-ridge").metrics["test"]["r2"] < 0.05


def test_brief_keeps_every_best_point_under_its_number(tmp_path):
    groves = {brief: gpsserve.train(boston(), "MV", brief=brief) for brief in (False, True)}
    for brief, grove in groves.items():
        grove.save(tmp_path / f"{brief}.grv")
    assert (tmp_path / "True.grv").stat().st_size < 0.3 * (tmp_path / "False.grv").stat().st_size
    selectors = [
        {"size": size, "by": by, "sample": s}
        for size in range(14)
        for by in ("mse", "mad")
        for s in ("learn", "test")
    ]
    for selector in [*selectors, {}, {"one_se": True}, {"path": "ridge", "by": "bic"}, {"path": "blend"}]:
        whole, brief = (
            groves[False].select(**selector),
            gpsserve.load(tmp_path / "True.grv").select(**selector),
        )
        assert (brief.path, brief.point, brief.fingerprint, brief.metrics) == (
            whole.path,
            whole.point,
            whole.fingerprint,
            whole.metrics,
        )


@pytest.mark.parametrize(
    ("options", "first", "second"),
    [
        ({"fold_column": "RAD", "folds": 3}, "--fold-column", "--folds"),
        ({"test_file": "x.csv", "test_fraction": 0.2}, "--test-file", "--test-fraction"),
        ({"exact_fraction": 0.2, "folds": 4}, "--folds", "--exact-fraction"),
        ({"exact_fraction": True}, "--exact-fraction", "--test-fraction"),
        ({"save_folds": True, "no_test": True}, "--save-folds", "--no-test"),
        ({"confidence": 0.9}, "--confidence", "--bootstrap"),
        ({"force": "RM", "exclude": "RM"}, "--force", "--exclude"),
        ({"force": "RM", "sign": "RM=+"}, "--sign", "--force"),
        ({"force": "RM", "penalty_factor": "RM=2"}, "--penalty-factor", "--force"),
        ({"force": "RM,PT", "max_predictors": 1}, "--force", "--max-predictors"),
        ({"sign": "RM=+,RM=-"}, "--sign", "each column one SIGN"),
        ({"by": "roc"}, "--by", "--family"),
        ({"target": "CHAS", "algorithm": "covariance"}, "--algorithm", "--family"),
    ],
)
def test_a_contradiction_names_both_options(options, first, second):
    with pytest.raises(OptionError, match=f"{first}.*{second}"):
        gpsserve.train(boston(), **{"target": "MV", **options})


def test_the_prostate_datas_own_split():
    data = pd.read_csv(need_data("prostate.csv"))
    model = path_end(data, "lpsa", partition_column="train")
    assert model.metrics["test"]["mse"] == pytest.approx(0.521, abs=0.001)
