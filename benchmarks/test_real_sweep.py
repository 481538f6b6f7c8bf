"""Looks for losses: real tables of all sizes, through every estimator, beside scikit-learn.

Both libraries get the same one-hot matrix. fastfit also gets the frame, and then the peer's time
includes its encoding. fastfit keeps its defaults. The peer has the fastest solver and tolerance
that come near enough to fastfit's objective, or to its least held-out error.
"""

import contextlib
import math
import time
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import real_tables
import scipy.sparse
from capped_peer import CappedPeer
from real_fits import FITS
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import OneHotEncoder

import fastfit

# The peer is stopped when it is this far behind, and the ratio is then a lower bound.
CAP_RATIO, LEAST_CAP = 3, 0.1
REPEAT_SECONDS, MOST_REPEATS = 0.03, 5
SPARSE_BELOW = 0.1


class Ours(NamedTuple):
    seconds: float
    value: float
    warnings: set[str]


class Theirs(NamedTuple):
    seconds: float  # Infinite if it was never accurate, nor stopped.
    solver: str
    capped: bool
    least_value: float


class Case(NamedTuple):
    fit: str
    label: str
    ratio: float
    theirs: Theirs
    faults: list[str]


def best_time(call):
    times = []
    while sum(times) < REPEAT_SECONDS and len(times) < MOST_REPEATS:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def encoder_for(frame):
    """The quicker way to the storage that suits the peer."""
    text = frame.columns.difference(frame.select_dtypes("number").columns)
    features = frame.shape[1] - len(text) + frame[text].nunique().sum()
    if frame.shape[1] >= SPARSE_BELOW * features:
        return lambda: pd.get_dummies(frame).to_numpy(float)
    steps = (OneHotEncoder(), text)
    encoder = make_column_transformer(steps, remainder="passthrough", sparse_threshold=1)
    return lambda: scipy.sparse.csr_array(encoder.fit_transform(frame))


def by_fastfit(fit, X, y):
    model = getattr(fastfit, fit.estimator)(**fit.options)
    with warnings.catch_warnings(record=True, action="always") as caught:
        seconds, _ = best_time(lambda: model.fit(X, y))
    return Ours(seconds, fit.value(model, X, y), {w.category.__name__ for w in caught})


def excess(value, reference):
    """Relative, but for perfect fits, whose objective is rounding."""
    return (value - reference) / (abs(reference) + 1e-6)


def by_scikit_learn(peer, fit, y, reference, cap):
    best, solver, capped, least = math.inf, "", False, math.inf
    for ladder in fit.solvers:
        for setting in ladder:
            request = (fit.estimator, fit.options | setting, y, fit.value, min(cap, 2 * best))
            seconds, value = peer.fit(*request)
            capped |= seconds == math.inf
            if seconds == math.inf or math.isnan(value):
                break
            least = min(least, value)
            error = excess(value, reference)
            if (abs(error) if fit.is_held_out else error) <= fit.tolerance:
                repeats = min(int(REPEAT_SECONDS / seconds), MOST_REPEATS)
                seconds = min([seconds, *(peer.fit(*request)[0] for _ in range(repeats))])
                if seconds < best:
                    best, solver = seconds, setting.get("solver", "")
                break
    if best == math.inf and capped:
        return Theirs(cap, "", True, least)
    return Theirs(best, solver, False, least)


def faults_of(fit, ours, least_value):
    faults = sorted(ours.warnings - {"RankWarning"})  # One-hot columns are dependent.
    if not fit.is_held_out and not (over := excess(ours.value, least_value)) <= fit.tolerance:
        faults.append(f"objective {over:.0e} above the best")
    return faults


def cases_of(table):
    encoding, X = best_time(encoder_for(table.frame))
    inputs = {"matrix": (X, 0), "frame": (table.frame, encoding)}
    targets = {name: fit.target(table.target) for name, fit in FITS.items()}
    # All of fastfit's turns come first, while none of the peer's idle workers spin.
    found = {
        name: {form: by_fastfit(fit, given, targets[name]) for form, (given, _) in inputs.items()}
        for name, fit in FITS.items()
    }
    with contextlib.closing(CappedPeer(X)) as peer:
        for name, fit in FITS.items():
            y, forms = targets[name], found[name]
            cap = max(LEAST_CAP, CAP_RATIO * max(ours.seconds for ours in forms.values()))
            theirs = by_scikit_learn(peer, fit, y, forms["matrix"].value, cap)
            least = min(theirs.least_value, *(ours.value for ours in forms.values()))
            for form, ours in forms.items():
                ratio = (theirs.seconds + inputs[form][1]) / ours.seconds
                label = f"{table.name} {X.shape[0]} x {X.shape[1]} {form}"
                # From a frame, Huber's fit drops a reference level, and so has another penalty.
                best = ours.value if (name, form) == ("Huber", "frame") else least
                yield Case(name, label, ratio, theirs, faults_of(fit, ours, best))


def report(cases):
    yield f"Real tables beside scikit-learn: {len(cases)} fits. A stopped peer counts at its cap."
    for name in FITS:
        own = [case for case in cases if case.fit == name]
        ratios = [case.ratio for case in own if case.ratio < math.inf] or [math.nan]
        yield (
            f"{name}: median {np.median(ratios):.1f}x, least {min(ratios):.2f}x of {len(own)}; "
            f"peer stopped in {sum(case.theirs.capped for case in own)}, "
            f"never as accurate in {sum(case.ratio == math.inf for case in own)}"
        )
        for case in own:
            if case.ratio < 1:
                yield f"    behind at {case.label}: {case.ratio:.2f}x {case.theirs.solver}"
            if case.faults:
                yield f"    at {case.label}: {', '.join(case.faults)}"


@pytest.fixture(scope="module")
def cases(note):
    found = []
    yield found
    for line in report(found):
        note(line)


@pytest.mark.parametrize("rows", real_tables.TABLES_BY_ROWS, ids="{0[0]} to {0[1]} rows".format)
@pytest.mark.filterwarnings("ignore")
def test_real_sweep(cases, rows):
    for table in real_tables.sample(rows):
        cases.extend(cases_of(table))
