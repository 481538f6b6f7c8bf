"""How a table is written, where the file alone may not tell."""

import codecs
import dataclasses
from collections.abc import Sequence

from fastfit._common.arguments import subject
from fastfit._common.parameters import check_choice, check_integer
from fastfit._table.spelling import MISSING

_USUAL_ENCODINGS = ("utf-8", "cp1252", "latin-1", "utf-16")


@dataclasses.dataclass(frozen=True)
class ReadOptions:
    """The fields are `score_file`'s arguments of the same names."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    skip_rows: int | None = None
    date_format: str | None = None
    missing: Sequence[str] = MISSING
    short_rows: bool = False
    skip_footer: int | None = None

    def __post_init__(self) -> None:
        check_choice(self.decimal, "decimal", (None, ".", ","))
        if self.separator is not None and (
            len(self.separator.encode()) != 1 or self.separator in '"\r\n'
        ):
            raise ValueError(
                f"{subject('separator')} must be one ASCII character; got {self.separator!r}."
            )
        for name in ("skip_rows", "skip_footer"):
            if getattr(self, name) is not None:
                check_integer(getattr(self, name), name, 0)
        if isinstance(self.missing, str):
            raise TypeError(f"missing must be a list of strings; got {self.missing!r}.")
        try:
            b"x".decode(self.encoding, "replace")
        except LookupError:
            raise ValueError(
                f"{subject('encoding')} must name a text encoding; got {self.encoding!r}."
            ) from None

    @property
    def other_encodings(self) -> list[str]:
        """The usual encodings, except the one in use."""
        own = "utf-8" if self.is_utf8 else codecs.lookup(self.encoding).name
        return [name for name in _USUAL_ENCODINGS if codecs.lookup(name).name != own]

    @property
    def is_utf8(self) -> bool:
        return codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")
