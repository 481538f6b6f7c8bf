"""Cells as numbers, dates and durations, however they are typed or written."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from cell_routes import assert_predicts, fits
from numpy.testing import assert_allclose

from fastfit import LinearRegression, TableEncoder

pytestmark = pytest.mark.usefixtures("_in_a_folder")


def column(cells, **options):
    return pd.DataFrame({"z": pd.Series(cells, **options)})


def read(cells):
    return TableEncoder().fit_transform(column(cells, dtype=object))["z"].to_list()


@pytest.mark.parametrize("days", [[1.5, -0.25, 0, 400.000001], [1, 3, -2, 30]])
def test_durations_are_days(days):
    X = column([datetime.timedelta(own) for own in days])
    for model in [*fits(X, days), LinearRegression().fit(X, days)]:
        assert model.encoder_.columns_[0]["kind"] == "duration"
        assert_allclose(model.coef_, [1])
        assert_predicts(model, X, days)
        assert_allclose(model.predict([{"z": own} for own in X.z.to_numpy()]), days, atol=1e-9)


@pytest.mark.parametrize(
    "cells",
    [
        ["P1DT12H", "-PT6H", None],
        ["1 day, 12:00:00", "-1 day, 18:00:00", "15:00:00"],
        [datetime.timedelta(1.5), pd.Timedelta(hours=-6), pd.NaT],
        [np.timedelta64(36, "h"), np.timedelta64(-360, "m"), None],
    ],
)
def test_durations_as_text_and_as_objects(cells):
    assert read(cells) == [1.5, -0.25, 0.625]


def test_what_may_be_no_duration():
    for cells in (["12:00:00", "13:30:00"], ["1 day", "2 days", "1 week"], ["PT", "P1D"]):
        assert TableEncoder().fit(column(cells)).columns_[0]["kind"] == "text"
    with pytest.raises(ValueError, match="row 0, column 'z': '5' is not a duration"):
        TableEncoder().fit(column(["2 days"])).transform(column([5]))
    with pytest.raises(ValueError, match=r"column 'z'.* is not a number"):
        TableEncoder().fit(column([5])).transform(column([datetime.timedelta(5)]))
    with pytest.raises(ValueError, match="timedelta64 value at row 0, column 'z'"):
        LinearRegression().fit(column([1, 2]), [1, 2]).predict([{"z": np.timedelta64(5, "ns")}])


@pytest.mark.parametrize("days", [[1, -2], [0.5, -0.25]])
def test_durations_as_levels(days):
    X = column([datetime.timedelta(own) for own in days])
    for model in fits(X, [3, 5], "--text z", text=["z"]):
        assert_predicts(model, X, [3, 5])


@pytest.mark.parametrize(
    "first",
    [datetime.date(1970, 1, 2), np.datetime64("1970-01-02"), datetime.datetime(1970, 1, 2)],
)
def test_the_first_object_does_not_decide_how_the_others_are_read(first):
    east = datetime.timezone(datetime.timedelta(hours=6))
    later = [
        datetime.datetime(1970, 1, 2, 12),
        datetime.datetime(1970, 1, 2, 12, tzinfo=east),
        np.datetime64("1970-01-02T18"),
    ]
    for cell, days in zip(later, [1.5, 1.25, 1.75], strict=True):
        assert read([first, cell]) == [1, days]
        assert read([cell, first]) == [days, 1]
    assert TableEncoder().fit_transform(
        pl.DataFrame({"z": pl.Series([first, later[0]], dtype=pl.Object)})
    ).rows() == [(1,), (1.5,)]


def test_true_and_one_are_two_levels_whichever_comes_first():
    for cells in (["a", 1, True], ["a", True, 1]):
        model = LinearRegression().fit(column(cells), [1, 2, 4])
        assert model.encoder_.columns_[0]["levels"] == ["1", "a", "true"]
