"""Which level a cell is: a new one, one in another case, a UUID."""

import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cell_routes import assert_predicts, fits
from numpy.testing import assert_allclose
from table_support import command, predictions, write

from fastfit import LinearRegression, Ridge, TableEncoder, contributions, load, score_file
from fastfit._table.letter_case import capitals, fold

pytestmark = pytest.mark.usefixtures("_in_a_folder")

POOLED, POOLED_Y = pd.DataFrame({"z": list("aaaaaapqr")}), [0] * 6 + [9] * 3


def levels_of(cells, **options):
    return set(TableEncoder(**options).fit(pl.DataFrame({"z": cells})).columns_[0]["levels"])


def test_a_new_level_and_a_first_missing_cell_are_rare():
    new = pd.DataFrame({"z": ["new", None, "a", "p"]})
    for model in fits(POOLED, POOLED_Y, "--min-frequency 2", min_frequency=2):
        with pytest.warns(UserWarning, match=r"^Levels not seen in fit count as rare, in 'z'\.$"):
            assert_predicts(model, new, [9, 9, 0, 9])
        assert score_file(model, "new.csv", "out.csv").unseen == {"z": 1}
    with pytest.warns(UserWarning, match="count as rare"):
        assert_allclose(contributions(model, new).values[:, 0], [9, 9, 0, 9], atol=1e-12)


def test_a_new_level_takes_the_pools_slope_and_the_warning_tells_columns_apart():
    X = POOLED.assign(x=np.arange(9.0), w=list("uvuvuvuuu"))
    encoder = TableEncoder(min_frequency=2, interactions=[("z", "x")])
    model = LinearRegression(encoder=encoder).fit(X, X.x * (X.z != "a"))
    with pytest.warns(UserWarning, match="get zeros, in 'w', and count as rare, in 'z'"):
        assert_predicts(model, pd.DataFrame({"z": ["new"], "x": [20.0], "w": ["new"]}), [20])


def test_a_later_part_of_a_fit_may_have_a_new_level_if_there_is_a_pool():
    model = LinearRegression(encoder=TableEncoder(min_frequency=2)).partial_fit(POOLED, POOLED_Y)
    with pytest.warns(UserWarning, match="count as rare"):
        model.partial_fit(pd.DataFrame({"z": ["new"]}), [13])
    assert_allclose(model.predict(POOLED[-1:]), [10])


def test_an_earlier_model_keeps_its_rules():
    encoder = TableEncoder().fit(POOLED)
    encoder.columns_ = [{"name": "z", "kind": "text", "levels": ["Male", "male"], "rare": ["p"]}]
    with pytest.warns(UserWarning, match="get zeros"):
        found = encoder.transform(pl.DataFrame({"z": ["Male", "male", "MALE", "p"]}))
    assert found.rows() == [(1, 0, 0), (0, 1, 0), (0, 0, 0), (0, 0, 1)]


def test_case_is_ignored_in_a_fit_and_in_scoring():
    X = pd.DataFrame({"z": ["Female", "Male", "female", "MALE", "Female", "Male"]})
    for model in fits(X, [1, 4, 4, 7, 1, 4]):
        assert model.encoder_.columns_[0]["levels"] == ["Female", "Male"]
        assert_predicts(model, pd.DataFrame({"z": ["FEMALE", " mAle", "female"]}), [2, 5, 2])


@pytest.mark.parametrize(
    ("cells", "count"),
    [
        (["Aa", "AA", "aa"], 3),
        (["Yes", "YES", "No", "NO", "no", "DK"], 3),
        (["No", "NO", "Maybe"], 2),
        (["NO", "No", "SE"], 3),
        (["École", "ÉCOLE", "école", "Ecole"], 2),
        (["ΟΔΟΣ", "οδος"], 1),
        (["Maße", "MASSE"], 2),
        (["True", "TRUE", "false", "Other", "other", "OTHER"], 3),
        (pl.Series(["Male", "male"], dtype=pl.Categorical), 1),
    ],
)
def test_words_merge_and_codes_do_not(cells, count):
    assert len(levels_of(cells)) == count


def test_a_code_in_another_case_is_unseen():
    encoder = TableEncoder().fit(pl.DataFrame({"z": ["NO", "SWE"], "w": ["No", "Yes"]}))
    with pytest.warns(UserWarning, match=r"in 'z'\.$"):
        found = encoder.transform(pl.DataFrame({"z": ["no", "swe"], "w": ["no", "YES"]}))
    assert found.rows() == [(0, 0, 1, 0), (0, 0, 0, 1)]


def test_text_keeps_case_apart_and_options_ignore_it():
    cells = ["Male", "male", "Other", "Other", "Other"]
    assert levels_of(cells, text=["z"]) == {"Male", "male", "Other"}
    encoder = TableEncoder(min_frequency=2, reference={"z": "MALE"}).fit(pl.DataFrame({"z": cells}))
    assert encoder.get_feature_names_out() == ["z=Male", "z=Other"]


def test_replacing_the_listed_capitals_is_folding():
    characters = list(map(chr, range(0x1F000)))
    pairs = capitals(map(fold, characters))
    assert [pairs.get(own, own) for own in characters] == list(map(fold, characters))


def test_the_number_of_levels_has_no_limit_by_default():
    X, y = pl.DataFrame({"z": [f"id{k % 101}" for k in range(303)]}), np.arange(303)
    assert_allclose(Ridge(encoder=TableEncoder()).fit(X, y).coef_, Ridge().fit(X, y).coef_)


@pytest.mark.parametrize("encoder", [None, TableEncoder()])
@pytest.mark.parametrize("repeats", [1, 100])
def test_uuids_are_levels(encoder, repeats):
    ids, y = [uuid.UUID(int=2**127 + 7), uuid.UUID(int=255), None] * repeats, [1, 5, 3] * repeats
    table = pa.table({"z": pa.array([own and own.bytes for own in ids], pa.uuid())})
    frames = [
        table,
        table.to_pandas(types_mapper=pd.ArrowDtype),
        pd.DataFrame({"z": ids}),
        pl.DataFrame({"z": pl.Series(ids, dtype=pl.Object)}),
    ]
    pq.write_table(table.append_column("y", [y]), "t.parquet")
    write("t.csv", "z,y\n" + "".join(f"{own or ''},0\n" for own in ids))
    command("fit t.parquet --target y --model ols --out m.json")
    for model in [load("m.json"), *(LinearRegression(encoder=encoder).fit(X, y) for X in frames)]:
        assert "00000000-0000-0000-0000-0000000000ff" in model.encoder_.columns_[0]["levels"]
        for X in (*frames, [{"z": own} for own in ids]):
            assert_allclose(model.predict(X), y)
        assert predictions("t.parquet", model) == predictions("t.csv", model) == y
