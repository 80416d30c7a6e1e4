"""The ways to give a report its records."""

import pytest

import gpsserve
from gpsserve.report.checks.data import described_data
from gpsserve.report.checks.section import check
from gpsserve.report.page.commands import commands
from tests.support.data import biochemists, boston


def checked(model, data, **options):
    checks = check(model._point, described_data(data, **options))
    return checks.figures, [panel.grid for panel in checks.panels]


def test_a_folder_is_checked_as_its_rows_are_in_one_file(files, tmp_path):
    model = gpsserve.load(files / "boston.grv").select()
    boston()[:200].to_csv(tmp_path / "part1.csv", index=False)
    boston()[200:].to_csv(tmp_path / "part2.csv", index=False)
    options = {"where": "RM > 6", "weight": "RAD"}
    assert checked(model, tmp_path, **options) == checked(model, files / "boston.csv", **options)


def test_the_key_says_that_the_bars_of_shares_have_no_axis(files):
    assert "Share of records, not on the axis's scale" in (files / "credit.html").read_text(encoding="utf-8")


def test_one_exposure_for_all_goes_with_a_condition(tmp_path):
    frame = biochemists()
    frame.to_csv(tmp_path / "a.csv", index=False)
    model = gpsserve.train(frame, "art", family="poisson", exposure="phd", no_test=True).select()
    found = checked(model, tmp_path / "a.csv", exposure=2, where="ment > 3")
    assert found[0] == checked(model, frame.query("ment > 3").assign(phd=2))[0]


@pytest.mark.parametrize("beside", [{"target": [1]}, {"weight": [1]}, {"exposure": "years"}, {"offset": 0}])
def test_no_command_names_a_file_without_what_was_given_beside_it(beside):
    offered = commands("a.grv", described_data("a.csv", **beside))
    assert offered["score"][0] == "gpsserve score a.grv DATA"
    assert offered["report"][1].startswith("--data DATA ")


@pytest.mark.parametrize("name", ["source", "matrix_names"])
def test_an_inner_parameter_is_no_option(name):
    with pytest.raises(gpsserve.OptionError, match=f"no option '{name}'"):
        described_data("a.csv", **{name: 1})
