"""A labelled table with a model's scores for its rows."""

import argparse
from collections.abc import Iterator

from fastfit._cli.columns import named_columns, open_table, split_at_commas, target_and_weight
from fastfit._cli.keys import Keys, has_case_variants
from fastfit._cli.labelled import LabelledTable
from fastfit._cli.roles import Roles
from fastfit._common.types import Array
from fastfit._scoring.predictor import Predictor
from fastfit._store.table_model import class_texts
from fastfit._table.grouping import Grouping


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
        family = model.family if model.link == "log" else None
        self.labelled = LabelledTable(roles, arguments.strict, bool(classes), family, classes)
        self.groups, self.clusters = Keys(by), Keys(clusters)
        self.offsets: list[Array] = []  # Kept only with the log link.

    def grouping(self, keys: Keys) -> Grouping:
        """Put the rows in groups, with each column's levels as far apart as the model has them."""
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
            elif model.link == "log" and rows.column and rows.values is not None:
                self.offsets.append(rows.column.offsets(rows.values))
            yield truth, scores, weights
