"""Model files hold every bit, and whatever else is offered as one is refused."""

import copy
import datetime
import json
import pickle
import re
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.model_selection import KFold
from support import ESTIMATORS, alternating
from test_interface import FIXTURES, X, y

import fastfit
from fastfit import LinearRegression, LogisticRegression, Ridge, TableEncoder, load, save

TABLE = pl.DataFrame(
    {
        "age": [None, *range(23)],
        "town": ["Ély", "Rye", None] * 8,
        "day": [datetime.date(2024, 1, 1 + k * k % 28) for k in range(24)],
    }
)
UNUSED_BY_CV = ("dual", "intercept_scaling")


def assert_identical(a, b):
    assert type(a) is type(b)
    if isinstance(a, dict):
        assert a.keys() == b.keys()
        for key in a:
            assert_identical(a[key], b[key])
    elif isinstance(a, np.ndarray | np.generic) and a.dtype != object:
        assert (a.dtype, a.shape, a.tobytes()) == (b.dtype, b.shape, b.tobytes())
    else:
        assert repr(a) == repr(b)


def table_model():
    encoder = TableEncoder().fit(TABLE)
    model = LogisticRegression().fit(encoder.transform(TABLE), np.array(["bad", "good"])[y])
    return model, {"encoder": encoder, "target": "Status", "pos_label": "bad", "threshold": 0.3}


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_attribute_comes_back_to_the_bit(name, tmp_path):
    model = getattr(fastfit, name)().fit(X, y)
    save(model, tmp_path / "m.json")
    getattr(model, "singular_", None)
    model._settle_profile()
    assert_identical(vars(load(tmp_path / "m.json")), vars(model))


@pytest.mark.parametrize(
    "model",
    [
        Ridge(alpha=np.array([1e-320, 0.1])).fit(pd.DataFrame(X.to_numpy()), np.c_[y, -y]),
        LogisticRegression(C=np.inf, class_weight={0: 2, 1: np.float32(1)}).fit(X, y),
        LogisticRegression().fit(X, y > 0),
        LogisticRegression().fit(X, np.arange(24) % 3 + 2**62),
        LogisticRegression().fit(X, np.array(["né\n", "\udc80"], object)[y]),
        LinearRegression().partial_fit(X, y).fit(X, y).partial_fit(X, y),
    ],
    ids=range(6),
)
def test_unusual_parameters_and_classes(model, tmp_path):
    save(model, tmp_path / "m.json")
    loaded = load(tmp_path / "m.json")
    assert_identical(loaded.get_params(), model.get_params())
    assert_identical(loaded.predict(X.to_numpy()), model.predict(X.to_numpy()))


def test_a_parameter_that_is_code_is_left_out_with_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="cv is saved as None"):
        save(fastfit.LassoCV(cv=KFold(3)).fit(X, y), tmp_path / "m.json")
    assert load(tmp_path / "m.json").cv is None


@pytest.mark.parametrize("stored", ["new", "table.json", "table.pickle"])
def test_a_model_with_its_table(stored, tmp_path):
    model, table = table_model()
    save(model, tmp_path / "new", **table)
    assert not hasattr(model, "threshold_")
    path = tmp_path / "new" if stored == "new" else FIXTURES / "format1" / stored
    loaded = pickle.loads(path.read_bytes()) if "pickle" in stored else load(path)
    assert (loaded.target_name_, loaded.positive_class_, loaded.threshold_) == (
        "Status",
        "bad",
        0.3,
    )
    bad = model.predict_proba(table["encoder"].transform(TABLE))[:, 0]
    assert_array_equal(loaded.predict(TABLE.to_pandas()) == "bad", bad >= 0.3)
    assert not hasattr(loaded.fit(X, y), "encoder_")


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["format"], 4, "format 4.*Upgrade"),
        (["format"], "1", "no format"),
        (["estimator"], "os.system", "no estimator"),
        (["parameters", "predict"], 1, "no 'predict'"),
        (["fitted", "__class__"], 1, "no '__class__'"),
        (["fitted", "coef_"], None, "coef_ is missing"),
        (["fitted", "coef_", "array", "shape"], [10**12], "values for its shape"),
        (["fitted", "coef_", "array", "values", 0], float("nan"), "finite"),
        (["fitted", "coef_", "array", "values", 0], "1", "another type"),
        (["fitted", "coef_", "array", "dtype"], "V8", "dtype"),
        (["fitted", "n_features_in_"], 2, "n_features_in_"),
        (["fitted", "classes_", "array", "values", 0], "good", "classes_"),
        (["fitted", "threshold_"], 7, "threshold"),
        (["fitted", "positive_class_"], "ugly", "not one of the classes"),
        (["fitted", "encoder_", "dict", "columns_"], [], "encoder"),
        (["parameters", "C"], json.loads("[" * 30 + "]" * 30), "nested"),
    ],
)
def test_damage_is_named(path, value, message, tmp_path):
    document = place = json.loads((FIXTURES / "format1/table.json").read_bytes())
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value
    (tmp_path / "m.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match=message):
        load(tmp_path / "m.json")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_load_refuses_the_parameters_that_fit_does(name, tmp_path):
    original = json.loads((FIXTURES / f"format1/{name}.json").read_bytes())
    refused = 0
    for key in original["parameters"]:
        for value in ("?", -1, float("nan"), [-1]):
            if (key, value) == ("scoring", "?"):  # Only scikit-learn knows the names.
                continue
            parameters = original["parameters"] | {key: value}
            (tmp_path / "m.json").write_text(json.dumps(original | {"parameters": parameters}))
            try:
                getattr(fastfit, name)(**{key: value}).fit(X, y)
            except (TypeError, ValueError) as error:
                reason = str(error)
            else:
                assert key in ("verbose", "n_jobs", "precompute", "random_state", *UNUSED_BY_CV)
                load(tmp_path / "m.json")
                continue
            assert key in reason
            with pytest.raises(ValueError, match=re.escape(reason.rstrip("."))):
                load(tmp_path / "m.json")
            refused += 1
    assert refused >= 8


@pytest.mark.filterwarnings("ignore:(cv|l1_ratio) is saved as")
@pytest.mark.parametrize(
    "fit",
    [
        lambda: fastfit.RidgeCV([0, 1], cv=KFold(3)).fit(X, y),
        lambda: fastfit.RidgeCV(cv=KFold(3), scoring="r2", rule="1se").fit(X, y),
        lambda: fastfit.LassoCV(cv=list(KFold(3).split(X))).fit(X, y),
        lambda: LogisticRegression(class_weight={0: 1, 1: 2, 2: np.inf}).fit(X, y),
        lambda: fastfit.fit_stream(
            LogisticRegression(l1_ratio=1, solver="lbfgs"), lambda: [(X, y)]
        ),
        lambda: fastfit.ElasticNet(l1_ratio=Fraction(0), solver="newton").fit(X, y),
        lambda: fastfit.RidgeCV(store_cv_results=True).fit(X, y).set_params(cv=5),
        lambda: fastfit.Ridge().fit(X, y).set_params(alpha=[1, 2]),
    ],
    ids=range(8),
)
def test_parameters_that_a_fit_took_are_loaded(fit, tmp_path):
    save(model := fit(), tmp_path / "m.json")
    assert_identical(load(tmp_path / "m.json").predict(X), model.predict(X))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not JSON"),
        (b'{"format": 1', "cut short"),
        (b"[" * 10**6, "nested"),
        (pickle.dumps(Ridge()), "not JSON"),
    ],
    ids=range(4),
)
def test_other_files_are_refused(content, message, tmp_path):
    (tmp_path / "m.json").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        load(tmp_path / "m.json")


def test_a_huge_file_is_refused_unread(tmp_path):
    with open(tmp_path / "m.json", "wb") as file:
        file.truncate(2**28 + 1)
    with pytest.raises(ValueError, match="larger than 256 MiB"):
        load(tmp_path / "m.json")


def places(node, path=()):
    yield path
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(min(len(node), 2)):
            yield from places(node[key], (*path, key))


def mutations(original):
    """Put each of some hostile values at each place in the file, and then leave the place out."""
    values = [None, True, -1, 0, 10**30, 1e300, "x", [], [[]], {}, {"float": "inf"}, {"tuple": []}]
    for path in list(places(original))[1:]:
        for value in (*values, "absent"):
            document = place = copy.deepcopy(original)
            for key in path[:-1]:
                place = place[key]
            place[path[-1]] = value
            if value == "absent":
                del place[path[-1]]
            yield f"{path} = {value}", document


def plain(value):
    """Read an array or a number as docs/reference/model-files.md says to."""
    if not isinstance(value, dict):
        return value
    (fields,) = value.values()
    return np.array(fields["values"], fields["dtype"]).reshape(fields["shape"])


def table_and_features(fitted):
    """Return a table with the columns that a file names, and the features that they give."""
    if fitted.get("encoder_") is None:
        names = plain(fitted.get("feature_names_in_"))
        features = np.resize(X.to_numpy(), (len(X), plain(fitted["coef_"]).shape[-1]))
        return features if names is None else pd.DataFrame(features, columns=names), features
    encoder = fitted["encoder_"]["dict"]
    listed = encoder["_spec"]["dict"]["columns"] if "_spec" in encoder else encoder["columns_"]
    table, features = {}, []
    for column, cells in zip((own["dict"] for own in listed), TABLE, strict=True):
        table[column["name"]] = cells
        if column["kind"] == "text":
            features += [cells.eq_missing(level) for level in column["levels"]]
        else:
            features.append(cells.cast(pl.Float64).fill_null(column["fill"]))
    return pl.DataFrame(table), np.column_stack(features)


def assert_works(model, fitted, path):
    """It predicts what the file says, can be saved again, and can go on learning."""
    table, features = table_and_features(fitted)
    scores = features @ plain(fitted["coef_"]).T + plain(fitted["intercept_"])
    assert np.isfinite(scores).all()
    assert model.n_features_in_ == features.shape[1]
    if "classes_" in fitted:
        classes = plain(fitted["classes_"]).tolist()
        positive = classes.index(fitted.get("positive_class_") or classes[1])
        chances = expit(np.c_[-scores, scores])
        threshold = 0.5 if fitted.get("threshold_") is None else fitted["threshold_"]
        assert_allclose(model.predict_proba(table), chances, atol=1e-9)
        assert_array_equal(
            model.predict(table) == classes[positive], chances[:, positive] >= threshold
        )
    else:
        assert_allclose(model.predict(table), scores)
    save(model, path)
    assert_identical(load(path).predict(table), model.predict(table))
    if "_moments" in fitted:
        rows = fitted["_moments"]["dict"]["rows"]
        assert model.partial_fit(table, y)._moments["rows"] == rows + len(y)


@pytest.mark.filterwarnings("ignore:Levels not seen")
@alternating(is_new=[True, False], name=["table", "LinearRegression", "HuberRegressor"])
def test_a_mutated_file_is_refused_or_works(name, is_new, tmp_path):
    source, path = FIXTURES / f"format1/{name}.json", tmp_path / "m.json"
    if is_new:
        save(load(source), source := tmp_path / "new.json")
    refusals, worked = [], 0
    for change, document in mutations(json.loads(source.read_bytes())):
        path.unlink(missing_ok=True)  # Writing over a file makes ext4 flush it.
        path.write_text(json.dumps(document))
        try:
            model = load(path)
        except ValueError as error:
            refusals.append(str(error))
            continue
        try:
            assert_works(model, document["fitted"], path)
        except Exception as error:
            raise AssertionError(f"It loads with {change}, and does not work.") from error
        worked += 1
    assert all(message.startswith(f"Cannot load {path}") for message in refusals)
    assert len(refusals) > worked > 30


def test_a_term_that_this_version_lacks_is_named(tmp_path):
    document = json.loads((FIXTURES / "format1/table.json").read_bytes())
    term = {"function": {"name": "logit", "column": "age"}}
    document["fitted"]["encoder_"]["dict"]["terms"] = [term]
    (tmp_path / "m.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match=r"the term 'logit', which this version lacks\. Upgrade"):
        load(tmp_path / "m.json")


def test_parameters_set_after_a_fit_are_stored_apart_from_it():
    encoder = TableEncoder().fit(TABLE)
    expected = encoder.transform(TABLE)
    encoder.set_params(drop_reference=True, interactions=[("age", "town")])
    again = pickle.loads(pickle.dumps(encoder))
    assert again.get_params() == encoder.get_params()
    assert again.transform(TABLE).equals(expected)


def test_a_failed_save_leaves_the_earlier_file(tmp_path):
    (tmp_path / "m.json").write_text("earlier")
    for model, options in [(Ridge(), {}), (Ridge().fit(X, y), {"threshold": 0.5})]:
        with pytest.raises(ValueError, match=r"not fitted|two classes"):
            save(model, tmp_path / "m.json", **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
