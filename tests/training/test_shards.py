"""A folder is trained on in many shards, and must give what its rows give as one table."""

import numpy as np
import pandas as pd
import pytest

import gpsserve
from gpsserve import DataError, OptionError
from gpsserve.families import FAMILIES
from gpsserve.tables.folders import pieces
from gpsserve.training.preparation import draws, tallies
from gpsserve.training.preparation.narrowing import shard_quantiles
from gpsserve.training.shards import LocalShards
from tests.training.shards import assert_alike, loans, others, write_folder


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    root = tmp_path_factory.mktemp("loans")
    loans().to_csv(root / "whole.csv", index=False)
    return write_folder(loans(), root / "parts"), root / "whole.csv"


def trained(data, target="loss", **options):
    return gpsserve.train(data, target, **{"elasticity": 1, "exclude": others(target, options), **options})


@pytest.mark.parametrize("target", ["loss", "status"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"elasticity": [0, 1, 2], "refit": "ridge", "force": "rate"},
        {"weight": "count", "cap": 5},
        {"fold_method": "random", "seed": 3, "folds": 4},
        {"fold_method": "block", "missing": "drop", "predictors": "age,debt,income,city"},
        {"test_fraction": 0.3, "cap": 1, "missing_code": "Oslo,20"},
        {"exact_fraction": 0.25, "algorithm": "naive"},
        {"group": "customer", "fold_method": "random"},
        {"group": "customer", "exact_fraction": 0.3},
        {"group": "customer", "fold_column": "fold"},
        {"group": "customer", "partition_column": "sample", "weight": "count"},
        {"where": ["note = new"], "no_test": True, "no_intercept": True, "predictors": "age,city,late"},
        {"categorical": "income", "max_correlation": 0.5, "folds": 3},
    ],
    ids=lambda options: ",".join(options),
)
def test_a_folder_gives_the_model_of_one_file(files, target, options):
    assert_alike(*(trained(data, target, **options) for data in files))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("method", ["gps", "mle"])
def test_every_family_in_shards(tmp_path, family, method):
    rng, rows = np.random.default_rng(0), 600
    frame = pd.DataFrame(
        {"a": rng.normal(size=rows), "b": rng.normal(size=rows), "size": rng.integers(5, 9, rows)}
    )
    mean = np.exp(0.5 * frame.a) * rng.gamma(3, 1 / 3, rows)
    is_zero = rng.random(rows) < 0.3 * (family.startswith("zi-") or family == "tweedie")
    role = {}
    if "poisson" in family or "negative" in family:
        values, role = rng.poisson(mean * frame["size"]), {"exposure": "size"}
    elif "binomial" in family:
        values, role = rng.binomial(frame["size"], mean / (1 + mean)), {"trials": "size"}
    else:
        values, role = mean / (1 + mean) if family == "beta" else mean, {"offset": "b"}
    frame["y"] = values * ~is_zero
    options = {"family": family, "method": method, "folds": 3, **role} | (
        {"elasticity": 1} if method == "gps" else {}
    )
    found, expected = (
        gpsserve.train(data, "y", **options).select()
        for data in (write_folder(frame, tmp_path, ".parquet", (0.002, 0.5)), frame)
    )
    assert found.coefficients == pytest.approx(expected.coefficients, rel=1e-3, abs=1e-5)
    assert found.parameters == pytest.approx(expected.parameters, rel=1e-3)
    for name, value in expected.metrics["test"].items():
        assert found.metrics["test"][name] == (value and pytest.approx(value, rel=1e-4)), name


@pytest.mark.parametrize("options", [{}, {"group": "customer"}, {"test_fraction": 0.3}])
@pytest.mark.parametrize("target", ["loss", "status"])
def test_resamples_are_the_same(files, target, options):
    found, expected = (trained(data, target, bootstrap=9, **options).select().intervals for data in files)
    assert found.keys() == expected.keys()
    np.testing.assert_allclose(list(found.values()), list(expected.values()), rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("method", ["split", "block", "random"])
def test_each_row_is_in_the_same_fold(files, tmp_path, monkeypatch, method):
    monkeypatch.setattr(draws, "_UNITS_A_SHUFFLE", 128)
    for number, data in enumerate(files):
        trained(data, "status", fold_method=method, where="age > -1", save_oob=tmp_path / f"{number}.csv")
    found, expected = (pd.read_csv(tmp_path / f"{number}.csv") for number in range(2))
    pd.testing.assert_frame_equal(found, expected, rtol=1e-4)
    assert method == "block" or np.ptp(found[found.status == "bad"].FOLD.value_counts()) <= 1


def test_the_share_of_the_loss_in_the_worst_rows_is_close(files):
    found, expected = (trained(data).select()._point for data in files)
    ours, theirs = (point.path.details[point.number].error_shares for point in (found, expected))
    for sample in theirs:
        np.testing.assert_allclose(ours[sample], theirs[sample], rtol=0.01)


def test_a_test_folder_is_a_test_file(files, tmp_path):
    tests = loans(400, seed=1).iloc[:, ::-1].drop(columns="count").rename(columns=str.upper)
    tests.to_csv(tmp_path / "test.csv", index=False)
    expected = trained(files[1], "status", test_file=tmp_path / "test.csv")
    assert_alike(trained(files[0], "status", test_file=tmp_path / "test.csv"), expected)
    assert_alike(trained(files[1], "status", test_file=write_folder(tests, tmp_path / "tests")), expected)


def test_many_levels_and_many_columns_in_shards_that_lack_most(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"x": rng.normal(size=4000), "zip": [f"z{n}" for n in np.sort(rng.integers(600, size=4000))]}
    )
    frame["y"] = frame.x + frame.zip.str.endswith("7") * 2 + rng.normal(size=4000)
    data = write_folder(frame, tmp_path / "parts", ".parquet")
    for family, rows in [("normal", frame), ("binomial", frame.assign(y=frame.y > 0))]:
        write_folder(rows, data, ".parquet")
        found, expected = (
            gpsserve.train(own, "y", elasticity=1, where="zip != z0").select() for own in (data, rows)
        )
        loss = "mse" if family == "normal" else "cross_entropy"
        assert found.metrics["test"][loss] == pytest.approx(expected.metrics["test"][loss], rel=1e-3)


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".parquet"])
def test_one_large_file_is_cut_into_pieces(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(pieces, "CELLS_A_PIECE", 4000)
    (folder := tmp_path / "large").mkdir()
    frame = loans()
    (frame.to_parquet if suffix == ".parquet" else frame.to_csv)(folder / f"all{suffix}", index=False)
    assert len(pieces.survey(folder, {}).bundles) > 4
    assert_alike(trained(folder, "status"), trained(folder / f"all{suffix}", "status"))


def test_files_may_differ_as_exports_do(files, tmp_path):
    frame = loans().sort_values("fold", kind="stable")
    (tmp_path / "_SUCCESS").write_text("done")
    (tmp_path / ".part.csv.crc").write_bytes(b"\0\1")
    (tmp_path / "README.md").write_text("Loans.")
    for fold, rows in frame.groupby("fold"):
        (folder := tmp_path / f"fold={fold}").mkdir()
        rows = rows.drop(columns="fold")
        (folder / "empty.csv").touch()
        rows[:0].to_csv(folder / "header.csv", index=False)
        rows[:100].to_csv(folder / "part-9.csv", index=False, sep=";", decimal=",")
        rows[100:].iloc[:, ::-1].rename(columns=str.upper).to_parquet(folder / "part-10.parquet")
    frame = frame[[*frame.columns.drop("fold"), "fold"]]
    options = {"exclude": ["status", "count", "customer", "sample"], "categorical": "fold"}
    assert_alike(trained(tmp_path, **options), trained(frame, **options))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (
            {"age": "old"},
            {},
            r"'age' has 'old' in line 3 of '.*part-11.csv', which is not a number.*--missing-code",
        ),
        ({"loss": "none"}, {}, r"'loss' has 'none' in line 3 of '.*part-11.csv'"),
        ({"count": -1}, {"weight": "count"}, r"'count' is -1 at line 3 of '.*part-11.csv'"),
        ({"status": "void"}, {"target": "status"}, "has 3: 'bad', 'good', 'void'"),
        (
            {"customer": "c0", "sample": "test"},
            {"group": "customer", "partition_column": "sample"},
            r"'c0' together, but line \d+ of '.*part-[89].csv' and line 3 of '.*part-11.csv'",
        ),
    ],
)
def test_a_fault_names_its_file_and_row(tmp_path, change, options, message):
    frame = loans().astype(object)
    frame.loc[751, list(change)] = list(change.values())
    with pytest.raises(DataError, match=message):
        trained(write_folder(frame, tmp_path), **options)


def test_a_column_that_a_file_lacks_is_a_fault_only_if_it_is_used(tmp_path):
    write_folder(loans(), tmp_path)
    loans(50).drop(columns="rate").to_csv(tmp_path / "zed.csv", index=False)
    with pytest.raises(DataError, match=r"no column 'rate' in '.*zed\.csv', although other files"):
        trained(tmp_path)
    assert trained(tmp_path, predictors="age").select().inputs == ["age"]


def test_an_id_is_told_from_a_category_by_all_the_rows(tmp_path, monkeypatch):
    """Within each file, every branch is distinct."""
    frame = loans(4000).assign(branch=[f"b{row % 200}" for row in range(4000)])
    folder = write_folder(frame, tmp_path, shares=np.arange(1, 20) / 20)
    monkeypatch.setattr(tallies, "_MOST_ENTRIES", 3000)
    left_out = trained(folder, predictors="age,name,branch")._grove.preparation.left_out
    assert left_out == {"name": "nearly all distinct"}


def test_what_needs_all_rows_in_one_place_is_refused_by_name(files):
    with pytest.raises(OptionError, match="--weight must be a column's name"):
        trained(files[0], weight=np.ones(1500))
    with pytest.raises(OptionError, match="--folds cannot give the splits"):
        trained(files[0], folds=[(np.arange(9), np.arange(9, 20))])


@pytest.mark.parametrize("seed", range(8))
def test_quantiles_in_shards_are_those_of_repeated_rows(seed):
    rng, rows = np.random.default_rng(seed), 400 + seed
    values = np.array(
        [
            rng.standard_cauchy(rows) ** 9,
            rng.integers(-1, 2, rows) * rng.choice([-1.0, 1.0], rows),
            1e9 + rng.integers(50, size=rows) * 2.0**-23,
            np.where(np.arange(rows) < 300, np.nan, rng.normal(size=rows)),
            np.full(rows, -5e-324 * 2),
        ]
    )
    weights, shares = rng.integers(1, 2 + seed % 3, rows), [0.5, 0.01, 0.75]
    shards = LocalShards([[part] for part in np.split(np.arange(rows), np.sort(rng.integers(rows, size=6)))])
    found = shard_quantiles(
        shards, lambda part, at: (values[at][:, part], weights[part] / 7), np.arange(5), shares, rows
    )
    expected = np.nanquantile(values.repeat(weights, axis=1), shares, axis=1, method="averaged_inverted_cdf")
    np.testing.assert_allclose(found, expected.T, rtol=1e-15)


def test_a_run_of_draws_can_start_anywhere(monkeypatch):
    whole = draws.wichmann_hill(5000, 7)
    np.testing.assert_array_equal(draws.wichmann_hill(1000, 7, 4000), whole[4000:])
    monkeypatch.setattr(draws, "_DRAWS_AT_A_TIME", 700)
    assert draws.ranked_draw(1234, 5000, 7) == np.sort(whole)[1234]
