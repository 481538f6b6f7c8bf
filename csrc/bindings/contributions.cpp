#include "model/prediction/contributions.hpp"

#include "bindings/gil.hpp"
#include "bindings/views.hpp"
#include "design/columns/factor.hpp"

namespace fastfit {
namespace {

// `term` is a fastfit._model.shares.Share.
ContributionTerm view_term(const py::handle& term, const ContributionInput& input) {
  const auto [codes, values, first, size, reference_code, reference_value, column, share] =
      term.cast<std::tuple<OptionalArray, OptionalArray, Index, Index, std::int32_t, double, Index,
                           double>>();
  const auto levels = codes ? view_span<std::int32_t>(*codes) : std::span<const std::int32_t>();
  if (first < 0 || size < 1 || first + size > input.features || reference_code >= size ||
      column < 0 || column >= input.columns ||
      (codes ? std::ssize(levels) != input.rows : !values)) {
    throw py::value_error("the core was given a term of the wrong shape");
  }
  if (codes) check_codes(levels, size);
  const auto numbers = values ? std::optional(view_column(*values, input.rows)) : std::nullopt;
  return {levels.data(), numbers, first, size, reference_code, reference_value, column, share};
}

ContributionInput view_terms(const py::list& terms, Index rows, Index columns,
                             const Doubles& coef) {
  if (coef.ndim() != 2 || coef.size() == 0 || rows < 1 || columns < 1) {
    throw py::value_error("the core was given no coefficients, rows or columns");
  }
  ContributionInput input{{}, rows, columns, coef.data(), coef.shape(0), coef.shape(1)};
  for (const py::handle term : terms) input.terms.push_back(view_term(term, input));
  return input;
}

}  // namespace

void bind_contributions(py::module_& module) {
  module.def("contributions",
             [](const py::list& terms, Index rows, Index columns, const Doubles& coef) {
               const ContributionInput input = view_terms(terms, rows, columns, coef);
               auto values = adopt(without_gil([&] { return sum_contributions(input); }));
               return values.reshape({rows, columns, input.outputs});
             });
  module.def(
      "strongest_contributions", [](const py::list& terms, Index columns, const Doubles& coef,
                                    const py::array& row_outputs, Index count, int sign) {
        const auto outputs = view_span<std::int32_t>(row_outputs);
        const ContributionInput input = view_terms(terms, std::ssize(outputs), columns, coef);
        const auto is_output = [&](std::int32_t k) { return k >= 0 && k < input.outputs; };
        if (count < 1 || count > columns || !std::ranges::all_of(outputs, is_output)) {
          throw py::value_error("the count or an output is out of range");
        }
        Strongest found =
            without_gil([&] { return find_strongest(input, outputs.data(), count, sign); });
        return py::make_tuple(adopt(std::move(found.columns)).reshape({count, input.rows}),
                              adopt(std::move(found.values)).reshape({count, input.rows}));
      });
}

}  // namespace fastfit
