"""Models of tables with levels: in files and pickles, scoring files, and on the command line."""

import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from frame_support import make_table, one_hot
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from table_support import command, scored, write

from fastfit import (
    LinearRegression,
    LogisticRegression,
    Ridge,
    TableEncoder,
    load,
    save,
    score_file,
)
from fastfit._cli import main

pytestmark = pytest.mark.usefixtures("_in_a_folder")

FIXTURES = Path(__file__).parent / "fixtures"
# The table that the stored models were fitted to.
_i = np.arange(60)
TABLE = pd.DataFrame(
    {
        "age": _i * 7 % 11,
        "town": np.array(["Ély", "Rye", None, "Ely ", "Ayr"], object)[_i * _i % 13 % 5],
        "zip": pd.Categorical(np.minimum(1001 + _i % 4 + (_i % 30 == 0) * _i, 1031)),
    }
)
Y = np.sin(_i) + _i % 4
STORED = {
    "automatic": lambda: LogisticRegression().fit(TABLE, Y > 1),
    "options": lambda: LinearRegression(
        fit_intercept=False,
        encoder=TableEncoder(
            interactions=[("town", "zip"), ("age", "town")],
            min_frequency=10,
            max_levels=100,
            reference={"town": "Ély"},
        ),
    ).fit(TABLE, Y),
}


@pytest.mark.parametrize("suffix", ["json", "pickle"])
@pytest.mark.parametrize("name", STORED)
def test_stored_models_of_format_2_open_whole(name, suffix):
    path, fresh = FIXTURES / f"format2/{name}.{suffix}", STORED[name]()
    assert b"fastfit._" not in path.read_bytes()
    model = load(path) if suffix == "json" else pickle.loads(path.read_bytes())
    assert repr(model) == repr(fresh)
    assert_array_equal(model.feature_names_in_, fresh.feature_names_in_)
    assert_allclose(model.coef_, fresh.coef_, atol=1e-7)
    assert_allclose(model.predict(TABLE[::-1]), fresh.predict(TABLE)[::-1], atol=1e-7)


def test_every_model_is_stored_in_format_3():
    for model in Ridge().fit(TABLE[["age"]], Y), Ridge(encoder=TableEncoder()).fit(TABLE, Y):
        save(model, "m.json")
        assert json.loads(Path("m.json").read_bytes())["format"] == 3
        assert model.__getstate__()["format"] == 3


def places(value):
    keys = (
        value if isinstance(value, dict) else range(len(value[:3])) if type(value) is list else ()
    )
    for key in keys:
        yield [key]
        yield from ([key, *rest] for rest in places(value[key]))


@pytest.mark.filterwarnings("ignore:Levels not seen")
@pytest.mark.parametrize("name", STORED)
def test_a_damaged_encoder_is_refused_or_still_scores(name):
    original, refused = json.loads((FIXTURES / f"format2/{name}.json").read_bytes()), 0
    paths = [path for path in places(original) if {"encoder", "encoder_"} & set(path[:-1])]
    for path in paths:
        for value in (None, -1, 99, [], [[1]], {"dict": {}}, "absent"):
            document = place = copy.deepcopy(original)
            for key in path[:-1]:
                place = place[key]
            place[path[-1]] = value
            if value == "absent":
                del place[path[-1]]
            Path("m.json").write_text(json.dumps(document))
            try:
                model = load("m.json")
            except ValueError as error:
                refused += str(error).startswith("Cannot load m.json")
            else:
                assert np.isfinite(model.predict(TABLE)).all()
    assert refused > 4 * len(paths)


def test_a_reference_of_any_type_can_be_saved():
    X = pd.DataFrame({"z": pd.cut([1, 5, 1, 9], [0, 3, 6, 10])})
    encoder = TableEncoder(reference={"z": pd.Interval(3, 6)}, text={"z"})
    save(LinearRegression(encoder=encoder).fit(X, [1, 2, 1, 4]), "m.json")
    assert_allclose(load("m.json").fit(X, [1, 2, 1, 4]).coef_, [-1, 2])


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("name", STORED)
def test_a_file_is_scored_as_the_frame_is(name, suffix):
    model = STORED[name]()
    getattr(TABLE.assign(y=Y > 1), f"to_{suffix}")(f"t.{suffix}", index=False)
    found = scored(f"t.{suffix}", model)
    if name == "automatic":
        assert_allclose(found["probability"], model.predict_proba(TABLE)[:, 1])
        save(model, "m.json", target="y")
        assert command(f"evaluate m.json t.{suffix}")[0]["accuracy"] == model.score(TABLE, Y > 1)
    else:
        assert_allclose(found["prediction"], model.predict(TABLE))


def test_a_model_that_fills_nothing_refuses_a_missing_number_in_a_file():
    write("t.csv", "age,town,zip\n1,Rye,1001.0\nNA,Rye,1002\n")
    with pytest.raises(ValueError, match="line 3, column 'age': the value is missing"):
        scored("t.csv", STORED["automatic"]())


def test_unseen_pairs_are_counted_or_refused():
    X = pd.DataFrame({0: ["a", "b", "a"], 1: ["u", "v", "v"]})
    model = Ridge(encoder=TableEncoder(interactions=[(0, 1)])).fit(X, [1, 2, 3])
    write("t.csv", "0,1\na,u\nb,u\nc,u\n")
    assert score_file(model, "t.csv", "s.csv").unseen == {"0": 1, "0:1": 1}
    write("t.csv", "0,1\na,u\nb,u\n")
    with pytest.raises(ValueError, match="line 3, column '0:1': the level 'b':'u'"):
        scored("t.csv", model, strict=True)


@pytest.mark.parametrize("stored", [pl.String, pl.Categorical, pl.Enum])
@pytest.mark.parametrize("most_texts", [5, 500])
def test_a_level_is_found_by_all_its_bytes(rng, stored, most_texts, monkeypatch):
    monkeypatch.setattr("fastfit._table.known_levels._MOST_TEXTS", most_texts)
    # Lengths on both sides of what Arrow holds in a view, and texts that differ in one place.
    levels = ["x" * size for size in range(1, 42)] + ["é" * 6, "é" * 7, "a\0b", "a\0"]
    levels += [
        "x" * at + "y" + "x" * (size - at - 1) for size in (12, 13, 40) for at in range(size)
    ]
    unseen = [text[:-1] + "z" for text in levels[1:30]] + ["a"]
    model = Ridge().fit(
        pl.DataFrame({"z": levels}, {"z": pl.Categorical}), rng.normal(size=len(levels))
    )
    cells = rng.choice(np.array([*levels, *unseen, None], object), 5000).tolist()
    if stored is pl.Enum:
        stored = pl.Enum(sorted({*levels, *unseen}))
    pl.DataFrame({"z": cells}, {"z": stored}).write_parquet("t.parquet", row_group_size=700)
    effects = dict(zip(model.feature_names_in_, model.coef_, strict=True))
    expected = [model.intercept_ + effects.get(f"z={cell}", 0) for cell in cells]
    assert_allclose(scored("t.parquet", model)["prediction"], expected, rtol=0, atol=1e-14)
    report = score_file(model, "t.parquet", "s.parquet")
    assert report.unseen == {"z": sum(cell in unseen for cell in cells)}


def test_integers_are_found_among_levels():
    codes = [0, -1, 7, 10**11, 10**12, -(2**63), 2**63 - 1]
    model = Ridge().fit(pd.DataFrame({"z": pd.Categorical(codes)}), range(7))
    pl.DataFrame({"z": [*codes, 8, None]}).write_parquet("t.parquet")
    known = model.predict(pd.DataFrame({"z": pd.Categorical(codes)}))
    assert_allclose(scored("t.parquet", model)["prediction"], [*known, *[model.intercept_] * 2])


def test_a_level_that_no_file_can_hold_spoils_no_other():
    model = LinearRegression().fit(
        pd.DataFrame({"z": ["a", "\ud800", "b"]}, dtype=object), [1, 2, 4]
    )
    write("t.csv", "z\nb\na\n")
    assert_allclose(scored("t.csv", model)["prediction"], [4, 1])


def test_unseen_texts_in_every_file():
    model = LinearRegression().fit(pd.DataFrame({"z": ["a", "a", None, "b"]}), [1, 1, 2, 4])
    for k in range(3):
        write(f"p/{k}.csv", "z\nb\nNA\n" + "".join(f"new{k}{j}\n" for j in range(9)))
    assert_allclose(scored("p", model)["prediction"], [4, 2, *[1] * 9] * 3)


def test_more_levels_than_16_bits_count(rng, capsys):
    count = 40_000
    table = pd.DataFrame({"z": [f"v{k}" for k in range(count)], "y": rng.normal(size=count)})
    table.to_parquet("t.parquet")
    _, said = command("fit t.parquet --target y --model ridge --alpha 1 --out m.json")
    assert "'z' is nearly all distinct, like an id" in said
    assert "--drop" in said
    # With a row for each level and alpha 1, ridge halves each difference from the mean.
    expected = (table.y + table.y.mean()) / 2
    assert_allclose(scored("t.parquet", load("m.json"))["prediction"], expected, atol=1e-6)
    for flags, lines in (([], range(30)), (["--all"], range(count, count + 10))):
        assert main(["show", "m.json", *flags]) == 0
        assert len(capsys.readouterr().out.splitlines()) in lines


@pytest.fixture
def table(rng, _in_a_folder):
    """It is also saved in three files, each of which lacks some levels."""
    X, y = make_table(rng)
    table = X.assign(y=y).sort_values("town", ignore_index=True)
    Path("p").mkdir()
    for k in range(3):
        table[150 * k : 150 * (k + 1)].to_csv(f"p/{k}.csv", index=False)
    return table


@pytest.mark.parametrize("how", ["", "--stream"])
def test_the_command_fits_a_formula(table, how):
    flags = "--interactions town:size,age:Town age:visits --reference town=t3 size=large"
    found, _ = command(f"fit p --target y --model ols --out m.json {flags} {how}")
    expected = smf.ols("y ~ town * size + age * town + age * visits", table).fit()
    assert len(found["features"]) == len(expected.params) - 1
    assert not any("t3" in name or "large" in name for name in found["features"])
    assert_allclose(scored("p", load("m.json"))["prediction"], expected.fittedvalues, atol=1e-8)


@pytest.mark.parametrize("how", ["", "--stream", "--cv"])
@pytest.mark.parametrize("least", ["58", "0.144"])
def test_the_command_pools_levels(table, least, how):
    found, _ = command(f"fit p --target y --model ridge --out m.json --min-frequency {least} {how}")
    is_rare = table.groupby("town").town.transform("size") < 58
    assert 1 < table.town[is_rare].nunique() < 7
    X = one_hot(table.assign(town=table.town.mask(is_rare, "(rare)")), found["features"])
    scale = np.where(["=" in name for name in found["features"]], 0.5, np.std(X, axis=0))
    expected = linear_model.Ridge(found["penalty"]["alpha"]).fit(X / scale, table.y)
    assert_allclose(found["coefficients"][0], expected.coef_ / scale, atol=1e-8)


def test_a_name_may_have_the_marks_of_a_flag():
    write("t.csv", "a:b,c=d,y\n1,p=q,1\n2,p=q,2\n3,p=q,3\n1,r,3\n2,r,6\n3,r,9\n4,r,12\n")
    flags = "--interactions a:b:c=d --reference c=d=p=q"
    found, _ = command(f"fit t.csv --target y --model ols --out m.json {flags}")
    assert found["features"] == ["a:b", "c=d=r", "a:b:c=d=r"]
    assert_allclose(found["coefficients"], [[1, 0, 2]], atol=1e-10)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--interactions town", "takes two columns as A:B, or three as A:B:C, but 'town'"),
        ("--interactions town:y", "--interactions must list feature columns, but has 'y'"),
        ("--reference town", "--reference takes COLUMN=LEVEL"),
        ("--reference town=t1 town=t2", "--reference gives column 'town' two levels"),
        ("--reference town=Ely", "--reference must be a level of column 'town'"),
        ("--reference age=3", "list the column in --text"),
        ("--reference town=t1 --model ridge", "--reference is for a fit with no penalty"),
        ("--min-frequency 1.5", "--min-frequency must be"),
        ("--max-levels 3", "Omitting --max-levels lifts the limit, and --min-frequency pools"),
    ],
)
@pytest.mark.usefixtures("table")
def test_a_bad_flag_is_named(flags, message):
    assert message in command(f"fit p --target y --model ols --out m.json {flags}", 1)[1]


def test_polars_categories_with_a_name_are_categories_too():
    named = pl.Categorical(pl.Categories("postal codes"))
    table = pl.DataFrame({"z": ["1", "2", "=1+1"] * 100}, {"z": named})
    model = LinearRegression(encoder=TableEncoder()).fit(table, [1, 2, 4] * 100)
    table.write_parquet("t.parquet")
    assert score_file(model, "t.parquet", "s.csv", keep=["z"]).escaped == {"z": 100}
    assert_allclose(pl.read_csv("s.csv")["prediction"], [1, 2, 4] * 100)


@pytest.mark.parametrize(
    ("cell", "value"), [("NA", 1.5), (" ", 1.5), ('"1,000.5"', 1000.5), ("7 ", 7), ("true", 1)]
)
def test_a_number_far_down_need_not_be_plain(cell, value):
    model = LinearRegression(encoder=TableEncoder()).fit(pd.DataFrame({"x": [1, 2]}), [1, 2])
    write("t.csv", "x,other\n" + "2.5,a\n" * 3000 + f",\n{cell},b\n")
    assert_allclose(scored("t.csv", model)["prediction"], [2.5] * 3000 + [value])
