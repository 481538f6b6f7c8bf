#include <algorithm>
#include <map>
#include <string>

#include "bindings/gil.hpp"
#include "bindings/views.hpp"
#include "solvers/minimize.hpp"

namespace fastfit {
namespace {

// A loss written in Python: function(y, z) returns value, gradient and curvature as one 3 × n
// array.
class PythonLoss final : public Loss {
 public:
  PythonLoss(py::function function, bool has_curvature)
      : Loss({.has_curvature = has_curvature, .in_host = true}), function_(std::move(function)) {}

  void evaluate(const LossBlock& block) const override {
    run_with_gil([&] {
      const Doubles found = function_(Doubles(block.rows, block.y), Doubles(block.rows, block.z));
      if (found.size() != 3 * block.rows) throw py::value_error("the loss gave the wrong shape");
      std::copy_n(found.data(), block.rows, block.value);
      std::copy_n(found.data() + block.rows, block.rows, block.gradient);
      std::copy_n(found.data() + 2 * block.rows, block.rows, block.curvature);
    });
  }

 private:
  py::function function_;
};

py::dict describe(const Fit& fit) {
  using namespace py::literals;
  const char* const stops[] = {"running",  "converged", "max_iter",
                               "callback", "stalled",   "diverged"};
  return py::dict("coef"_a = to_array(fit.model.coef),
                  "intercept"_a = to_array(fit.model.intercept),
                  "objective"_a = fit.result.objective, "optimality"_a = fit.result.optimality,
                  "n_iter"_a = fit.result.iterations, "history"_a = to_array(fit.result.history),
                  "stop"_a = stops[static_cast<int>(fit.result.stop)],
                  "separated"_a = fit.separated, "scale"_a = fit.scale);
}

// `settings` is a fastfit.optimize._settings.Settings. The callback must outlive the request.
Request read_request(const py::object& settings, const py::object& callback, Index features,
                     Index outputs) {
  static const std::map<std::string, Method> methods = {{"none", Method::none},
                                                        {"auto", Method::fastest},
                                                        {"gd", Method::gd},
                                                        {"sgd", Method::sgd},
                                                        {"newton", Method::newton},
                                                        {"lbfgs", Method::lbfgs},
                                                        {"prox", Method::prox},
                                                        {"subgradient", Method::subgradient},
                                                        {"interior", Method::interior}};
  Request request;
  request.method = methods.at(settings.attr("solver").cast<std::string>());
  Options& options = request.options;
  const auto read = [&]<class T>(T& field, const char* name) {
    field = settings.attr(name).cast<T>();
  };
  read(options.tol, "tol");
  read(options.max_iter, "max_iter");
  read(options.learning_rate, "learning_rate");
  read(options.decay, "decay");
  read(options.momentum, "momentum");
  read(options.batch_size, "batch_size");
  read(options.seed, "seed");
  read(options.accelerate, "accelerate");
  if (const py::object start = settings.attr("start"); !start.is_none()) {
    const auto [coef, intercept] = start.cast<std::pair<Doubles, Doubles>>();
    request.start = copy_model(coef, intercept, features);
    if (request.start->coef.cols() != outputs)
      throw py::value_error("the start has the wrong shape");
  }
  if (!callback.is_none()) {
    request.callback = [&callback](const Fit& fit) {
      bool stop = false;
      run_with_gil([&] { stop = py::bool_(callback(describe(fit))); });
      return stop;
    };
  }
  return request;
}

py::dict minimize_loss(const py::object& x, const py::array& y, const OptionalArray& weights,
                       bool fit_intercept, const OptionalArray& offset, const Loss& loss, double l1,
                       double l2, bool positive, const Doubles& factors, const py::object& settings,
                       const py::object& callback) {
  const auto design = view_design(x);
  Dataset data = view_dataset(*design, y, weights, fit_intercept);
  if (offset) data.targets.push_back(view_column(*offset, data.rows()));
  ElasticNet net{l1, l2, copy_vector(factors), positive};
  net.factors.resize(design->cols(), 1.0);
  const Request request = read_request(settings, callback, design->cols(), loss.traits.outputs);
  return describe(without_gil([&] { return minimize(data, loss, net, request); }));
}

py::dict joint_huber(const py::object& x, const py::array& y, const OptionalArray& weights,
                     bool fit_intercept, double epsilon, double alpha, double scale,
                     const py::object& settings) {
  const auto design = view_design(x);
  const Dataset data = view_dataset(*design, y, weights, fit_intercept);
  const Request request = read_request(settings, py::none(), design->cols(), 1);
  return describe(
      without_gil([&] { return minimize_joint_huber(data, epsilon, alpha, scale, request); }));
}

}  // namespace

void bind_optimize(py::module_& module) {
  py::class_<Loss>(module, "Loss")
      .def_static("huber", huber_loss)
      .def_static("pinball", pinball_loss)
      .def_static("logistic", logistic_loss)
      .def_static("multinomial", multinomial_loss)
      .def_static("python",
                  [](py::function function, bool has_curvature) -> std::unique_ptr<Loss> {
                    return std::make_unique<PythonLoss>(std::move(function), has_curvature);
                  })
      // For the tests: padded rows of values, gradients and curvatures, from a row of z an output.
      .def("evaluate", [](const Loss& loss, const Doubles& y, const Doubles& z) {
        const Index rows = y.size();
        const Index outputs = loss.traits.outputs;
        if (z.size() != rows * outputs) throw py::value_error("z has the wrong shape");
        Matrix in(padded(rows), 1 + outputs);
        Matrix out(padded(rows), 1 + 2 * outputs);
        std::copy_n(y.data(), rows, in.data());
        for (Index k = 0; k < outputs; ++k) std::copy_n(z.data() + k * rows, rows, &in(0, 1 + k));
        run_without_gil([&] {
          loss.evaluate({in.data(), &in(0, 1), out.data(), &out(0, 1), &out(0, 1 + outputs), rows,
                         in.rows()});
        });
        return to_array(out);
      });
  module.def("minimize", minimize_loss);
  module.def("joint_huber", joint_huber);
}

}  // namespace fastfit
