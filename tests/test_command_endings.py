"""How the command ends: on a signal, out of memory, or with an error that names a flag."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from support import alternating, posix_only
from table_support import SUM, command, scores_of, write, write_table

from fastfit import LinearRegression, save, score_file

pytestmark = pytest.mark.usefixtures("_in_a_folder")

LINES = {
    "score": "score m.json in.csv --encoding cp1252 --out out.csv",
    "fit": "fit in.csv --encoding cp1252 --target a --model ols --out out.csv",
}
# Stands for a long native call, during which Python runs no signal handler.
STUCK = """
import ctypes, os, signal, sys
from fastfit._cli import main
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests may be running under nohup.
os.fsync = lambda _: (open("stuck", "w").close(), ctypes.PyDLL(None).sleep(100))
sys.exit(main())
"""


def start(*arguments, **options):
    write("in.csv", "a,b\n1,2\n3,5\n4,4\n")
    write("out.csv", "earlier")
    save(SUM, "m.json")
    return subprocess.Popen(
        arguments,
        env=os.environ | {"TMPDIR": os.getcwd()},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


@posix_only
@alternating(name=LINES, ending=["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_ends_the_work_and_leaves_no_file(name, ending):
    number, send = signal.Signals[ending], os.killpg if ending == "SIGINT" else os.kill
    line = LINES[name].split()
    with start(sys.executable, "-c", STUCK, *line, start_new_session=True) as process:
        while not Path("stuck").exists():
            assert process.poll() is None
            time.sleep(0.02)
        assert sorted(path.suffix for path in Path().glob(".fastfit-*")) == [".csv", ".tmp"]
        send(process.pid, number)
        assert process.communicate(timeout=30)[1] == "fastfit: error: interrupted\n"
    assert process.returncode == 128 + number
    assert sorted(os.listdir()) == ["in.csv", "m.json", "out.csv", "stuck"]
    assert Path("out.csv").read_text() == "earlier"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
@pytest.mark.skipif("LD_PRELOAD" in os.environ, reason="a sanitizer reserves terabytes")
@pytest.mark.skipif("QEMU_CPU" in os.environ, reason="QEMU accepts the limit and does not set it")
@alternating(name=LINES, spare=[50, 250, 400])
def test_a_limit_on_memory_gives_an_error(name, spare):
    code = f"""if True:
        import resource, sys
        from fastfit._cli import main
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + ({spare} << 20),) * 2)
        sys.exit(main())"""
    with start(sys.executable, "-c", code, *LINES[name].split()) as process:
        said = process.communicate(timeout=60)[1]
    assert sorted(os.listdir()) == ["in.csv", "m.json", "out.csv"]
    if spare == 50 or process.returncode:  # Polars alone maps more than that.
        assert process.returncode == 1
        assert re.search(r"error: ran out of memory under the limit of .* \(ulimit\).*\n$", said)
        assert Path("out.csv").read_text() == "earlier"


@pytest.mark.parametrize(
    ("text", "options", "keyword", "flag"),
    [
        ("a;b\n1.234;2\n", {}, "`decimal=','`", "--decimal ','"),
        ("a,b,c\n1,2\n", {}, "`short_rows=True`", "--short-rows if"),
        (b"a,b,\xe9\n", {}, "`encoding`", "--encoding"),
        ("a b\n1 2\n", {}, "`separator` or `skip_rows`", "--separator or --skip-rows"),
        ("a,b\n1,?\n", {}, "`missing`", "--missing"),
        ("a,b\n1,2\n", {"skip_rows": -1}, "skip_rows must", "--skip-rows must"),
        ("a,b\n1,2\n", {"threshold": 0.5}, "`pos_label` and", "--positive and --threshold"),
    ],
)
def test_python_names_the_keyword_and_the_command_the_flag(text, options, keyword, flag):
    with pytest.raises(ValueError, match=re.escape(keyword)) as raised:
        scores_of(text, **options)
    assert "--" not in str(raised.value)
    save(SUM, "m.json")
    flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in options.items())
    said = command(f"score m.json in.csv --out out.csv {flags}", 1)[1]
    assert flag in said
    assert "`" not in said


@pytest.mark.parametrize(
    "flags",
    [
        "ridge --alpha -1",
        "logistic --C 0",
        "elasticnet --l1-ratio 2",
        "logistic --cv 2 --l1-ratio 2",
        "elasticnet --cv 2 --l1-ratio 2",
        "quantile --quantile 2",
        "lasso --cv 1",
        "lasso --cv 99",
        "ols --max-levels 0",
        "ols --threads 0",
        "ols --text a",
        "ols --decimal ;",
        "logistic --positive 7",
        "ols --weight w",
    ],
)
def test_a_bad_value_names_its_flag(flags):
    write_table("in.csv", a=[0, 1, 0, 1], b=[1, 2, 4, 3], w=[0, 0, 0, 0])
    said = command(f"fit in.csv --target a --out m.json --model {flags}", 1)[1]
    assert flags.split()[-2] in said


def test_a_model_without_names_says_what_it_found():
    write_table("in.csv", p=[1], q=[2])
    with pytest.raises(ValueError, match=r"has 1 features.* in\.csv .* it has 2: 'p', 'q'"):
        score_file(LinearRegression().fit(np.eye(2, 1), [0, 1]), "in.csv", "out.csv")
