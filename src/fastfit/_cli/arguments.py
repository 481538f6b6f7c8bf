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
_LIST_OR_NONE: dict[str, Any] = {**_LIST, "default": None}
# A flag is the library's keyword with hyphens, except for these.
_RENAMED = {
    "pos_label": "positive",
    "n_threads": "threads",
    "sample_weight": "weight",
    "l1_ratios": "l1_ratio",
}
_DATA = "a CSV, Parquet or Arrow file, a folder of such files, or a quoted glob pattern"
_POSITIVE = "with two classes, the positive class, whose probability is reported (default: {})"
_USAGES = {
    "fit": "%(prog)s data --target COLUMN --model MODEL --out FILE [options]\n"
    "       %(prog)s data --formula TEXT [options]",
    "score": "%(prog)s model data [data ...] --out FILE [options]",
    "evaluate": "%(prog)s model data [options]",
}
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
        ("evaluate", "compute a model's metrics on a labelled table", _add_evaluate),
        ("show", "print a model's coefficients and columns", _add_show),
        ("export", "write a model as SQL or ONNX, to score without fastfit", _add_export),
    ):
        description = f"{purpose[0].upper()}{purpose[1:]}."
        command = commands.add_parser(
            name, help=purpose, description=description, usage=_USAGES.get(name), allow_abbrev=False
        )
        # Listing a command's choices imports its modules, so skip the other commands.
        if name not in words:
            continue
        if name != "fit":
            command.add_argument("model", help="a model file, from 'fastfit fit' or fastfit.save")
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
    """Map Python keywords to this command's flags. Any command may advise refitting with --text."""
    flags = {name: "--" + name.replace("_", "-") for name in [*vars(arguments), "text"]}
    return flags | {keyword: flags[name] for keyword, name in _RENAMED.items() if name in flags}


def read_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {field.name: getattr(arguments, field.name) for field in dataclasses.fields(ReadOptions)}


def shows_progress() -> bool:
    return sys.stderr.isatty()


def _add_fit(command: argparse.ArgumentParser) -> None:
    from fastfit._cli.models import MODELS

    add = command.add_argument
    add("data", help=_DATA)
    add("--target", metavar="COLUMN", help="the column to predict")
    add(
        "--model",
        choices=tuple(MODELS),
        metavar="MODEL",
        help="one of %(choices)s. additive is usually the most accurate, and needs no tuning. "
        "logistic is for classification, and binomial for proportions",
    )
    add("--out", metavar="FILE", help="the model file to write")
    add("--notes", metavar="TEXT", help="text to store in the model file and show in its report")
    add(
        "--stream",
        action="store_true",
        help="hold one batch in memory at a time, for a table that is larger than memory",
    )
    _add_columns(command)
    _add_encoding(command)
    _add_regularization(command)
    _add_model_options(command)
    _add_decision(command, "the last in sorted order")
    _add_formula(command)


def _add_columns(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("columns")
    add, either = group.add_argument, group.add_mutually_exclusive_group().add_argument
    add("--features", **_NAMES, help="the feature columns (default: all that have no other role)")
    add("--drop", **_NAMES, help="columns to leave out of the features, such as an id")
    add("--weight", metavar="COLUMN", help="the column of sample weights")
    either(
        "--exposure",
        metavar="COLUMN",
        help="the column that a count or an amount is proportional to, such as years insured",
    )
    either("--offset", metavar="COLUMN", help="a column to add, unchanged, to the linear predictor")
    add("--by", **_NAMES, help="fit a separate model for each value of these columns")


def _add_encoding(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("feature encoding").add_argument
    add("--text", **_NAMES, help="treat these columns as categorical, even if they hold numbers")
    add(
        "--max-levels",
        type=int,
        metavar="N",
        help="fail if a categorical column has more than N levels (default: no limit)",
    )
    add(
        "--min-frequency",
        type=_count_or_share,
        metavar="N",
        help="pool the levels that have fewer than N rows; below 1, N is a fraction of the rows",
    )
    add(
        "--reference",
        **_LIST,
        metavar="COLUMN=LEVEL",
        help="a categorical column's reference level, which gets no coefficient in a fit without "
        "regularization (default: the most frequent level)",
    )
    add(
        "--terms",
        **_LIST,
        metavar="TERM",
        help="transform a column with curve, bins, poly, log, clip, missing or date_part. Put each "
        "term in quotes, as in 'curve(age,knots=5)'",
    )
    add(
        "--interactions",
        **_LIST,
        metavar="A:B",
        help="add interactions of two or three columns or terms, such as area:town",
    )


def _add_regularization(command: argparse.ArgumentParser) -> None:
    from fastfit._cli.folds import DEFAULT_FOLDS

    group = command.add_argument_group(
        "regularization",
        "By default the columns are standardized, and cross-validation chooses the regularization "
        "strength. With --stream or --by, a weak penalty is used instead. ols is never "
        "regularized, huber and quantile only if --alpha is given, and additive tunes itself.",
    )
    add, either = group.add_argument, group.add_mutually_exclusive_group().add_argument
    either("--alpha", type=float, help="the regularization strength of a regression model")
    either("--C", type=float, help="the inverse regularization strength of logistic; inf for none")
    either(
        "--cv",
        type=int,
        nargs="?",
        const=DEFAULT_FOLDS,
        metavar="FOLDS",
        help="the number of shuffled cross-validation folds (default: %(const)s)",
    )
    add(
        "--l1-ratio",
        type=float,
        metavar="RATIO",
        help="the L1 fraction of the penalty, from 0 (ridge) to 1 (lasso), for elasticnet, "
        "logistic, poisson, gamma, tweedie, negative-binomial and binomial",
    )
    add(
        "--standardize",
        action="store_true",
        default=None,
        help="apply --alpha or --C to standardized columns; coefficients keep the original units",
    )


def _add_model_options(command: argparse.ArgumentParser) -> None:
    from fastfit._cli.models import FAMILIES

    add = command.add_argument_group("options of particular models").add_argument
    add(
        "--family",
        choices=FAMILIES,
        help="for additive: the target's distribution (default: classes if the target is text or "
        "has only two values, otherwise gaussian)",
    )
    add(
        "--pairs",
        **_LIST_OR_NONE,
        metavar="A:B",
        help="for additive: the pairwise interactions to fit, or how many of them to find "
        "(default: chosen from the data)",
    )
    add(
        "--monotone",
        **_LIST_OR_NONE,
        metavar="COLUMN=SIGN",
        help="for additive: constrain a column's effect to be increasing (1) or decreasing (-1)",
    )
    add(
        "--quantile",
        type=float,
        metavar="Q",
        help="for quantile: the quantile to predict (default: 0.5, the median)",
    )
    add(
        "--power",
        type=float,
        metavar="P",
        help="for tweedie: the variance power, where 1 is Poisson and 2 is gamma (default: 1.5)",
    )
    add(
        "--theta",
        type=float,
        help="for negative-binomial: the shape parameter, where a smaller value means more "
        "overdispersion (default: estimated)",
    )
    add(
        "--link",
        choices=("logit", "probit", "cloglog"),
        help="for binomial, and logistic with two classes: the link function (default: logit)",
    )


def _add_formula(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group(
        "formulas",
        "A formula is fitted without regularization, and its coefficients, standard errors and "
        "p-values are printed. It replaces --target, --model defaults to ols, and --out is "
        "optional.",
    ).add_argument
    add(
        "--formula",
        metavar="TEXT",
        help="an R-style formula, such as 'log(wage) ~ educ + C(region) | firm'",
    )
    add(
        "--clusters",
        **_NAMES,
        help="compute cluster-robust standard errors, clustered by these columns",
    )
    add(
        "--cov-type",
        choices=("classical", "HC0", "HC1", "HC2", "HC3"),
        help="the type of standard errors, if they are not clustered; HC0 to HC3 are robust to "
        "heteroscedasticity",
    )
    add(
        "--firth",
        action="store_true",
        help="for logistic: use Firth's correction, which keeps the coefficients finite when the "
        "classes are separated",
    )


def _count_or_share(text: str) -> float:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is neither a count nor a share") from None


def _add_score(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("data", nargs="+", help=_DATA + "; or a .npy array")
    add(
        "--out",
        required=True,
        metavar="FILE",
        help="the file to write, ending in .parquet, .csv, .tsv, .arrow or .npy",
    )

    add = command.add_argument_group("output columns").add_argument
    add("--keep", **_NAMES, help="input columns to copy to the output, such as an id")
    add("--keep-all", action="store_true", help="copy all input columns to the output")
    add(
        "--reasons",
        type=int,
        default=0,
        metavar="N",
        help="add the names and values of the N largest contributions to each row's prediction",
    )
    add(
        "--reasons-for",
        metavar="CLASS",
        help="limit --reasons to contributions towards this class or, for a regression, towards a "
        "'higher' or 'lower' prediction",
    )
    add(
        "--no-escape",
        action="store_true",
        help="in CSV output, do not put an apostrophe before text that a spreadsheet would run as "
        "a formula",
    )
    _add_decision(command)

    add = command.add_argument_group("rejected rows and drift").add_argument
    add(
        "--rejects",
        metavar="FILE",
        help="write rows that cannot be scored to this file, and score the rest (default: fail)",
    )
    add(
        "--max-rejects",
        type=float,
        default=0.01,
        metavar="FRACTION",
        help="fail if more than this fraction of the rows goes to --rejects (default: %(default)s)",
    )
    add("--drift", action="store_true", help="report how the data differs from the training data")
    add(
        "--max-psi",
        type=float,
        metavar="PSI",
        help="report drift, and exit with status 3 if the population stability index of any column "
        "or of the score is above this limit",
    )


def _add_evaluate(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("data", help=_DATA)
    add("--target", metavar="COLUMN", help="the column of true values (default: the fit's target)")
    add("--weight", metavar="COLUMN", help="the column of sample weights")
    add("--by", **_NAMES, help="also report the main metrics for each value of these columns")
    add("--report", metavar="FILE", help="write an HTML report of the model, its metrics and drift")
    add(
        "--plot",
        metavar="FILE",
        help="save plots to a .png, .svg, .pdf or .jpg file: ROC, calibration and lift curves for "
        "two classes, a confusion matrix for more, or residuals for a regression",
    )
    _add_decision(command)

    add = command.add_argument_group("confidence intervals").add_argument
    add(
        "--intervals",
        type=int,
        nargs="?",
        const=1000,
        metavar="N",
        help="add 95%% bootstrap intervals to the main metrics, from N resamples (default: 1000)",
    )
    add("--clusters", **_NAMES, help="resample whole clusters of rows, identified by these columns")
    add("--seed", type=int, metavar="N", help="the random seed of the bootstrap (default: 0)")


def _add_show(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--all", action="store_true", help="list every coefficient or group, however many there are"
    )


def _add_export(command: argparse.ArgumentParser) -> None:
    from fastfit.export.dialects import DIALECTS

    add = command.add_argument
    add("--to", required=True, choices=(*DIALECTS, "onnx"), help="a SQL dialect, or onnx")
    add("--out", metavar="FILE", help="the file to write; onnx needs one (default: print the SQL)")
    add("--positive", metavar="CLASS", help=_POSITIVE.format("the model's"))


def _add_decision(command: argparse.ArgumentParser, default_class: str = "the model's") -> None:
    add = command.add_argument_group("binary classification").add_argument
    add("--positive", metavar="CLASS", help=_POSITIVE.format(default_class))
    add(
        "--threshold",
        type=float,
        metavar="P",
        help="predict the positive class where its probability is at least P",
    )


def _add_table(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--threads", type=int, metavar="N", help="the number of threads (default: all cores)"
    )

    group = command.add_argument_group(
        "missing values and unseen levels",
        "By default, missing values are imputed, and a level that was not in the training data "
        "counts as rare or has no effect. Both are counted in the output.",
    )
    either = group.add_mutually_exclusive_group().add_argument
    either("--strict", action="store_true", help="treat missing values and unseen levels as errors")
    for kind, what in (("missing", "missing values"), ("levels", "unseen levels")):
        either(
            f"--strict-{kind}",
            dest="strict",
            action="store_const",
            const=kind,
            help=f"treat only {what} as errors",
        )

    add = command.add_argument_group("reading files").add_argument
    add(
        "--separator",
        type=lambda text: "\t" if text in ("tab", r"\t") else text,
        metavar="CHAR",
        help="the CSV field separator: one character, or 'tab' (default: detected from the header)",
    )
    add(
        "--decimal",
        metavar="MARK",
        help="the decimal mark, '.' or ',' (default: detected from the first rows)",
    )
    add(
        "--encoding",
        default="utf-8",
        help="the text encoding, such as cp1252 or utf-16 (default: %(default)s)",
    )
    add(
        "--skip-rows",
        type=int,
        metavar="N",
        help="the number of lines above the CSV header (default: detected)",
    )
    add(
        "--skip-footer",
        type=int,
        metavar="N",
        help="drop the last N rows of each file. A final row that looks like totals is an error, "
        "unless N is 0",
    )
    add(
        "--date-format", metavar="FORMAT", help="the format of ambiguous dates, such as %%d/%%m/%%Y"
    )
    add(
        "--missing",
        nargs="*",
        default=MISSING,
        metavar="TEXT",
        help=f"the strings that mean a missing value (default: {' '.join(MISSING)})",
    )
    add(
        "--short-rows",
        action="store_true",
        help="accept CSV rows with too few fields, and treat their last values as missing",
    )
