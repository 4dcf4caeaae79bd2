"""That each option and result of the CSV functions is in its place."""

import isobit as ib
import numpy as np
import pytest
from support import assert_same


@pytest.fixture
def write(tmp_path):
    def to_file(text, encoding="utf-8"):
        (tmp_path / "data.csv").write_text(text, encoding)
        return tmp_path / "data.csv"

    return to_file


def test_matrix_and_column(write):
    path = write("a,b\n1,0.1\n2,\n")
    assert_same(ib.load_csv(path), [[1, 0.1], [2, np.nan]])
    assert_same(ib.load_csv(path, "a"), [1, 2])
    assert_same(ib.load_csv(path, "b", dtype="float32", device="cpu"), np.float32([0.1, np.nan]))


def test_options(write):
    path = write("9|9\n1,500|gone\n\n2,250|4\n", "utf-16le")
    options = {"delimiter": "|", "decimal": ",", "header": False, "skip_lines": 1, "encoding": "utf-16le"}
    loaded = ib.load_csv(path, **options, missing=["gone"], keep_blank_rows=True)
    assert_same(loaded, [[1.5, np.nan], [np.nan, np.nan], [2.25, 4]])

    assert_same(ib.load_csv(write("a,b\nm,s\n1,2\n1,2\n"), units_row=True, skip_footer=1), [[1, 2]])

    path = write('a\n"x\\"",1\nTotal,1\n')
    assert_same(ib.load_csv(path, "a", row_names=True, backslash_escapes=True, keep_totals=True), [1, 1])

    path = write('when,id,n\n01/02/2024,7,"1"\n')
    schema = ib.csv_schema(path, date_order="day_first", types={"id": "text"}, quotes=False, on_note=print)
    assert schema == (1, [("when", "date", 0), ("id", "text", 0), ("n", "text", 0)])


def test_statistics(write):
    stats = ib.csv_stats(write(f"big,x,name\n{2**63 - 1},1.0,a\n{2**63 - 1},3.0,b\n1,,c\n"), histogram_bins=2)
    assert (stats.rows, list(stats.columns), stats.columns["big"].sum) == (3, ["big", "x"], 2**64 - 1)
    assert stats.columns["x"] == ("x", "float", 2, 1, 4.0, 2.0, 2**0.5, 1.0, 3.0, (1, 1))


def test_a_surprising_decision_is_a_warning(write):
    path = write("a,b\n" + "1,2\n" * 50 + "3,oops\n")
    with pytest.warns(UserWarning, match="oops") as caught:
        ib.csv_schema(path)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"sep": ";"}, TypeError, "'sep' is not an option"),
        ({"delimiter": ""}, ValueError, "one ASCII character"),
        ({"date_order": "ydm"}, ValueError, "day_first"),
        ({"types": {"a": "int"}}, ValueError, "not a column type"),
        ({"types": {"a": "integer"}}, OSError, "line 2"),
    ],
)
def test_bad_options(write, options, error, message):
    with pytest.raises(error, match=message):
        ib.load_csv(write("a\n1.5\n"), **options)
