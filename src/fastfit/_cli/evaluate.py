"""``fastfit evaluate``."""

import argparse
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from fastfit._cli import measures
from fastfit._cli.columns import named_columns, open_table, split_at_commas, target_and_weight
from fastfit._cli.keys import Keys
from fastfit._cli.labelled import LabelledTable, joined
from fastfit._cli.main_figures import in_groups, main_figures, with_intervals
from fastfit._cli.report import Outcome, count_lines
from fastfit._many.group_fits import shared_model
from fastfit._offset_column import LOG_LINKED
from fastfit._optional import needs_extra
from fastfit._text_table import printable
from fastfit._typing import Array
from fastfit._validation.parameters import check_integer
from fastfit.io import load
from fastfit.io._encoding.batch_cells import warn_of_lookalikes
from fastfit.io._model_file.table_model import any_with_table, check_has_probabilities, class_texts
from fastfit.io._output import check_destination, replacing
from fastfit.io._scoring.group_predictor import predictor_of


def run(arguments: argparse.Namespace) -> Outcome:
    _check_resampling(arguments)
    loaded = any_with_table(
        load(arguments.model), None, arguments.target, arguments.positive, arguments.threshold
    )
    model = shared_model(loaded)
    check_has_probabilities(model, "evaluate")
    if not hasattr(model, "target_name_"):
        raise ValueError("The model file does not name its target; pass --target.")
    predictor = predictor_of(loaded, arguments.strict)
    if not predictor.classes and np.atleast_2d(model.coef_).shape[0] > 1:
        raise ValueError("The model has several targets, and only one can be evaluated.")
    expected = [*predictor.columns, model.target_name_, *filter(None, [arguments.weight])]
    table = open_table(arguments, expected + split_at_commas(arguments.by + arguments.clusters))
    by, clusters = named_columns(table, arguments.by), named_columns(table, arguments.clusters)
    target, weight = target_and_weight(table, model.target_name_, arguments.weight)
    predictor.match_unnamed_features(table, (target, weight, *by, *clusters))
    keys = [*predictor.keys, *by, *clusters]
    keys = [name for name in dict.fromkeys(keys) if name not in predictor.inputs]
    figure = arguments.plot and _figure(arguments.plot, [arguments.model, *table.paths])
    family = model._family() if model._family().name in LOG_LINKED else None
    labelled = LabelledTable(
        table,
        predictor.inputs + keys,
        predictor.text_inputs + [name for name in keys if name not in (target, weight)],
        target,
        weight,
        bool(predictor.classes),
        arguments.strict,
        class_texts(model.classes_) if predictor.classes else None,
        predictor.offset,
        family,
    )

    offsets: list[Array | None] = []
    group_keys, cluster_keys = Keys(by), Keys(clusters)

    def scored() -> Iterator[tuple[Array, Array, Array | None]]:
        for rows in labelled:
            scores = predictor.encode_and_predict(rows.batch, labelled.counts)
            if (unscored := predictor.unscored(scores)) is not None:
                rows, scores = rows.where(~unscored), scores[~unscored]
                labelled.counts.rows -= int(unscored.sum())
                if not len(scores):
                    continue
            group_keys.add(rows.batch)
            cluster_keys.add(rows.batch)
            if predictor.classes:
                truth = rows.class_positions(model.classes_)
            else:
                truth = rows.targets.to_numpy()
            if family is not None:
                offsets.append(rows.offsets)
            yield truth, scores, rows.weights

    measure = {0: measures.of_regression, 2: measures.of_two_classes}.get(
        len(predictor.classes), measures.of_more_classes
    )
    keeps_rows = by or arguments.intervals or family is not None
    parts: measures.Scored = list(scored()) if keeps_rows else scored()
    if family is None:
        figures, text, draw = measure(model, parts)
    else:
        figures, text, draw = measures.of_counts_or_amounts(model, parts, joined(offsets))
    warn_of_lookalikes(labelled.counts, table.source)
    facts = labelled.facts() | figures
    lines = [text, *count_lines(facts)]
    if by or arguments.intervals:
        truth, scores, weights = map(joined, zip(*parts, strict=True))
        main, more = main_figures(model, truth, scores), []
        if arguments.intervals:
            units, seed = (
                cluster_keys.grouping(predictor.text_columns) if clusters else None,
                arguments.seed or 0,
            )
            more.append(with_intervals(main, weights, units, arguments.intervals, seed))
        if by:
            more.append(in_groups(main, weights, group_keys.grouping(predictor.text_columns)))
        for own_facts, own_lines in more:
            facts, lines = facts | own_facts, lines + own_lines
    if figure:
        draw(figure)
        with replacing(arguments.plot) as temporary:
            picture = io.BytesIO()
            figure.savefig(picture, format=Path(arguments.plot).suffix[1:].lower(), dpi=150)
            temporary.write_bytes(picture.getvalue())
        lines.append(f"Drew {printable(arguments.plot)}")
    return facts, lines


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
