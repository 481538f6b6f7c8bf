#!/usr/bin/env bash
# Runs scikit-learn's installed tests of metrics and linear models on fastfit. Arguments go to pytest.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
cd "$(python -c 'import sklearn; print(sklearn.__path__[0])')"
PYTHONPATH=$here python -m pytest -c /dev/null --rootdir . -p swap -p no:cacheprovider \
  -n auto --maxprocesses 4 -q --tb=no -rN --disable-warnings \
  metrics/tests/test_{classification,common,ranking,regression}.py \
  linear_model/tests/test_{base,common,coordinate_descent,huber,logistic,quantile,ridge}.py \
  linear_model/tests/test_sparse_coordinate_descent.py linear_model/_glm/tests/test_glm.py "$@"
