"""Run the examples in the manual's pages, and put their output and figures into the manual.

A block of text shows what the block before it printed. A figure that an example saves belongs in
docs/figures. With no arguments, this updates all the pages that show either.
"""

import contextlib
import io
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parent.parent / "docs"
WORKED_PAGES = sorted([*DOCS.glob("getting-started/*.md"), *DOCS.glob("guides/*.md")])
BLOCK = re.compile(r"```(\w+)\n(.*?)```", re.DOTALL)


def with_output(page: Path) -> str:
    """Run a page in the current folder, and return its text with the output that it gave."""
    scope: dict[str, Any] = {}
    printed = ""

    def run(block: re.Match[str]) -> str:
        nonlocal printed
        language, code = block.groups()
        if language == "python":
            with contextlib.redirect_stdout(io.StringIO()) as output:
                exec(code, scope)
            printed = output.getvalue()
        elif language == "sh" and page in WORKED_PAGES:  # Other pages' commands have no files.
            lines = re.findall(r"^fastfit .*", code.replace("\\\n", ""), re.MULTILINE)
            printed = "".join(map(_command_output, lines))
        return f"```text\n{printed}```" if language == "text" else block[0]

    try:
        return BLOCK.sub(run, page.read_text("utf-8"))
    finally:
        plt.close("all")


def _command_output(line: str) -> str:
    command = [sys.executable, "-X", "utf8", "-m", *shlex.split(line)]
    return subprocess.check_output(command, encoding="utf-8")


if __name__ == "__main__":
    plt.rcParams["savefig.dpi"] = 80
    for page in [Path(name).resolve() for name in sys.argv[1:]] or WORKED_PAGES:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            page.write_text(with_output(page), "utf-8")
            for figure in Path().glob(f"{page.stem}-*.png"):
                shutil.copy(figure, DOCS / "figures")
