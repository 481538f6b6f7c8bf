"""Small tables for a terminal and a notebook. Whatever a cell holds stays text."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from fastfit._common.parameters import check_choice

_MOST_ROWS = 20


def printable(value: Any) -> str:
    """Escape what a terminal would act on, such as a line break or a colour code."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value))


def _cell(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else printable(value)


class TextTable(NamedTuple):
    title: str
    headings: Sequence[str]  # May be empty.
    rows: Sequence[Sequence[Any]]
    notes: Sequence[str] = ()

    def text(self) -> str:
        rows = [list(map(_cell, row)) for row in [self.headings, *self.rows] if row]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = []
        for name, *values in rows:
            cells = [name.ljust(widths[0]), *map(str.rjust, values, widths[1:])]
            lines.append("  ".join(cells).rstrip())
        return "\n".join([printable(self.title), *lines, *map(printable, self.notes)])

    def html(self) -> str:
        import html

        def tags(name: str, values: Sequence[Any]) -> str:
            # Notebooks would typeset text between dollar signs, unless they are kept apart.
            texts = (html.escape(_cell(value)).replace("$", "<span>$</span>") for value in values)
            return "".join(f"<{name}>{text}</{name}>" for text in texts)

        body = "".join(f"<tr>{tags('td', row)}</tr>" for row in self.rows)
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><table>{tags("caption", [self.title])}'
            f"<tr>{tags('th', self.headings)}</tr>{body}</table>{tags('p', self.notes)}</div>"
        )


class ShownAsTable:
    def _table(self) -> TextTable:
        raise NotImplementedError

    def __fastfit_tables__(self) -> list[TextTable]:
        return [self._table()]

    def __repr__(self) -> str:
        return "\n\n".join(table.text() for table in self.__fastfit_tables__())

    def _repr_html_(self) -> str:
        return "".join(table.html() for table in self.__fastfit_tables__())


class ShownAsFrame(ShownAsTable):
    def _frame_columns(self) -> dict[str, Any]:
        raise NotImplementedError

    def to_frame(self, backend: str = "pandas") -> Any:
        """Return the result as a data frame.

        Parameters
        ----------
        backend : {"pandas", "polars", "pyarrow"}
            The library whose frame to return.

        Returns
        -------
        DataFrame or pyarrow.Table
        """
        return to_frame(self._frame_columns(), backend)


def first_rows(count: int, what: str, show_all: bool = False) -> tuple[slice, list[str]]:
    """Return the rows of a long table that are shown, and a note on any others."""
    if show_all or count <= _MOST_ROWS:
        return slice(None), []
    return slice(_MOST_ROWS), [f"... and {count - _MOST_ROWS:,} more {what}"]


def distinct_names(names: list[str]) -> list[str]:
    """Put apostrophes after a name that has been used."""
    if len(set(names)) == len(names):
        return names
    distinct: dict[str, None] = {}
    for name in names:
        while name in distinct:
            name += "'"
        distinct[name] = None
    return list(distinct)


def to_frame(columns: dict[str, Any], backend: Any) -> Any:
    import narwhals.stable.v2 as nw

    check_choice(backend, "backend", ("pandas", "polars", "pyarrow"))
    # Polars would keep an array of objects as objects, and not read its text.
    columns = {
        name: values.tolist() if getattr(values, "dtype", None) == "O" else values
        for name, values in columns.items()
    }
    return nw.from_dict(columns, backend=backend).to_native()
