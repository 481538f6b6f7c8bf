"""The commands' arguments and help."""

import argparse
import dataclasses
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from fastfit._common.text_table import printable
from fastfit._table.files.options import ReadOptions
from fastfit._table.spelling import MISSING
from fastfit._version import __version__

_LIST: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
_NAMES: dict[str, Any] = {**_LIST, "metavar": "COLUMN"}
# A flag is the library's keyword with hyphens, but for these.
_RENAMED = {
    "pos_label": "positive",
    "n_threads": "threads",
    "sample_weight": "weight",
    "l1_ratios": "l1_ratio",
}
_DATA = "a CSV, Parquet or Arrow file, a folder of them or a quoted glob"
_EXAMPLES = """examples:
  fastfit fit train.csv --target Status --model logistic --positive bad --out model.json
  fastfit score model.json new.parquet --keep id --out scores.parquet
  fastfit evaluate model.json test.csv --plot roc.png
  fastfit show model.json"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"fastfit: error: {printable(message)} (see '{self.prog} --help')\n")


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    words = sys.argv[1:] if argv is None else argv
    parser = _Parser(
        "fastfit",
        description="Fit, score and evaluate linear models on tables.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"fastfit {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, purpose, add_own in (
        ("fit", "fit a model to a table, and save it", _add_fit),
        ("score", "write a model's predictions for a table of any size", _add_score),
        ("evaluate", "measure a model on a table that has its target", _add_evaluate),
        ("show", "print a model's coefficients and columns", _add_show),
        ("export", "write a model as SQL or ONNX, to score without fastfit", _add_export),
    ):
        command = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        if name not in words:  # The choices of a command that is not run would import its modules.
            continue
        if name != "fit":
            command.add_argument("model", help="a model file")
        add_own(command)
        command.add_argument("--json", action="store_true", help="print the result as JSON")
        command.set_defaults(threads=None)
        if name not in ("show", "export"):
            _add_table(command)
    arguments = parser.parse_args(words)
    if arguments.command == "fit" and arguments.formula is None:
        fit, given = commands.choices["fit"], vars(arguments)
        if lacking := [f"--{name}" for name in ("target", "model", "out") if given[name] is None]:
            fit.error(f"the following arguments are required: {', '.join(lacking)}")
        if arguments.clusters or arguments.cov_type or arguments.firth:
            fit.error("--clusters, --cov-type and --firth need --formula")
    return arguments


def flags_by_keyword(arguments: argparse.Namespace) -> dict[str, str]:
    """Return this command's flags, and --text, since advice may be to fit again."""
    flags = {name: "--" + name.replace("_", "-") for name in [*vars(arguments), "text"]}
    return flags | {keyword: flags[name] for keyword, name in _RENAMED.items() if name in flags}


def read_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {field.name: getattr(arguments, field.name) for field in dataclasses.fields(ReadOptions)}


def shows_progress() -> bool:
    return sys.stderr.isatty()


def _add_fit(command: argparse.ArgumentParser) -> None:
    from fastfit._cli.folds import DEFAULT_FOLDS
    from fastfit._cli.models import FAMILIES, MODELS

    add = command.add_argument
    add("data", help=_DATA)
    add("--target", metavar="COLUMN", help="the column to predict")
    add(
        "--model",
        choices=tuple(MODELS),
        help="additive is the most accurate, and needs no other flag. Of the others, logistic is "
        "for classes, and binomial for proportions",
    )
    add("--out", metavar="FILE", help="the model file to write")
    add("--notes", metavar="TEXT", help="keep this in the model file, for its report")
    add("--stream", action="store_true", help="read the table again for each pass, in level memory")
    _add_labelled(command)
    group = command.add_argument_group("columns")
    add = group.add_argument
    either = group.add_mutually_exclusive_group().add_argument
    either(
        "--exposure",
        metavar="COLUMN",
        help="what a count or an amount is in proportion to, such as years insured",
    )
    either("--offset", metavar="COLUMN", help="add this to the linear predictor, as it is")
    add("--by", **_NAMES, help="fit a model of its own to each value of these")
    add("--features", **_NAMES, help="use only these (default: all that have no other role)")
    add("--drop", **_NAMES, help="leave these out, such as an id")
    add("--text", **_NAMES, help="encode these as levels, even if they hold numbers")
    add("--max-levels", type=int, metavar="N", help="refuse a column with more (default: no limit)")
    add(
        "--min-frequency",
        type=_count_or_share,
        metavar="N",
        help="pool the levels with fewer rows than this count, or share below 1",
    )
    add(
        "--terms",
        **_LIST,
        metavar="TERM",
        help="curve, bins, poly, log, clip, missing or date_part of a column, in quotes, such as "
        "'curve(age,knots=5)'",
    )
    add(
        "--interactions",
        **_LIST,
        metavar="A:B",
        help="add the products of two or three columns or terms",
    )
    add(
        "--reference",
        **_LIST,
        metavar="COLUMN=LEVEL",
        help="the level with no feature, if there is no penalty (default: the commonest)",
    )
    about = (
        "A formula is fitted with no penalty, and its summary is printed. It needs no other flag."
    )
    add = command.add_argument_group("formulas", about).add_argument
    add("--formula", metavar="TEXT", help="such as 'log(wage) ~ educ + C(region) | firm'")
    add("--clusters", nargs="+", metavar="COLUMN", help="cluster the standard errors by these")
    add(
        "--cov-type", choices=("classical", "HC0", "HC1", "HC2", "HC3"), help="or choose their kind"
    )
    add("--firth", action="store_true", help="for logistic: keep separated terms finite")
    add = command.add_argument_group("the additive model").add_argument
    add(
        "--family",
        choices=FAMILIES,
        help="default: classes, if the target has text or only two values, and else gaussian",
    )
    add("--pairs", nargs="+", metavar="A:B", help="its pairs, or how many (default: from the data)")
    add("--monotone", nargs="+", action="extend", metavar="COLUMN=SIGN", help="1 rises, -1 falls")
    group = command.add_argument_group(
        "penalty",
        "By default the columns are standardized, and cross-validation chooses the "
        "strength. Beside --stream or --by it is a light one. ols, huber and quantile have none.",
    )
    add = group.add_mutually_exclusive_group().add_argument
    add("--alpha", type=float, help="its strength, for a regression")
    add("--C", type=float, help="its inverse strength, for logistic; inf for none")
    add(
        "--cv",
        type=int,
        nargs="?",
        const=DEFAULT_FOLDS,
        metavar="FOLDS",
        help="the number of shuffled folds that choose it (default: 5)",
    )
    group.add_argument(
        "--l1-ratio",
        type=float,
        metavar="SHARE",
        help="its L1 share, for elasticnet, logistic, and counts, amounts and proportions",
    )
    group.add_argument(
        "--standardize",
        action="store_true",
        default=None,
        help="make --alpha or --C free of the columns' units; coefficients stay in those units",
    )
    command.add_argument(
        "--quantile", type=float, metavar="Q", help="for the quantile model (default: 0.5)"
    )
    add = command.add_argument
    add(
        "--power", type=float, metavar="P", help="for tweedie: 1 is poisson, 2 gamma (default: 1.5)"
    )
    add(
        "--link",
        choices=("logit", "probit", "cloglog"),
        help="for logistic with two classes, and for binomial (default: logit)",
    )
    add("--theta", type=float, help="for negative-binomial: less is more spread (default: fitted)")


def _count_or_share(text: str) -> float:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is neither a count nor a share") from None


def _add_score(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("data", nargs="+", help=_DATA + "; or a .npy array")
    add("--out", required=True, metavar="FILE", help="a .parquet, .csv, .tsv, .arrow or .npy file")
    add("--keep", **_NAMES, help="copy these to the output")
    add("--keep-all", action="store_true", help="copy all the columns")
    add("--rejects", metavar="FILE", help="write the rows that cannot be scored here, and go on")
    add(
        "--max-rejects",
        type=float,
        default=0.01,
        metavar="SHARE",
        help="fail above it (default: 0.01)",
    )
    add("--drift", action="store_true", help="report how the rows differ from those of the fit")
    add(
        "--max-psi",
        type=float,
        metavar="PSI",
        help="do so, and exit with status 3 if any is above it",
    )
    add(
        "--reasons-for",
        metavar="CLASS",
        help="only those towards this class, or 'higher' or 'lower'",
    )
    add("--reasons", type=int, default=0, metavar="N", help="name each row's N strongest columns")
    add("--no-escape", action="store_true", help="leave text that a spreadsheet would run as it is")
    _add_decision(command)


def _add_evaluate(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("data", help=_DATA)
    add("--target", metavar="COLUMN", help="the true values (default: as in the fit)")
    add("--report", metavar="FILE", help="write an HTML page of the model, its metrics and drift")
    add("--plot", metavar="FILE", help="draw ROC, calibration and lift; confusion; or residuals")
    add("--by", **_NAMES, help="also give the main figures for each value of these")
    _add_labelled(command)
    add = command.add_argument_group("uncertainty").add_argument
    add(
        "--intervals",
        type=int,
        nargs="?",
        const=1000,
        metavar="N",
        help="give the main figures 95%% intervals, from N resamples of the rows (default: 1000)",
    )
    add("--clusters", **_NAMES, help="resample all the rows that share a value of these at once")
    add("--seed", type=int, metavar="N", help="for the resamples (default: 0)")


def _add_show(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--all", action="store_true", help="list every level or group, however many"
    )


def _add_export(command: argparse.ArgumentParser) -> None:
    from fastfit.export.dialects import DIALECTS

    add = command.add_argument
    add("--to", required=True, choices=(*DIALECTS, "onnx"), help="a dialect of SQL, or onnx")
    add("--out", metavar="FILE", help="the file to write (default: print the SQL)")
    add("--positive", metavar="CLASS", help="of two classes, the one whose probability is given")


def _add_labelled(command: argparse.ArgumentParser) -> None:
    command.add_argument("--weight", metavar="COLUMN", help="the rows' weights")
    _add_decision(command)


def _add_decision(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--positive", metavar="CLASS", help="of two classes, the one whose probability is given")
    add("--threshold", type=float, metavar="P", help="predict it from this probability up")


def _add_table(command: argparse.ArgumentParser) -> None:
    either = command.add_mutually_exclusive_group().add_argument
    either("--strict", action="store_true", help="refuse missing cells and unseen levels")
    for kind, what in (("missing", "missing cells"), ("levels", "unseen levels")):
        either(
            f"--strict-{kind}",
            dest="strict",
            action="store_const",
            const=kind,
            help=f"refuse only {what}",
        )
    command.add_argument("--threads", type=int, metavar="N", help="default: all cores")
    add = command.add_argument_group("reading").add_argument
    add(
        "--separator",
        type=lambda text: "\t" if text in ("tab", r"\t") else text,
        metavar="CHAR",
        help="or 'tab' (default: the header's)",
    )
    add("--decimal", metavar="MARK", help="'.' or ',' (default: what the first rows show)")
    add("--encoding", default="utf-8", help="such as cp1252 or utf-16 (default: utf-8)")
    add("--skip-rows", type=int, metavar="N", help="the lines above the header (default: found)")
    add(
        "--skip-footer",
        type=int,
        metavar="N",
        help="drop each file's last N rows; 0 keeps a row of totals (default: it is refused)",
    )
    add("--date-format", metavar="FORMAT", help="for ambiguous dates, such as %%d/%%m/%%Y")
    add(
        "--missing",
        nargs="*",
        default=MISSING,
        metavar="TEXT",
        help=f"what means missing (default: {' '.join(MISSING)})",
    )
    add("--short-rows", action="store_true", help="take absent fields at a row's end as missing")
