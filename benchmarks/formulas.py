"""What a formula costs beside its fit, and instruments beside absorbed effects."""

from functools import partial
from types import SimpleNamespace

import fixed_effects
import numpy as np
import pandas as pd
from harness import Workload, peer, run_r

import fastfit

NUMBERS = [f"x{j}" for j in range(5)]
FORMULA = f"y ~ {' + '.join(NUMBERS)} + region"
TWO_STAGES = "y ~ x2 | worker + year + firm | x1 ~ z1 + z2"


def wages(rows):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, 5)), columns=NUMBERS)
    table["region"] = pd.Categorical(rng.choice(list("abcdefgh"), rows))
    table["y"] = table["x0"] + table["region"].cat.codes + rng.normal(size=rows)
    d = SimpleNamespace(table=table, X=table.drop(columns="y"))
    d.exact = by_statsmodels(d)
    return d


def by_formula(d):
    fit = fastfit.ols(FORMULA, d.table)
    return np.append(fit.coef[1:6], fit.stderr[1:6])


def by_estimator(d):
    model = fastfit.LinearRegression().fit(d.X, d.table["y"])
    fit = fastfit.summarize(model, d.X, d.table["y"])
    return np.append(fit.coef[1:6], fit.stderr[1:6])


def by_statsmodels(d):
    fit = peer("statsmodels.formula.api").ols(FORMULA, d.table).fit()
    return np.append(fit.params[NUMBERS], fit.bse[NUMBERS])


def instrumented_panel():
    d, rng = fixed_effects.panel(False), np.random.default_rng(1)
    z1, z2, noise = rng.standard_normal((3, len(d.y)))
    d.table = d.X.assign(
        z1=z1, z2=z2, x1=d.X.x1 + z1 + z2 / 2 + noise, y=d.y + z1 + z2 / 2 + 2 * noise
    )
    d.exact = two_stages_by_pyfixest(d, 1e-13)
    return d


def two_stages(d):
    fit = fastfit.ols(TWO_STAGES, d.table, clusters="firm")
    return np.append(fit.coef, fit.stderr)


def two_stages_by_pyfixest(d, tol=1e-6):
    pyfixest = peer("pyfixest")
    demeaner = pyfixest.LsmrDemeaner(fixef_atol=tol, fixef_btol=tol)
    fit = pyfixest.feols(TWO_STAGES, d.table, {"CRV1": "firm"}, demeaner=demeaner)
    return np.append(fit.coef()[["x2", "x1"]], fit.se()[["x2", "x1"]])


def two_stages_by_fixest(d):
    columns = {name: values.to_numpy(float) for name, values in d.table.items()}
    integers = "; ".join(f"{name} <- as.integer({name})" for name in d.absorbed)
    setup = f"setFixest_nthreads(0); {integers}; table <- data.frame({', '.join(columns)})"
    call = f"feols({TWO_STAGES}, table, cluster = ~firm, notes = FALSE)"
    return run_r("fixest", call, setup, "c(rev(coef(out)), rev(se(out)))", **columns)


def error(d, found):
    return abs(found / d.exact - 1).max()


WORKLOADS = [
    Workload(
        "ols, 500 rows",
        partial(wages, 500),
        {"fastfit": by_formula, "statsmodels": by_statsmodels},
        error,
        1e-8,
        2,
    ),
    Workload(
        "ols, 1,000,000 rows",
        partial(wages, 1_000_000),
        {"fastfit": by_formula, "without a formula": by_estimator},
        error,
        1e-8,
        0.9,
    ),
    Workload(
        "Instruments, panel",
        instrumented_panel,
        {
            "fastfit": two_stages,
            "pyfixest LSMR": two_stages_by_pyfixest,
            "R fixest": two_stages_by_fixest,
        },
        error,
        2e-6,
        2,
    ),
]
