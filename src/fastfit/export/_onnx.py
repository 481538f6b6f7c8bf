"""A model as an ONNX graph, in which all outputs' scores are the columns of one matrix."""

import functools
import itertools
import json
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from fastfit._common.optional import needs_extra
from fastfit._common.types import ArrayLike
from fastfit._model.fitted import Link
from fastfit._version import __version__
from fastfit.export._coefficients import Coefficients, Table
from fastfit.export._level_search import (
    UNKNOWN,
    Abilities,
    Search,
    level_search,
    regex_of,
    unseen_position,
)
from fastfit.export._links import inverse_cloglog, normal_distribution
from fastfit.export._variables import Variables
from fastfit.terms.arithmetic import linear
from fastfit.terms.columns import Clock, LevelColumn, NumberColumn
from fastfit.terms.functions import Levels
from fastfit.terms.term import Term

with needs_extra("onnx"):
    import onnx
    from onnx import TensorProto, helper, numpy_helper

# The oldest versions that have all that is needed, so that old runtimes can read the graph.
_IR_VERSION, _OPSETS = 8, {"": 17}
_IR_VERSION_FOR_TEXT, _OPSETS_FOR_TEXT = 9, {"": 20, "ai.onnx.ml": 2}

_ABILITIES = Abilities(
    ["null", "text"], knows_unicode=False, trims=False, reads_values=False, shortcuts=None
)
_NOT_FOUND = UNKNOWN - 1


class _Graph:
    """Each method returns the name of a new value, which is that of no input.

    onnxruntime drops an Add, Sub, Mul or Div of a constant that would be 0 or 1 in float32. So no
    number of the model is given to those, but to Sum and MatMul.
    """

    def __init__(self, names: Iterator[str]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._names = names

    @classmethod
    def with_inputs(cls, inputs: Collection[str]) -> "_Graph":
        return cls(name for k in itertools.count() if (name := f"v{k}") not in inputs)

    def branch(self) -> "_Graph":
        return _Graph(self._names)

    def giving(self, positions: str) -> onnx.GraphProto:
        """Finish a branch."""
        name = self.node("Identity", positions)
        output = helper.make_tensor_value_info(name, TensorProto.INT64, ["rows"])
        return helper.make_graph(self.nodes, name, [], [output], self.constants)

    def constant(self, values: ArrayLike) -> str:
        name = next(self._names)
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = next(self._names)
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def product(self, factors: list[str]) -> str:
        return functools.reduce(functools.partial(self.node, "Mul"), factors)

    def as_column(self, vector: str) -> str:
        return self.node("Unsqueeze", vector, self.constant([1]))

    def whole(self, values: str) -> str:
        return self.node("Cast", values, to=TensorProto.INT64)

    def split(self, text: str) -> str:
        """Return the texts without the plain spaces at their ends, as a matrix of one column."""
        names = next(self._names), next(self._names)
        self.nodes.append(helper.make_node("StringSplit", [text], names, maxsplit=0))
        return names[0]

    def look_up(self, keys: str, table: dict[Any, int], default: int) -> str:
        kind = "keys_strings" if isinstance(next(iter(table)), str) else "keys_int64s"
        known: dict[str, Any] = {kind: list(table), "values_int64s": list(table.values())}
        return self.node("LabelEncoder", keys, domain="ai.onnx.ml", default_int64=default, **known)


class _Arithmetic:
    """The `Arithmetic` of matrices that have the shape of a given one."""

    def __init__(self, graph: _Graph, like: str) -> None:
        self._graph, self._like = graph, like

    def constant(self, value: float) -> str:
        graph = self._graph  # Once expanded, it is safe to multiply by.
        return graph.node("Expand", graph.constant(float(value)), graph.node("Shape", self._like))

    def add(self, terms: list[str]) -> str:
        return self._graph.node("Sum", *terms)

    def multiply(self, factors: list[str]) -> str:
        return self._graph.product(factors)

    def reciprocal(self, value: str) -> str:
        return self._graph.node("Reciprocal", value)

    def exp(self, value: str) -> str:
        return self._graph.node("Exp", value)

    def log(self, value: str) -> str:
        graph = self._graph
        is_positive = graph.node("Greater", value, graph.constant(0.0))
        return graph.node("Where", is_positive, graph.node("Log", value), graph.constant(np.nan))

    def clip(self, value: str, low: float, high: float) -> str:
        above = self._graph.node("Max", value, self._graph.constant(float(low)))
        return self._graph.node("Min", above, self._graph.constant(float(high)))

    def floor(self, value: str) -> str:
        graph = self._graph  # Older runtimes have no Floor of doubles.
        whole = graph.node("Cast", graph.whole(value), to=TensorProto.DOUBLE)
        is_above = graph.node("Cast", graph.node("Greater", whole, value), to=TensorProto.DOUBLE)
        return graph.node("Sub", whole, is_above)


class _Writer:
    def __init__(self, coefficients: Coefficients, graph: _Graph) -> None:
        self._coefficients, self._graph = coefficients, graph
        self._positions = functools.cache(self._positions_of)  # Of levels, as a vector.
        spec = coefficients.model.spec
        # Numbers are matrices of one column.
        like = graph.as_column(min(spec.rules.derived)) if spec.rules.functions else ""
        self._variables = Variables(_Arithmetic(graph, like), self._number)
        self._places = {column: j for j, column in enumerate(spec.columns)}

    def output(self) -> str:
        coefficients, graph = self._coefficients, self._graph
        model, offset, terms = coefficients.model, coefficients.offset, self._terms()
        if offset and not coefficients.has_exposure:
            offsets = graph.as_column(offset.name)
            terms.append(offsets if coefficients.offset_sign > 0 else graph.node("Neg", offsets))
        terms += [self._look_up(coefficients.intercepts), *self._variables.guards(model.spec)]
        conditions = map(self._look_up, coefficients.conditions)
        scores = graph.node("Sum", *terms, *(_Arithmetic(graph, c).log(c) for c in conditions))
        if classes := coefficients.predicted_classes:
            return _best_class(graph, scores, classes)
        means = _means(graph, model.link, scores)
        if offset and coefficients.has_exposure:
            exposure = graph.as_column(offset.name)
            # Its root is NaN where it is negative, and less itself is NaN where it is infinite.
            root = graph.node("Sqrt", exposure)
            exposure = graph.node("Add", exposure, graph.node("Sub", root, root))
            means = graph.node("Mul", means, exposure)
        return graph.node("Squeeze", means, graph.constant([1])) if model.outputs == 1 else means

    def _terms(self) -> list[str]:
        coefficients, graph, spec = self._coefficients, self._graph, self._coefficients.model.spec
        if not (spec.is_encoded or coefficients.keys):
            weights = np.vstack([table.values for table in coefficients.weights.values()])
            return [graph.node("MatMul", "X", graph.constant(weights))]
        return list(itertools.starmap(self._term, coefficients.weights.items()))

    def _number(self, column: NumberColumn, fill: float | None) -> str:
        graph, spec, values = self._graph, self._coefficients.model.spec, column.name
        if not spec.is_encoded:
            return graph.node("Gather", "X", graph.constant([self._places[column]]), axis=1)
        if isinstance(column, Clock):  # Days keep a date only to some microseconds.
            own = _Arithmetic(graph, values)
            values = linear(own, own.floor(linear(own, values, 0.5 / 86_400e3, 86_400e3)), 0, 1e3)
        fills = self._coefficients.fills.get(column.name) if fill is None else Table.constant(fill)
        if fills:
            values = graph.node(
                "Where", graph.node("IsNaN", column.name), self._scalars(fills), values
            )
        return graph.as_column(values)

    def _positions_of(self, column: Levels) -> str:
        if isinstance(column, LevelColumn):
            return _positions(self._graph, column)
        graph = self._graph
        numbers = graph.node("Squeeze", self._variables.value(column), graph.constant([1]))
        return graph.look_up(graph.whole(numbers), dict(zip(column.levels, itertools.count(1))), 0)

    def _term(self, term: Term, weights: Table) -> str:
        graph, factors = self._graph, []
        for column in term.numbers:
            values = self._variables.value(column)
            if shift := self._coefficients.shift(term, column):
                added = self._look_up(shift) if shift.columns else self._scalars(shift)
                values = graph.node("Sum", values, added)
            factors.append(values)
        if weights.columns:
            return graph.product([*factors, self._look_up(weights)])
        return graph.node("MatMul", graph.product(factors), self._look_up(weights))

    def _scalars(self, table: Table) -> str:
        """Give a table's only output as a vector, or as one number if it is a constant."""
        if not table.columns:
            return self._graph.constant(table.values.item())
        return self._graph.node("Squeeze", self._look_up(table), self._graph.constant([1]))

    def _look_up(self, table: Table) -> str:
        """Give a column for each output. A constant has one row."""
        graph, positions = self._graph, list(map(self._positions, table.columns))
        if not positions:
            return graph.constant(table.values)
        if len(positions) == 1:  # An unknown level has the position -1, which is the last row's.
            dense = np.zeros((table.columns[0].size + 2, table.values.shape[1]))
            dense[table.codes], dense[UNKNOWN] = table.values, np.nan
            return graph.node("Gather", graph.constant(dense), positions[0])
        # Where a level is unknown, the term of its own column is NaN, or else a condition.
        code = positions[0]
        for column, own in zip(table.columns[1:], positions[1:], strict=True):
            code = graph.node("Add", graph.node("Mul", code, graph.constant(column.size + 1)), own)
        rows = graph.look_up(code, dict(zip(table.codes.tolist(), itertools.count(1))), 0)
        return graph.node("Gather", graph.constant(np.pad(table.values, [(1, 0), (0, 0)])), rows)


def onnx_model(coefficients: Coefficients) -> onnx.ModelProto:
    model, inputs = coefficients.model, _inputs(coefficients)
    graph = _Graph.with_inputs([*inputs, *coefficients.input_names])
    result = _Writer(coefficients, graph).output()
    name, outputs = model.quantity, model.output_names
    while name in inputs:
        name += "_"
    graph.nodes.append(helper.make_node("Identity", [result], [name]))
    shape: list[str | int] = ["rows"] if len(outputs) == 1 else ["rows", len(outputs)]
    classes = coefficients.predicted_classes
    kind = TensorProto.DOUBLE if _are_doubles(classes) else TensorProto.STRING
    output = helper.make_tensor_value_info(name, kind, shape)
    has_text = coefficients.keys or any(term.categories for term in model.spec.terms)
    opsets = _OPSETS_FOR_TEXT if has_text else _OPSETS
    exported = helper.make_model(
        helper.make_graph(graph.nodes, "fastfit", list(inputs.values()), [output], graph.constants),
        ir_version=_IR_VERSION_FOR_TEXT if has_text else _IR_VERSION,
        opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()],
        producer_name="fastfit",
        producer_version=__version__,
    )
    names = {"columns": model.spec.inputs, "outputs": outputs}
    helper.set_model_props(exported, {key: json.dumps(value) for key, value in names.items()})
    return exported


def _inputs(coefficients: Coefficients) -> dict[str, onnx.ValueInfoProto]:
    spec, columns, inputs = coefficients.model.spec, coefficients.columns, {}
    if not spec.is_encoded:
        inputs["X"] = helper.make_tensor_value_info("X", TensorProto.DOUBLE, ["rows", spec.size])
        columns = columns[spec.size :]
    for column in columns:
        if not (name := column.name) or "\0" in name:
            raise ValueError(f"ONNX cannot have an input named {name!r}. Rename the column.")
        kind = TensorProto.DOUBLE if isinstance(column, NumberColumn) else TensorProto.STRING
        vector = helper.make_tensor_value_info(name, kind, ["rows"])
        if inputs.setdefault(name, vector) != vector:
            role = "a key" if column in coefficients.keys else "the offset"
            raise ValueError(
                f"ONNX cannot have {name!r} both as {role}'s input and as another. "
                "Rename the column."
            )
    return inputs


def _positions(graph: _Graph, column: LevelColumn) -> str:
    # A tensor of strings has no null, so the empty one stands for it.
    if "" in column.index.exact and column.index.missing >= 0:
        raise ValueError(
            f"Column {column.name!r} has both empty and missing cells as levels, which ONNX "
            "cannot tell apart. Fit with `encoder=TableEncoder()`, which makes them one."
        )
    look_ups, (missing, *rules), is_tidied = level_search(column, _ABILITIES)
    table, others = {"": missing.value} | (look_ups[0].table if look_ups else {}), look_ups[1:]
    if not others and len(rules) == 1:
        return graph.look_up(column.name, table, unseen_position(column))
    positions = graph.look_up(column.name, table, _NOT_FOUND)

    # The slow operations on text are run only if some cells are not found, and only on those.
    branch, is_left = graph.branch(), graph.node("Equal", positions, graph.constant(_NOT_FOUND))
    texts = branch.node("Compress", column.name, is_left, axis=0)
    rows = branch.node("Squeeze", branch.node("NonZero", is_left), branch.constant([0]))
    found = _search(branch, texts, Search(others, rules, is_tidied))
    least = graph.node("ReduceMin", positions, keepdims=0)
    return graph.node(
        "If",
        graph.node("Equal", least, graph.constant(_NOT_FOUND)),
        then_branch=branch.giving(branch.node("ScatterElements", positions, rows, found)),
        else_branch=graph.branch().giving(positions),
    )


def _search(graph: _Graph, texts: str, search: Search) -> str:
    if search.is_tidied:
        # The matrix has no column if all texts are blank, so one that is not is added.
        split = graph.split(graph.node("Concat", texts, graph.constant(["."]), axis=0))
        ends = graph.constant([0]), graph.constant([-1])
        texts = graph.node("Slice", graph.node("Squeeze", split, graph.constant([1])), *ends)
    *doubts, unseen = search.rules
    found = graph.constant(unseen.value)
    for rule in doubts:
        is_doubted = graph.node("RegexFullMatch", texts, pattern=regex_of(rule.globs))
        found = graph.node("Where", is_doubted, graph.constant(UNKNOWN), found)
    for _, key, table, _ in reversed(search.look_ups):
        keys = texts
        if key == "folded":  # Only this locale is on every machine. It knows no letter but ASCII's.
            keys = graph.node("StringNormalizer", texts, case_change_action="LOWER", locale="C")
        own = graph.look_up(keys, table, _NOT_FOUND)
        found = graph.node(
            "Where", graph.node("Equal", own, graph.constant(_NOT_FOUND)), found, own
        )
    return found


def _are_doubles(classes: list[Any]) -> bool:
    return all(isinstance(label, int | float) and float(label) == label for label in classes)


def _best_class(graph: _Graph, scores: str, classes: list[Any]) -> str:
    """Give each row its class, or NaN or the empty string if it has no score."""
    axis, zeros = graph.constant([1]), graph.node("Sub", scores, scores)  # Or NaN, if not finite.
    if len(classes) == 2:
        scores = graph.node("Concat", zeros, scores, axis=1)
    has_none = graph.node("IsNaN", graph.node("ReduceSum", zeros, axis, keepdims=0))
    best = graph.node("ArgMax", scores, axis=1, keepdims=0)
    best = graph.node("Where", has_none, graph.constant(len(classes)), best)
    labels = [*map(float, classes), np.nan] if _are_doubles(classes) else [*map(str, classes), ""]
    return graph.node("Gather", graph.constant(labels), best)


def _means(graph: _Graph, link: Link, scores: str) -> str:
    if link == "identity":
        return scores
    # Infinity less itself is NaN. The link would make a likely number of such a score.
    zeros = graph.node("Sub", scores, scores)
    if link == "log":
        means = graph.node("Exp", scores)
    elif link == "softmax":
        means = graph.node("Softmax", scores, axis=1)
    elif link == "probit":
        means = normal_distribution(scores, _Arithmetic(graph, scores))
    elif link == "cloglog":
        means = inverse_cloglog(scores, _Arithmetic(graph, scores), lambda x: graph.node("Tanh", x))
    else:
        odds_against = graph.node("Exp", graph.node("Neg", scores))
        means = graph.node("Reciprocal", graph.node("Add", odds_against, graph.constant(1.0)))
    return graph.node("Add", means, zeros)
