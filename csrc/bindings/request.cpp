#include "bindings/request.hpp"

#include <map>
#include <string>

#include "bindings/gil.hpp"

namespace fastfit {

py::dict describe(const Result& result) {
  using namespace py::literals;
  const char* const stops[] = {"running", "converged", "max_iter",        "callback",
                               "stalled", "diverged",  "nearly_dependent"};
  return py::dict("objective"_a = result.objective, "optimality"_a = result.optimality,
                  "n_iter"_a = result.iterations, "history"_a = to_array(result.history),
                  "stop"_a = stops[static_cast<int>(result.stop)], "separated"_a = false,
                  "unproven"_a = result.unproven);
}

py::dict describe(const Fit& fit) {
  py::dict found = describe(fit.result);
  found["coef"] = to_array(fit.model.coef);
  found["intercept"] = to_array(fit.model.intercept);
  found["separated"] = fit.separated;
  found["scale"] = fit.scale;
  return found;
}

Request read_request(const py::object& settings, const py::object& callback, Index features,
                     Index outputs) {
  static const std::map<std::string, Method> methods = {{"none", Method::none},
                                                        {"cd", Method::cd},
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

ElasticNet read_penalty(const py::object& penalty, Index features) {
  ElasticNet net{penalty.attr("l1").cast<double>(), penalty.attr("l2").cast<double>(),
                 copy_vector(penalty.attr("factors").cast<Doubles>()),
                 penalty.attr("positive").cast<bool>(), penalty.attr("standardize").cast<bool>()};
  net.factors.resize(features, 1.0);
  return net;
}

}  // namespace fastfit
