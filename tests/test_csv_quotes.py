"""A misplaced quote never merges rows, and well-formed ones read as the module csv reads them."""

import csv
import gzip
import io

import pytest
from table_support import COMPRESSORS, SUM, command, predictions, scored, scores_of, write

from fastfit import _fastfit_core as core
from fastfit import save
from fastfit._table.files.csv_quotes import first_bad_quote

pytestmark = pytest.mark.usefixtures("_in_a_folder")

MISPLACED = [
    '"{}" pipe"',
    '"{}\\" pipe"',
    '{}" pipe',
    'pipe {}"',
    '"pipe {}""',
    '"pipe {}\\""',
    '"{} pipe',
    '"{}" x 3" pipe"',
]


@pytest.mark.parametrize("cell", MISPLACED)
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_every_command_refuses_inch_marks(cell, order, end, tmp_path):
    names = ["item", cell.format(12), "b", "c", cell.format(8), "e"]
    rows = [[name, str(k), str(k % 2)] if k else [name, "a", "b"] for k, name in enumerate(names)]
    write("t.csv", "".join(",".join(row[::order]) + end for row in rows))
    save(SUM, "m.json", target="item")
    fit = "fit t.csv --target a --model ols --out new.json"
    for line in (fit, f"{fit} --stream --drop item", "score m.json t.csv --out s.csv"):
        assert "t.csv, line 2 has a quote" in command(line, 1)[1]
    assert "t.csv, line 2 has a quote" in command("evaluate m.json t.csv", 1)[1]
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("cell", "suffix"),
    [
        *((cell, suffix) for cell in MISPLACED[:3] for suffix in ("", ".gz", ".zst")),
        (MISPLACED[0], ".bz2"),  # It is slow to compress.
    ],
)
def test_inch_marks_far_down_and_far_apart(cell, suffix):
    clean = '1,0,"a, b"\n' * 150_000
    between = "1,0,a\n" * 100_000
    text = f"a,b,item\n{clean}1,0,{cell.format(12)}\n{between}1,0,{cell.format(8)}\n{between}"
    write(f"t.csv{suffix}", COMPRESSORS.get(suffix[1:], bytes)(text.encode()))
    with pytest.raises(ValueError, match="line 150002 has a quote"):
        scored(f"t.csv{suffix}")


def test_a_quote_in_the_header_takes_no_rows():
    with pytest.raises(ValueError, match=r"line 1.*quote"):
        scores_of('a,b,"note\n1,0,x\n2,0,5" nail\n3,0,y\n')


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz"])
def test_quoted_line_breaks_throughout_a_long_file(name):
    cells = ["plain"] * 150_000 + ['12" pipe', 'two\n"lines", 1,0\n', '"'] * 40_000
    text = io.StringIO()
    csv.writer(text).writerows([["a", "b", "note"], *([1, 0, cell] for cell in cells)])
    write(name, (gzip.compress if name.endswith("gz") else bytes)(text.getvalue().encode()))
    assert scored(name, keep=["note"])["note"].to_list() == cells


def test_pairs_of_quotes_in_an_unquoted_value_are_its_own():
    cells = ['the "best" pipe', '="007"', '12" x 8"', ' "q"']
    text = 'Pipes of 12"\na,b,note\n' + "".join(f"1,0,{cell}\n" for cell in cells)
    assert scores_of(text, keep=["note"])["note"].to_list() == cells


def test_a_lone_missing_cell_as_pandas_writes_it():
    write("t.csv", "x,y\n1,1\n2,2\n3,3\n5,5\n")
    command("fit t.csv --target y --model ols --out m.json")
    write("new.csv", 'x\n1\n""\n\n3\n')
    found, _ = command("score m.json new.csv --out s.csv")
    assert (found["rows"], found["empty_rows"], found["filled"]) == (3, 1, {"x": 1})


def is_well_formed(text):
    try:
        list(csv.reader(io.StringIO(text), strict=True))
    except csv.Error:
        return False
    return True


def test_random_texts_are_judged_as_the_module_csv_judges_them(rng):
    """Only a quote in an unquoted value may be refused where that module reads it."""
    pieces = ['"a"', '"a\nb"', '"a""\n"', '""', "abc" * 9, "", '"', '"a"b', '"a,']
    passed = 0
    for _ in range(3000):
        cells = rng.choice(pieces, rng.integers(1, 30), p=[0.16] * 6 + [0.02, 0.01, 0.01])
        text = "".join(cell + rng.choice([",", "\n"]) for cell in cells) + "\n"
        whole = first_bad_quote([text.encode()], ",")
        assert whole == first_bad_quote(text.encode().splitlines(keepends=True), ",")
        if whole is None:
            passed += 1
            assert is_well_formed(text)
        elif text[whole.offset - 1] in ",\n":
            assert not is_well_formed(text)
    assert 1000 < passed < 2900


@pytest.mark.parametrize(
    ("encoding", "content", "advice"),
    [
        ("cp1252", b"\x81", "utf-8, latin-1 or utf-16"),
        ("windows-1252", b"\x8d", "utf-8, latin-1 or utf-16"),
        ("utf-8-sig", b"\xe9", "cp1252, latin-1 or utf-16"),
        ("utf-16", b"x", "utf-8, cp1252 or latin-1"),
    ],
)
def test_the_encoding_that_failed_is_not_suggested(encoding, content, advice):
    write("t.csv", b"a,b,c\n1,0," + content + b"\n")
    with pytest.raises(ValueError, match=f"is not {encoding} text.* such as {advice}"):
        scored("t.csv", encoding=encoding)
    assert predictions("t.csv", encoding="latin-1") == [1]


def test_quotes_are_paired_across_the_chunks_of_threads():
    lines = b'1,"' + b"a,\n" * 1_000_000 + b'",2\n' + b'"b""",3\n' * 300_000
    assert core.are_quotes_delimiters(lines, ",")
    for fault in (b'c"d"\n', b'"c"d\n', b'"c\n'):
        assert not core.are_quotes_delimiters(lines + fault + lines, ",")
