// Digests as plain state, which pickles and model files hold.
#pragma once

#include "bindings/views.hpp"
#include "moments/digest.hpp"

namespace fastfit {

// Throws ValueError if it is damaged.
Digest read_digest(const py::dict& state);

py::dict digest_state(const Digest& digest);

// A summary as rows of shifts, scales, offsets and squares. `ones` is the column of ones.
py::array_t<double> summary_rows(const ColumnSummary& summary);
ColumnSummary read_summary(const Doubles& columns, Index ones);

}  // namespace fastfit
