// The requests and sums of passes over parts, which are pickled between the machines of a cluster.
#include "bindings/digests.hpp"
#include "bindings/gil.hpp"
#include "bindings/source.hpp"
#include "model/objectives/part_sums.hpp"

namespace fastfit {
namespace {

using WantedState =
    std::tuple<int, std::vector<Index>, double, Index, Index, double, Doubles, Doubles>;
using RequestState = std::tuple<std::string, FamilyName::Parameters, Index, double, Doubles,
                                Doubles, Doubles, WantedState>;

RequestState request_state(const PassRequest& request) {
  const auto& [extra, columns, least_curvature, outputs, imbalance, gradient, bent] =
      request.wanted;
  return {request.family.name,
          request.family.parameters,
          request.rows,
          request.y_shift,
          summary_rows(request.summary),
          to_array(request.ridge_variance),
          to_array(request.point),
          {static_cast<int>(extra), columns, least_curvature, outputs.begin, outputs.end, imbalance,
           to_array(gradient), to_array(bent)}};
}

PassRequest read_request(const RequestState& state) {
  const auto& [name, parameters, rows, y_shift, summary, ridge_variance, point, wanted] = state;
  const auto& [extra, columns, least_curvature, first_output, end_output, imbalance, gradient,
               bent] = wanted;
  const Index ones = summary.size() / 4 - 2;  // Parts have one target.
  return {{name, parameters},
          rows,
          y_shift,
          read_summary(summary, ones),
          copy_vector(ridge_variance),
          copy_vector(point),
          {static_cast<Extra>(extra),
           columns,
           least_curvature,
           {first_output, end_output},
           imbalance,
           copy_vector(gradient),
           copy_vector(bent)}};
}

template <class T>
using TypedArray = py::array_t<T, py::array::c_style | kAligned>;

template <class Container>
Container copy_values(const TypedArray<typename Container::value_type>& array) {
  return Container(array.data(), array.data() + array.size());
}

using GramState = std::tuple<TypedArray<std::int32_t>, Index, TypedArray<std::int64_t>,
                             TypedArray<std::int32_t>, Doubles, Doubles, TypedArray<double>>;

GramState gram_state(const SparseGram& gram) {
  const GramPattern& pattern = *gram.pattern;
  return {to_array(pattern.columns),   pattern.diagonal_from, to_array(pattern.starts),
          to_array(pattern.positions), to_array(gram.corner), to_array(gram.diagonal),
          to_array(gram.values)};
}

SparseGram read_gram(const GramState& state) {
  const auto& [columns, diagonal_from, starts, positions, corner, diagonal, values] = state;
  auto pattern = std::make_shared<GramPattern>();
  pattern->columns = copy_values<std::vector<std::int32_t>>(columns);
  pattern->corner = corner.shape(0);
  pattern->diagonal_from = diagonal_from;
  pattern->starts = copy_values<std::vector<std::int64_t>>(starts);
  pattern->positions = copy_values<Buffer<std::int32_t>>(positions);
  SparseGram gram(std::move(pattern), copy_matrix(corner));
  gram.diagonal = copy_vector(diagonal);
  gram.values = copy_values<Buffer<double>>(values);
  return gram;
}

using SumsState =
    std::tuple<Doubles, double, double, Doubles, std::vector<GramState>, Doubles, Doubles>;

SumsState sums_state(const PassSums& found) {
  std::vector<GramState> blocks;
  blocks.reserve(found.blocks.size());
  for (const SparseGram& block : found.blocks) blocks.push_back(gram_state(block));
  return {to_array(found.sums),
          found.extremes.worst_loss,
          found.extremes.least_curvature,
          to_array(found.root),
          blocks,
          to_array(found.bent),
          to_array(found.stopping_ridge)};
}

PassSums read_sums(const SumsState& state) {
  const auto& [sums, worst_loss, least_curvature, root, blocks, bent, stopping_ridge] = state;
  PassSums found{copy_vector(sums), {worst_loss, least_curvature}, copy_matrix(root), {},
                 copy_vector(bent), copy_vector(stopping_ridge)};
  for (const GramState& block : blocks) found.blocks.push_back(read_gram(block));
  return found;
}

}  // namespace

void bind_passes(py::module_& module) {
  py::class_<PassRequest>(module, "PassRequest").def(py::pickle(&request_state, &read_request));
  py::class_<PassSums>(module, "PassSums")
      .def(py::init())
      .def(py::pickle(&sums_state, &read_sums))
      .def("merged", [](PassSums sums, const PassSums& other) {
        run_without_gil([&] { sums.merge(other); });
        return sums;
      });
  module.def("sum_part", [](const BoundSource& part, double weight, const PassRequest& request) {
    return without_gil([&] { return sum_part(part->required_rows(), weight, request); });
  });
}

}  // namespace fastfit
