"""How many iterations each solver needs to come close to the optimum of one logistic regression."""

import warnings

import numpy as np
from sklearn.datasets import load_breast_cancer

import fastfit

X, y = load_breast_cancer(return_X_y=True)
X = (X - X.mean(axis=0)) / X.std(axis=0)
optimum = fastfit.minimize(X, y, loss="logistic", alpha=0.001).objective
levels = [1e-2, 1e-4, 1e-6, 1e-8]

print(f"{'excess under':12}" + "".join(f"{level:8.0e}" for level in levels))
for solver in ["newton", "lbfgs", "prox", "gd", "sgd", "subgradient"]:
    with warnings.catch_warnings(action="ignore", category=fastfit.exceptions.ConvergenceWarning):
        result = fastfit.minimize(X, y, loss="logistic", alpha=0.001, solver=solver)
    reached = [np.flatnonzero(result.history / optimum - 1 < level) for level in levels]
    print(f"{solver:12}" + "".join(f"{at[0] if len(at) else 'never':>8}" for at in reached))
