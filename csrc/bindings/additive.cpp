// Additive models. Python chooses their terms, and each object here keeps the arrays that it views.
#include "bindings/gil.hpp"
#include "bindings/views.hpp"
#include "solvers/additive/additive_fit.hpp"
#include "solvers/additive/pair_gains.hpp"

namespace fastfit::additive {
namespace {

struct BoundAxis {
  std::shared_ptr<const Axis> axis;
  Index rows;
  py::object viewed;
};

struct BoundRows {
  TermRows rows;
  py::tuple viewed;
};

struct BoundFit {
  std::unique_ptr<AdditiveFit> fit;
  py::object rows;
  py::list terms;
};

BoundAxis axis_of_levels(const py::object& factor) {
  Stack stack{static_cast<Index>(py::len(factor.attr("codes")))};
  add_factor(factor, stack);
  return {std::make_shared<const Axis>(stack.factors[0], stack.rows), stack.rows, factor};
}

BoundAxis axis_of_knots(const py::object& curve, const Doubles& places) {
  Stack stack{static_cast<Index>(py::len(curve.attr("positions")))};
  add_curve(curve, stack);
  const Vector own = copy_vector(places);
  const auto make = [&] { return std::make_shared<const Axis>(stack.curves[0], stack.rows, own); };
  return {without_gil(make), stack.rows, py::none()};
}

std::shared_ptr<const Axis> read_axis(const py::handle& given, Index rows) {
  if (given.is_none()) return nullptr;
  const auto& bound = given.cast<const BoundAxis&>();
  if (bound.rows != rows) throw py::value_error("the core was given an axis of other rows");
  return bound.axis;
}

// Each is (outer axis or None, inner axis, line, outer sign, inner sign).
std::vector<TermShape> read_terms(const py::list& terms, Index rows) {
  std::vector<TermShape> shapes;
  for (const py::handle term : terms) {
    const auto [outer, inner, line, outer_sign, inner_sign] =
        term.cast<std::tuple<py::object, py::object, Doubles, int, int>>();
    const Grid grid{read_axis(outer, rows), read_axis(inner, rows)};
    const bool has_curve = grid.inner && grid.inner->is_curve();
    if (!grid.inner || grid.size() > kMostStacked / kStrip || (grid.is_surface() && !has_curve) ||
        (line.size() > 0 && line.size() != grid.size()) || (outer_sign && !grid.is_surface()) ||
        (inner_sign && !has_curve)) {
      throw py::value_error("the core was given a term of the wrong shape");
    }
    shapes.push_back({grid, copy_vector(line), outer_sign, inner_sign});
  }
  return shapes;
}

BoundRows make_rows(const py::object& family, const py::array& y, const OptionalArray& weights,
                    const OptionalArray& offset) {
  const Column targets = view_column(y);
  return {TermRows(family.cast<const Family&>(), targets, view_weights(weights, targets.size),
                   view_weights(offset, targets.size)),
          py::make_tuple(family, y, weights, offset)};
}

py::tuple sum_terms(BoundRows& own, const py::list& terms, const Doubles& heights) {
  const Layout layout =
      layout_of(read_terms(terms, own.rows.count()), own.rows.family().traits.outputs);
  if (heights.size() != layout.size) throw py::value_error("the heights do not match the terms");
  const Vector point = copy_vector(heights);
  const WholeSums sums = without_gil([&] { return whole_sums(own.rows, layout, point); });
  return py::make_tuple(sums.loss, to_array(sums.gradient), to_array(sums.diagonal));
}

BoundFit make_fit(const py::object& rows, const Doubles& intercepts, bool has_dispersion) {
  TermRows& own = rows.cast<BoundRows&>().rows;
  if (intercepts.size() != own.family().traits.outputs)
    throw py::value_error("the core expected an intercept for each output");
  const Vector start = copy_vector(intercepts);
  return {without_gil([&] { return std::make_unique<AdditiveFit>(own, start, has_dispersion); }),
          rows, py::list()};
}

Index settle(BoundFit& own, const py::object& pass, double scale) {
  const WholePass whole = [&](const Vector& heights) {
    WholeSums sums{};
    run_with_gil([&] {
      const auto [loss, gradient, diagonal] =
          pass(to_array(heights)).cast<std::tuple<double, Doubles, Doubles>>();
      if (gradient.size() != std::ssize(heights) || diagonal.size() != gradient.size())
        throw py::value_error("a pass gave sums of the wrong shape");
      sums = {loss, copy_vector(gradient), copy_vector(diagonal)};
    });
    return sums;
  };
  const bool has_pass = !pass.is_none();
  return without_gil([&] { return own.fit->settle(has_pass ? whole : WholePass(), scale); });
}

py::array_t<double> gains_of_pairs(const BoundFit& own, const py::list& given, bool are_counts) {
  const TermRows& rows = own.fit->rows();
  std::vector<std::shared_ptr<const Axis>> axes;
  for (const py::handle axis : given) {
    axes.push_back(read_axis(axis, rows.count()));
    if (!axes.back()) throw py::value_error("the core expected axes");
  }
  return to_array(without_gil(
      [&] { return pair_gains(axes, own.fit->gradients(), rows.weights(), are_counts); }));
}

std::vector<std::vector<double>> strengths_of(const BoundFit& own) {
  std::vector<std::vector<double>> values;
  for (const Prior& prior : std::span(own.fit->priors()).subspan(1)) {
    values.emplace_back();
    for (const Strength& strength : prior.strengths) values.back().push_back(strength.value);
  }
  return values;
}

}  // namespace

void bind_additive(py::module_& module) {
  py::class_<BoundAxis>(module, "Axis")
      .def_static("of_levels", axis_of_levels)
      .def_static("of_knots", axis_of_knots);
  py::class_<BoundRows>(module, "TermRows").def(py::init(&make_rows)).def("sum_terms", sum_terms);
  py::class_<BoundFit>(module, "AdditiveFit")
      .def(py::init(&make_fit))
      .def("set_terms",
           [](BoundFit& own, const py::list& terms) {
             auto shapes = read_terms(terms, own.fit->rows().count());
             own.terms = py::list(py::tuple(terms));
             run_without_gil([&] { own.fit->set_terms(std::move(shapes)); });
           })
      .def("choose_strengths",
           [](BoundFit& own, double tolerance, Index most_steps, double pooling, bool is_exact) {
             return without_gil([&] {
               return own.fit->choose_strengths({tolerance, most_steps, pooling, is_exact});
             });
           })
      .def("settle", settle)
      .def("pair_gains", gains_of_pairs)
      .def("error_roots",
           [](BoundFit& own, Index draws) {
             return to_array(without_gil([&] { return own.fit->error_roots(draws); }));
           })
      .def(
          "expected_loss",
          [](const BoundFit& own) { return without_gil([&] { return own.fit->expected_loss(); }); })
      .def("heights", [](const BoundFit& own) { return to_array(own.fit->heights()); })
      .def("strengths", strengths_of)
      .def("degrees_of_freedom",
           [](const BoundFit& own) { return to_array(own.fit->degrees_of_freedom()); })
      .def_property_readonly("dispersion",
                             [](const BoundFit& own) { return own.fit->dispersion(); })
      .def_property_readonly("size", [](const BoundFit& own) { return own.fit->layout().size; })
      .def_property_readonly("dense_size",
                             [](const BoundFit& own) { return own.fit->dense_size(); });
}

}  // namespace fastfit::additive
