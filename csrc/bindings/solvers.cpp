#include <chrono>
#include <string>
#include <tuple>

#include "bindings/digests.hpp"
#include "bindings/gil.hpp"
#include "bindings/source.hpp"
#include "model/families/several_targets.hpp"
#include "model/penalties/elastic_net.hpp"
#include "moments/fold_moments.hpp"
#include "solvers/driver.hpp"
#include "solvers/observer.hpp"

namespace fastfit {
namespace {

using ModelArrays = std::pair<Doubles, Doubles>;

Request make_request(const std::string& solver, const Options& options, double l1, double l2,
                     bool standardize, const std::optional<ModelArrays>& start,
                     const std::optional<py::function>& callback,
                     const std::vector<std::tuple<Index, Index, bool>>& categories) {
  Request request{solver, options, {l1, l2}, standardize, std::nullopt, nullptr};
  for (const auto& [begin, end, are_indicators] : categories)
    request.categories.push_back({{begin, end}, are_indicators});
  if (start) {
    const auto& [coef, intercept] = *start;
    request.start = copy_model(coef, intercept, coef.shape(coef.ndim() - 1));
  }
  if (callback) {
    request.callback = [function = *callback](const Fit& fit) {
      bool stop = false;
      run_with_gil([&] { stop = py::bool_(function(Fit(fit))); });
      return stop;
    };
  }
  return request;
}

Options make_options(double tol, Index max_iter, std::optional<double> learning_rate, double decay,
                     double momentum, Index batch_size, std::uint64_t seed, bool accelerate,
                     bool looks_for_separation) {
  return {.tol = tol,
          .max_iter = max_iter,
          .learning_rate = learning_rate,
          .decay = decay,
          .momentum = momentum,
          .batch_size = batch_size,
          .seed = seed,
          .accelerate = accelerate,
          .looks_for_separation = looks_for_separation};
}

const char* stop_name(const Result& result) {
  const char* const names[] = {"running", "converged", "max_iter",        "callback",
                               "stalled", "diverged",  "nearly_dependent"};
  return names[static_cast<int>(result.stop)];
}

// Counts a fit's events, and passes the counts to Python now and then: never in a quick fit.
class ProgressReporter {
 public:
  explicit ProgressReporter(Index alphas) : alphas_(alphas) {}

  void operator()(FitEvent event) {
    if (event == FitEvent::alpha_done) {
      ++alphas_done_;
      iterations_ = 0;
    } else {
      ++iterations_;
    }
    if (alphas_done_ == alphas_ || Clock::now() < next_report_) return;
    run_with_gil([&] {
      const py::module_ progress = py::module_::import("fastfit._common.progress");
      progress.attr("report_iteration")(iterations_, alphas_done_, alphas_);
    });
    next_report_ = Clock::now() + kInterval;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr auto kInterval = std::chrono::milliseconds(100);

  Index alphas_;
  Index alphas_done_ = 0;
  Index iterations_ = 0;
  Clock::time_point next_report_ = Clock::now() + kInterval;
};

// The arrays are made once, and the coefficients are not copied.
struct BoundPath {
  py::array alphas;
  py::array coefs;
  py::array intercepts;
  py::list outcomes;
  Vector deviations;
};

BoundPath path(const BoundSource& source, const Family& family, const PenaltyForm& penalty,
               const Request& request, const Grid& grid, std::optional<Moments> moments) {
  Path found = without_gil([&] {
    const FitObserver observer{ProgressReporter(grid.size())};
    const SourceForFit stored(*source);
    Setup setup(*stored, family, penalty, request, grid.size(), std::move(moments));
    return fit_path(setup, grid);
  });
  const Index outputs = family.traits.outputs;
  return {to_array(found.alphas),
          adopt(std::move(found.coefs)).reshape({grid.size(), outputs, source->shape().features()}),
          to_array(found.intercepts).reshape({grid.size(), outputs}),
          py::cast(std::move(found.results)), std::move(found.deviations)};
}

py::array_t<double> alphas(const BoundSource& source, const Family& family,
                           const PenaltyForm& penalty, const Request& request, const Grid& grid,
                           std::optional<Moments> moments) {
  return to_array(without_gil([&] {
    Setup setup(*source, family, penalty, request, grid.size(), std::move(moments));
    return find_alphas(setup, grid);
  }));
}

// Null where the plan is to fit each fold on its rows.
std::unique_ptr<FoldMoments> fold_moments(const BoundSource& source, const Family& family,
                                          const py::list& groups, Index strengths) {
  const Dataset& data = source->required_rows();
  if (!suits_fold_moments({data, &data.x, family.traits, strengths}, std::ssize(groups)))
    return nullptr;
  std::vector<std::span<const Index>> lists;
  for (const py::handle group : groups) {
    lists.push_back(view_span<Index>(group));
    const auto is_outside = [&](Index row) { return row < 0 || row >= data.rows(); };
    if (std::ranges::any_of(lists.back(), is_outside))
      throw py::value_error("a fold's row is out of range");
  }
  return without_gil([&] { return std::make_unique<FoldMoments>(data, lists); });
}

py::array_t<double> fold_errors(const FoldMoments& folds, Index group, const Doubles& coefs,
                                const Doubles& intercepts) {
  const Matrix models = copy_matrix(coefs);
  Vector errors = copy_vector(intercepts);
  if (std::ssize(errors) != models.cols()) throw py::value_error("each model needs an intercept");
  for (Index k = 0; k < models.cols(); ++k)
    errors[k] = folds.mean_squared_error(group, models.column(k), errors[k]);
  return to_array(errors);
}

void bind_results(py::module_& module) {
  py::class_<Result>(module, "Outcome")
      .def_readonly("objective", &Result::objective)
      .def_readonly("optimality", &Result::optimality)
      .def_readonly("n_iter", &Result::iterations)
      .def_readonly("separated", &Result::separated)
      .def_readonly("unproven", &Result::unproven)
      .def_property_readonly("stop", stop_name)
      .def_property_readonly("history", [](const Result& r) { return to_array(r.history); });
  py::class_<Fit>(module, "Fit")
      .def_property_readonly("coef", [](const Fit& fit) { return to_array(fit.model.coef); })
      .def_property_readonly("intercept",
                             [](const Fit& fit) { return to_array(fit.model.intercept); })
      .def_readonly("outcome", &Fit::result)
      .def_readonly("scale", &Fit::scale);
  py::class_<BoundPath>(module, "Path")
      .def_readonly("alphas", &BoundPath::alphas)
      .def_readonly("coefs", &BoundPath::coefs)
      .def_readonly("intercepts", &BoundPath::intercepts)
      .def_property_readonly("deviations",
                             [](const BoundPath& path) { return to_array(path.deviations); })
      .def_readonly("outcomes", &BoundPath::outcomes);
}

// Each array has a value for each column, or is empty. A block is its first column and its matrix.
std::unique_ptr<PenaltyForm> elastic_net(const Doubles& factors, const Doubles& lower,
                                         const Doubles& upper, const py::array& groups,
                                         const std::vector<std::pair<Index, Doubles>>& blocks,
                                         std::optional<std::pair<double, double>> concavity) {
  NetOptions options{.factors = copy_vector(factors)};
  if (lower.size() != upper.size()) throw py::value_error("each column needs both bounds");
  for (Index j = 0; j < lower.size(); ++j) {
    options.bounds.push_back({lower.data()[j], upper.data()[j]});
    if (!(lower.data()[j] <= upper.data()[j])) throw py::value_error("the bounds allow no value");
  }
  const auto numbers = view_span<Index>(groups);
  options.groups.assign(numbers.begin(), numbers.end());
  for (const auto& [first, given] : blocks) {
    Matrix matrix = copy_matrix(given);
    if (first < 0 || matrix.rows() != matrix.cols())
      throw py::value_error("a quadratic penalty must be square");
    options.ridge_blocks.push_back({first, std::move(matrix)});
  }
  if (concavity) options.concavity = Concavity{concavity->first, concavity->second};
  return std::make_unique<ElasticNet>(std::move(options));
}

}  // namespace

void bind_solvers(py::module_& module) {
  bind_results(module);
  py::class_<Options>(module, "Options").def(py::init(&make_options));
  py::class_<Request>(module, "Request").def(py::init(&make_request));
  py::class_<Grid>(module, "Grid").def(py::init([](const Doubles& given, Index count, double eps) {
    return Grid{copy_vector(given), count, eps};
  }));
  py::class_<PenaltyForm>(module, "PenaltyForm").def_static("elastic_net", elastic_net);
  py::class_<Moments>(module, "Moments").def(py::init([](const py::dict& digest) {
    return read_digest(digest).moments;
  }));
  py::class_<FoldMoments>(module, "FoldMoments")
      .def("without", &FoldMoments::without)
      .def("mean_squared_errors", fold_errors);
  module.def("fold_moments", fold_moments);
  module.def("fit_path", path);
  module.def("find_alphas", alphas);
  module.def(
      "fit_joint_huber", [](const BoundSource& source, const PenaltyForm& penalty, double epsilon,
                            double alpha, double scale, const Request& request) {
        return without_gil([&] {
          const FitObserver observer{ProgressReporter(1)};
          return fit_joint_huber(*SourceForFit(*source), penalty, epsilon, alpha, scale, request);
        });
      });
  module.def("several_targets", [](Index count) -> std::unique_ptr<Family> {
    return std::make_unique<SeveralTargets>(count);
  });
}

}  // namespace fastfit
