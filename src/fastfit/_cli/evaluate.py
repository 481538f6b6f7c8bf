"""``fastfit evaluate``."""

import argparse
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fastfit._cli import measures
from fastfit._cli.main_figures import in_groups, main_figures, with_intervals
from fastfit._cli.report import Outcome, count_lines
from fastfit._cli.sample import joined
from fastfit._cli.scored_table import ScoredTable
from fastfit._common.optional import needs_extra
from fastfit._common.output_files import check_destination, replacing
from fastfit._common.parameters import check_integer
from fastfit._common.text_table import printable
from fastfit._many.group_fits import shared_model
from fastfit._model.fitted import FittedModel
from fastfit._scoring.group_predictor import predictor_of
from fastfit._store.table_model import any_with_table, check_has_probabilities
from fastfit.io import load
from fastfit.linear_model.targets import fits_rates


def run(arguments: argparse.Namespace) -> Outcome:
    _check_resampling(arguments)
    loaded = any_with_table(
        load(arguments.model), None, arguments.target, arguments.positive, arguments.threshold
    )
    predictor = predictor_of(loaded, arguments.strict)
    model, of_rates = predictor.model, fits_rates(shared_model(loaded))
    scored = ScoredTable(arguments, predictor, _checked_target(model), of_rates)
    figure = arguments.plot and _figure(arguments.plot, [arguments.model, *scored.table.paths])

    repeats = scored.groups.names or arguments.intervals
    parts: measures.Scored = list(scored) if repeats or model.link == "log" else scored
    if model.link == "log":
        offsets = joined(scored.offsets or [None])
        figures, text, draw = measures.of_counts_or_amounts(
            model.family, parts, offsets, scored.measures_rates
        )
    elif model.classes is None:
        figures, text, draw = measures.of_regression(parts)
    elif len(model.classes) == 2:
        figures, text, draw = measures.of_two_classes(model, model.classes, parts)
    else:
        figures, text, draw = measures.of_more_classes(model, model.classes, parts)
    facts = scored.labelled.facts() | figures
    lines = [text, *count_lines(facts)]

    if repeats:
        for own_facts, own_lines in _repeated(arguments, model, scored, parts):
            facts, lines = facts | own_facts, lines + own_lines
    if figure:
        draw(figure)
        _save(figure, arguments.plot)
        lines.append(f"Drew {printable(arguments.plot)}")
    return facts, lines


def _checked_target(model: FittedModel) -> str:
    """Return the target's name, if the model's predictions can be compared with it."""
    check_has_probabilities(model, "evaluate")
    if model.target is None:
        raise ValueError("The model file does not name its target; pass --target.")
    if model.had_offsets and not model.offset_column:
        raise ValueError(
            "The model was fitted with offsets, but names no column for them, so its predictions "
            "cannot be compared with the target. Name it when you save the model: "
            "fastfit.save(model, path, exposure=...) or, for other offsets, offset=."
        )
    if model.classes is None and model.outputs > 1:
        raise ValueError("The model has several targets, and only one can be evaluated.")
    return model.target


def _repeated(
    arguments: argparse.Namespace,
    model: FittedModel,
    scored: ScoredTable,
    parts: measures.Scored,
) -> Iterator[Outcome]:
    """Take the main figures of each resample, and of each group."""
    truth, scores, weights = map(joined, zip(*parts, strict=True))
    main = main_figures(model, truth, scores)
    if arguments.intervals:
        clusters = scored.grouping(scored.clusters) if scored.clusters.names else None
        yield with_intervals(main, weights, clusters, arguments.intervals, arguments.seed or 0)
    if scored.groups.names:
        yield in_groups(main, weights, scored.grouping(scored.groups))


def _check_resampling(arguments: argparse.Namespace) -> None:
    if arguments.intervals is not None:
        check_integer(arguments.intervals, "--intervals", 2, 10**8)
        check_integer(arguments.seed or 0, "--seed", 0, 2**32 - 1)
    elif arguments.clusters or arguments.seed is not None:
        raise ValueError("--clusters and --seed are for --intervals.")


def _figure(path: str, inputs: list[Any]) -> Any:
    """Find out before the long pass whether the picture can be made."""
    with needs_extra("plot"):
        from matplotlib.figure import Figure

    check_destination(path, inputs)
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf", ".jpg"):
        raise ValueError(f"{path} must end in .png, .svg, .pdf or .jpg.")
    return Figure(layout="constrained")


def _save(figure: Any, path: str) -> None:
    with replacing(path) as temporary:
        picture = io.BytesIO()
        figure.savefig(picture, format=Path(path).suffix[1:].lower(), dpi=150)
        temporary.write_bytes(picture.getvalue())
