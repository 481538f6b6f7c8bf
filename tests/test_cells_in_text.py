"""Text that holds numbers, amounts or dates, and text that only looks so."""

import datetime
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from cell_routes import assert_all_predict, assert_predicts, fits
from frame_support import LIBRARIES
from numpy.testing import assert_allclose
from table_support import command, predictions, write, write_table

from fastfit import LinearRegression, TableEncoder, load, save, score_file

pytestmark = pytest.mark.usefixtures("_in_a_folder")

FIT = "fit {} --target y --model ols --out m.json"
MANY = 400_000  # Rows, which a CSV file gives in several batches.


def column(cells):
    return pd.DataFrame({"z": cells})


def read(cells):
    return TableEncoder().fit_transform(column(cells))["z"].to_list()


def kind_of(cells):
    return TableEncoder().fit(column(cells)).columns_[0]["kind"]


def day(year, month, number):
    return (datetime.date(year, month, number) - datetime.date(1970, 1, 1)).days


def identity(cells):
    """A model that predicts the number that it reads."""
    return LinearRegression(encoder=TableEncoder()).fit(column(cells), read(cells))


def test_text_of_whole_numbers_is_levels_where_a_table_has_types():
    X, y = column(["1", "2", "3"] * 2), [5, 9, 1] * 2
    for model in fits(X, y, formats=["parquet"]):
        assert_predicts(model, X, y)
    X.assign(y=y).to_csv("t.csv", index=False)
    command(FIT.format("t.csv"))
    assert predictions("t.csv", load("m.json")) == [7, 5, 3] * 2
    assert kind_of(["1", "NA", " -5", None]) == "text"
    assert read(["1", "2", "2.5"]) == [1, 2, 2.5]
    assert_predicts(identity([1.0, 2.0]), column(["3"]), [3])


def test_no_number_has_a_leading_zero():
    X, y = column(["10001", "10001", "00501", "02134"]), [5, 5, 9, 1]
    for model in fits(X, y):
        assert_predicts(model, X, y)
    assert read(["0", "0.5", "-0.25", "0e0"]) == [0, 0.5, -0.25, 0]
    assert kind_of(["250.0", "001.1"]) == kind_of(["007", "12", "unknown"]) == "text"
    assert kind_of(["01.02.2024", "03.02.2024"]) == "date"
    with pytest.raises(
        ValueError, match=r"'z' holds fractions, but '07' has a leading zero.*`text`"
    ):
        kind_of([f"{k}.5" for k in range(20)] + ["07"])


@pytest.mark.parametrize("flag", ["", " --stream"])
def test_a_leading_zero_in_the_last_row_counts(flag):
    write("t.csv", "z,y\n" + "10001,5\n94105,1\n" * MANY + "00501,9\n")
    command(FIT.format("t.csv") + flag)
    assert_allclose(load("m.json").predict(column(["00501", "94105"])), [9, 1])


AMOUNTS = [
    {
        "$1,200.50": 1200.5,
        "$3": 3,
        "$2,000": 2000,
        "-$4.25": -4.25,
        "$-1": -1,
        "($1,000.00)": -1000,
    },
    {"12.5%": 0.125, "1.1 %": 0.011, "−100%": -1, "0%": 0},
    {"1.200 €": 1200, "3 €": 3, "-1.200,50\u00a0€": -1200.5},
    {"12,5%": 0.125, "7%": 0.07},
    {"£1,200": 1200, "£950": 950},
    {"R$ 1.200.000": 1_200_000, "R$ 1.500": 1500},
    {"₹1,20,000.50": 120_000.5, "₹ 5": 5},
]


@pytest.mark.parametrize("amounts", AMOUNTS, ids=lambda amounts: next(iter(amounts)))
def test_amounts_and_percentages(amounts):
    X, y = column(list(amounts)), list(amounts.values())
    assert read(X.z) == y
    models = list(fits(X, y))
    for model in models:
        assert_allclose(model.coef_, [1])
    assert_all_predict(models, X, y)
    assert_all_predict(models, column(y), y)


def test_targets_and_weights_are_read_as_features_are():
    write("t.csv", 'x,w,y\n0,50%,"$1,000.00"\n0,150%,"$2,000.00"\n1,100%,"$3,000.00"\n')
    found, _ = command(FIT.format("t.csv") + " --weight w")
    assert_allclose(found["coefficients"], [[3000 - 1750]])


@pytest.mark.parametrize("cells", [["$5", "€7"], ["5%", "7"], ["7", "$5"], ["$5", "R$7"]])
def test_a_column_has_one_sign(cells):
    with pytest.raises(ValueError, match=r"column 'z': .* may be in different units"):
        read(cells)
    for k, cell in enumerate(cells):
        write(f"p/{k}.csv", f"z,y\n{cell},{k}\n")
    assert "different units" in command(FIT.format("p"), 1)[1]


def test_a_sign_is_checked_against_every_batch_and_against_the_fit():
    write("t.csv", "a,b\n" + "5%,0\n" * MANY + "7,0\n" * MANY)
    with pytest.raises(ValueError, match=r"column 'a': '5%' and '7' may be in different units"):
        predictions("t.csv")
    with pytest.raises(ValueError, match=r"row 0, column 'z': '€5' is not in \$"):
        identity(["$1", "$2"]).predict([{"z": "€5"}])
    with pytest.raises(ValueError, match="is a percentage, but the fit had plain numbers"):
        identity([5.0, 15.0]).predict([{"z": "13.5%"}])


@pytest.mark.parametrize("cells", [["€1.200", "€5"], ["1,200 €"], ["$1.200"], ["€1,5", "€1.5"]])
def test_an_amount_with_an_unsettled_mark_is_refused(cells):
    with pytest.raises(ValueError, match="is ambiguous"):
        read(cells)


@pytest.mark.parametrize("cell", ["$5%", "$$5", "-$-5", "$1,20.5", "($5"])
def test_a_malformed_amount_is_refused(cell):
    with pytest.raises(ValueError, match="row 2, column 'z'"):
        read(["$1.50", "$2", cell])


@pytest.mark.parametrize("space", [" ", "\u00a0", "\u202f", "\u2009", "'"])
def test_score_reads_the_spaced_thousands_that_fit_read(space):
    write("t.csv", f"z;y\n1{space}234,5;1234,5\n2{space}000,25;2000,25\n")
    command(FIT.format("t.csv"))
    assert predictions("t.csv", load("m.json")) == [1234.5, 2000.25]


@pytest.mark.parametrize(
    "pattern",
    ["${}.7M", "{}.1 mm", "{}kg", "{} sq ft", "{}.5 kg/m2", "-{}°C", "{}K", "{} days 01:00:00"],
)
def test_many_quantities_with_a_unit_are_refused(pattern):
    X = column([pattern.format(k) for k in range(1, 21)] * 2 + ["unknown"])
    y = np.arange(len(X))
    with pytest.raises(ValueError, match=r"Column 'z' holds quantities.*`text`"):
        TableEncoder().fit(X)
    with pytest.raises(ValueError, match=r"Column 'z' holds quantities.*categorical"):
        LinearRegression().fit(X, y)
    X.assign(y=y).to_csv("t.csv", index=False)
    assert "Column 'z' holds quantities" in command(FIT.format("t.csv"), 1)[1]
    for model in (
        *fits(X, y, "--text z", text=["z"]),
        LinearRegression().fit(X.astype("category"), y),
    ):
        assert len(model.coef_) == 20


def test_units_of_several_sizes_are_refused_and_codes_are_not():
    with pytest.raises(ValueError, match="holds quantities"):
        kind_of([f"${k}.5{size}" for k in range(7) for size in "KMB"])
    for cells in (
        [f"{row}{seat}" for row in range(1, 11) for seat in "ABCD"],
        [f"{year}Q{quarter}" for year in range(2000, 2010) for quarter in range(1, 5)],
        [f"{k}th" for k in range(4, 44)],
        [f"{k} to {k + 4}" for k in range(40)],
    ):
        assert kind_of(cells) == "text"


@pytest.mark.parametrize("pattern", ["{:02}/01/2024", "1/{}/2024", "{:02}-01-2024 00:00"])
def test_a_day_above_twelve_settles_the_order(pattern):
    X, y = column([pattern.format(k) for k in range(1, 29)]), np.arange(28)
    assert read(X.z) == [day(2024, 1, k) for k in range(1, 29)]
    assert_all_predict(fits(X, y), X[1:4], y[1:4], atol=1e-7)


def test_a_tables_own_dates_and_its_format_count_before_what_was_learnt():
    model = identity(["01/02/2024", "13/02/2024"])
    write("t.csv", "z\n01/02/2024\n01/13/2024 6:00 PM\n")
    expected = [day(2024, 1, 2), day(2024, 1, 13) + 0.75]
    assert_allclose(predictions("t.csv", model), expected)
    assert_allclose(model.predict(pd.read_csv("t.csv")), expected)
    write("t.csv", "z\n01/02/2024\n")
    assert_allclose(predictions("t.csv", model), [day(2024, 2, 1)])
    assert_allclose(predictions("t.csv", model, date_format="%m/%d/%Y"), [day(2024, 1, 2)])


def test_the_settling_date_may_be_in_a_later_batch_or_file():
    model = identity(["01/02/2024", "13/02/2024"])
    write("t.csv", "z\n" + "01/02/2024\n" * MANY + "01/13/2024\n")
    assert_allclose(predictions("t.csv", model)[0], day(2024, 1, 2))
    write_table("p/1.parquet", z=["02/01/2024"], y=[2])
    write_table("p/2.parquet", z=["13/01/2024"], y=[13])
    for flag in ("", " --stream"):
        assert_allclose(command(FIT.format("p") + flag)[0]["coefficients"], [[1]])
    assert_allclose(predictions("p", identity(["2024-01-01", "2025-01-01"]))[0], day(2024, 1, 2))


def test_a_column_is_searched_also_where_polars_has_one_thread():
    save(identity(["13/02/2024", "14/02/2024"]), "m.json")
    write("t.csv", "z\n01/02/2024\n01/13/2024\n")
    line = [sys.executable, "-m", "fastfit", "score", "m.json", "t.csv", "--out", "s.csv"]
    subprocess.run(line, env=os.environ | {"POLARS_MAX_THREADS": "1"}, timeout=60, check=True)
    assert_allclose(pl.read_csv("s.csv")["prediction"], [day(2024, 1, 2), day(2024, 1, 13)])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "12/12/2024"], "ambiguous"),
        (["13/01/24", "14/01/24"], "ambiguous"),
        (["13/01/2024", "01/14/2024"], "day first in '13/01/2024' and the month first in"),
        (["13/01/2024", "31/02/2024"], "'31/02/2024' is not a date"),
    ],
)
def test_dates_that_stay_in_doubt_are_refused(cells, message):
    with pytest.raises(ValueError, match=message):
        read(cells)
    for k, cell in enumerate(cells):
        write(f"p/{k}.csv", f"z,y\n{cell},{k}\n")
    assert message in command(FIT.format("p"), 1)[1]


def test_a_zone_counts_or_is_refused():
    model, pattern = identity(["1970-01-01", "1970-01-09"]), "%Y-%m-%d %H:%M %Z"
    write("t.csv", "z\n1970-01-02 12:00 UTC\n1970-01-02 12:00 -06:00\n1970-01-02 06:00 GMT\n")
    assert predictions("t.csv", model, date_format=pattern) == [1.5, 1.75, 1.25]
    write("t.csv", "z\n1970-01-02 12:00 UTC\n1970-01-02 12:00 EST\n")
    with pytest.raises(ValueError, match=r"line 3.*12:00 EST.*names of zones"):
        predictions("t.csv", model, date_format=pattern)
    write("t.csv", "z\n1970-01-02 12:00 -0600 CST\n")
    assert predictions("t.csv", model, date_format="%Y-%m-%d %H:%M %z %Z") == [1.75]


def test_empty_text_and_spaces_are_levels_in_files_as_in_frames():
    X, y = column(["a", "a", "", " ", "a ", " a"]), [1, 1, 2, 4, 8, 16]
    model = LinearRegression().fit(X, y)
    assert_predicts(model, X, y)
    assert not score_file(model, "new.csv", "out.csv").filled
    with pytest.warns(UserWarning, match="not seen"):
        assert_predicts(LinearRegression().fit(column(list("aab")), [1, 1, 5]), column(["b "]), [1])


def test_a_padded_file_is_trimmed():
    write("t.csv", "id, z\n1, b\n")
    assert predictions("t.csv", LinearRegression().fit(column(list("aab")), [1, 1, 5])) == [5]


def test_empty_text_beside_missing_cells_needs_a_file_that_tells_them_apart():
    X, y = column(["a", "", None]).assign(row=range(3)), [1, 2, 4]
    model = LinearRegression().fit(X[["z"]], y)
    X.to_csv("t.csv", index=False)
    with pytest.raises(ValueError, match="line 3, column 'z': an empty field may be the level ''"):
        predictions("t.csv", model)
    X.to_csv("t.csv", index=False, na_rep="NA")
    assert predictions("t.csv", model) == y
    LIBRARIES["polars"](X).write_csv("t.csv")
    assert predictions("t.csv", model) == y


@pytest.mark.parametrize(("dtype", "odd"), [(pl.Float64, 1e-7), (pl.Float32, 1.5)])
def test_floats_are_the_same_levels_in_few_rows_and_in_many(dtype, odd):
    X = pl.DataFrame({"z": pl.Series([np.nan, 1, odd, None, -0.0] * 60, dtype=dtype)})
    y = [4, 1, 2, 4, 8] * 60
    for rows in (5, 300):
        model = LinearRegression(encoder=TableEncoder(text=["z"])).fit(X[:rows], y[:rows])
        assert model.encoder_.columns_[0]["levels"] == [None, "0", "1", str(odd)]
        assert_allclose(model.predict(X), y)
        assert_predicts(model, X[:5].to_pandas(), y[:5])
        assert_allclose(model.predict(X[:3]), y[:3])


@pytest.mark.parametrize("repeats", [1, 100])
def test_an_earlier_model_keeps_its_level_for_nan(repeats):
    encoder = TableEncoder(text=["z"]).fit(column(["a"]))
    encoder.columns_ = [{"name": "z", "kind": "text", "levels": ["1.0", "NaN", None]}]
    found = encoder.transform(pl.DataFrame({"z": [1.0, np.nan, None] * repeats}))
    assert found.rows() == [(1, 0, 0), (0, 1, 0), (0, 0, 1)] * repeats
