"""The slope that each regression loss finds as more of the line y = 1 + 2x is spoiled."""

import numpy as np

import fastfit

rng = np.random.default_rng(0)
x = np.linspace(0, 10, 500)
clean = 1 + 2 * x + rng.normal(0, 0.5, len(x))
losses = ["squared", "huber", "absolute"]

print("outliers" + "".join(f"{loss:>10}" for loss in losses))
for share in [0, 0.01, 0.05, 0.1]:
    y = clean.copy()
    y[rng.choice(np.flatnonzero(x > 5), int(share * len(x)), replace=False)] -= 100
    slopes = [fastfit.minimize(x[:, None], y, loss=loss).coef[0] for loss in losses]
    print(f"{share:8.0%}" + "".join(f"{slope:10.3f}" for slope in slopes))
