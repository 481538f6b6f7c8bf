"""A labelled table with a model's scores for its rows."""

import argparse
from collections.abc import Iterator
from typing import Any

from fastfit._cli.columns import named_columns, open_table, split_at_commas, target_and_weight
from fastfit._cli.keys import Keys
from fastfit._cli.labelled import LabelledTable
from fastfit._offset_column import LOG_LINKED
from fastfit._typing import Array
from fastfit.io._model_file.table_model import class_texts
from fastfit.io._scoring.predictor import Predictor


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
        self.offsets: list[Array | None] = []  # Kept only with the log link.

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
            if self.has_log_link:
                self.offsets.append(rows.offsets)
            yield truth, scores, rows.weights
