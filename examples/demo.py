"""Fit, score and evaluate two real data sets, then time a larger fit beside scikit-learn."""

import timeit

import numpy as np
from sklearn import datasets, linear_model
from sklearn.model_selection import train_test_split

import fastfit
from fastfit import metrics

fastfit.show_config()

X, y = datasets.load_diabetes(return_X_y=True, scaled=False)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
predicted = fastfit.LinearRegression().fit(X_train, y_train).predict(X_test)
print(f"\nDiabetes progression, least squares, {len(y_test)} held-out patients")
print(f"  MAE  {metrics.mean_absolute_error(y_test, predicted):.2f}")
print(f"  RMSE {metrics.root_mean_squared_error(y_test, predicted):.2f}")
print(f"  R2   {metrics.r2_score(y_test, predicted):.3f}")

X, y = datasets.load_breast_cancer(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
scores = fastfit.LogisticRegression().fit(X_train, y_train).predict_proba(X_test)[:, 1]
print(f"\nBreast cancer, logistic regression, {len(y_test)} held-out tumours")
print(f"  AUC  {metrics.roc_auc_score(y_test, scores):.4f}")

rng = np.random.default_rng(0)
X = rng.standard_normal((500_000, 50))
y = X @ rng.standard_normal(50) + rng.standard_normal(len(X))
ours, theirs = fastfit.LinearRegression(), linear_model.LinearRegression()
our_time = min(timeit.repeat(lambda: ours.fit(X, y), number=1, repeat=3))
their_time = min(timeit.repeat(lambda: theirs.fit(X, y), number=1, repeat=3))
print("\nLeast squares on 500,000 x 50, best of 3")
print(f"  fastfit      {1e3 * our_time:7.1f} ms")
print(f"  scikit-learn {1e3 * their_time:7.1f} ms ({their_time / our_time:.0f} times as long)")
print(f"  largest difference in a coefficient: {np.abs(ours.coef_ - theirs.coef_).max():.0e}")
