"""The manual's examples run, and print and draw what the pages show."""

import inspect
import re
import runpy
from pathlib import Path

import pytest

import fastfit

ROOT = Path(__file__).resolve().parent.parent
TOOL = runpy.run_path(str(ROOT / "tools/run_examples.py"))
BLOCK = TOOL["BLOCK"]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def words_and_numbers(text):
    """Leave out a table's borders, which depend on the terminal."""
    number = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?")
    output = "".join(code for language, code in BLOCK.findall(text) if language == "text")
    return re.findall("[A-Za-z]+", output), [float(own) for own in number.findall(output)]


@pytest.mark.usefixtures("_in_a_folder")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_a_page_prints_and_draws_what_it_shows(page):
    text = page.read_text("utf-8")
    assert not re.search(r"pip install ['\"]?fastfit", text), "that name on PyPI is not ours"
    words, numbers = words_and_numbers(TOOL["with_output"](page))
    shown_words, shown_numbers = words_and_numbers(text)
    assert words == shown_words
    assert numbers == pytest.approx(shown_numbers, rel=1e-4, abs=1e-6)
    shown = set(re.findall(rf"\]\(\.\./figures/({page.stem}-.*)\)", text))
    assert {path.name for path in Path().glob(f"{page.stem}-*.png")} == shown
    if page.parent.name == "guides":
        assert shown
        assert numbers


@pytest.mark.parametrize("name", ["README.md", "CHANGELOG.md"])
def test_links_into_the_manual_lead_to_a_heading(name):
    """`make docs` checks the manual's own."""
    prose = BLOCK.sub("", (ROOT / name).read_text("utf-8"))
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = ROOT / (path or name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_api_reference_has_every_public_name():
    text = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/reference/api/*.md"))
    listed = {name: getattr(fastfit, name) for name in re.findall(r"::: fastfit\.(\w+)", text)}
    inside = [own.__all__ for own in listed.values() if inspect.ismodule(own)]
    assert set(fastfit.__all__).difference(listed, *inside) == {"__version__"}
