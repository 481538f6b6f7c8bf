"""Least squares with absorbed categories and clustered errors: `fit`, and then `summarize`.

An answer is the slopes and their errors. Both are held to 2e-6 of their size.
"""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import tables
from harness import Workload, peer, run_r

import fastfit


def flights():
    d = tables.flights(True)
    return SimpleNamespace(
        X=d.frame, y=d.delay, numbers=["distance", "dep_delay"], absorbed=d.categories, by="tailnum"
    )


def panel(in_a_ring):
    rng, workers, firms = np.random.default_rng(0), 100_000, 4347
    rows = np.arange(10 * workers)
    firm = rows % firms if in_a_ring else rng.integers(0, firms, len(rows))
    X = pd.DataFrame({"worker": rows // 10, "year": rows % 10, "firm": firm}, dtype="category")
    effects = sum(rng.standard_normal(X[c].cat.codes.max() + 1)[X[c].cat.codes] for c in X)
    absorbed = list(X)
    X["x1"], X["x2"] = rng.standard_normal(len(rows)) + effects / 2, rng.standard_normal(len(rows))
    y = (X.x1 - X.x2 / 2 + effects).to_numpy() + rng.standard_normal(len(rows))
    return SimpleNamespace(X=X, y=y, numbers=["x1", "x2"], absorbed=absorbed, by="firm")


def by_fastfit(d):
    model = fastfit.LinearRegression().fit(d.X, d.y)
    found = fastfit.summarize(model, d.X, d.y, absorb=d.absorbed, clusters=d.by)
    return np.append(found.coef, found.stderr)


def formula(d):
    return f"y ~ {' + '.join(d.numbers)} | {' + '.join(d.absorbed)}"


def by_pyfixest(d, tol=1e-6):
    pyfixest = peer("pyfixest")
    demeaner = pyfixest.LsmrDemeaner(fixef_atol=tol, fixef_btol=tol)
    fit = pyfixest.feols(formula(d), d.X.assign(y=d.y), {"CRV1": d.by}, demeaner=demeaner)
    return np.append(fit.coef(), fit.se())


def by_fixest(d):
    columns = {name: d.X[name].to_numpy() for name in d.numbers} | {"y": d.y}
    columns |= {name: pd.factorize(d.X[name])[0] for name in d.absorbed}
    integers = "; ".join(f"{name} <- as.integer({name})" for name in d.absorbed)
    setup = f"setFixest_nthreads(0); {integers}; table <- data.frame({', '.join(columns)})"
    call = f"feols({formula(d)}, table, cluster = ~{d.by}, notes = FALSE)"
    return run_r("fixest", call, setup, "c(coef(out), se(out))", **columns)


def workload(name, target, make, real=False):
    def with_exact():
        d = make()
        d.exact = by_pyfixest(d, 1e-13)
        return d

    contestants = {"fastfit": by_fastfit, "pyfixest LSMR": by_pyfixest, "R fixest": by_fixest}
    return Workload(
        name,
        with_exact,
        contestants,
        lambda d, found: abs(found / d.exact - 1).max(),
        2e-6,
        target,
        real=real,
    )


WORKLOADS = [
    workload("Absorbed, flights", 4, flights, real=True),
    workload("Absorbed, panel", 2.5, lambda: panel(False)),
    workload("Absorbed, panel in a ring", 4, lambda: panel(True)),
]
