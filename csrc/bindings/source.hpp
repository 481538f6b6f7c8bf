// A fit's data on its way in from Python, as rows or as a digest; and digests on their way out.
#pragma once

#include "bindings/views.hpp"
#include "model/source.hpp"

namespace fastfit {

// `x` is what view_design() takes, or a dict with a "digest" and, for a loss that needs passes,
// "ask", "constants", "y_shift" and "z_scale". It must outlive the result.
std::unique_ptr<Source> view_source(const py::object& x, const py::array& y,
                                    const OptionalArray& weights, bool centre,
                                    const OptionalArray& offset = std::nullopt);

// Throws ValueError if it is damaged.
Digest read_digest(const py::dict& state);

// Plain state, which pickles and model files hold.
py::dict describe(const Digest& digest);

}  // namespace fastfit
