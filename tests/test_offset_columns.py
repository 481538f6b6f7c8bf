"""Counts, amounts and offsets in model files, scoring, exports and the command."""

import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from export_engines import in_duckdb, in_onnx, in_polars, in_sqlite
from numpy.testing import assert_allclose
from sklearn import linear_model, metrics
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from table_support import command, scored

import fastfit
from fastfit._cli.folds import shuffled_folds

pytestmark = pytest.mark.usefixtures("_in_a_folder")

# The table that the stored model was fitted to.
_i = np.arange(90)
TABLE = pl.DataFrame(
    {
        "age": _i * 7 % 11,
        "town": np.array(["Ely", "Rye", "Ayr"])[_i * _i % 7 % 3],
        "years": 0.5 + _i % 4,
        "claims": (_i * _i % 17) ** 2 // 20 * (1 + _i % 4) + _i * 7 % 11 // 3,
        "w": 1 + _i % 3,
    }
).with_columns(log_years=pl.col("years").log(), cost=pl.col("claims") * 1e6 + 5e5)
X, Y, OFFSET = TABLE["age", "town"], TABLE["claims"].to_numpy(), TABLE["log_years"].to_numpy()


def saved(model, y=Y, **column):
    fastfit.save(model.fit(X, y, offset=OFFSET), "m.json", **column)
    return fastfit.load("m.json")


def stored_model():
    return saved(fastfit.NegativeBinomialRegressor(alpha=0.1), exposure="years")


@pytest.mark.parametrize("suffix", ["json", "pickle"])
def test_a_stored_model_of_counts_opens_whole(suffix):
    path, fresh = Path(__file__).parent / f"fixtures/format2/counts.{suffix}", stored_model()
    model = fastfit.load(path) if suffix == "json" else pickle.loads(path.read_bytes())
    assert (repr(model), model.exposure_name_) == (repr(fresh), "years")
    assert model.theta_ == pytest.approx(fresh.theta_, rel=1e-5)
    assert_allclose(model.predict(TABLE), fresh.predict(X, offset=OFFSET), rtol=1e-5)


def test_a_new_fit_forgets_the_saved_column():
    fastfit.save(fastfit.LogisticRegression().fit(X[["age"]], Y > 3), "m.json", offset="o")
    assert not hasattr(fastfit.load("m.json").fit(X, Y > 3), "offset_name_")


@pytest.mark.parametrize(
    ("model", "column"),
    [
        (fastfit.PoissonRegressor(), {"exposure": "years"}),
        (fastfit.PoissonRegressor(), {"offset": "age"}),
        (fastfit.TweedieRegressor(power=1.5), {"offset": "log_years"}),
        (fastfit.TweedieRegressor(power=0), {"offset": "log_years"}),
        (fastfit.NegativeBinomialRegressor(), {"exposure": "years"}),
        (fastfit.LogisticRegression(), {"offset": "log_years"}),
        (fastfit.LogisticRegression(), {"offset": "log_years", "pos_label": False}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*holds no means")
def test_every_way_of_scoring_reads_the_column(model, column):
    classifies = isinstance(model, fastfit.LogisticRegression)
    model = saved(model, Y > 3 if classifies else Y, **column)
    offset = TABLE[column.get("offset", "log_years")].to_numpy()
    linear = model.encoder_.transform(X) @ model.coef_.ravel() + model.intercept_ + offset
    sign = -1 if "pos_label" in column else 1
    means = linear if getattr(model, "power", 1) == 0 else np.exp(linear)
    means = 1 / (1 + np.exp(-sign * linear)) if classifies else means
    TABLE.write_csv("t.csv")
    found = scored("t.csv", model, reasons=3)
    assert_allclose(found["probability" if classifies else "prediction"], means, rtol=1e-12)
    for engine in (in_polars, in_duckdb, in_sqlite, in_onnx):
        assert_allclose(engine(model, TABLE).ravel(), means, rtol=1e-12)
    for rows, reference in ((TABLE.to_dicts(), TABLE), (TABLE, None)):
        parts = fastfit.contributions(model, rows, reference=reference)
        assert_allclose(parts.baseline + parts.values.sum(axis=1), sign * linear, atol=1e-12)
    strongest = parts.values[_i, np.abs(parts.values).argmax(axis=1)]
    assert_allclose(found["contribution_1"], strongest, atol=1e-12)


def test_a_model_without_names_does_not_take_its_exposure_for_a_feature():
    model = fastfit.PoissonRegressor().fit(X[["age"]].to_numpy(), Y, offset=OFFSET)
    fastfit.save(model, "m.json", exposure="years")
    TABLE["years", "age"].write_parquet("t.parquet")
    rates = np.exp(model.intercept_ + model.coef_[0] * X["age"])
    assert_allclose(
        scored("t.parquet", fastfit.load("m.json"))["prediction"], rates * TABLE["years"]
    )
    np.save("t.npy", X[["age"]].to_numpy())
    with pytest.raises(
        ValueError, match=r"exposure from the column 'years', but t\.npy is an array"
    ):
        scored("t.npy", fastfit.load("m.json"))


@pytest.mark.parametrize("bad", [-1, None, np.nan, np.inf])
def test_an_exposure_that_is_negative_or_missing_gives_no_score(bad):
    model, rows = stored_model(), X[:2].with_columns(years=pl.Series([1, bad], dtype=pl.Float64))
    rows.write_csv("t.csv")
    with pytest.raises(ValueError, match=r"(line|row) 3, column 'years'"):
        scored("t.csv", model)
    with pytest.raises(ValueError, match=r"'years'.*row 1"):
        fastfit.contributions(model, rows)
    for engine in (in_polars, in_duckdb, in_sqlite, in_onnx):
        assert np.isnan(engine(model, rows).ravel()).tolist() == [False, True]


def test_columns_that_cannot_be_used_are_refused():
    X.write_csv("t.csv")
    with pytest.raises(ValueError, match="takes each row's exposure from the column 'years'"):
        scored("t.csv", stored_model())
    for model, column, message in (
        (fastfit.Ridge(), {"offset": "a"}, "counts and amounts"),
        (fastfit.LogisticRegression(), {"offset": "a"}, "two classes"),
        (fastfit.TweedieRegressor(), {"exposure": "a"}, "log link"),
        (fastfit.PoissonRegressor(), {"exposure": "a", "offset": "b"}, "not both"),
    ):
        with pytest.raises(ValueError, match=message):
            fastfit.save(model.fit(X, Y % 3), "m.json", **column)


@pytest.mark.parametrize("stream", ["", "--stream"])
@pytest.mark.parametrize(
    ("flags", "target", "family"),
    [
        ("poisson --exposure years", "claims", sm.families.Poisson()),
        ("gamma --offset log_years", "cost", sm.families.Gamma(sm.families.links.Log())),
        ("tweedie --exposure years", "cost", sm.families.Tweedie(var_power=1.5)),
        (
            "negative-binomial --theta 2 --exposure years",
            "claims",
            sm.families.NegativeBinomial(alpha=0.5),
        ),
    ],
)
def test_the_command_fits_and_evaluates_as_statsmodels_does(flags, target, family, stream):
    TABLE.write_csv("t.csv")
    fit = f"fit t.csv --target {target} --features age town --weight w --alpha 0 --out m.json"
    command(f"{fit} {stream} --model {flags}")
    weights, offset, exposure = TABLE["w"].to_numpy(), OFFSET, 1
    if flags.startswith("tweedie"):  # Its exposure weights the rate.
        exposure, offset = TABLE["years"].to_numpy(), None
    peer, null = (
        smf.glm(
            f"{target} ~ {terms}",
            TABLE.with_columns(TABLE[target] / exposure).to_pandas(),
            family=family,
            offset=offset,
            freq_weights=weights * exposure,
        ).fit(tol=1e-11, tol_criterion="params")
        for terms in ("age + town", "1")
    )
    command("score m.json t.csv --out s.parquet")
    assert_allclose(
        pl.read_parquet("s.parquet")["prediction"], peer.fittedvalues * exposure, rtol=1e-6
    )
    figures, _ = command("evaluate m.json t.csv --weight w")
    assert figures["deviance"] == pytest.approx(peer.deviance, rel=1e-9)
    assert figures["d2_score"] == pytest.approx(1 - peer.deviance / null.deviance, abs=1e-9)
    assert command("show m.json")[0][flags.split()[-2][2:]] == flags.split()[-1]


@pytest.mark.parametrize("stream", ["", "--stream"])
def test_the_command_gives_logistic_regression_an_offset(stream):
    TABLE.select("age", "log_years", y=pl.col("claims") > 3).write_csv("t.csv")
    command(
        f"fit t.csv --target y --model logistic --C inf --offset log_years --out m.json {stream}"
    )
    columns = sm.add_constant(X["age"].to_numpy())
    peer = sm.GLM(Y > 3, columns, sm.families.Binomial(), offset=OFFSET).fit()
    assert_allclose(fastfit.load("m.json").coef_[0], peer.params[1:], rtol=1e-6)
    found = command("evaluate m.json t.csv")[0]["log_loss"]
    assert found == pytest.approx(metrics.log_loss(Y > 3, peer.fittedvalues))


def test_cv_chooses_the_alpha_of_least_held_out_deviance():
    TABLE["age", "years", "claims"].write_csv("t.csv")
    facts, _ = command("fit t.csv --target claims --model poisson --cv 3 --out m.json")

    def held_out(alpha):
        peer = linear_model.PoissonRegressor(alpha=alpha, solver="newton-cholesky", tol=1e-10)
        rows, scoring = TABLE["age", "years"].to_numpy(), "neg_mean_poisson_deviance"
        folds, peer = shuffled_folds(3, np.sign(Y), None), make_pipeline(StandardScaler(), peer)
        return -cross_val_score(peer, rows, Y, cv=folds, scoring=scoring).mean()

    alpha, found = facts["penalty"]["alpha"], facts["held_out"]["deviance"]
    assert found == pytest.approx(held_out(alpha), rel=1e-7)
    assert found < min(held_out(alpha * 10), held_out(alpha / 10))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("gamma", "column 'claims': the target is"),
        ("poisson --exposure age", "column 'claims': the target is 9.0, but the exposure is 0"),
        ("poisson --exposure claims", "cannot also be the exposure"),
        ("ridge --exposure years", "--exposure is not for ridge, but for additive, poisson"),
        ("poisson --power 2", "--power is not for poisson"),
        ("negative-binomial --theta -1", "--theta must"),
        ("negative-binomial --stream", "--theta"),
        ("poisson --cv 0", "--cv must"),
    ],
)
def test_the_command_names_what_is_wrong(flags, message):
    TABLE.write_csv("t.csv")
    assert message in command(f"fit t.csv --target claims --out m.json --model {flags}", 1)[1]


def test_evaluate_gives_actual_over_expected_of_all_rows_and_of_each_group():
    Path("old.csv").write_text("x,years,y\n0,1,2\n0,2,4\n1,1,3\n1,2,6\n")
    Path("new.csv").write_text("x,years,y,area\n0,1,1,a\n0,2,2,a\n1,2,12,b\n")
    command("fit old.csv --target y --model poisson --exposure years --alpha 0 --out m.json")
    found, _ = command("evaluate m.json new.csv --by area")
    assert_allclose(found["actual_over_expected"], 15 / 12, rtol=1e-6)
    assert_allclose(found["by"]["actual_over_expected"], [0.5, 2], rtol=1e-6)
