"""Run the README's example, and a fit with a known answer, on whichever fastfit is installed."""

import re
from pathlib import Path

import numpy as np

import fastfit

fastfit.show_config()
readme = (Path(__file__).parent.parent / "README.md").read_text(encoding="utf-8")
exec(re.findall(r"```python\n(.*?)```", readme, re.DOTALL)[0])

# Broad enough to call SciPy's LAPACK.
X = np.random.default_rng(0).normal(size=(600, 400))
np.testing.assert_allclose(fastfit.LinearRegression().fit(X, X.sum(1)).coef_, 1)
np.testing.assert_allclose(fastfit.metrics.roc_auc_score([0, 0, 1, 1], [1, 3, 2, 4]), 0.75)
