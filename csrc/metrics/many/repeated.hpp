// A metric of each group of rows, or of each resample, on all threads. Rows that have no weight at
// all give NaN.
#pragma once

#include "metrics/many/metric.hpp"
#include "metrics/many/resampler.hpp"

namespace fastfit {

Vector metric_by_group(const Metric& metric, const MetricRows& rows, const LevelRows& groups);

Vector metric_by_resample(const Metric& metric, const MetricRows& rows, const Resampler& resampler,
                          Index count);

}  // namespace fastfit
