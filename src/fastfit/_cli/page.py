"""An HTML page that holds its own pictures, and runs no script."""

import base64
import html
import io
from collections.abc import Iterator, Sequence
from typing import Any

from fastfit._common.text_table import TextTable, printable

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff; margin: auto;
  max-width: 72rem; padding: 1rem; overflow-wrap: anywhere }
h2 { border-bottom: 1px solid #ccd; margin-top: 2.5rem }
.notes { white-space: pre-wrap; border-left: 4px solid #1f77b4; padding: .25rem 1rem }
.pictures { display: grid; gap: 1rem;
  grid-template-columns: repeat(auto-fill, minmax(min(17rem, 100%), 1fr)) }
.large { grid-template-columns: repeat(auto-fill, minmax(min(22rem, 100%), 1fr)) }
img { width: 100% }
.tables { display: flex; flex-wrap: wrap; gap: 1.5rem 3rem; margin: 1rem 0; align-items: start }
.tables > div { max-width: 100%; overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: .9rem }
caption { text-align: left; font-weight: 600; padding: .25rem 0 }
td, th { padding: .2rem .6rem; text-align: right; border-top: 1px solid #e4e6ec;
  white-space: nowrap }
td:first-child, th:first-child { text-align: left; padding-left: 0 }
"""


class Page:
    def __init__(self, title: str) -> None:
        self._title, self._parts = _text(title), list[str]()

    def heading(self, text: str) -> None:
        self._parts.append(f"<h2>{_text(text)}</h2>")

    def paragraph(self, text: str, is_note: bool = False) -> None:
        lines = "\n".join(map(_text, text.splitlines()))
        self._parts.append(f'<p class="notes">{lines}</p>' if is_note else f"<p>{lines}</p>")

    def tables(self, tables: Sequence[TextTable], folded_as: str = "") -> None:
        shown = f'<div class="tables">{"".join(own.html() for own in tables)}</div>'
        folded = f"<details><summary>{_text(folded_as)}</summary>{shown}</details>"
        self._parts.append(folded if folded_as else shown)

    def pictures(self, figures: Iterator[tuple[str, Any]], are_large: bool = False) -> None:
        images = "".join(
            f'<img alt="{_text(name)}" src="{_as_address(own)}">' for name, own in figures
        )
        self._parts.append(f'<div class="pictures{" large" * are_large}">{images}</div>')

    def html(self) -> str:
        return (
            '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
            f"<title>{self._title}</title><style>{_STYLE}</style></head>\n"
            f"<body><h1>{self._title}</h1>\n" + "\n".join(self._parts) + "\n</body></html>\n"
        )


def _text(value: str) -> str:
    return html.escape(printable(value))


def _as_address(figure: Any) -> str:
    from matplotlib import pyplot

    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=150, metadata={"Software": None})
    pyplot.close(figure)
    return "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
