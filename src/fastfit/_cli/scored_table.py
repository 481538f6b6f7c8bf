"""A labelled table with a model's scores for its rows."""

import argparse
from collections.abc import Iterator
from typing import Any

from fastfit._cli.columns import named_columns, open_table, split_at_commas, target_and_weight
from fastfit._cli.keys import Keys, has_case_variants
from fastfit._cli.labelled import LabelledTable
from fastfit._common.types import Array
from fastfit._scoring.group_predictor import GroupPredictor
from fastfit._scoring.predictor import Predictor
from fastfit._store.table_model import class_texts
from fastfit._table.grouping import Grouping
from fastfit.terms.offset_column import LOG_LINKED


class ScoredTable:
    """Gives each batch's truth, scores and weights, and gathers its keys and offsets."""

    def __init__(self, arguments: argparse.Namespace, model: Any, predictor: Predictor) -> None:
        self._model, self._predictor = model, predictor
        expected = [*predictor.columns, model.target_name_, *filter(None, [arguments.weight])]
        expected += split_at_commas(arguments.by + arguments.clusters)
        self.table = table = open_table(arguments, expected)
        by, clusters = named_columns(table, arguments.by), named_columns(table, arguments.clusters)
        target, weight = target_and_weight(table, model.target_name_, arguments.weight)
        predictor.match_unnamed_features(table, (target, weight, *by, *clusters))
        keys = dict.fromkeys([*predictor.keys, *by, *clusters])
        added = [name for name in keys if name not in predictor.inputs]

        self.has_log_link = model._family().name in LOG_LINKED
        # As in the fit, gamma and Tweedie take each row's rate, and weight it by its exposure.
        has_exposure = predictor.offset is not None and predictor.offset.kind == "exposure"
        self.measures_rates = has_exposure and not model._models_counts
        self.labelled = LabelledTable(
            table,
            predictor.inputs + added,
            predictor.text_inputs + [name for name in added if name not in (target, weight)],
            target,
            weight,
            bool(predictor.classes),
            arguments.strict,
            class_texts(model.classes_) if predictor.classes else None,
            predictor.offset,
            model._family() if self.has_log_link else None,
        )
        self.groups, self.clusters = Keys(by), Keys(clusters)
        self.offsets: list[Array] = []  # Kept only with the log link.

    def grouping(self, keys: Keys) -> Grouping:
        """Put the rows in groups, with each column's levels as far apart as the model has them."""
        predictor = self._predictor
        indexes = {column.name: column.index for column in predictor.spec.categories}
        if isinstance(predictor, GroupPredictor):
            indexes |= zip(predictor.keys, predictor._fits._index.levels, strict=True)
        exact = [
            name for name in keys.names if name in indexes and has_case_variants(indexes[name])
        ]
        return keys.grouping(indexes, exact)

    def __iter__(self) -> Iterator[tuple[Array, Array, Array | None]]:
        predictor = self._predictor
        for rows in self.labelled:
            scores = predictor.encode_and_predict(rows.batch, self.labelled.counts)
            if (unscored := predictor.unscored(scores)) is not None:
                rows, scores = rows.where(~unscored), scores[~unscored]
                self.labelled.counts.rows -= int(unscored.sum())
                if not len(scores):
                    continue
            self.groups.add(rows.batch)
            self.clusters.add(rows.batch)
            if predictor.classes:
                truth = rows.class_positions(self._model.classes_)
            else:
                truth = rows.targets.to_numpy()
            weights = rows.weights
            if self.measures_rates and rows.values is not None:
                exposure = rows.values
                truth, scores = truth / exposure, scores / exposure
                weights = exposure if weights is None else weights * exposure
            elif self.has_log_link and rows.column and rows.values is not None:
                self.offsets.append(rows.column.offsets(rows.values))
            yield truth, scores, weights
