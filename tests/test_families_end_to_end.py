"""Each family from training to its scores, its code, its rate table and its report."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import r2_score

import gpsserve
from gpsserve.families import FAMILIES
from gpsserve.serving.local import local_server
from gpsserve.sklearn import GPSRegressor
from tests.support.command import run_command
from tests.support.needs import need_data
from tests.training.families import sample


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A folder with a file of data and a grove for each family."""
    folder = tmp_path_factory.mktemp("families")
    for family in FAMILIES:
        data = sample(family)
        frame = pd.DataFrame(data.x, columns=["a", "b", "c"]).assign(y=data.y, **data.roles)
        frame.to_csv(folder / f"{family}.csv", index=False)
        roles = {role: role for role in data.roles}
        grove = gpsserve.train(frame, "y", family=family, elasticity=[1], points=20, folds=3, **roles)
        grove.save(folder / f"{family}.grv")
    return folder


@pytest.mark.parametrize("family", FAMILIES)
def test_the_commands_agree_with_training(trained, family):
    grove, data = trained / f"{family}.grv", trained / f"{family}.csv"
    assert run_command("verify", grove, data, "--dialect", "sqlite").status == 0
    for table in ("sizes", "metrics", "folds", "factors"):
        assert run_command("show", grove, "--table", table).status == 0
    shares = run_command("show", grove, "--table", "residuals")
    is_density = family in ("cauchy", "exponential", "gamma", "beta", "zi-gamma")
    assert "no shares" in shares.err if is_density else "Worst rows" in shares.out
    assert f"{family} family" in run_command("score", grove, data).err
    learn = json.loads(run_command("show", grove, "--json").out)["metrics"]["learn"]
    residuals = gpsserve.load(grove).select().score(data).RESIDUAL
    assert [(residuals**2).mean(), residuals.abs().mean()] == pytest.approx(
        [learn["mse"], learn["mad"]], 1e-4
    )


@pytest.mark.parametrize("family", [name for name in FAMILIES if FAMILIES[name].link != "identity"])
def test_the_reports_residuals_suit_the_family(trained, family):
    figures = gpsserve.load(trained / f"{family}.grv").plot(trained / f"{family}.csv")
    assert ("counts" in figures) == FAMILIES[family].is_discrete
    if family == "tweedie":
        assert figures["residuals"].layout.yaxis.title.text == "Deviance residual"
    else:
        assert stats.kstest(figures["residuals"].data[0].y, "norm").pvalue > 0.01


def test_the_server_scores_every_family(trained):
    with local_server(trained) as server, gpsserve.Client(server.address) as client:
        for family in FAMILIES:
            frame = pd.read_csv(trained / f"{family}.csv")
            expected = gpsserve.load(trained / f"{family}.grv").select().score(frame, explain=2)
            pd.testing.assert_frame_equal(client.score(family, frame, explain=2), expected, check_exact=True)


def test_an_unpenalized_fit_has_a_report(tmp_path):
    data = sample("negative-binomial")
    grove = data.train(method="mle")
    grove.report(tmp_path / "r.html", data.x, target=data.y, **data.roles)
    assert "For the unpenalized fit (mle), 3 coefficients." in (tmp_path / "r.html").read_text()
    assert "theta" in grove.select()._repr_html_()


def test_an_offset_made_from_a_column_is_not_taken_for_that_column():
    data = sample("poisson")
    frame = pd.DataFrame({"x": data.x[:, 0], "years": data.roles["exposure"], "y": data.y})
    model = gpsserve.train(frame, "y", family="poisson", offset=np.log(frame.years), method="mle").select()
    with pytest.raises(gpsserve.DataError, match="needs the offset"):
        model.predict(frame)
    assert model.predict(frame, offset=np.log(frame.years)).sum() == pytest.approx(frame.y.sum())


@pytest.mark.parametrize("family", ["poisson", "beta-binomial"])
def test_the_regressor_takes_vectors(family):
    data = sample(family)
    fitted = GPSRegressor(family=family, method="mle").fit(data.x, data.y, **data.roles)
    offsets = {role: values for role, values in data.roles.items() if role != "trials"}
    expected = data.train(method="mle").select().predict(data.x, **offsets)
    np.testing.assert_allclose(fitted.predict(data.x, **offsets), expected)
    shares = data.y / data.roles.get("trials", 1)
    assert fitted.score(data.x, data.y, **data.roles) == pytest.approx(r2_score(shares, expected))


def test_car_insurance_gives_the_same_claim_counts_in_sql_and_from_the_rate_table(tmp_path):
    data, grove, scores = need_data("car_insurance.csv.gz"), tmp_path / "car.grv", tmp_path / "scores.parquet"
    options = (
        "--target numclaims --family poisson --exposure exposure --reference area=C --categorical agecat"
    )
    options += " --predictors veh_value,veh_body,gender,area,agecat --elasticity 1 --test-fraction 0.2"
    assert run_command("train", data, *options.split(), "-o", grove).status == 0
    assert run_command("score", grove, data, "-o", scores).status == 0
    policies, expected = pd.read_csv(data), pd.read_parquet(scores).RESPONSE
    assert expected.sum() == pytest.approx(policies.numclaims.sum(), rel=0.03)

    with closing(sqlite3.connect(":memory:")) as database:
        policies.to_sql("records", database)
        found = pd.read_sql(run_command("translate", grove, "--to", "sql", "--id", "index").out, database)
    np.testing.assert_allclose(found.sort_values("index").RESPONSE, expected, rtol=1e-12)

    rated = policies.exposure.copy()
    base, *rows = json.loads(run_command("show", grove, "--table", "factors", "--json").out)
    for row in rows:
        values = policies[row["input"]]
        rated *= row["relativity"] ** (values if row["level"] is None else values.astype(str) == row["level"])
    np.testing.assert_allclose(base["relativity"] * rated, expected, rtol=1e-12)
    assert [row["level"] for row in rows if (row["input"], row["kind"]) == ("area", "reference")] == ["C"]
