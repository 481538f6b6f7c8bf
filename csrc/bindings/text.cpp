// Checks of the text of files.
#include <pybind11/pybind11.h>

#include "bindings/arrow_texts.hpp"
#include "bindings/gil.hpp"
#include "bindings/views.hpp"
#include "runtime/partition.hpp"
#include "text/leading_zeros.hpp"
#include "text/quotes.hpp"

namespace fastfit {
namespace {

// Tells whether some text starts, after any sign, with a zero and another digit.
bool any_leading_zero(const py::object& column) {
  const ArrowTexts texts(column);
  const auto has_one = [](const Text& text) {
    if (text.size < 2) return false;
    const std::uint32_t at = (text.data[0] == '-') | (text.data[0] == '+');
    if (text.size < at + 2) return false;
    // With no branch, as half of a column's numbers may start with a zero.
    const bool is_digit = static_cast<unsigned char>(text.data[at + 1] - '0') < 10;
    return (static_cast<int>(text.data[at] == '0') & static_cast<int>(is_digit)) != 0;
  };
  const auto search = [&](Range chunk) {
    bool found = false;
    for_each_block(chunk, LevelTable::kBlock, [&](Range block) {
      Text own[LevelTable::kBlock];
      texts.read(block, own);
      for (Index i = 0; i < block.size(); ++i) found |= has_one(own[i]);
    });
    return Index{found};
  };
  if (texts.rows() == 0) return false;
  return without_gil([&] {
    return reduce_chunks(partition_by_cost(texts.rows(), 16), search,
                         [](Index& total, Index part) { total += part; }) > 0;
  });
}

template <bool (*check)(std::string_view, char)>
bool check_lines(const py::buffer& lines, char separator) {
  const py::buffer_info bytes = lines.request();
  if (bytes.ndim != 1 || bytes.itemsize != 1 || bytes.strides[0] != 1)
    throw py::value_error("the core expected adjacent bytes");
  const std::string_view text(static_cast<const char*>(bytes.ptr), bytes.size);
  return without_gil([&] { return check(text, separator); });
}

}  // namespace

void bind_text(py::module_& module) {
  module.def("any_leading_zero", any_leading_zero);
  module.def("are_quotes_delimiters", check_lines<are_quotes_delimiters>);
  module.def("any_field_leads_with_zero", check_lines<any_field_leads_with_zero>);
}

}  // namespace fastfit
