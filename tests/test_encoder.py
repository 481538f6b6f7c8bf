"""What the encoder reads from a frame, in each library."""

import datetime
import decimal
import functools
import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from frame_support import LIBRARIES, make_table
from numpy.testing import assert_allclose, assert_array_equal

import fastfit
from fastfit import LinearRegression, Ridge, TableEncoder
from fastfit._table.frame import has_levels
from fastfit.terms.encoder import encoder_of, rules_of, spec_of
from fastfit.terms.learning import fit_features, read_frame, spec_of_frames
from fastfit.terms.output import sparse_rows
from fastfit.terms.rules import AS_IS, Rules
from fastfit.terms.tally import Tally

EITHER_RULES = pytest.mark.parametrize("rules", [AS_IS, Rules()], ids=["as is", "cleaned"])


def fitted_as_is(X):
    """Return the encoder of an estimator that was given none."""
    return encoder_of(fit_features(X, AS_IS).spec)


def by_name(features):
    return dict(zip(features.labels, sparse_rows(features).toarray().T.tolist(), strict=True))


def frame_of(column):
    if isinstance(column, pl.Series):
        return pl.DataFrame({"z": column})
    is_arrow = isinstance(column, pa.Array | pa.ChunkedArray)
    return pa.table({"z": column}) if is_arrow else pd.DataFrame({"z": column})


def in_chunks(cells):
    """Each chunk has a dictionary of its own."""
    chunks = [pa.array(cells[k : k + 2], pa.string()) for k in range(0, len(cells), 2)]
    return pa.chunked_array([chunk.dictionary_encode() for chunk in chunks])


def with_odd_dictionary(cells):
    """It has a null, a value twice and one that is unused."""
    values = [*dict.fromkeys(cells), "unused", cells[0]]
    codes = [len(values) - 1] + [values.index(cell) for cell in cells[1:]]
    return pa.DictionaryArray.from_arrays(pa.array(codes, pa.uint8()), values)


def declared(cells):
    return ["unused", *sorted(set(filter(None, cells)), reverse=True)]


STORAGES = {
    "object": lambda cells: pd.Series(cells, dtype=object),
    "object with NaN": lambda cells: pd.Series([c or float("nan") for c in cells], dtype=object),
    "string": lambda cells: pd.Series(cells, dtype="string[python]"),
    "string in Arrow": lambda cells: pd.Series(cells, dtype="string[pyarrow]"),
    "ArrowDtype": lambda cells: pd.Series(cells, dtype=pd.ArrowDtype(pa.string())),
    "ArrowDtype dictionary": lambda cells: pd.arrays.ArrowExtensionArray(in_chunks(cells)),
    "category": lambda cells: pd.Categorical(cells, declared(cells), ordered=True),
    "String": lambda cells: pl.Series(cells),
    "String in chunks": lambda cells: pl.Series(cells[:3]).append(pl.Series(cells[3:])),
    "Categorical": lambda cells: pl.Series(cells, dtype=pl.Categorical),
    "Enum": lambda cells: pl.Series(cells, dtype=pl.Enum(declared(cells))),
    "utf8": lambda cells: pa.chunked_array([cells[:3], [], cells[3:]], pa.string()),
    "large": lambda cells: pa.array(["sliced", *cells], pa.large_string())[1:],
    "view": lambda cells: pa.array(cells, pa.string_view()),
    "dictionaries": in_chunks,
    "dictionary of views": lambda cells: pa.array(cells, pa.string_view()).dictionary_encode(),
    "odd dictionary": with_odd_dictionary,
    "run ends": lambda cells: pa.RunEndEncodedArray.from_arrays(range(1, len(cells) + 1), cells),
}


@EITHER_RULES
@pytest.mark.parametrize("storage", STORAGES)
def test_every_storage_of_text_gives_the_same_features(storage, rules):
    for cells in (["b", None, "é", "b", "a"], ["b", None, "é", "b", "a"] * 60):
        expected = {
            f"z={level or '(missing)'}": [cell == level for cell in cells]
            for level in ("b", None, "a", "é")
        }
        X = frame_of(STORAGES[storage](cells))
        assert has_levels(X)
        features = fit_features(X, rules)
        assert list(by_name(features).items()) == list(expected.items())
        other = fit_features(pd.DataFrame({"z": cells[::-1]}), rules).spec
        assert encoder_of(other).columns_ == encoder_of(features.spec).columns_
        assert by_name(other.features(X)) == expected


@EITHER_RULES
@pytest.mark.parametrize(
    "column",
    [
        pa.array([1, 0, 1]).dictionary_encode(),
        pd.arrays.ArrowExtensionArray(pa.array([1, 0, 1]).dictionary_encode()),
        pd.Series([True, False, True]),
        pd.Series([True, False, True], dtype="boolean"),
        pd.Series([1, 0.0, decimal.Decimal(1)], dtype=object),
        pd.Series([1, 0, 1], dtype="Sparse[int]"),
        pl.Series([1, 0, 1], dtype=pl.Decimal(5, 2)),
        pl.Series([1, 0, 1], dtype=pl.Int128),
        pa.array([decimal.Decimal(k) for k in (1, 0, 1)]),
    ],
    ids=range(9),
)
def test_numbers_stay_numbers(column, rules):
    assert not has_levels(frame_of(column))
    assert by_name(fit_features(frame_of(column), rules)) == {"z": [1, 0, 1]}


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([1, None, 3], dtype="Int64"),
        pd.Series([1, pd.NA, 3], dtype=object),
        pd.Series([1, None, 3], dtype="float32"),
        pl.Series([1, None, 3]),
        pl.Series([1, None, 3], dtype=pl.Decimal(5, 2)),
        pa.array([1, None, 3]).dictionary_encode(),
    ],
    ids=range(6),
)
def test_a_missing_number_is_filled_only_on_request(column):
    assert by_name(fit_features(frame_of(column), Rules())) == {"z": [1, 2, 3]}
    with pytest.raises(ValueError, match=r"row 1, column 'z'.*encoder=TableEncoder\(\)"):
        fit_features(frame_of(column), AS_IS)


@pytest.mark.parametrize("library", LIBRARIES)
def test_dates_are_read_only_on_request(library):
    X = LIBRARIES[library](pd.DataFrame({"t": ["a"], "day": [datetime.date(1970, 1, 3)]}))
    assert by_name(fit_features(X, Rules()))["day"] == [2]
    with pytest.raises(TypeError, match=r"'day'.*dates.*encoder=TableEncoder\(\)"):
        Ridge().fit(X, [1])


DAYS = pd.to_datetime(["2024-01-01", "2024-01-02"])


@EITHER_RULES
@pytest.mark.parametrize(
    ("values", "others"),
    [
        ([1001, 7], [["1001", "7"], [1001.0, 7.0], ["1001.0", "7.0"], pl.Series([1001, 7])]),
        ([2**62 + 1, 2**62], [pa.array([2**62 + 1, 2**62])]),
        ([0.1, 2.0], [pl.Series([0.1, 2], dtype=pl.Float32), np.float32([0.1, 2]), ["0.10", "2"]]),
        (np.float32([0.1, 2]), [[0.1, 2], pa.array([0.1, 2], pa.float32())]),
        ([True, False], [pl.Series([True, False]), ["TRUE", "FALSE"], [1, 0]]),
        (DAYS, [DAYS.date, pl.Series(DAYS.date.tolist()), ["2024-01-01", "2024-01-02"]]),
        (pd.interval_range(0, 2), [["(0.0, 1.0]", "(1.0, 2.0]"]]),
    ],
    ids=["integers", "large", "floats", "short floats", "truths", "dates", "intervals"],
)
def test_a_category_of_any_type_is_levels_that_match_by_value(values, others, rules):
    spec = fit_features(X := frame_of(pd.Categorical(values)), rules).spec
    features = by_name(spec.features(X))
    assert sorted(features.values()) == [[0, 1], [1, 0]]
    for other in (values, *others):
        assert by_name(spec.features(frame_of(other))) == features


@pytest.mark.parametrize("library", LIBRARIES)
def test_an_estimator_keeps_distinct_values_apart(library):
    cells = ["a", "a ", "A", "", " ", None, "NA", "(missing)", "1", "1.0", "01", "true", "True"]
    cells += ["é", "e\u0301", "a\0b", "a\0c", "a\nb"]
    X = LIBRARIES[library](pd.DataFrame({"z": pd.Series(cells, dtype=object)}))
    model = LinearRegression().fit(X, np.arange(len(cells)))
    assert len(set(model.feature_names_in_)) == len(cells) - 1
    assert_allclose(model.predict(X), np.arange(len(cells)), atol=1e-10)


def test_unseen_levels_and_a_first_missing_one_get_zero_with_a_warning():
    encoder = fitted_as_is(pd.DataFrame({"z": ["a", "b"], "w": ["a", "a"]}))
    for new in ("c", None, "a "):
        X = pl.DataFrame({"w": ["a", "a"], "z": ["b", new]})
        with pytest.warns(UserWarning, match=r"get zeros, in 'z'\.$"):
            assert by_name(spec_of(encoder).features(X)) == {
                "z=a": [0, 0],
                "z=b": [1, 0],
                "w=a": [1, 1],
            }
        with pytest.raises(ValueError, match=f"row 1, column 'z': {new!r}"):
            spec_of(encoder).features(X, strict=True)


def test_a_stored_encoder_reads_a_category_of_integers_as_it_did():
    encoder = TableEncoder().fit(pd.DataFrame({"z": [1, 5]}))
    assert encoder.transform(frame_of(pd.Categorical([7, None]))).rows() == [(7,), (3,)]


@pytest.mark.parametrize("make", [pd.Series, pl.Series, pa.array])
def test_lists_are_no_levels(make):
    with pytest.raises(TypeError, match="'z' of X cannot be read as levels"):
        fitted_as_is(frame_of(["a"])).transform(frame_of(make([[1], [2]])))


def test_labels_need_not_be_text():
    X = pd.DataFrame({0: ["a", "b", "a", "b"], 1: [1.0, 2, 4, 3]})
    encoder = TableEncoder(interactions=[(0, 1)], reference={0: "b"})
    for model in (LinearRegression(), LinearRegression(encoder=encoder)):
        assert_allclose(model.fit(X, [1, 7, 4, 8]).predict(X[[1, 0]]), [1, 7, 4, 8])
    assert model.feature_names_in_.tolist() == ["0=a", "1", "0=a:1"]


def test_likely_accidents_are_pointed_out():
    amounts = [str(k % 30) for k in range(90)]
    for cells, message in [
        ([*amounts, "?"], r"'z' is text.*numbers except for '\?'"),
        ([f"{amount}.5" for amount in amounts], r"'z' is text.*holds numbers\."),
        ([f"id{k}" for k in range(60)], "'z' is nearly all distinct"),
    ]:
        with pytest.warns(UserWarning, match=message):
            fitted_as_is(frame_of(cells))
        assert len(fitted_as_is(frame_of(pd.Categorical(cells))).get_feature_names_out()) == len(
            set(cells)
        )
    assert len(fitted_as_is(frame_of(amounts)).get_feature_names_out()) == 30  # Codes.


def test_threads_change_nothing(rng):
    X = pl.DataFrame({name: rng.choice(list("abcdef"), 100_000) for name in "uvw"})
    fastfit.set_num_threads(3)
    features = fit_features(X, AS_IS)
    for name, part in zip("uvw", features.data, strict=True):
        levels = [label[2:] for label in features.labels if label[0] == name]
        assert_array_equal(np.array(levels)[part.codes], X[name])


@pytest.mark.parametrize("library", LIBRARIES)
def test_numbers_are_not_copied(rng, library):
    X = LIBRARIES[library](make_table(rng)[0])
    for rules in (AS_IS, Rules()):
        assert np.shares_memory(fit_features(X, rules).data[0], np.asarray(X["age"]))


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_frames_own_codes_are_left_as_they_were(rng, library):
    values = rng.integers(50_000, size=100_000).astype(str)
    X = LIBRARIES[library](pd.DataFrame({"z": pd.Categorical(values)}))
    fit_features(X, AS_IS)
    assert_array_equal(np.asarray(X["z"]).astype(str), values)


def test_a_few_rows_cost_no_work_for_each_level():
    X = pd.DataFrame({"z": pd.Categorical(np.arange(100_000))})
    encoder = fitted_as_is(X)
    size, new = len(pickle.dumps(encoder)), pd.DataFrame({"z": ["5", "7.00"]})
    spec_of(encoder).features(new)
    tracemalloc.start()
    features = spec_of(encoder).features(new)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000
    assert [features.labels[code] for code in features.data[0].codes] == ["z=5", "z=7"]
    assert len(pickle.dumps(encoder)) == size


PARTS = pd.DataFrame(
    {
        "code": ["1", "2", "1.0", "a", "b", "a", "b", "c"],
        "amount": [None, None, "1.5", "NA", "2", "2", "4", "8"],
        "day": ["1970-01-02", None, None, None, "1970-01-04", "1970-01-09", None, None],
        "late": [None, None, None, None, "x", "y", "x", None],
        "x": [None, None, 1.0, 2, 3, 4, 5, 9],
    }
)


@pytest.mark.parametrize("size", [1, 2, 3])
def test_parts_teach_what_the_whole_does(size):
    pairs = [("code", "late"), ("amount", "code"), ("x", "day")]
    rules = rules_of(TableEncoder(interactions=pairs, min_frequency=2))
    expected = by_name(fit_features(PARTS, rules))
    # A reader gives a column without values the type of numbers.
    parts = [PARTS[k : k + size] for k in range(0, len(PARTS), size)]
    parts = [p.astype({name: float for name in p if p[name].isna().all()}) for p in parts]
    tallies = [
        pickle.loads(pickle.dumps(Tally(read_frame(part, rules)[1]))) for part in parts[::-1]
    ]
    spec = spec_of_frames(functools.reduce(Tally.merged, tallies).totals(), rules)
    found = [by_name(spec.features(part, strict=True)) for part in parts]
    assert list(found[0]) == list(expected)
    assert [column.kind for column in spec.columns[:3]] == ["text", "number", "date"]
    for name, values in expected.items():
        assert_allclose(np.concatenate([part[name] for part in found]), values, rtol=1e-14)


def test_parts_must_agree_on_a_columns_kind():
    first, second = (Tally(read_frame(frame_of(cells), AS_IS)[1]) for cells in (["a"], [1]))
    with pytest.raises(ValueError, match="'z' has the kind 'text' in one part"):
        spec_of_frames(first.merged(second).totals(), AS_IS)


ALONE = """
import sys
class Absent:
    def find_spec(self, name, *_):
        if name in {"pandas", "polars", "pyarrow"} - {sys.argv[1]}:
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, Absent())
library = __import__(sys.argv[1])
import pickle, numpy as np, fastfit

make = getattr(library, "DataFrame", None) or library.table
X = make({"town": ["Ely", "Rye", None] * 200, "zip": [7, 8] * 300, "x": np.arange(600.0)})
y = np.array([0, 1, 5] * 200) + np.arange(600)
encoder = fastfit.TableEncoder(text=["zip"], interactions=[("town", "zip"), ("x", "town")])
for model in (fastfit.LinearRegression(), fastfit.LinearRegression(encoder=encoder)):
    fastfit.save(model.fit(X, y), sys.argv[2])
    np.testing.assert_allclose(fastfit.load(sys.argv[2]).predict(X), y, atol=1e-8)
print(len(model.coef_))
"""


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_the_frames_own_library_is_enough(library, tmp_path):
    line = [sys.executable, "-c", ALONE, library, tmp_path / "m.json"]
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    assert done.stdout == "8\n", done.stderr
