// A solver's options on their way in from Python, and its result on the way out.
#pragma once

#include "bindings/views.hpp"
#include "solvers/minimize.hpp"

namespace fastfit {

py::dict describe(const Result& result);
py::dict describe(const Fit& fit);

// `settings` is a fastfit.optimize._settings.Settings. The callback must outlive the request.
Request read_request(const py::object& settings, const py::object& callback, Index features,
                     Index outputs);

// `penalty` is a fastfit.optimize._problem.Penalty.
ElasticNet read_penalty(const py::object& penalty, Index features);

}  // namespace fastfit
