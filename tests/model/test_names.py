import numpy as np
import pytest

from gpsserve.errors import DataError
from gpsserve.model.names import ColumnNames, NumberedNames, as_list, from_list, names_at


@pytest.mark.parametrize("seed", range(30))
def test_numbered_names_behave_as_their_list(seed):
    rng = np.random.default_rng(seed)
    first, count = int(rng.integers(2)), int(rng.integers(1, 30))
    every = [f"F{number}" for number in range(first, first + count)] + ["label", "qid"]
    positions = rng.permutation(len(every))[: rng.integers(len(every) + 1)]
    positions = np.sort(positions) if seed % 3 else positions
    names = names_at(NumberedNames("F", range(first, first + count), None, every[-2:]), positions)
    plain = [every[position] for position in positions]
    assert list(names) == plain == [names[at - len(plain)] for at in range(len(plain))]
    assert list(names[1::2]) == plain[1::2]
    assert [names.index(name) for name in plain] == list(range(len(plain)))
    for name in [*every, "F01", "F-1", "F", "X1", f"F{first + count}", "F１", "F1\n", "F" + "9" * 5000, None]:
        assert (name in names) == (name in plain)
    if isinstance(names, NumberedNames):
        assert NumberedNames.from_runs("F", names.span, *names.runs(), names.others) == plain


def test_a_million_names_stay_compact_with_some_left_out():
    names = names_at(NumberedNames("X", range(1, 1_000_001)), np.delete(np.arange(1_000_000), [0, 500]))
    assert [values.tolist() for values in names.runs()] == [[2, 502], [499, 999_499]]
    assert names.index("X1000000") == 999_997


@pytest.mark.parametrize(("firsts", "lengths"), [([0], [2]), ([4], [3]), ([3, 1], [1, 3]), ([1, 3], [1])])
def test_runs_must_be_apart_and_in_the_span(firsts, lengths):
    with pytest.raises(ValueError, match="runs"):
        NumberedNames.from_runs("X", range(1, 6), np.array(firsts), np.array(lengths), ())


def test_numbered_columns_are_found_in_any_letter_case():
    columns = ColumnNames(NumberedNames("X", range(1, 1_000_001), None, ["label"]), "the matrix")
    assert columns.require([" x7", "X1000000", "LABEL"]) == [6, 999_999, 1_000_000]
    with pytest.raises(DataError, match="Did you mean 'label'"):
        columns.require(["labl"])
    with pytest.raises(DataError, match=r"It has 'X1', .* and 999,993 more"):
        columns.require(["X0"])


def test_a_list_reads_back():
    names = ["a", "Smith, J", 'say "b"']
    assert from_list(as_list(names)) == names
