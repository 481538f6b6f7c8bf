"""``fastfit export``: a model as SQL or as an ONNX graph."""

import argparse
import sys
from typing import Any

from fastfit._cli.report import Outcome
from fastfit._common.output_files import check_destination, replacing
from fastfit._common.text_table import printable
from fastfit._store.table_model import any_with_table
from fastfit.export import to_onnx, to_sql
from fastfit.export.dialects import DIALECTS
from fastfit.export.outputs import exported_model, output_names
from fastfit.io import load


def add_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--to", required=True, choices=(*DIALECTS, "onnx"), help="a dialect of SQL, or onnx")
    add("--out", metavar="FILE", help="the file to write (default: print the SQL)")
    add("--positive", metavar="CLASS", help="of two classes, the one whose probability is given")


def run(arguments: argparse.Namespace) -> Outcome:
    model = any_with_table(load(arguments.model), pos_label=arguments.positive)
    if arguments.out is not None:
        check_destination(arguments.out, [arguments.model])
    elif arguments.to == "onnx":
        raise ValueError("--to onnx needs --out, the file to write.")
    fitted = exported_model(model)
    names = output_names(fitted)
    facts: dict[str, Any] = {"to": arguments.to, "outputs": names}
    lines = []
    if fitted.classes is not None and fitted.has_probabilities and fitted.link == "logit":
        facts["positive"] = fitted.classes.tolist()[fitted.positive]
        lines.append(printable(f"Positive class: {facts['positive']!r}"))
    if arguments.to == "onnx":
        content = to_onnx(model).SerializeToString()
    else:
        sql = _select_list(model, arguments.to, names)
        if arguments.out is None:
            if not arguments.json:
                _check_printable(sql)
            return facts | {"sql": sql}, [sql]
        content = f"{sql}\n".encode()
    with replacing(arguments.out) as temporary:
        temporary.write_bytes(content)
    return facts | {"out": arguments.out}, [f"Exported to {printable(arguments.out)}", *lines]


def _select_list(model: Any, dialect: str, names: list[str]) -> str:
    """Return the one expression, or else all of them with their names."""
    found, engine = to_sql(model, dialect), DIALECTS[dialect]
    if isinstance(found, str):
        return found
    engine.check_names(names)
    named = zip(found.values(), map(engine.identifier, names), strict=True)
    return ",\n".join(f"{expression} AS {name}" for expression, name in named)


def _check_printable(sql: str) -> None:
    """Refuse to print what a terminal would act on, or what printing would change."""
    encoding = sys.stdout.encoding
    is_kept = sql.encode(encoding, "replace").decode(encoding) == sql
    if not is_kept or (sys.stdout.isatty() and not sql.replace("\n", "").isprintable()):
        raise ValueError("A name or a level cannot be printed here as it is. Pass --out.")
