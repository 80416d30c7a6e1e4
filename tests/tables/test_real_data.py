import pandas as pd
import pytest

import gpsserve
from gpsserve.tables.sources import open_table
from tests.support.command import run_command
from tests.support.data import boston, credit
from tests.support.needs import need_data


@pytest.mark.parametrize(("load", "target"), [(boston, "MV"), (credit, "Status")])
@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ",", "index": False}])
def test_a_frame_and_its_file_give_the_same_model_and_scores(tmp_path, load, target, style):
    frame, path = load()[:400], tmp_path / "data.csv"
    frame.to_csv(path, **style)
    from_frame, from_file = (gpsserve.train(data, target, folds=3).select() for data in (frame, path))
    assert from_frame.fingerprint == from_file.fingerprint
    pd.testing.assert_frame_equal(from_frame.score(frame), from_file.score(path), check_exact=True)


def test_ames_keeps_its_none_level_and_its_leading_zeros():
    table = open_table(need_data("ames.csv"))
    veneer, parcel = table.columns.require(["Mas Vnr Type", "PID"])
    values, codes = table.labels(veneer)
    assert (codes == values.index("None")).sum() == 1752
    assert table.labels(parcel).values[0] == "0526301100"


def test_ames_trains_as_it_is_and_a_record_scores_alone_as_in_the_batch(tmp_path):
    data, grove, alone = need_data("ames.csv"), tmp_path / "ames.grv", tmp_path / "one.csv"
    trained = run_command("train", data, "--target", "SalePrice", "--exclude", "Order,PID", "-o", grove)
    assert trained.status == 0
    assert "Mas Vnr Type=None" in gpsserve.load(grove).select(path="ridge").coefficients
    header, *records = data.read_text().splitlines()
    batch = run_command("score", grove, data, "--id", "PID").out.splitlines()[1:]
    for record, expected in zip(records[::293], batch[::293], strict=True):
        alone.write_text(f"{header}\n{record}\n")
        scores = run_command("score", grove, alone, "--id", "PID").out.splitlines()[1]
        assert scores.partition(",")[2] == expected.partition(",")[2]
