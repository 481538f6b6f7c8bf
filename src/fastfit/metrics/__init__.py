"""Metrics, with the arguments and results of ``sklearn.metrics``."""

from typing import TYPE_CHECKING

from fastfit._common.lazy import lazy_imports

if TYPE_CHECKING:
    from fastfit.metrics._accumulators import (
        ConfusionAccumulator,
        LogLossAccumulator,
        RegressionAccumulator,
    )
    from fastfit.metrics._amounts import (
        ActualVsExpected,
        actual_vs_expected,
        lorenz_curve,
        lorenz_gini_score,
    )
    from fastfit.metrics._bootstrap import Bootstrap, bootstrap
    from fastfit.metrics._by_group import GroupMetric, by_group
    from fastfit.metrics._calibration import calibration_curve
    from fastfit.metrics._classification import (
        accuracy_score,
        balanced_accuracy_score,
        cohen_kappa_score,
        confusion_matrix,
        matthews_corrcoef,
        zero_one_loss,
    )
    from fastfit.metrics._curves import auc, precision_recall_curve, roc_curve
    from fastfit.metrics._delong import AucInterval, AucTest, roc_auc_interval, roc_auc_test
    from fastfit.metrics._evaluate import Evaluation, evaluate
    from fastfit.metrics._explained import explained_variance_score, r2_score
    from fastfit.metrics._lift import LiftTable, lift_table
    from fastfit.metrics._margins import hinge_loss, top_k_accuracy_score
    from fastfit.metrics._per_class import (
        f1_score,
        fbeta_score,
        multilabel_confusion_matrix,
        precision_recall_fscore_support,
        precision_score,
        recall_score,
        specificity_score,
    )
    from fastfit.metrics._probability import brier_score_loss, log_loss
    from fastfit.metrics._regression import (
        max_error,
        mean_absolute_error,
        mean_absolute_percentage_error,
        mean_huber_loss,
        mean_pinball_loss,
        mean_squared_error,
        mean_squared_log_error,
        median_absolute_error,
        residual_sum_of_squares,
        root_mean_squared_error,
        root_mean_squared_log_error,
    )
    from fastfit.metrics._report import classification_report
    from fastfit.metrics._separation import gini_score, ks_score
    from fastfit.metrics._thresholds import ThresholdTable, threshold_table
    from fastfit.metrics.deviance import (
        d2_tweedie_score,
        mean_gamma_deviance,
        mean_poisson_deviance,
        mean_tweedie_deviance,
    )
    from fastfit.metrics.ranking import average_precision_score, roc_auc_score
else:
    __getattr__, __dir__ = lazy_imports()

__all__ = [
    "ActualVsExpected",
    "AucInterval",
    "AucTest",
    "Bootstrap",
    "ConfusionAccumulator",
    "Evaluation",
    "GroupMetric",
    "LiftTable",
    "LogLossAccumulator",
    "RegressionAccumulator",
    "ThresholdTable",
    "accuracy_score",
    "actual_vs_expected",
    "auc",
    "average_precision_score",
    "balanced_accuracy_score",
    "bootstrap",
    "brier_score_loss",
    "by_group",
    "calibration_curve",
    "classification_report",
    "cohen_kappa_score",
    "confusion_matrix",
    "d2_tweedie_score",
    "evaluate",
    "explained_variance_score",
    "f1_score",
    "fbeta_score",
    "gini_score",
    "hinge_loss",
    "ks_score",
    "lift_table",
    "log_loss",
    "lorenz_curve",
    "lorenz_gini_score",
    "matthews_corrcoef",
    "max_error",
    "mean_absolute_error",
    "mean_absolute_percentage_error",
    "mean_gamma_deviance",
    "mean_huber_loss",
    "mean_pinball_loss",
    "mean_poisson_deviance",
    "mean_squared_error",
    "mean_squared_log_error",
    "mean_tweedie_deviance",
    "median_absolute_error",
    "multilabel_confusion_matrix",
    "precision_recall_curve",
    "precision_recall_fscore_support",
    "precision_score",
    "r2_score",
    "recall_score",
    "residual_sum_of_squares",
    "roc_auc_interval",
    "roc_auc_score",
    "roc_auc_test",
    "roc_curve",
    "root_mean_squared_error",
    "root_mean_squared_log_error",
    "specificity_score",
    "threshold_table",
    "top_k_accuracy_score",
    "zero_one_loss",
]
