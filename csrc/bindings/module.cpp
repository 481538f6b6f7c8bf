#include <pybind11/pybind11.h>

namespace fastfit {

void bind_runtime(pybind11::module_& module);
void bind_families(pybind11::module_& module);
void bind_source(pybind11::module_& module);
void bind_passes(pybind11::module_& module);
void bind_inference(pybind11::module_& module);
void bind_records(pybind11::module_& module);
void bind_models(pybind11::module_& module);
void bind_solvers(pybind11::module_& module);
void bind_digests(pybind11::module_& module);
void bind_metrics(pybind11::module_& module);
void bind_contributions(pybind11::module_& module);
void bind_ranking(pybind11::module_& module);
void bind_codes(pybind11::module_& module);
void bind_curves(pybind11::module_& module);
namespace additive {
void bind_additive(pybind11::module_& module);
}
void bind_many_codings(pybind11::module_& module);
void bind_level_texts(pybind11::module_& module);
void bind_text(pybind11::module_& module);
void bind_many_fits(pybind11::module_& module);
void bind_many_metrics(pybind11::module_& module);

}  // namespace fastfit

PYBIND11_MODULE(_fastfit_core, module) {
  module.doc() = "fastfit's compiled core. Private: arguments are validated in Python.";
  fastfit::bind_runtime(module);
  fastfit::bind_families(module);
  fastfit::bind_source(module);
  fastfit::bind_passes(module);
  fastfit::bind_inference(module);
  fastfit::bind_records(module);
  fastfit::bind_models(module);
  fastfit::bind_solvers(module);
  fastfit::bind_digests(module);
  fastfit::bind_metrics(module);
  fastfit::bind_contributions(module);
  fastfit::bind_ranking(module);
  fastfit::bind_codes(module);
  fastfit::bind_curves(module);
  fastfit::additive::bind_additive(module);
  fastfit::bind_many_codings(module);
  fastfit::bind_level_texts(module);
  fastfit::bind_text(module);
  fastfit::bind_many_fits(module);
  fastfit::bind_many_metrics(module);
}
