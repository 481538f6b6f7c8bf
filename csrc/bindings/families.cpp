#include <algorithm>

#include "bindings/gil.hpp"
#include "bindings/views.hpp"
#include "model/families/deviance.hpp"
#include "model/families/family_registry.hpp"
#include "model/families/theta.hpp"

namespace fastfit {
namespace {

// A loss written in Python: function(y, z) returns value, gradient and curvature as one 3 × n
// array.
class PythonFamily final : public Family {
 public:
  PythonFamily(py::function function, bool has_curvature)
      : Family({.has_curvature = has_curvature, .in_host = true}), function_(std::move(function)) {
    name = {"custom"};
  }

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

std::map<std::string, std::vector<std::string>> family_parameters() {
  std::map<std::string, std::vector<std::string>> names;
  for (const auto& [name, maker] : family_registry()) names[name] = maker.parameters;
  return names;
}

py::array_t<double> evaluate(const Family& family, const Doubles& y, const Doubles& z) {
  const Matrix scores = copy_matrix(z);
  const auto targets = view_span<double>(y);
  return to_array(without_gil([&] { return evaluate_rows(family, targets, scores); }));
}

py::array_t<double> deviances(const Family& family, const Doubles& y, const Doubles& z,
                              const Doubles& weights) {
  const auto targets = view_span<double>(y);
  const auto scores = view_span<double>(z);
  const auto shares = view_span<double>(weights);
  const Index models = (z.ndim() == 2 ? z.shape(1) : 1) / family.traits.outputs;
  return to_array(
      without_gil([&] { return total_deviances(family, targets, scores, models, shares); }));
}

std::pair<double, double> derivatives_in_theta(const Doubles& y, const Doubles& means,
                                               const Doubles& weights, const Doubles& values,
                                               const Doubles& totals, double theta) {
  const WeightedValues rows{view_span<double>(y), view_span<double>(weights)};
  const WeightedValues counts{view_span<double>(values), view_span<double>(totals)};
  const auto fitted = view_span<double>(means);
  const auto found = without_gil([&] { return theta_derivatives(rows, fitted, counts, theta); });
  return {found.slope, found.curvature};
}

}  // namespace

void bind_families(py::module_& module) {
  py::class_<Family>(module, "Family")
      .def(py::init([](const std::string& name, const FamilyName::Parameters& parameters) {
        return make_family({name, parameters});
      }))
      .def_static("of_function",
                  [](py::function function, bool has_curvature) -> std::unique_ptr<Family> {
                    return std::make_unique<PythonFamily>(std::move(function), has_curvature);
                  })
      .def_property_readonly("name", [](const Family& f) { return f.name.name; })
      .def_property_readonly("parameters", [](const Family& f) { return f.name.parameters; })
      .def_property_readonly("outputs", [](const Family& f) { return f.traits.outputs; })
      .def_property_readonly("is_quadratic", [](const Family& f) { return f.traits.is_quadratic; })
      .def_property_readonly("has_curvature",
                             [](const Family& f) { return f.traits.has_curvature; })
      .def_property_readonly("is_smooth", [](const Family& f) { return f.traits.curvature > 0; })
      .def_property_readonly("takes_zero_or_one",
                             [](const Family& f) { return f.domain.zero_or_one; })
      .def_property_readonly("least_target", [](const Family& f) { return f.domain.least; })
      .def_property_readonly("excludes_least",
                             [](const Family& f) { return f.domain.excludes_least; })
      .def_property_readonly("most_target", [](const Family& f) { return f.domain.most; })
      .def("evaluate", evaluate)
      .def("score_of", &Family::score_of)
      .def("total_deviances", deviances);
  module.def("theta_derivatives", derivatives_in_theta);
  module.def("family_parameters", family_parameters);
}

}  // namespace fastfit
