#include <algorithm>

#include "bindings/gil.hpp"
#include "bindings/request.hpp"
#include "bindings/source.hpp"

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

py::dict minimize_loss(const py::object& x, const py::array& y, const OptionalArray& weights,
                       bool fit_intercept, const OptionalArray& offset, const Loss& loss,
                       const py::object& penalty, const py::object& settings,
                       const py::object& callback) {
  const auto source = view_source(x, y, weights, fit_intercept, offset);
  const Index features = source->data().x.cols();
  const ElasticNet net = read_penalty(penalty, features);
  const Request request = read_request(settings, callback, features, loss.traits.outputs);
  return describe(without_gil([&] { return minimize(*source, loss, net, request); }));
}

py::dict joint_huber(const py::object& x, const py::array& y, const OptionalArray& weights,
                     bool fit_intercept, double epsilon, double alpha, double scale,
                     const py::object& settings) {
  const auto source = view_source(x, y, weights, fit_intercept);
  const Index features = source->data().x.cols();
  const Request request = read_request(settings, py::none(), features, 1);
  return describe(
      without_gil([&] { return minimize_joint_huber(*source, epsilon, alpha, scale, request); }));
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
      // Padded rows of values, gradients and curvatures, from a row of z an output.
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
