"""A formula as an ONNX graph, in which all outputs' scores are the columns of one matrix."""

import itertools
import json
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from fastfit._common.optional import needs_extra
from fastfit._common.types import ArrayLike
from fastfit._version import __version__
from fastfit.export._formula import Category, Formula, Number, Term
from fastfit.export._level_search import UNKNOWN, Abilities, Search, level_search, regex_of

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

    def split(self, text: str) -> str:
        """Return the texts without the plain spaces at their ends, as a matrix of one column."""
        names = next(self._names), next(self._names)
        self.nodes.append(helper.make_node("StringSplit", [text], names, maxsplit=0))
        return names[0]

    def look_up(self, keys: str, table: dict[Any, int], default: int) -> str:
        kind = "keys_strings" if isinstance(next(iter(table)), str) else "keys_int64s"
        known: dict[str, Any] = {kind: list(table), "values_int64s": list(table.values())}
        return self.node("LabelEncoder", keys, domain="ai.onnx.ml", default_int64=default, **known)


def onnx_model(formula: Formula) -> onnx.ModelProto:
    outputs, features = formula.coef.shape
    if formula.has_encoder:
        inputs = {column.name: _input(column) for column in formula.columns}
        graph = _Graph.with_inputs(formula.input_names)
        values = {column.name: _read(graph, column) for column in formula.columns}
        terms = [_term(graph, formula, term, values) for term in formula.terms]
    else:
        inputs = {"X": helper.make_tensor_value_info("X", TensorProto.DOUBLE, ["rows", features])}
        graph = _Graph.with_inputs([*inputs, *formula.input_names])
        terms = [graph.node("MatMul", "X", graph.constant(formula.coef.T))]
    if formula.offset:
        column = formula.offset.column
        if inputs.setdefault(column.name, _input(column)) != _input(column):
            raise ValueError(
                f"ONNX cannot have {column.name!r} both as the offset's input and as another. "
                "Rename the column."
            )
        if not formula.offset.is_exposure:
            offsets = _read(graph, column)
            terms.append(offsets if formula.offset.sign > 0 else graph.node("Neg", offsets))
    means = _means(graph, formula, graph.node("Sum", *terms, graph.constant([formula.intercepts])))
    if formula.offset and formula.offset.is_exposure:
        exposure = _read(graph, formula.offset.column)
        # Its root is NaN where it is negative, and less itself is NaN where it is infinite.
        root = graph.node("Sqrt", exposure)
        means = graph.node("Mul", means, graph.node("Add", exposure, graph.node("Sub", root, root)))
    if outputs == 1:
        means = graph.node("Squeeze", means, graph.constant([1]))

    name = formula.quantity
    while name in inputs:
        name += "_"
    graph.nodes.append(helper.make_node("Identity", [means], [name]))
    shape: list[str | int] = ["rows"] if outputs == 1 else ["rows", outputs]
    output = helper.make_tensor_value_info(name, TensorProto.DOUBLE, shape)
    has_text = any(isinstance(column, Category) for column in formula.columns)
    opsets = _OPSETS_FOR_TEXT if has_text else _OPSETS
    model = helper.make_model(
        helper.make_graph(graph.nodes, "fastfit", list(inputs.values()), [output], graph.constants),
        ir_version=_IR_VERSION_FOR_TEXT if has_text else _IR_VERSION,
        opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()],
        producer_name="fastfit",
        producer_version=__version__,
    )
    names = {
        "columns": [column.name for column in formula.columns],
        "outputs": formula.output_names,
    }
    helper.set_model_props(model, {key: json.dumps(value) for key, value in names.items()})
    return model


def _input(column: Number | Category) -> onnx.ValueInfoProto:
    if not column.name or "\0" in column.name:
        raise ValueError(f"ONNX cannot have an input named {column.name!r}. Rename the column.")
    kind = TensorProto.DOUBLE if isinstance(column, Number) else TensorProto.STRING
    return helper.make_tensor_value_info(column.name, kind, ["rows"])


def _read(graph: _Graph, column: Number | Category) -> str:
    """Return the positions of a category as a vector, or numbers as a matrix of one column."""
    if isinstance(column, Category):
        return _positions(graph, column)
    values = column.name
    if column.fill is not None:
        is_missing = graph.node("IsNaN", values)
        values = graph.node("Where", is_missing, graph.constant(column.fill), values)
    return graph.node("Unsqueeze", values, graph.constant([1]))


def _positions(graph: _Graph, column: Category) -> str:
    # A tensor of strings has no null, so the empty one stands for it.
    if "" in column.finder.exact and column.finder.missing >= 0:
        raise ValueError(
            f"Column {column.name!r} has both empty and missing cells as levels, which ONNX "
            "cannot tell apart. Fit with `encoder=TableEncoder()`, which makes them one."
        )
    look_ups, (missing, *rules) = level_search(column, _ABILITIES)
    table, others = {"": missing.value} | (look_ups[0].table if look_ups else {}), look_ups[1:]
    if not others and len(rules) == 1:
        return graph.look_up(column.name, table, column.unseen)
    positions = graph.look_up(column.name, table, _NOT_FOUND)

    # The slow operations on text are run only if some cells are not found, and only on those.
    branch, is_left = graph.branch(), graph.node("Equal", positions, graph.constant(_NOT_FOUND))
    texts = branch.node("Compress", column.name, is_left, axis=0)
    rows = branch.node("Squeeze", branch.node("NonZero", is_left), branch.constant([0]))
    found = _search(branch, texts, Search(others, rules), column.is_tidied)
    least = graph.node("ReduceMin", positions, keepdims=0)
    return graph.node(
        "If",
        graph.node("Equal", least, graph.constant(_NOT_FOUND)),
        then_branch=branch.giving(branch.node("ScatterElements", positions, rows, found)),
        else_branch=graph.branch().giving(positions),
    )


def _search(graph: _Graph, texts: str, search: Search, is_tidied: bool) -> str:
    if is_tidied:  # The matrix has no column if all texts are blank, so one that is not is added.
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


def _term(graph: _Graph, formula: Formula, term: Term, values: dict[str, str]) -> str:
    weights = formula.coef[:, term.features].T
    factors = [
        graph.node("Sum", values[own.name], graph.constant(-origin)) if origin else values[own.name]
        for own, origin in zip(term.numbers, term.origins, strict=True)
    ]
    positions = [values[column.name] for column in term.categories]
    if len(positions) == 1:  # An unknown level has the position -1, which is the last row's.
        table = np.zeros((term.categories[0].size + 2, weights.shape[1]))
        table[term.keys], table[UNKNOWN] = weights, np.nan
        factors.append(graph.node("Gather", graph.constant(table), positions[0]))
    elif positions:  # Where a level is unknown, the term of its own column is NaN.
        key = graph.node("Mul", positions[0], graph.constant(term.stride))
        by_key = dict(zip(term.keys.tolist(), itertools.count(1)))
        rows = graph.look_up(graph.node("Add", key, positions[1]), by_key, 0)
        return graph.node("Gather", graph.constant(np.pad(weights, [(1, 0), (0, 0)])), rows)
    product = factors[0] if len(factors) == 1 else graph.node("Mul", *factors)
    return product if positions else graph.node("MatMul", product, graph.constant(weights))


def _means(graph: _Graph, formula: Formula, scores: str) -> str:
    if formula.link == "identity":
        return scores
    # Infinity less itself is NaN. The link would make a likely number of such a score.
    zeros = graph.node("Sub", scores, scores)
    if formula.link == "log":
        means = graph.node("Exp", scores)
    elif formula.link == "softmax":
        means = graph.node("Softmax", scores, axis=1)
    else:
        odds_against = graph.node("Exp", graph.node("Neg", scores))
        means = graph.node("Reciprocal", graph.node("Add", odds_against, graph.constant(1.0)))
    return graph.node("Add", means, zeros)
