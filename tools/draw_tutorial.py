"""Run the code of docs/tutorial.md, and put the pictures that it saves beside the page."""

import contextlib
import re
import shutil
import tempfile
from pathlib import Path

import matplotlib

PAGE = Path(__file__).resolve().parent.parent / "docs/tutorial.md"

if __name__ == "__main__":
    matplotlib.rcParams["savefig.dpi"] = 75
    blocks = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        exec("\n".join(blocks), {})
        for picture in Path().glob("*.png"):
            shutil.copy(picture, PAGE.parent)
