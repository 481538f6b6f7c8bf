"""An encoder's parameters, checked."""

from collections.abc import Collection, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

from fastfit._common.messages import list_some
from fastfit._common.parameters import check_flag, check_integer
from fastfit._table.spelling import Level, spell
from fastfit.terms.tally import Pair


class Options(NamedTuple):
    max_levels: int | None
    min_frequency: float
    text: list[str]
    interactions: list[Pair]
    reference: dict[str, Level]
    automatic: bool
    has_intercept: bool

    def ignores_case(self, name: str) -> bool:
        return not self.automatic and name not in self.text

    def check_names(self, names: Sequence[str]) -> None:
        paired = [name for pair in self.interactions for name in pair]
        for keyword, listed in (
            ("text", self.text),
            ("interactions", paired),
            ("reference", self.reference),
        ):
            if unknown := [name for name in dict.fromkeys(listed) if name not in names]:
                raise ValueError(
                    f"{keyword} must list feature columns, but has {list_some(unknown)}."
                )


def check_options(encoder: Any) -> Options:
    """Columns are named by text, which a pandas label such as 0 is made."""
    check_flag(encoder.drop_reference, "drop_reference")
    check_flag(encoder.sparse_output, "sparse_output")
    most, text, reference = encoder.max_levels, encoder.text, encoder.reference
    if not isinstance(text, Collection):
        raise TypeError(f"text must be a list of columns; got {text!r}.")
    if not isinstance(reference, Mapping | None):
        raise TypeError(f"reference must be a dict from columns to levels; got {reference!r:.60}.")
    return Options(
        None if most is None else check_integer(most, "max_levels", 1),
        _check_frequency(encoder.min_frequency),
        [text] if isinstance(text, str) else list(map(str, text)),
        _check_interactions(encoder.interactions),
        {str(name): spell(level) for name, level in (reference or {}).items()},
        encoder._automatic,
        not encoder._no_intercept,
    )


def _check_frequency(value: Any) -> float:
    if value is None:
        return 0
    problem = f"min_frequency must be a count from 1, or a share between 0 and 1; got {value!r}."
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(problem)
    if not (int(value) >= 1 if isinstance(value, Integral) else 0 < float(value) < 1):
        raise ValueError(problem)
    return float(value)


def _check_interactions(value: Any) -> list[Pair]:
    listed = () if value is None else value
    if not isinstance(listed, list | tuple) or not all(
        isinstance(pair, list | tuple) and len(pair) == 2 for pair in listed
    ):
        raise ValueError(
            f"interactions must be a list of pairs of columns, such as [('a', 'b')]; got "
            f"{value!r:.60}."
        )
    pairs: list[Pair] = []
    for first, second in listed:
        pair = str(first), str(second)
        if pair in pairs or pair[::-1] in pairs:
            raise ValueError(f"interactions must differ, but {':'.join(pair)!r} is there twice.")
        pairs.append(pair)
    return pairs
