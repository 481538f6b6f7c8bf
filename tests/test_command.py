"""The installed command, on real data."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn import datasets, linear_model, metrics
from table_support import command

import fastfit
from fastfit._cli.folds import shuffled_folds

# Packages that were installed for another system have no scripts.
SCRIPT = shutil.which("fastfit", path=Path(sys.executable).parent)
COMMAND = [SCRIPT] if SCRIPT else [sys.executable, "-m", "fastfit"]
THREE_FOLDS = shuffled_folds(3, np.zeros(21, int), None)
FIT = "fit train.csv --target Status --model logistic --positive bad --drop id --out model.json"


def run(line, status=0):
    process = subprocess.run([*COMMAND, *line.split()], capture_output=True, text=True, check=False)
    assert process.returncode == status, process.stderr
    if status:
        assert process.stderr.startswith("fastfit: error: ")
        assert process.stderr.count("\n") == 1
    return (
        process.stderr
        if status
        else json.loads(process.stdout)
        if "--json" in line
        else process.stdout
    )


def run_here(line, status=0):
    """As `run` with --json, but without the second that a new process takes."""
    found, said = command(line, status)
    if status:
        assert said.startswith("fastfit: error: ")
        assert said.count("\n") == 1
    return said if status else found


@pytest.fixture
def table(tmp_path, monkeypatch):
    """Wisconsin's tumours, with a column of each kind and some gaps."""
    monkeypatch.chdir(tmp_path)
    X, y = datasets.load_breast_cancer(return_X_y=True, as_frame=True)
    table = pd.DataFrame(
        {
            "id": [f"{k:07}" for k in X.index],
            "radius": X["mean radius"].where(X.index % 50 != 3),
            "texture": pd.cut(X["mean texture"], 3, labels=["fine", "médium", "rough"]).astype(str),
            "seen": pd.Timestamp("2024-01-01") + pd.to_timedelta(X.index * 7 % 300, "D"),
            "Status": np.array(["bad", "good"])[y],
        }
    )
    table.to_csv("train.csv", index=False)
    return table


def by_hand(table):
    days = (table.seen - pd.Timestamp("1970-01-01")).dt.days
    return np.column_stack(
        [
            table.radius.fillna(table.radius.mean()),
            pd.get_dummies(table.texture),
            days - days.mean(),
        ]
    )


def test_the_four_commands(table):
    said = run(FIT + " --C 1")
    for words in (
        "C=1",
        "one-hot",
        "days since 1970",
        "12 in radius",
        "Left out: 'id'",
    ):
        assert words in said
    peer = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12)
    bad = peer.fit(by_hand(table), table.Status).predict_proba(by_hand(table))[:, 0]

    table.to_parquet("new.parquet")
    assert run("score model.json new.parquet --keep id,Status --out s.csv --json")["filled"] == {
        "radius": 12
    }
    scores = pd.read_csv("s.csv", dtype={"id": str})
    assert scores.id.tolist() == table.id.tolist()
    assert_allclose(scores.probability, bad, atol=1e-9)
    assert ((scores.prediction == "bad") == (bad > 0.5)).all()

    found = run("evaluate model.json train.csv --plot roc.png --threshold 0.2 --json")
    assert_allclose(found["auc"], metrics.roc_auc_score(table.Status == "bad", bad))
    assert_allclose(found["recall"], metrics.recall_score(table.Status == "bad", bad >= 0.2))
    assert Path("roc.png").read_bytes().startswith(b"\x89PNG")
    assert_allclose(run("show model.json --json")["coefficients"][0][0], -peer.coef_[0, 0])
    assert "texture=médium" in subprocess.check_output(
        [sys.executable, "-m", "fastfit", "show", "model.json"], text=True
    )


def test_a_spreadsheets_file_and_a_stream_give_the_same_model(table):
    streamed = run(FIT + " --stream --threads 1 --json")["coefficients"]
    assert_allclose(
        streamed, run_here(FIT + " --C 1 --standardize --json")["coefficients"], rtol=1e-7
    )
    clean = run_here(FIT + " --json")["coefficients"]
    saved = table.rename(columns=lambda name: f" {name.upper()} ").to_csv(
        sep=";", decimal=",", na_rep="NA", lineterminator="\r\n", date_format="%d/%m/%Y"
    )
    Path("train.csv").write_bytes(
        f"Tumours by status, 2024\r\n\r\n{saved};;;;;\r\n".encode("cp1252")
    )
    assert "--encoding" in run_here(FIT, 1)
    assert run_here(FIT + " --encoding cp1252 --json")["coefficients"] == clean
    assert (
        run_here(FIT + " --encoding cp1252 --date-format %d/%m/%Y --json")["coefficients"] == clean
    )


@pytest.mark.parametrize(
    ("flags", "model"),
    [
        ("ols --stream", fastfit.LinearRegression()),
        ("ridge --alpha 30", fastfit.Ridge(30)),
        ("lasso --cv 3", fastfit.LassoCV(cv=THREE_FOLDS, eps=1e-4, standardize=True)),
        ("elasticnet --alpha 0.3 --l1-ratio 0.9", fastfit.ElasticNet(0.3, l1_ratio=0.9)),
        ("huber", fastfit.HuberRegressor(alpha=0)),
        ("quantile --quantile 0.7", fastfit.QuantileRegressor(quantile=0.7, alpha=0)),
    ],
)
def test_regressions(flags, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = sm.datasets.stackloss.load_pandas()
    X, y, w = data.exog, data.endog, 1 + data.endog.index % 3
    data.data.assign(w=w).rename(columns={"AIRFLOW": "*", "WATERTEMP": "^a$"}).to_csv("d.csv")
    run_here(f"fit d.csv --target stackloss --weight w --out m.json --model {flags}")
    assert_allclose(fastfit.load("m.json").coef_, model.fit(X, y, w).coef_, rtol=1e-7)
    found = run_here("evaluate m.json d.csv --json --plot r.svg")
    assert_allclose(found["r2_score"], metrics.r2_score(y, model.predict(X)))


def test_a_stream_of_several_parquet_batches_names_its_rows(rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x = rng.integers(100, size=3_500_000).astype(float)
    pd.DataFrame({"x": x, "y": 2 * x}).to_parquet("d.parquet")
    line = "fit d.parquet --target y --model ols --stream --out m.json"
    found = run_here(line + " --json")
    assert (found["rows"], found["coefficients"]) == (len(x), [[pytest.approx(2)]])
    pd.DataFrame({"x": np.append(x[1:], np.inf), "y": x}).to_parquet("d.parquet")
    assert "row 3500000, column 'x'" in run_here(line, 1)


def test_three_classes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    iris = datasets.load_iris(as_frame=True)
    iris.frame.to_csv("iris.csv", index=False)
    assert run_here("fit iris.csv --target target --model logistic --cv --out m.json --json")[
        "classes"
    ] == [0, 1, 2]
    run_here("score m.json iris.csv --out s.parquet")
    scores = pd.read_parquet("s.parquet")
    assert list(scores) == ["prediction", "probability_0", "probability_1", "probability_2"]
    found = run_here("evaluate m.json iris.csv --plot c.png --json")
    assert (
        found["confusion_matrix"]
        == metrics.confusion_matrix(iris.target, scores.prediction).tolist()
    )
    assert_allclose(found["log_loss"], metrics.log_loss(iris.target, scores.iloc[:, 1:]))


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        (FIT.replace("bad", "ugly"), 1, "'ugly' is not one of the classes"),
        (FIT.replace("Status", "State"), 1, "no column 'State'"),
        (FIT.replace("model.json", "train.csv"), 1, "one of the inputs"),
        (FIT.replace("train", "none"), 1, "No table was found"),
        (FIT + " --alpha 1", 1, "--alpha is not for logistic"),
        (FIT + " --strict", 1, "train.csv, line 5, column 'radius': the value is missing"),
        (FIT + " --max-levels 2", 1, "--drop"),
        ("fit train.csv --target Status --model ols --out m.json", 1, "--model logistic"),
        ("show train.csv", 1, "not JSON"),
        ("show none.json", 1, "none.json: No such file"),
        ("score", 2, "--help"),
    ],
)
@pytest.mark.usefixtures("table")
def test_errors_take_one_line(line, status, words):
    before = Path("train.csv").read_bytes()
    runner = run if line == "score" or "ugly" in line else run_here  # A process for each status.
    assert words in runner(line, status)
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


def test_a_stray_word_is_never_taken_for_a_level(table):
    table.assign(radius=table.radius.astype(object).mask(table.index == 1, "unknown")).to_csv(
        "train.csv"
    )
    assert "train.csv, line 3, column 'radius': 'unknown' is not a number" in run_here(FIT, 1)
    assert run_here(FIT + " --missing unknown --json")["filled"] == {"radius": 13}


@pytest.mark.usefixtures("table")
def test_a_terminal_gets_a_progress_bar():
    screen, terminal = pytest.importorskip("pty", exc_type=ImportError).openpty()
    subprocess.run([*COMMAND, *FIT.split()], stderr=terminal, check=True)
    os.close(terminal)
    assert b" rows" in os.read(screen, 4096)
    os.close(screen)


def test_a_stray_word_among_numbered_classes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text("x,y\n1,0.00\n2,1.00\n3,?\n4,0.00\n5,1.00\n")
    fit = "fit t.csv --target y --model logistic --out m.json"
    assert "line 4, column 'y': '?' is not a number" in run_here(fit, 1)
    assert len(run_here(f"{fit} --text y --json")["classes"]) == 3
    assert run_here(f"{fit} --missing ? --positive 0 --json")["positive"] == 0
    assert run_here("evaluate m.json t.csv --missing ? --weight= --json")["rows"] == 4
