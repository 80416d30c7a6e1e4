import pandas as pd
import pytest

import gpsserve
from gpsserve.tables.sources import open_table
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
