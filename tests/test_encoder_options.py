"""Interactions, pooling, reference levels and sparse output, against scikit-learn and formulas."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from frame_support import make_table, one_hot
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.preprocessing import OneHotEncoder

from fastfit import LinearRegression, Ridge, TableEncoder, load, save
from fastfit.terms.encoder import spec_of

PAIRS = [("town", "size"), ("age", "town"), ("size", "visits"), ("age", "visits"), ("age", "age")]
FORMULA = "y ~ town * size + age * town + size * visits + age:visits + I(age ** 2)"


def test_features_are_what_their_names_say(rng):
    X, _ = make_table(rng, rows=40)
    for drop in (False, True):
        encoder = TableEncoder(interactions=PAIRS, drop_reference=drop)
        dense = encoder.fit_transform(X)
        assert_array_equal(dense.to_numpy(), one_hot(X, dense.columns))
        sparse = encoder.set_params(sparse_output=True).transform(X)
        assert sparse.format == "csr"
        assert sparse.has_canonical_format
        assert_array_equal(sparse.toarray(), dense.to_numpy())
    names = TableEncoder(interactions=PAIRS[:1]).fit(X).get_feature_names_out()
    seen = {f"town={town}:size={size}" for town, size in zip(X.town, X["size"], strict=True)}
    assert len(seen) < 21
    assert {name for name in names if ":" in name} == seen


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_an_unpenalized_fit_has_the_coefficients_of_a_formula(rng, fit_intercept):
    X, y = make_table(rng)
    encoder = TableEncoder(interactions=PAIRS, reference={"town": "t0", "size": "small"})
    model = LinearRegression(fit_intercept=fit_intercept, encoder=encoder).fit(X, y)
    assert not encoder.drop_reference
    assert not hasattr(encoder, "columns_")
    expected = smf.ols(FORMULA + " - 1" * (not fit_intercept), X.assign(y=y)).fit().params
    names = expected.index.str.replace(r"\[(?:T\.)?(\w+)\]", r"=\1", regex=True)
    names = names.str.replace("I(age ** 2)", "age:age")
    found = dict(zip(model.feature_names_in_, model.coef_, strict=True))
    found |= {"Intercept": model.intercept_} if fit_intercept else {}
    assert set(found) == set(names)
    assert_allclose([found[name] for name in names], expected, atol=1e-8)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("rows", [15, 30, 60])
def test_empty_cells_leave_the_whole_span_and_no_dependent_feature(rng, rows, fit_intercept):
    X = pd.DataFrame({name: pd.Categorical(rng.integers(5, size=rows)) for name in "ab"})
    y = pd.Series(rng.normal(size=rows))
    encoder = TableEncoder(interactions=[("a", "b")])
    model = LinearRegression(fit_intercept=fit_intercept, encoder=encoder).fit(X, y)
    cells = y.groupby([X.a, X.b], observed=True)
    assert model.n_features_in_ + fit_intercept == cells.ngroups < 25
    assert_allclose(model.predict(X), cells.transform("mean"), atol=1e-10)


@pytest.mark.parametrize("levels", [3, 1100])
def test_an_unseen_pair_gets_zero_with_a_warning(levels):
    X = pd.DataFrame({name: pd.Categorical(range(levels)) for name in "ab"})
    encoder = TableEncoder(interactions=[("a", "b")], max_levels=None, sparse_output=True).fit(X)
    names = np.array(encoder.get_feature_names_out())
    with pytest.warns(UserWarning, match=r"in 'b', 'a:b'\.$"):
        rows = encoder.transform(pd.DataFrame({"a": [2, 1, 2, 0], "b": [2, 2, -5, 0]}))
    assert [names[row.indices].tolist() for row in rows] == [
        ["a=2", "b=2", "a=2:b=2"],
        ["a=1", "b=2"],
        ["a=2"],
        ["a=0", "b=0", "a=0:b=0"],
    ]


@pytest.mark.parametrize("least", [1, 4, 9, 0.05, 0.9])
def test_pooling_is_scikit_learns(rng, least):
    X = pd.DataFrame({"z": [f"v{k}" for k in rng.geometric(0.2, 100)]})
    theirs = OneHotEncoder(min_frequency=least, sparse_output=False).fit(X)
    names = [n.replace("infrequent_sklearn", "(rare)") for n in theirs.get_feature_names_out()]
    encoder = TableEncoder(min_frequency=least, max_levels=len(names))
    ours = encoder.fit_transform(X)
    assert ours.width == len(names)
    assert_array_equal(ours.select(n.replace("_", "=") for n in names), theirs.transform(X))
    with pytest.warns(UserWarning, match="'z'"):
        new = encoder.transform(pd.DataFrame({"z": ["new"]}))
    assert new.rows() == [tuple(name == "z=(rare)" for name in new.columns)]


def test_a_reference_is_found_by_value():
    X = pd.DataFrame({"z": pd.Categorical([7, 7, 7, 8, 8, None]), "one": "a"})
    for reference, names in [
        (None, ["z=8", "z=(missing)"]),
        ({"z": 8.0}, ["z=7", "z=(missing)"]),
        ({"z": "8"}, ["z=7", "z=(missing)"]),
        ({"z": None}, ["z=7", "z=8"]),
    ]:
        encoder = TableEncoder(drop_reference=True, reference=reference)
        assert len(spec_of(encoder.fit(X)).features(X).data) == 1
        assert encoder.get_feature_names_out() == names


def test_a_penalized_fit_drops_a_reference_only_if_asked_and_refits_its_encoder():
    X = pd.DataFrame({"z": ["a", "b", "a"]})
    for drop, names in ((False, ["z=a", "z=b"]), (True, ["z=b"])):
        fitted = TableEncoder(drop_reference=drop).fit(pd.DataFrame({"z": ["p", "q"]}))
        assert Ridge(encoder=fitted).fit(X, [1, 2, 3]).feature_names_in_.tolist() == names
        assert fitted.columns_[0]["levels"] == ["p", "q"]


def test_only_a_dense_output_limits_the_features():
    X = pd.DataFrame({"z": pd.Categorical(range(20_001))})
    with pytest.raises(ValueError, match=r"more than 100 levels.*`max_levels=None`"):
        TableEncoder(max_levels=100).fit(X)
    encoder = TableEncoder(max_levels=None).fit(X)
    with pytest.raises(ValueError, match=r"20,001 features.*`sparse_output=True`"):
        encoder.transform(X)
    assert encoder.set_params(sparse_output=True).transform(X).nnz == 20_001


def test_parameters_survive_clones_pickles_and_files(rng, tmp_path):
    X, y = make_table(rng)
    options = {"interactions": PAIRS, "min_frequency": 0.14, "reference": {"size": "large"}}
    options |= {"max_levels": None, "sparse_output": True, "text": (), "drop_reference": False}
    options["terms"] = ()
    model = LinearRegression(encoder=TableEncoder(**options)).fit(X, y)
    assert "town=(rare)" in model.feature_names_in_
    save(model, tmp_path / "m.json")
    for other in (
        clone(model).fit(X, y),
        pickle.loads(pickle.dumps(model)),
        load(tmp_path / "m.json"),
    ):
        assert other.encoder.get_params() == options
        assert_array_equal(other.feature_names_in_, model.feature_names_in_)
        assert_array_equal(other.predict(X), model.predict(X))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"interactions": ("z", "x")}, "interactions must be a list of pairs"),
        ({"interactions": ["zx"]}, "interactions must be a list of pairs"),
        ({"interactions": [("z", "x", "x", "x")]}, "interactions must be a list of pairs"),
        ({"interactions": [("z", "q")]}, "interactions must list feature columns.*'q'"),
        ({"interactions": [("z", "x"), ("x", "z")]}, "'x:z' is there twice"),
        ({"interactions": [("z", "z")]}, "'z' with themselves"),
        ({"interactions": [("z", "empty")]}, "'empty' has none"),
        ({"min_frequency": 0}, "min_frequency must"),
        ({"min_frequency": 2.5}, "min_frequency must"),
        ({"min_frequency": True}, "min_frequency must"),
        ({"reference": "a"}, "reference must be a dict"),
        ({"reference": {"q": "a"}}, "reference must list feature columns.*'q'"),
        ({"reference": {"x": 1}}, "reference must name categorical columns.*'x'"),
        ({"reference": {"z": "c"}}, "'c' is not among 'a', 'b'"),
        ({"reference": {"z": "b"}, "min_frequency": 2}, "'b' is rare in column 'z'"),
        ({"max_levels": 0}, "max_levels must"),
        ({"sparse_output": "yes"}, "sparse_output must"),
    ],
)
def test_a_bad_parameter_is_named(options, message):
    X = pd.DataFrame({"z": ["a", "a", "b"], "x": [1, 2, 3], "empty": None})
    with pytest.raises((ValueError, TypeError), match=message):
        TableEncoder(**options).fit(X)
