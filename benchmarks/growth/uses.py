"""The features that use a fitted model."""

from functools import partial

import duckdb
import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
from sklearn import linear_model

import fastfit
import fastfit.dask
from growth.feature import CELLS, COVARIANCE, FILES, FRAMES, GRAM, SCORED, Feature
from growth.fits import command, pipeline

SIZE_OF_THE_MODEL = {"levels": 10, "columns": 10}
SINGLE_ROWS = 100


def their_classifier(t):
    return t.fitted("theirs", pipeline(t, linear_model.LogisticRegression()), "label")


def predict(method, t):
    return partial(getattr(t.classifier(), method), t.X)


def predict_by_scikit_learn(method, t):
    call, X = getattr(their_classifier(t), method), t.X
    return lambda: call(t.for_a_script(X))


def predict_each_row(t):
    model, rows = t.classifier(), [t.X[k : k + 1] for k in range(SINGLE_ROWS)]
    return lambda: [model.predict_proba(row) for row in rows]


def predict_by_dask(method, t):
    model, X = t.classifier(), t.X
    return lambda: getattr(fastfit.dask, method)(model, X).compute()


def group_fits(t):
    X = t.X if t.is_matrix else t.frame
    return fastfit.fit_groups(fastfit.LinearRegression(), X, t.y("value"), t.beside["group"])


def predict_by_group(t):
    return partial(group_fits(t).predict, t.X, t.y("group"))


def save_and_load(model, t):
    def run():
        fastfit.save(model, t.folder / "saved.json")
        return fastfit.load(t.folder / "saved.json")

    return run


def score_file(t, **options):
    scores = t.X.with_stem("scores")
    return partial(fastfit.score_file, t.classifier(), t.X, scores, **options)


def score_file_by_pandas(t):
    model, write = their_classifier(t), f"to_{t.interface.lower()}"

    def run():
        p = model.predict_proba(t.for_a_script(t.X))[:, 1]
        scores = pd.DataFrame({"prediction": (p > 0.5).astype(int), "probability": p})
        getattr(scores, write)(t.X.with_stem("scores"))

    return run


def on_a_model_file(line, t):
    return command(t, line.format(model=t.model_file().name, table=t.labelled("label").name))


def summarize(t, **options):
    model = t.fitted("least squares", fastfit.LinearRegression(), "value")
    return partial(fastfit.summarize, model, t.X, t.y("value"), **options)


def summarize_logistic(t):
    """Levels are pooled until each has both classes, so that there is a finite optimum."""
    encoder = None if t.is_matrix else fastfit.TableEncoder(min_frequency=100)
    model = t.fitted("unpenalized", fastfit.LogisticRegression(C=np.inf, encoder=encoder), "label")
    return partial(fastfit.summarize, model, t.X, t.y("label"))


def by_formula(function, target, t, **options):
    table = t.given(t.frame.assign(y=t.y(target)), f"with {target}")
    return partial(function, "y ~ .", table, **options)


def after_the_fit(use, t):
    return partial(use, by_formula(fastfit.ols, "value", t)())


def run_in_polars(t):
    return partial(t.X.select, fastfit.export.to_polars(t.classifier()))


def run_in_duckdb(t):
    database = duckdb.connect()
    database.from_arrow(t.X).create("loans")
    query = f"SELECT {fastfit.export.to_sql(t.classifier())} FROM loans"
    return lambda: database.execute(query).fetchnumpy()


def run_in_onnxruntime(t):
    session = onnxruntime.InferenceSession(
        fastfit.export.to_onnx(t.classifier()).SerializeToString()
    )
    table = pl.from_pandas(t.frame).cast(dict.fromkeys(t.numbers, float))
    return partial(session.run, None, {name: table[name].to_numpy() for name in table.columns})


def export(name, t):
    return partial(getattr(fastfit.export, name), t.classifier())


ANY_TABLE = ("array", *FRAMES)
LINES = [
    "score {model} {table} --out scores.parquet",
    "evaluate {model} {table}",
    "evaluate {model} {table} --by job0_0",
]

FEATURES = [
    Feature("ols", FRAMES, partial(by_formula, fastfit.ols, "value"), work=GRAM),
    Feature("glm", FRAMES, partial(by_formula, fastfit.glm, "amount", family="gamma"), work=GRAM),
    Feature("quantreg", FRAMES, partial(by_formula, fastfit.quantreg, "value"), work=GRAM),
    *(
        Feature(name, ("pandas",), partial(after_the_fit, use), work=GRAM)
        for name, use in {
            "ols, marginal_effects": lambda fit: fit.marginal_effects(),
            "ols, diagnostics": lambda fit: fit.diagnostics(),
            "ols, variance_inflation": lambda fit: fit.variance_inflation(),
            "compare": lambda fit: repr(fastfit.compare([fit, fit])),
            "plot.diagnostics": lambda fit: fastfit.plot.diagnostics(fit).draw_without_rendering(),
        }.items()
    ),
    *(
        Feature(
            f"LogisticRegression, {method}",
            SCORED,
            partial(predict, method),
            partial(predict_by_scikit_learn, method),
        )
        for method in ("predict", "predict_proba")
    ),
    Feature(
        f"LogisticRegression, predict_proba of {SINGLE_ROWS} single rows",
        SCORED,
        predict_each_row,
        work={"levels": 1, "columns": 10},
    ),
    *(
        Feature(
            f"dask.{method}",
            ("Dask",),
            partial(predict_by_dask, method),
            partial(predict_by_scikit_learn, method),
        )
        for method in ("predict", "predict_proba")
    ),
    Feature("fit_groups, predict", SCORED, predict_by_group),
    Feature("fit_groups, to_frame", ("pandas",), lambda t: group_fits(t).to_frame),
    Feature("fit_groups, save and load", ("pandas",), lambda t: save_and_load(group_fits(t), t)),
    Feature("contributions", SCORED, lambda t: partial(fastfit.contributions, t.classifier(), t.X)),
    Feature("score_file", FILES, score_file, score_file_by_pandas),
    Feature("score_file, with reasons", FILES, partial(score_file, reasons=3)),
    *(
        Feature(
            "fastfit " + line.replace(" {model} {table}", ""), FILES, partial(on_a_model_file, line)
        )
        for line in LINES
    ),
    *(
        Feature(
            "fastfit " + line.replace(" {model}", ""),
            ("CSV",),
            partial(on_a_model_file, line),
            work=SIZE_OF_THE_MODEL,
        )
        for line in ("show {model}", "export {model} --to sqlite")
    ),
    Feature("summarize", ANY_TABLE, summarize, work=COVARIANCE),
    Feature("summarize, logistic", ANY_TABLE, summarize_logistic, work=COVARIANCE),
    Feature("summarize, HC3", ANY_TABLE, partial(summarize, cov_type="HC3"), work=COVARIANCE),
    Feature("summarize, Newey-West", ANY_TABLE, partial(summarize, lags=5), work=COVARIANCE),
    Feature(
        "summarize, clustered",
        ANY_TABLE,
        lambda t: summarize(t, clusters=t.y("group")),
        work=COVARIANCE,
    ),
    Feature("summarize, absorbed", FRAMES, lambda t: summarize(t, absorb=t.texts), work=GRAM),
    Feature(
        "summarize, intervals",
        ANY_TABLE,
        lambda t: partial(summarize(t)().intervals, t.X),
        work=GRAM,
    ),
    Feature(
        "save",
        ("pandas",),
        lambda t: partial(fastfit.save, t.classifier(), t.folder / "saved.json"),
        work=SIZE_OF_THE_MODEL,
    ),
    Feature(
        "load", ("pandas",), lambda t: partial(fastfit.load, t.model_file()), work=SIZE_OF_THE_MODEL
    ),
    *(
        Feature(f"export.{name}", ("pandas",), partial(export, name), work=SIZE_OF_THE_MODEL)
        for name in fastfit.export.__all__
    ),
    Feature("drift", FRAMES, lambda t: partial(fastfit.drift, t.classifier(), t.X)),
    Feature(
        "scorecard",
        ("pandas",),
        lambda t: partial(fastfit.scorecard, t.classifier()),
        work=SIZE_OF_THE_MODEL,
    ),
    Feature("export.to_polars, run", ("Polars",), run_in_polars, work=CELLS),
    Feature("export.to_sql, run", ("Arrow",), run_in_duckdb),
    Feature("export.to_onnx, run", ("pandas",), run_in_onnxruntime),
]
