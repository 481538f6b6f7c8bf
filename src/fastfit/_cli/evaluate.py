"""``fastfit evaluate``."""

import argparse
import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from fastfit._cli import measures
from fastfit._cli.columns import named_columns, open_table, split_at_commas, target_and_weight
from fastfit._cli.keys import Keys, has_case_variants
from fastfit._cli.labelled import LabelledTable
from fastfit._cli.main_metrics import Section, in_groups, main_metrics, with_intervals
from fastfit._cli.model_report import ModelReport
from fastfit._cli.report import Outcome, count_lines
from fastfit._cli.roles import Roles
from fastfit._common.optional import needs_extra
from fastfit._common.output_files import check_destination, replacing
from fastfit._common.parameters import check_integer
from fastfit._common.text_table import printable
from fastfit._common.types import Array
from fastfit._many.group_fits import shared_model
from fastfit._model.fitted import FittedModel
from fastfit._scoring.predictor import Predictor, predictor_of
from fastfit._store.table_model import any_with_table, check_has_probabilities
from fastfit._table.class_labels import class_texts
from fastfit._table.grouping import Grouping
from fastfit._validation.parts import joined
from fastfit.io import load
from fastfit.linear_model.targets import fits_rates

_REPORT_RESAMPLES = 1000


class ScoredTable:
    """Gives each batch's truth, scores and weights, and gathers its keys and offsets."""

    def __init__(
        self, arguments: argparse.Namespace, predictor: Predictor, target: str, fits_rates: bool
    ) -> None:
        self._predictor = predictor
        expected = [*predictor.columns, target, *filter(None, [arguments.weight])]
        expected += split_at_commas(arguments.by + arguments.clusters)
        self.table = table = open_table(arguments, expected)
        by, clusters = named_columns(table, arguments.by), named_columns(table, arguments.clusters)
        target, weight = target_and_weight(table, target, arguments.weight)
        predictor.match_unnamed_features(table, (target, weight, *by, *clusters))
        model = predictor.model
        spec, offset = model.spec, model.offset_column
        keys = dict.fromkeys([*predictor.keys, *by, *clusters])
        added = [name for name in keys if name not in spec.inputs]
        text = [column.name for column in spec.categories]

        # As in the fit, gamma and Tweedie take each row's rate, and weight it by its exposure.
        self.measures_rates = fits_rates and offset is not None and offset.kind == "exposure"
        text += [name for name in added if name not in (target, weight)]
        roles = Roles(table, target, weight, offset, [], spec.inputs + added, text)
        classes = None if model.classes is None else class_texts(model.classes)
        family = model.family if _has_deviance(model) else None
        self.labelled = LabelledTable(roles, arguments.strict, bool(classes), family, classes)
        self.labelled.keep_text([*keys, *(c.name for c in spec.numbers if c.kind != "number")])
        self.groups, self.clusters = Keys(by), Keys(clusters)
        self.offsets: list[Array] = []  # Kept only for a deviance.

    def grouping(self, keys: Keys) -> Grouping:
        """Group the rows. Keys are case-sensitive in a column where the model's levels are."""
        predictor = self._predictor
        indexes = {column.name: column.index for column in predictor.model.spec.categories}
        indexes |= predictor.key_indexes
        exact = [
            name for name in keys.names if name in indexes and has_case_variants(indexes[name])
        ]
        return keys.grouping(indexes, exact)

    def __iter__(self) -> Iterator[tuple[Array, Array, Array | None]]:
        predictor, model = self._predictor, self._predictor.model
        for rows in self.labelled:
            scores = predictor.encode_and_predict(rows.batch, self.labelled.counts)
            if (unscored := predictor.unscored(scores)) is not None:
                rows, scores = rows.where(~unscored), scores[~unscored]
                self.labelled.counts.rows -= int(unscored.sum())
                if not len(scores):
                    continue
            self.groups.add(rows.batch)
            self.clusters.add(rows.batch)
            if model.classes is not None:
                truth = rows.class_positions(model.classes)
            else:
                truth = rows.targets.to_numpy()
            weights = rows.weights
            if self.measures_rates and rows.values is not None:
                exposure = rows.values
                truth, scores = truth / exposure, scores / exposure
                weights = exposure if weights is None else weights * exposure
            elif _has_deviance(model) and rows.column and rows.values is not None:
                self.offsets.append(rows.column.offsets(rows.values))
            yield truth, scores, weights


def run(arguments: argparse.Namespace) -> Outcome:
    if arguments.report and arguments.intervals is None:
        arguments.intervals = _REPORT_RESAMPLES
    _check_resampling(arguments)
    _check_outputs_differ(arguments.plot, arguments.report)
    loaded = any_with_table(
        load(arguments.model), None, arguments.target, arguments.positive, arguments.threshold
    )
    predictor = predictor_of(loaded, arguments.strict)
    model, of_rates = predictor.model, fits_rates(shared_model(loaded))
    scored = ScoredTable(arguments, predictor, _checked_target(model), of_rates)
    inputs = [arguments.model, *scored.table.paths]
    figure = arguments.plot and _figure(arguments.plot, inputs)
    report = arguments.report and ModelReport(arguments.report, inputs, loaded, predictor)

    repeats = scored.groups.names or arguments.intervals
    parts: measures.Scored = list(scored) if repeats or _has_deviance(model) else scored
    if _has_deviance(model):
        offsets = joined(scored.offsets or [None])
        values, tables, plots = measures.by_deviance(
            model.family, parts, offsets, scored.measures_rates
        )
    elif model.classes is None:
        values, tables, plots = measures.of_regression(parts)
    elif len(model.classes) == 2:
        values, tables, plots = measures.of_two_classes(model, parts)
    else:
        values, tables, plots = measures.of_more_classes(model, model.classes, parts)
    facts = scored.labelled.facts() | values
    lines = ["\n\n".join(own.text() for own in tables), *count_lines(facts)]

    if repeats:
        for own_facts, table in _intervals_and_groups(arguments, model, scored, parts):
            facts, lines = facts | own_facts, [*lines, "", table.text()]
            tables.insert(1, table)
    if figure:
        _draw(figure, tables[0].title, plots)
        _save(figure, arguments.plot)
        lines.append(f"Drew {printable(arguments.plot)}")
    if report:
        report.write(tables, plots, count_lines(facts))
        lines.append(f"Wrote {printable(arguments.report)}")
    return facts, lines


def _has_deviance(model: FittedModel) -> bool:
    """Tell whether it is a model of counts, amounts or proportions."""
    return model.classes is None and model.link != "identity"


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


def _intervals_and_groups(
    arguments: argparse.Namespace,
    model: FittedModel,
    scored: ScoredTable,
    parts: measures.Scored,
) -> Iterator[Section]:
    """Compute the main metrics' bootstrap intervals, and their values by group."""
    truth, scores, weights = map(joined, zip(*parts, strict=True))
    main = main_metrics(model, truth, scores)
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
        raise ValueError("--clusters and --seed need --intervals.")


def _check_outputs_differ(plot: str | None, report: str | None) -> None:
    if plot and report and check_destination(plot) == check_destination(report):
        raise ValueError(f"--plot and --report both name {report}; give them different files.")


def _figure(path: str, inputs: list[Any]) -> Any:
    """Check that the plot can be made, before the table is read."""
    with needs_extra("plot"):
        from matplotlib.figure import Figure

    check_destination(path, inputs)
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf", ".jpg"):
        raise ValueError(f"{path} must end in .png, .svg, .pdf or .jpg.")
    return Figure(layout="constrained")


def _draw(figure: Any, title: str, plots: dict[str, Callable[..., Any]]) -> None:
    from fastfit.plot.axes import as_literal

    if len(plots) > 1:
        figure.set_size_inches(4 * len(plots), 4.2)
        figure.suptitle(as_literal(title))
    for ax, draw in zip(
        figure.subplots(1, len(plots), squeeze=False)[0], plots.values(), strict=True
    ):
        draw(ax=ax)


def _save(figure: Any, path: str) -> None:
    with replacing(path) as temporary:
        picture = io.BytesIO()
        figure.savefig(picture, format=Path(path).suffix[1:].lower(), dpi=150)
        temporary.write_bytes(picture.getvalue())
