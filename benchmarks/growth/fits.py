"""The features that fit a model."""

import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
from sklearn import linear_model
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastfit
import fastfit.dask
from growth.feature import CELLS, FILES, FRAMES, GRAM, IN_MEMORY, Feature
from growth.table import PARTS, one_hot

STANDARDIZED = {"standardize": True}
ESTIMATORS = {  # Each with its target and options.
    "LinearRegression": ("value", {}),
    "Ridge": ("value", STANDARDIZED),
    "RidgeCV": ("value", {}),
    "RidgeCV, five folds": ("value", {"cv": 5} | STANDARDIZED),
    "Lasso": ("value", {"alpha": 0.003} | STANDARDIZED),
    "LassoCV": ("value", STANDARDIZED),
    "Lasso, by groups": ("value", {"alpha": 0.003, "feature_groups": "columns"} | STANDARDIZED),
    "Lasso, MCP": ("value", {"alpha": 0.003, "penalty": "mcp"} | STANDARDIZED),
    "ElasticNet": ("value", {"alpha": 0.003} | STANDARDIZED),
    "ElasticNetCV": ("value", STANDARDIZED),
    "HuberRegressor": ("value", STANDARDIZED),
    "QuantileRegressor": ("value", {"alpha": 0.003} | STANDARDIZED),
    "LADRegressor": ("value", {}),
    "LogisticRegression": ("label", STANDARDIZED),
    "LogisticRegression, L1": ("label", {"l1_ratio": 1, "C": 0.1} | STANDARDIZED),
    "LogisticRegression, four classes": ("grade", STANDARDIZED),
    "LogisticRegression, probit": ("label", {"link": "probit"} | STANDARDIZED),
    "LogisticRegressionCV": ("label", STANDARDIZED),
    "RidgeClassifier": ("grade", STANDARDIZED),
    "RidgeClassifierCV": ("grade", {}),
    "PoissonRegressor": ("count", {"alpha": 0.001} | STANDARDIZED),
    "PoissonRegressor, with bounds": ("count", {"alpha": 0.001, "bounds": (-0.1, 0.1)}),
    "NegativeBinomialRegressor": ("count", {"alpha": 0.001} | STANDARDIZED),
    "BinomialRegressor": ("score", {"link": "cloglog", "alpha": 0.001} | STANDARDIZED),
    "GammaRegressor": ("amount", {"alpha": 0.001} | STANDARDIZED),
    "TweedieRegressor": ("amount", {"power": 1.5, "alpha": 0.001} | STANDARDIZED),
    "PoissonRegressorCV": ("count", STANDARDIZED),
    "NegativeBinomialRegressorCV": ("count", {"alphas": 10} | STANDARDIZED),
    "GammaRegressorCV": ("amount", {"l1_ratio": 1} | STANDARDIZED),
    "TweedieRegressorCV": ("amount", {"power": 1.5, "alphas": 10} | STANDARDIZED),
    "BinomialRegressorCV": ("score", {"alphas": 10} | STANDARDIZED),
    "AdditiveRegressor": ("value", {}),
    "AdditiveClassifier": ("label", {}),
}


def ours(name):
    return getattr(fastfit, name.split(",")[0])(**ESTIMATORS[name][1])


def theirs(name):
    """scikit-learn's estimator with the same options, at its default accuracy, or None."""
    kind = getattr(linear_model, name.split(",")[0], None)
    options = {key: value for key, value in ESTIMATORS[name][1].items() if key != "standardize"}
    if options.keys() & {"bounds", "feature_groups", "penalty"}:
        return None
    if name == "LogisticRegression, L1":
        options["solver"] = "liblinear"
    return kind(**options) if kind and "link" not in options else None


def pipeline(t, estimator):
    steps = {"array": [StandardScaler()], "sparse": []}.get(t.interface, [one_hot(t.frame)])
    return make_pipeline(*steps, estimator)


def by_scikit_learn(name, t):
    X, y, model = t.X, t.y(ESTIMATORS[name][0]), pipeline(t, theirs(name))
    return lambda: model.fit(t.for_a_script(X), y)


def fit(name, t):
    return partial(ours(name).fit, t.X, t.y(ESTIMATORS[name][0]))


def parts(t, name):
    bounds = np.array_split(np.arange(len(t.frame)), PARTS)
    rows = [slice(part[0], part[-1] + 1) for part in bounds]
    return [(t.X[part], t.y(ESTIMATORS[name][0])[part]) for part in rows]


def fit_stream(name, t):
    batches = parts(t, name)
    return partial(fastfit.fit_stream, ours(name), lambda: iter(batches))


def partial_fit(t):
    batches = parts(t, "Ridge")

    def run():
        model = ours("Ridge")
        for X, y in batches:
            model.partial_fit(X, y)
        return model.coef_

    return run


def fit_by_dask(name, t):
    table = t.labelled(ESTIMATORS[name][0])
    return partial(fastfit.dask.fit, ours(name), table[list(t.frame)], table.y)


def command(t, line):
    words = [sys.executable, "-m", "fastfit", *line.split()]
    return partial(subprocess.run, words, cwd=t.folder, check=True, capture_output=True)


def fit_by_command(flags, target, t):
    return command(t, f"fit {t.labelled(target).name} --target y --out fitted.json {flags}")


def fit_groups(name, t):
    return partial(fastfit.fit_groups, ours(name), t.X, t.y(ESTIMATORS[name][0]), t.y("group"))


def loop_over_groups(name, t):
    X, y, groups = t.X, t.y(ESTIMATORS[name][0]), t.beside.groupby("group").indices.values()

    def run():
        table = t.for_a_script(X)
        by_row = table.iloc if isinstance(table, pd.DataFrame) else table
        return [clone(ours(name)).fit(by_row[rows], y[rows]) for rows in groups]

    return run


def fit_rolling(t):
    X = t.given(t.frame[t.numbers], "numbers")
    return partial(fastfit.fit_rolling, X, t.y("value"), window=250)


def with_an_encoder(t):
    pairs = [("job2_0", "job3_0"), ("interest_rate_0", "job2_0")]
    encoder = fastfit.TableEncoder(
        min_frequency=5, interactions=pairs, terms=[fastfit.terms.log("loan_amount_0")]
    )
    model = fastfit.LogisticRegression(encoder=encoder, standardize=True)
    return partial(model.fit, t.untidy(), t.y("label"), t.y("weight"))


def with_a_term(term, t):
    """It is crossed with a category. The model then scores its own rows."""
    encoder = fastfit.TableEncoder(terms=[term], interactions=[(term, "job3_0")])
    model, X = fastfit.Ridge(encoder=encoder, standardize=True), t.untidy()
    return lambda: model.fit(X, t.y("value")).predict(X)


def function(name, target, t, **options):
    return partial(getattr(fastfit, name), t.X, t.y(target), **options)


def path_by_scikit_learn(name, t):
    return partial(getattr(linear_model, name), t.X, t.y("value"))


IN_PARTS = ["Ridge", "Lasso", "LogisticRegression", "PoissonRegressor", "HuberRegressor"]
IN_GROUPS = ["LinearRegression", "Lasso", "LogisticRegression", "HuberRegressor"]
TERMS = [
    fastfit.terms.curve("annual_income_0", 24),
    fastfit.terms.bins("annual_income_0"),
    fastfit.terms.poly("loan_amount_0", 4),
    fastfit.terms.clip("debt_to_income_0", 0, 50),
    fastfit.terms.missing("debt_to_income_0"),
    fastfit.terms.date_part("issued", "month"),
]
COMMANDS = {
    "--model additive": "label",
    "--model ols": "value",
    "--model ridge": "value",
    "--model lasso": "value",
    "--model logistic": "label",
    "--model poisson": "count",
    "--model logistic --stream": "label",
    "--model ridge --by job2_0": "value",
}

FEATURES = [
    *(
        Feature(
            name,
            [own for own in IN_MEMORY if own != "sparse" or "Additive" not in name],
            partial(fit, name),
            theirs(name) and partial(by_scikit_learn, name),
            GRAM,
        )
        for name in ESTIMATORS
    ),
    Feature("terms.log, in a fit with weights and an encoder", FRAMES, with_an_encoder, work=GRAM),
    *(Feature(f"terms.{t.name}", FRAMES, partial(with_a_term, t), work=GRAM) for t in TERMS),
    Feature(
        "TableEncoder",
        FRAMES,
        lambda t: partial(fastfit.TableEncoder(sparse_output=True).fit_transform, t.X),
        lambda t: partial(lambda X: one_hot(t.frame).fit_transform(t.for_a_script(X)), t.X),
        CELLS,
    ),
    Feature(
        "minimize",
        IN_MEMORY,
        partial(function, "minimize", "label", loss="logistic", alpha=1e-3),
        work=GRAM,
    ),
    Feature(
        "fit_path", IN_MEMORY, partial(function, "fit_path", "value", **STANDARDIZED), work=GRAM
    ),
    *(
        Feature(
            name,
            ("array", "sparse"),
            partial(function, name, "value"),
            partial(path_by_scikit_learn, name),
            GRAM,
        )
        for name in ("lasso_path", "enet_path")
    ),
    Feature("Ridge, by partial_fit", ("array",), partial_fit, work=GRAM),
    *(
        Feature(f"fit_stream, {name}", IN_MEMORY, partial(fit_stream, name), work=GRAM)
        for name in IN_PARTS
    ),
    *(
        Feature(f"dask.fit, {name}", ("Dask",), partial(fit_by_dask, name), work=GRAM)
        for name in IN_PARTS
    ),
    *(
        Feature(f"fastfit fit {flags}", FILES, partial(fit_by_command, flags, target), work=GRAM)
        for flags, target in COMMANDS.items()
    ),
    *(
        Feature(
            f"fit_groups, {name}",
            IN_MEMORY,
            partial(fit_groups, name),
            partial(loop_over_groups, name),
            GRAM,
        )
        for name in IN_GROUPS
    ),
    Feature("fit_rolling", ("array", *FRAMES), fit_rolling, work={"rows": 10, "columns": 1000}),
]
