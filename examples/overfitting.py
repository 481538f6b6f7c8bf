"""A polynomial of degree 25 overfits 40 noisy points. Ridge and lasso mend its test error."""

import numpy as np

import fastfit
from fastfit.metrics import mean_squared_error

rng = np.random.default_rng(0)
x = rng.uniform(-1, 1, 1040)
y = np.sin(3 * x) + rng.normal(0, 0.3, len(x))
X = np.polynomial.legendre.legvander(x, 25)[:, 1:]
train, test = slice(40), slice(40, None)

errors = {}
print(f"{'model':18}{'training MSE':>14}{'test MSE':>14}")
for model in (fastfit.LinearRegression(), fastfit.RidgeCV(np.logspace(-2, 2)), fastfit.LassoCV()):
    model.fit(X[train], y[train])
    name = type(model).__name__
    errors[name] = [mean_squared_error(y[rows], model.predict(X[rows])) for rows in (train, test)]
    print(f"{name:18}{errors[name][0]:14.3f}{errors[name][1]:14.3f}")
