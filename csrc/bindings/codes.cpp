// From columns of text or objects to codes, and the passes over those codes.
#include <algorithm>
#include <charconv>
#include <cstring>
#include <limits>
#include <numeric>

#include "bindings/arrow_texts.hpp"
#include "bindings/gil.hpp"
#include "bindings/views.hpp"
#include "metrics/labels/labels.hpp"

namespace fastfit {
namespace {

using Codes = py::array_t<std::int32_t>;

// A plain string stands for its characters, and any other object for its address.
Text text_of_object(const char* slot) {
  PyObject* item = nullptr;
  std::memcpy(static_cast<void*>(&item), slot, sizeof(PyObject*));
  if (item && PyUnicode_CheckExact(item) && PyUnicode_IS_COMPACT(item) &&
      PyUnicode_GET_LENGTH(item) < std::numeric_limits<std::int32_t>::max() / 4) {
    const auto width = static_cast<std::int32_t>(PyUnicode_KIND(item));
    return {static_cast<const char*>(PyUnicode_DATA(item)),
            static_cast<std::uint32_t>(PyUnicode_GET_LENGTH(item) * width), width};
  }
  return {slot, sizeof(PyObject*), 0};
}

// Joins the objects that Python finds equal, and returns the first row of each that remains.
std::vector<Index> join_equal_objects(const py::array& array, const std::vector<Index>& rows,
                                      Codes& codes) {
  const py::dict code_of;
  std::vector<Index> kept;
  std::vector<std::int32_t> joined;
  for (const Index row : rows) {
    PyObject* item = nullptr;
    std::memcpy(static_cast<void*>(&item), array.data(row), sizeof(PyObject*));
    PyObject* known =
        PyDict_SetDefault(code_of.ptr(), item ? item : Py_None, py::int_(kept.size()).ptr());
    if (known == nullptr || PyErr_CheckSignals() != 0) throw py::error_already_set();
    joined.push_back(static_cast<std::int32_t>(PyLong_AsSsize_t(known)));
    if (joined.back() == std::ssize(kept)) kept.push_back(row);
  }
  if (kept.size() < rows.size()) {
    for (std::int32_t& code : std::span(codes.mutable_data(), codes.size())) code = joined[code];
  }
  return kept;
}

// Labels that were taken from a list of classes are a few objects, whose addresses are three times
// quicker to number than their characters. Returns the first row of each, or none if there are
// many.
std::vector<Index> number_few_objects(const py::array& array, Codes& codes) {
  constexpr Index kFew = 64;
  constexpr Type kAddress = sizeof(PyObject*) == 8 ? Type::u64 : Type::u32;
  const Column addresses{{static_cast<const char*>(array.data()), array.strides(0), kAddress},
                         array.shape(0)};
  std::vector<Index> rows = distinct_rows(addresses, kFew);
  if (std::ssize(rows) > kFew) return {};
  std::ranges::sort(rows);
  std::vector<Index> numbers(rows.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  write_codes(CodedLabels(addresses, rows, numbers), codes.mutable_data());
  return join_equal_objects(array, rows, codes);
}

// Numbers the values of a 1-D array of fixed-width text or of objects, in order of appearance.
// Returns the numbers, and the first row of each.
py::tuple number_values(const py::array& array) {
  const auto* data = static_cast<const char*>(array.data());
  const Index count = array.shape(0);
  const Index stride = array.strides(0);
  const auto width = static_cast<std::uint32_t>(array.itemsize());
  const bool of_objects = array.dtype().kind() == 'O';
  const auto read = [&](Range rows, Text* out) {
    for (Index row = rows.begin; row < rows.end; ++row)
      *out++ = of_objects ? text_of_object(data + row * stride) : Text{data + row * stride, width};
  };
  Codes codes(count);
  if (of_objects && count > 0) {
    if (const std::vector<Index> rows = number_few_objects(array, codes); !rows.empty())
      return py::make_tuple(codes, to_array(rows));
  }
  const auto number = [&, out = codes.mutable_data()] { return number_texts(count, read, out); };
  // Holding the GIL keeps other threads from replacing the objects.
  const std::vector<FirstText> firsts = of_objects ? number() : without_gil(number);
  std::vector<Index> rows(firsts.size());
  std::ranges::transform(firsts, rows.begin(), &FirstText::row);
  if (of_objects &&
      std::ranges::any_of(firsts, [](const FirstText& first) { return first.text.kind == 0; }))
    rows = join_equal_objects(array, rows, codes);
  return py::make_tuple(codes, to_array(rows));
}

// The same for Arrow's text, with −1 for a null. Returns the numbers and the distinct texts.
py::tuple number_arrow_texts(const py::object& column) {
  const ArrowTexts texts(column);
  Codes codes(texts.rows());
  const std::vector<FirstText> firsts = without_gil([&, out = codes.mutable_data()] {
    return number_texts(texts.rows(), std::bind_front(&ArrowTexts::read, &texts), out);
  });
  py::list distinct(firsts.size());
  for (std::size_t k = 0; k < firsts.size(); ++k)
    distinct[k] = py::str(firsts[k].text.size ? firsts[k].text.data : "", firsts[k].text.size);
  return py::make_tuple(codes, distinct);
}

std::unique_ptr<LevelTable> table_of_levels(const py::object& column) {
  const ArrowTexts texts(column);
  return without_gil([&] {
    return std::make_unique<LevelTable>(texts.rows(), std::bind_front(&ArrowTexts::read, &texts));
  });
}

Codes find_texts(const LevelTable& table, const py::object& column, std::int32_t for_null) {
  const ArrowTexts texts(column);
  Codes positions(texts.rows());
  run_without_gil([&, out = positions.mutable_data()] { texts.find_in(table, for_null, out); });
  return positions;
}

// Finds each integer by its digits.
Codes find_integers(const LevelTable& table, const py::array& array) {
  const auto values = view_span<std::int64_t>(array);
  const auto read = [&](Range rows, Text* out) {
    constexpr Index kMostDigits = 20;
    thread_local char digits[LevelTable::kBlock][kMostDigits];
    for (Index i = 0; i < rows.size(); ++i) {
      const char* end =
          std::to_chars(digits[i], digits[i] + kMostDigits, values[rows.begin + i]).ptr;
      out[i] = {digits[i], static_cast<std::uint32_t>(end - digits[i])};
    }
  };
  Codes positions(std::ssize(values));
  run_without_gil(
      [&, out = positions.mutable_data()] { table.find(std::ssize(values), read, out); });
  return positions;
}

// Calls visit(row, place) for a chunk's codes of any integer type. −1 is the last of `size` places.
template <class Visit>
void for_each_code(const Column& codes, Index size, Range chunk, const Visit& visit) {
  const auto visit_as = [&]<class Code>(Code code) {
    for (Index row = chunk.begin; row < chunk.end; ++row) {
      std::memcpy(&code, codes.from(row).data, sizeof code);
      const Index place = code + (code < 0 ? size : 0);
      if (place < 0 || place >= size)
        throw std::invalid_argument("a column has a code that is no level");
      visit(row, place);
    }
  };
  switch (codes.values.type) {
    case Type::i8:
      return visit_as(std::int8_t{});
    case Type::i16:
      return visit_as(std::int16_t{});
    case Type::i32:
      return visit_as(std::int32_t{});
    case Type::i64:
      return visit_as(std::int64_t{});
    default:
      throw std::invalid_argument("codes must be signed integers");
  }
}

py::array_t<Index> count_codes(const py::array& array, Index size) {
  if (array.size() == 0) return to_array(std::vector<Index>(size));
  const Column codes = view_column(array);
  Partition chunks = partition_by_cost(codes.size, 2);
  chunks.chunk_size = std::max(chunks.chunk_size, 2 * size);
  const auto count = [&](Range chunk) {
    std::vector<Index> counts(size);
    for_each_code(codes, size, chunk, [&](Index, Index place) { ++counts[place]; });
    return counts;
  };
  return to_array(without_gil([&] {
    return reduce_chunks(chunks, count,
                         [](std::vector<Index>& total, const std::vector<Index>& part) {
                           std::ranges::transform(total, part, total.begin(), std::plus());
                         });
  }));
}

// out = table[codes]. The codes may be `out` itself.
void map_codes(const py::array& array, const py::array& table, py::array& out) {
  if (array.size() == 0) return;
  const auto by_code = view_span<std::int32_t>(table);
  const Column codes = view_column(array, std::ssize(view_span<std::int32_t>(out)));
  run_without_gil([&, mapped = static_cast<std::int32_t*>(out.mutable_data())] {
    for_each_chunk(partition_by_cost(codes.size, 2), [&](Range chunk) {
      for_each_code(codes, std::ssize(by_code), chunk,
                    [&](Index row, Index place) { mapped[row] = by_code[place]; });
    });
  });
}

}  // namespace

void bind_codes(py::module_& module) {
  module.def("number_values", number_values);
  module.def("number_arrow_texts", number_arrow_texts);
  py::class_<LevelTable>(module, "LevelTable")
      .def(py::init(&table_of_levels))
      .def("find_texts", find_texts)
      .def("find_integers", find_integers);
  module.def("count_codes", count_codes);
  module.def("map_codes", map_codes);
}

}  // namespace fastfit
