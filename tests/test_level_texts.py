"""The core's handling of lists of levels, against Python's own."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import fastfit
from fastfit._table.codes import ABSENT, UNSEEN, find_texts
from fastfit._table.spelling import LevelIndex, commonest_first, spell_all
from fastfit._validation.columns import as_numpy

# They lie on both sides of each width that Python stores, and of what a sort key holds.
LETTERS = ["\0", "a", "b", "\xfe", "\xff", "\u0100", "\ud800", "\uffff", "\U0001f600"]


def distinct_texts(rng, prefix, count=3000):
    draws = (rng.integers(0, rng.integers(2, 10), rng.integers(0, 15)) for _ in range(count))
    return list(dict.fromkeys(prefix + "".join(LETTERS[k] for k in own) for own in draws))


def test_integers_are_spelled_as_python_does(rng):
    values = np.array([0, -1, 9, 10, -(2**63), 2**63 - 1, *rng.integers(-(2**62), 2**62, 50)])
    for own in (values, values[::2], values[:4].astype(np.int8), values[:0]):
        assert spell_all(own) == list(map(str, own.tolist()))


@pytest.mark.parametrize("prefix", ["", "customer \u0100"])
def test_levels_go_by_count_and_then_by_text(rng, prefix):
    levels = distinct_texts(rng, prefix)
    levels.insert(7, None)
    for counts in (rng.integers(1, 4, len(levels)), np.zeros(len(levels))):
        keys = [(-n, text is not None, text) for n, text in zip(counts, levels, strict=True)]
        assert_array_equal(
            commonest_first(levels, counts), sorted(range(len(keys)), key=keys.__getitem__)
        )


def test_texts_are_found_as_in_a_dict(rng):
    texts = distinct_texts(rng, "")
    index = LevelIndex([None, *texts[::2]], are_tidied=False)
    expected = [ABSENT] + [UNSEEN if k % 2 else 1 + k // 2 for k in range(len(texts))]
    assert_array_equal(find_texts([None, *texts], index, (), tidy=False), expected)
    copy = pickle.loads(pickle.dumps(index))
    assert_array_equal(find_texts([None, *texts], copy, (), tidy=False), expected)


def test_a_fit_and_a_prediction_make_no_feature_names(rng, monkeypatch):
    X = pd.DataFrame({"id": pd.Categorical(np.arange(300) % 100), "x": rng.normal(size=300)})
    with monkeypatch.context() as patch:
        patch.setattr("fastfit.terms.term.Term.feature_names", None)
        model = pickle.loads(pickle.dumps(fastfit.Ridge().fit(X, rng.normal(size=300))))
        model.predict(X)
    assert model.feature_names_in_[:4].tolist() == ["id=0", "id=1", "id=10", "id=11"]


TEXT_COLUMNS = {
    "pandas": lambda texts: pd.Series(texts, dtype="string[pyarrow]"),
    "pandas' default": pd.Series,
    "pandas index": pd.Index,
    "pandas of Arrow": lambda texts: pd.Series(texts, dtype=pd.ArrowDtype(pa.string())),
    "arrow": lambda texts: pa.array(["cut", *texts], pa.large_string())[1:],
    "arrow chunks": lambda texts: pa.chunked_array([texts[:2], [], texts[2:]], pa.string()),
    "polars": lambda texts: pl.Series(texts, dtype=pl.String),
    "polars categories": lambda texts: pl.Series(texts, dtype=pl.Categorical),
}


@pytest.mark.parametrize("make", TEXT_COLUMNS.values(), ids=TEXT_COLUMNS)
@pytest.mark.parametrize("texts", [["b", "", "é" * 20, "b", "a\0b"], ["a", None, "a"], []])
def test_text_becomes_the_array_that_numpy_makes(make, texts):
    found, expected = as_numpy(make(texts)), np.asarray(make(texts))
    assert found.dtype == expected.dtype
    assert [text for text in found if isinstance(text, str)] == [t for t in texts if t is not None]
    assert_array_equal(pd.isna(found), pd.isna(expected))
