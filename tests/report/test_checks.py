"""The checks on data, held to scikit-learn, SciPy and pandas."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.datasets import dump_svmlight_file

import gpsserve
from gpsserve.report.checks import groups, numeric
from gpsserve.report.checks.data import Data
from gpsserve.report.checks.section import check
from gpsserve.report.checks.separation import separation
from gpsserve.report.page.packing import packed
from tests.report.support import number
from tests.support.data import boston, credit


def checked(model, data, **options):
    checks = check(model._point, Data(data, **options))
    figures = {label: number(value) for label, value, _ in checks.figures}
    return figures, {panel.name: panel for panel in checks.panels + checks.inputs}, " ".join(checks.notes)


def column(panel, heading):
    place = panel.grid.headings.index(heading)
    return [number(row[place].removesuffix("%")) for row in panel.grid.rows]


@pytest.fixture(scope="module")
def loans(files):
    return gpsserve.load(files / "credit.grv").select()


@pytest.fixture(scope="module")
def houses(files):
    return gpsserve.load(files / "boston.grv").select()


@pytest.mark.parametrize("seed", range(20))
def test_roc_gini_ks_and_lift_with_ties_and_weights(seed):
    random = np.random.default_rng(seed)
    scores = random.standard_normal(random.integers(20, 400)).round(seed % 3)
    observed = np.append([0, 1], scores[2:] * (seed % 4 - 1) + random.logistic(size=len(scores) - 2) > 0)
    weights = random.integers(1, 2 + seed % 5, len(scores))
    ranked = separation(scores, scores, observed.astype(float), weights.astype(float))
    area = metrics.roc_auc_score(observed, scores, sample_weight=weights)
    assert (ranked.area, ranked.gini) == pytest.approx((area, 2 * area - 1))
    false, true, _ = metrics.roc_curve(observed, scores, sample_weight=weights, drop_intermediate=False)
    np.testing.assert_allclose([ranked.false_alarms, ranked.caught], [false, true])
    each, events = scores.repeat(weights), observed.repeat(weights) == 1
    assert ranked.ks == pytest.approx(stats.ks_2samp(each[events], each[~events]).statistic)
    precision, _, cutoffs = metrics.precision_recall_curve(events, each)
    depths = np.array([(each >= cutoff).mean() for cutoff in cutoffs])
    np.testing.assert_allclose(ranked.lift(depths), precision[:-1] / events.mean(), atol=1e-12)


def test_a_binary_models_figures_and_tables(loans):
    frame = credit().drop_duplicates().iloc[:4000]
    figures, panels, _ = checked(loans, frame)
    response, events = loans.predict(frame), (frame["Status"] == "bad").to_numpy()
    area, ks = metrics.roc_auc_score(events, response), stats.ks_2samp(response[events], response[~events])
    expected = {"ROC": area, "Gini": 2 * area - 1, "KS": ks.statistic, "Records": 4000}
    expected["Cross-entropy"] = metrics.log_loss(events, response)
    assert {name: figures[name] for name in expected} == pytest.approx(expected, rel=5e-4)

    observed, predicted = calibration_curve(events, response, n_bins=10, strategy="quantile")
    curve = panels["calibration"].figure["data"][1]
    np.testing.assert_allclose([curve["x"], curve["y"]], [predicted, observed], rtol=1e-6)
    wilson = stats.binomtest(round(400 * observed[0]), 400).proportion_ci(method="wilson")
    reach = [curve["error_y"]["arrayminus"][0], curve["error_y"]["array"][0]]
    assert reach == pytest.approx([observed[0] - wilson.low, wilson.high - observed[0]], rel=1e-5)

    assert column(panels["gains"], "Events") == pytest.approx(400 * observed[::-1])
    assert column(panels["gains"], "Predicted rate") == pytest.approx(100 * predicted[::-1], abs=0.051)
    assert column(panels["gains"], "Lift") == pytest.approx(observed[::-1] / events.mean(), abs=0.0051)
    lifts = observed[::-1].cumsum() / np.arange(1, 11) / events.mean()
    assert column(panels["gains"], "Cumulative lift") == pytest.approx(lifts, abs=0.0051)
    assert panels["lift"].figure["data"][1]["y"][9::10] == pytest.approx(lifts, rel=1e-6)
    counts = metrics.confusion_matrix(events, response >= 0.5, labels=[True, False])
    assert [
        [number(cell) for cell in row[1:3]] for row in panels["confusion"].grid.rows[:2]
    ] == counts.tolist()

    by_job = (
        pd.DataFrame({"actual": events, "expected": response})
        .groupby(frame["Job"].fillna("z").to_numpy())
        .mean()
    )
    drawn = {trace.get("name"): trace["y"] for trace in panels["input:Job"].figure["data"]}
    np.testing.assert_allclose([drawn["Actual"], drawn["Expected"]], by_job.T, rtol=1e-6)


def test_a_numeric_models_figures_and_tables(houses):
    frame = boston().iloc[:300]
    figures, panels, _ = checked(houses, frame)
    response = houses.predict(frame)
    residuals = response - frame["MV"].to_numpy()
    assert figures["RMSE"] == pytest.approx(metrics.root_mean_squared_error(frame["MV"], response), rel=5e-4)
    assert figures["R-squared"] == pytest.approx(metrics.r2_score(frame["MV"], response), rel=5e-4)
    assert column(panels["largest_residuals"], "Record") == (np.argsort(-abs(residuals))[:10] + 1).tolist()
    dots = panels["quantiles"].figure["data"][0]
    normal = stats.norm.ppf((np.arange(300) + 0.5) / 300)
    np.testing.assert_allclose([dots["x"], dots["y"]], [normal, np.sort(residuals)], rtol=1e-6)
    box = panels["residual_boxes"].figure["data"][0]
    assert [box[name][0] for name in ("q1", "median", "q3")] == pytest.approx(
        np.sort(residuals)[[74, 149, 224]]
    )
    by_river = residuals[frame["CHAS"] == 1]
    low, high = stats.ttest_1samp(by_river, 0).confidence_interval()
    assert panels["input:CHAS"].figure["data"][-1]["error_y"]["array"][1] == pytest.approx((high - low) / 2)


def test_a_weight_counts_as_that_many_records(loans, houses):
    for model, frame in ((loans, credit().iloc[:500]), (houses, boston())):
        weights = np.arange(len(frame)) % 3
        weighted, by_weight, notes = checked(model, frame.assign(w=weights), weight="w")
        repeated, by_repeat, _ = checked(model, frame.iloc[np.arange(len(frame)).repeat(weights)])
        assert "records with a weight of 0" in notes
        assert weighted | {"Records": 0} == repeated | {"Records": 0}
        for name in by_weight.keys() - {"predicted_observed", "residuals", "quantiles", "residual_boxes"}:
            if by_weight[name].figure:
                ours, theirs = (panels[name].figure["data"][-1]["y"] for panels in (by_weight, by_repeat))
                assert ours == pytest.approx(theirs, rel=1e-5), name


def test_many_records_are_sampled_for_drawing_but_all_are_measured(houses, tmp_path):
    frame = boston().sample(150_000, replace=True, random_state=0, ignore_index=True)
    frame.loc[149_000, ["MV", "CHAS"]] = 5_000, 0
    frame.to_csv(tmp_path / "many.csv", index=False)
    figures, panels, _ = checked(houses, tmp_path / "many.csv", where=["CHAS = 0"])
    kept = frame[frame["CHAS"] == 0]
    assert figures["Records"] == len(kept)
    assert figures["RMSE"] == pytest.approx(
        metrics.root_mean_squared_error(kept["MV"], houses.predict(kept)), rel=5e-4
    )
    drawn = panels["residuals"].figure["data"][0]["customdata"]
    assert len(drawn) <= numeric.MOST_DOTS + 10 and 149_001 in drawn


def test_records_without_a_target_are_left_out_or_only_predicted(loans):
    frame = credit().iloc[:200]
    figures, _, notes = checked(
        loans, frame.assign(Status=frame["Status"].where(frame.index >= 50), Home="boat")
    )
    assert figures["Records"] == 150
    assert "50 records with no observed value" in notes and "200 unseen levels in 'Home'" in notes
    for blind in (frame.drop(columns="Status"), frame.assign(Status=None)):
        figures, panels, notes = checked(loans, blind)
        assert figures == pytest.approx(
            {"Records": 200, "Mean prediction": loans.predict(frame).mean()}, rel=5e-4
        )
        assert "roc" not in panels and "--target" in notes
    _, panels, _ = checked(loans, frame[frame["Status"] == "good"])
    assert "roc" not in panels and "Every record is 'good'" in panels["predictions"].note


@pytest.mark.parametrize(
    "changes",
    [{}, {"MV": 1.0}, {"RM": np.nan}, {"MV": 1e300}, {"RM": 1e200}, {"MV": [1e-300, -1e308, 1e308]}],
)
@pytest.mark.parametrize("rows", [[0], [0, 0, 0], [0, 1, 2]])
def test_few_and_absurd_records_give_valid_figures(houses, rows, changes):
    changes = {name: np.resize(value, len(rows)) for name, value in changes.items()}
    figures, panels, _ = checked(houses, boston().iloc[rows].assign(**changes))
    assert figures["Records"] == len(rows)
    assert packed([panel.figure for panel in panels.values()])


def test_a_sparse_matrix_is_checked_as_its_dense_twin_is(tmp_path):
    random = np.random.default_rng(0)
    x = random.standard_normal((300, 40)) * (random.random((300, 40)) < 0.1)
    y = x[:, :5].sum(axis=1) + 0.1 * random.standard_normal(300)
    model = gpsserve.train(x, y, elasticity=[1], test_fraction=0.2).select()
    dense, twin = (checked(model, matrix, target=y) for matrix in (x, sparse.csr_array(x)))
    assert twin[0] == dense[0] and twin[1]["input:X1"] == dense[1]["input:X1"]
    dump_svmlight_file(x, y, str(tmp_path / "rows.svm"), zero_based=False)
    model = gpsserve.train(tmp_path / "rows.svm", "label", elasticity=[1], test_fraction=0.2).select()
    assert checked(model, tmp_path / "rows.svm")[0] == pytest.approx(dense[0], rel=1e-3)


@pytest.mark.parametrize("seed", range(20))
def test_groups_are_ordered_never_empty_and_keep_equal_values_together(seed):
    random = np.random.default_rng(seed)
    values = (random.lognormal(0, 3, 200) * (random.random(200) > seed / 25)).round(seed % 4) + 1990 * (
        seed % 2
    )
    values[: seed % 3] = np.nan
    grouped = groups.by_value(values, random.random(200) + 0.01)
    spans = pd.Series(values).groupby(grouped.codes).agg(["min", "max"])
    assert spans.index.tolist() == list(range(len(grouped.labels))) and len(set(grouped.labels)) == len(spans)
    assert (
        spans["max"].to_numpy()[: grouped.ordered - 1] < spans["min"].to_numpy()[1 : grouped.ordered]
    ).all()
    assert (grouped.labels[-1] == "missing") == bool(seed % 3)


def test_a_rare_value_of_a_count_keeps_its_own_group():
    values = np.append(np.arange(20_000) % 2, 7.0)
    assert groups.by_value(values, np.ones(len(values))).labels == ["0", "1", "7"]
