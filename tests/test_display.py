"""Progress on a terminal, and estimators in a notebook."""

import contextlib
import os
import subprocess
import sys
import time
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from support import ESTIMATORS

import fastfit
from fastfit._common import progress as _progress

X, y = load_iris(return_X_y=True)


def on_a_terminal(work):
    screen, terminal = pytest.importorskip("pty", exc_type=ImportError).openpty()
    with open(terminal, "w") as stream, contextlib.redirect_stderr(stream):
        try:
            work()
        finally:
            print("end", file=stream, flush=True)
        shown = b""
        while b"end" not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    return shown.decode().removesuffix("end\r\n")


def slow_path():
    pauses = [0.11]  # Longer than the core waits between reports.
    fastfit.fit_path(
        X, y, alphas=[0.5, 0.1, 0.01], callback=lambda _: pauses and time.sleep(pauses.pop())
    )


def slow_stream():
    pauses = [0, 0, 0.11, 0]

    def batches():
        time.sleep(pauses.pop() if pauses else 0)
        yield X, y

    fastfit.fit_stream(fastfit.HuberRegressor(), batches)


@pytest.mark.parametrize(
    ("work", "said"),
    [
        (lambda: fastfit.LassoCV(cv=3).fit(X, y), "LassoCV: fit 1 of 3"),
        (lambda: fastfit.RidgeCV().fit(X, y, groups=y), "RidgeCV: fit 1 of 3"),
        (slow_path, " of 3, iteration "),
        (slow_stream, "Fitting: iteration "),
    ],
)
def test_long_work_shows_a_line_on_a_terminal_and_erases_it(work, said, monkeypatch, capsys):
    monkeypatch.setattr(_progress, "_DELAY", 0)
    shown = on_a_terminal(work)
    assert said in shown
    assert "\n" not in shown
    *_, last, blank = filter(None, shown.split("\r"))
    assert blank == " " * len(last.rstrip())
    work()
    assert capsys.readouterr() == ("", "")


def test_short_work_shows_nothing(monkeypatch):
    monkeypatch.setattr(_progress, "_DELAY", 3600)
    assert on_a_terminal(lambda: (slow_path(), fastfit.LassoCV().fit(X, y))) == ""


def test_a_fit_needs_no_standard_error(monkeypatch):
    monkeypatch.setattr(_progress, "_DELAY", 0)
    expected = fastfit.LassoCV().fit(X, y).alpha_
    with contextlib.redirect_stderr(None):
        assert fastfit.LassoCV().fit(X, y).alpha_ == expected


@pytest.mark.parametrize("suffix", ["parquet", "npy"])
def test_score_file_counts_rows_when_asked(suffix, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(_progress, "_INTERVAL", 0)
    table, source = pd.DataFrame(X, columns=list("abcd")), tmp_path / f"in.{suffix}"
    if suffix == "npy":
        np.save(source, X)
    else:
        table.to_parquet(source)
    model = fastfit.Ridge().fit(X if suffix == "npy" else table, y)

    def score(**options):
        fastfit.score_file(model, source, tmp_path / "out.csv", **options)

    assert on_a_terminal(score) == ""
    score(progress=True)  # As in a notebook, which is no terminal.
    first, *_, last, blank = filter(None, capsys.readouterr().err.split("\r"))
    assert first.startswith(f"[{' ' * 20}] 0 of 150 rows")
    assert last.startswith(f"[{'#' * 20}] 150 of 150 rows")
    assert blank == " " * len(last)


def test_rows_are_counted_without_a_total(monkeypatch, capsys):
    monkeypatch.setattr(_progress, "_INTERVAL", 0)
    with _progress.progress_bar(True, None) as advance:
        advance(1000)
        advance(234)
    assert "\r1,234 rows (" in capsys.readouterr().err


def cells(model):
    tree = ElementTree.fromstring(model._repr_html_())
    assert {node.tag for node in tree.iter()} <= {
        "div",
        "table",
        "caption",
        "tr",
        "th",
        "td",
        "p",
        "span",
    }
    return [
        "".join(node.itertext()) for node in tree.iter() if node.tag in ("caption", "th", "td", "p")
    ]


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_estimator_has_a_view(name):
    model = getattr(fastfit, name)()
    assert cells(model) == [f"{name}()", "Not fitted."]
    shown = cells(model.fit(X, y))
    assert shown[shown.index("x2") + 1] == f"{np.atleast_2d(model.coef_)[0, 2]:.6g}"


def test_names_levels_and_classes_stay_text():
    name, level, label = "<b>&", "<script>$x$", "</td><i>"
    table = pd.DataFrame({name: np.where(y == 1, level, "plain")})
    model = fastfit.LogisticRegression(encoder=fastfit.TableEncoder(text=[name]))
    shown = cells(model.fit(table, np.where(y, label, "!")))
    assert shown[0] == repr(model)
    assert {f"{name}={level}", f"Positive class: {label!r}."} <= set(shown)


def test_the_view_of_a_million_features_is_short():
    model = fastfit.Lasso(penalty_factor=[1.0] * 10**6)
    model.coef_, model.intercept_ = np.arange(10.0**6) % 2, 0.0
    assert len(model._repr_html_()) < 2000
    assert cells(model)[-1].startswith("500,000 of 1,000,000 features")


def test_the_view_needs_no_scikit_learn():
    code = (
        "import sys; sys.modules['sklearn'] = None; import fastfit;"
        "print(fastfit.Ridge().fit([[0], [1]], [0, 1])._repr_html_())"
    )
    assert b"<td>x0</td>" in subprocess.check_output([sys.executable, "-c", code])
