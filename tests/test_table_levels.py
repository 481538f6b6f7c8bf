"""A level or class is the same whoever wrote it, and is never taken for a missing cell."""

import datetime
import decimal
import itertools
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from table_support import FORMATS, command, predictions, write, write_table

from fastfit import LinearRegression, Ridge, TableEncoder, load, save

pytestmark = pytest.mark.usefixtures("_in_a_folder")

DAYS = [datetime.date(2024, 1, 1), datetime.date(2024, 1, 2)]
# Two levels, as several writers save them.
SPELLINGS = {
    "truths": [["False", "True"], ["false", "true"], ["FALSE", "TRUE"], [False, True], [0, 1]],
    "whole": [
        [1, 20],
        [1.0, 20.0],
        ["1", "20"],
        ["1.0", "20.0"],
        ["1.00", "20.00"],
        [decimal.Decimal("1.000"), decimal.Decimal("20.000")],
    ],
    "fractions": [[0.1, 2.5], pl.Series([0.1, 2.5], dtype=pl.Float32), ["0.10", "2.50"]],
    "far": [[1e-7, 1e17], ["1e-07", "1e+17"], ["0.0000001", "100000000000000000"]],
    "days": [
        DAYS,
        pl.Series(DAYS).cast(pl.Datetime("ns")),
        pl.Series(DAYS).cast(pl.Datetime("us", "UTC")),
        ["2024-01-01", "2024-01-02"],
        ["2024-01-01 00:00:00", "2024-01-02 00:00:00"],
        ["2024-01-01T00:00:00.000Z", "2024-01-02T00:00:00.000Z"],
    ],
}


def write_spelled(stem, cells):
    """Saves text as CSV, and the rest in its type."""
    name = f"{stem}.csv" if isinstance(cells[0], str) else f"{stem}.parquet"
    write_table(name, z=cells, y=[3, 5])
    return name


@pytest.mark.parametrize("kind", SPELLINGS)
def test_a_level_keeps_its_identity(kind):
    names = [write_spelled(k, cells) for k, cells in enumerate(SPELLINGS[kind])]
    for fitted in names:
        command(f"fit {fitted} --target y --text z --model ols --out m.json")
        for name, cells in zip(names, SPELLINGS[kind], strict=True):
            assert predictions(name, load("m.json"), strict=True) == [3, 5]
            assert_allclose(load("m.json").predict(pl.DataFrame({"z": cells}).to_pandas()), [3, 5])


@pytest.mark.parametrize("kind", SPELLINGS)
def test_a_class_keeps_its_identity(kind):
    names = [write_spelled(k, cells) for k, cells in enumerate(SPELLINGS[kind])]
    for fitted in names:
        command(f"fit {fitted} --target z --model logistic --out m.json")
        for name in names:
            assert command(f"evaluate m.json {name}")[0]["accuracy"] == 1


@pytest.mark.parametrize("kind", SPELLINGS)
def test_files_of_one_table_may_spell_a_level_differently(kind):
    texts = [cells for cells in SPELLINGS[kind] if isinstance(cells[0], str)]
    for k, cells in enumerate(texts):
        write_spelled(f"p/{k}", cells)
    found, _ = command("fit p --target y --text z --model ols --out m.json")
    assert_allclose(np.abs(found["coefficients"]), [[2]])
    assert len(command("fit p --target z --model logistic --out m.json")[0]["classes"]) == 2


@pytest.mark.parametrize("codes", [["1.1", "1.10"], ["7", "007"], ["20", "2E1"], ["a", "A"]])
def test_codes_that_differ_stay_apart(codes):
    features = TableEncoder(text=["z"]).fit_transform(pl.DataFrame({"z": codes}))
    assert sorted(features.rows()) == [(0, 1), (1, 0)]


@pytest.mark.parametrize(
    ("level", "typed"), [("red", "Red"), ("female", "female."), ("female", "ｆｅｍａｌｅ")]
)
def test_a_level_typed_another_way_is_pointed_out(level, typed):
    write("t.csv", f"z,y\n{level},1\n{level},1\nmale,2\n{typed},1\n")
    for target in ("y --model ols", "z --model logistic"):
        fit = f"fit t.csv --target {target} --out m.json"
        assert f"column 'z', '{level}' and '{typed}' are taken as two levels" in command(fit)[1]
        assert "two levels" not in command(fit + " --text z")[1]


def test_numbers_with_a_unit_are_pointed_out():
    table = pl.DataFrame({"z": [f"{k}.5 mm" for k in range(6)]})
    with pytest.warns(UserWarning, match="'z' is taken as text, as its numbers end in 'mm'"):
        TableEncoder().fit(table)
    assert TableEncoder(text=["z"]).fit_transform(table).width == 6


@pytest.mark.parametrize("word", ["NA", "null", "nan"])
def test_a_word_for_missing_and_a_null_are_two_levels(word):
    table = pl.DataFrame({"z": [word, None, "DE"], "y": [1, 2, 4]})
    typed = (table, table.cast({"z": pl.Categorical}))
    for frame, convert in itertools.product(typed, ("clone", "to_pandas", "to_arrow")):
        X = getattr(frame.drop("y"), convert)()
        encoder = TableEncoder(drop_reference=True).fit(X)
        save(LinearRegression().fit(encoder.transform(X), table["y"]), "m.json", encoder=encoder)
        assert_allclose(load("m.json").predict(X), [1, 2, 4])
    table.write_parquet("t.parquet")
    command("fit t.parquet --target y --model ols --out m.json")
    for suffix in FORMATS:
        write_table(f"t.{suffix}", **table.to_dict())
        assert predictions(f"t.{suffix}", load("m.json")) == [1, 2, 4]


def test_a_new_word_for_missing_is_unseen_but_for_earlier_models():
    encoder = TableEncoder().fit(pl.DataFrame({"z": ["DE", "DE", None]}))
    with pytest.warns(UserWarning, match="not seen.*'z'"):
        assert encoder.transform(pl.DataFrame({"z": ["NA"]})).rows() == [(0, 0)]
    encoder.columns_ = [{"name": "z", "kind": "text", "levels": ["DE", None]}]
    assert encoder.transform(pl.DataFrame({"z": ["NA", None]})).rows() == [(0, 1), (0, 1)]


def test_csv_with_two_spellings_of_missing_is_pointed_out():
    write("t.csv", "z,y\nNA,1\n,2\nDE,4\n")
    fit = "fit t.csv --target y --model ols --out m.json"
    assert "in 'z'. If 'NA' is a value, pass --missing without it" in command(fit)[1]
    assert command(fit + " --missing")[1] == ""
    assert predictions("t.csv", load("m.json")) == [1, 2, 4]


def test_a_class_called_na():
    write_table("t.parquet", x=[0, 1, 9, 10, 5], y=["NA", "NA", "EU", "EU", None])
    found, _ = command("fit t.parquet --target y --model logistic --out m.json")
    assert (found["classes"], found["unlabelled_rows"]) == (["EU", "NA"], 1)
    pl.read_parquet("t.parquet").write_csv("t.csv")
    assert command("evaluate m.json t.csv")[0]["rows"] == 4


@pytest.mark.parametrize("output", [None, "default", "pandas", "polars"])
def test_the_encoder_in_a_pipeline(output):
    X = pd.DataFrame({"z": list("abababab"), "x": np.arange(8.0) ** 2}, index=range(10, 18))
    y = X.x + 3 * (X.z == "b")
    pipeline = make_pipeline(TableEncoder(drop_reference=True), Ridge(alpha=0))
    pipeline = pickle.loads(pickle.dumps(sklearn.clone(pipeline.set_output(transform=output))))
    assert_allclose(pipeline.fit(X, y).predict(X), y, atol=1e-9)
    assert_allclose(cross_val_score(pipeline, X, y, cv=2), 1)
    features = pipeline[:-1].transform(X)
    assert list(features.columns) == list(pipeline[:-1].get_feature_names_out()) == ["z=b", "x"]
    assert features.index.equals(X.index) if output == "pandas" else type(features) is pl.DataFrame
    save(pipeline[-1], "m.json", encoder=pipeline[0])
    assert_allclose(load("m.json").predict(X), y, atol=1e-9)


def test_the_encoder_follows_scikit_learns_setting():
    with sklearn.config_context(transform_output="pandas"):
        assert type(TableEncoder().fit_transform(pl.DataFrame({"x": [1]}))) is pd.DataFrame
