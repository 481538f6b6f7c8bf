"""Prints each model's held-out loss and time on the reported tables. EBM takes about an hour."""

import time

import additive
import numpy as np
import pandas as pd
import pytest
from harness import SelfTimed
from held_out_tables import REPORTED, split_of
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastfit


def by_linear(table):
    if table.has_classes:
        options = {"encoder": fastfit.TableEncoder(), "standardize": True}
        return fastfit.LogisticRegressionCV(scoring="neg_log_loss", **options).fit(table.X, table.y)
    steps = fastfit.TableEncoder(), StandardScaler(), fastfit.RidgeCV(np.logspace(-3, 5, 30))
    return make_pipeline(*steps).fit(table.X, table.y)


MODELS = {
    "fastfit": additive.by_fastfit,
    "linear": by_linear,
    "boosting": additive.by_boosting,
    "mgcv": additive.by_mgcv,
    "EBM": additive.by_ebm,
}


def timed(fit, table):
    """Return the loss, and the best time of up to three runs."""
    times = []
    while len(times) < 3 and sum(times) < 2:
        start = time.perf_counter()
        if isinstance(model := fit(table), SelfTimed):
            return table.loss(model.answer), model.seconds
        times.append(time.perf_counter() - start)
    return table.loss(model), min(times)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.filterwarnings("ignore")
def test_held_out_loss(name, capsys):
    found = {table.name: timed(MODELS[name], table) for table in map(split_of, REPORTED)}
    report = pd.DataFrame(found, ["loss", "seconds"]).T
    report.loc["geometric mean"] = np.exp(np.log(report).mean())
    with capsys.disabled():
        print(f"\n{name}\n{report.to_string(float_format='{:.4f}'.format)}")
    assert (report["loss"] < 1).all()
