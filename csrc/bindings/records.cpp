#include "bindings/records.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "design/stacked_design.hpp"
#include "runtime/errors.hpp"

namespace fastfit {
namespace {

// A column of the table.
struct Field {
  py::object key;
  std::optional<py::dict> positions;  // Of its levels, by their text. A number has none.
  Index last_level = 0;               // The pool of all later positions.
  double missing = NAN;               // The number or position of a missing cell, if it has one.
};

// The product of some numbers, in the column that some levels choose.
struct RecordTerm {
  Index first;
  std::vector<Index> numbers;  // These two are positions among the fields.
  std::vector<Index> levels;
  Index dropped;  // Of one category's leading levels, which have no column.
  // Of two categories: the pairs that the fit saw, ascending, and their columns or −1.
  std::vector<std::int64_t> pairs;
  std::vector<std::int32_t> pair_columns;
};

bool is_missing(PyObject* cell) {
  return cell == Py_None || (PyFloat_Check(cell) && std::isnan(PyFloat_AS_DOUBLE(cell)));
}

class RecordReader {
 public:
  explicit RecordReader(Index features)
      : features_(features),
        numpy_integer_(py::module_::import("numpy").attr("integer")),
        numpy_floating_(py::module_::import("numpy").attr("floating")) {}

  void add_field(py::object key, std::optional<py::dict> positions, Index last_level,
                 double missing) {
    fields_.push_back({std::move(key), std::move(positions), last_level, missing});
  }

  void add_term(Index first, std::vector<Index> numbers, std::vector<Index> levels, Index dropped,
                const py::array& pairs, const py::array& pair_columns) {
    const auto keys = view_span<std::int64_t>(pairs);
    const auto columns = view_span<std::int32_t>(pair_columns);
    terms_.push_back({first,
                      std::move(numbers),
                      std::move(levels),
                      dropped,
                      {keys.begin(), keys.end()},
                      {columns.begin(), columns.end()}});
  }

  Scoring read(const py::list& records, const Doubles& coef, const Doubles& intercept) const {
    Vector intercepts = copy_intercepts(coef, intercept, features_);
    const auto rows = static_cast<Index>(records.size());
    const Index terms = std::ssize(terms_);
    std::vector<double> values(rows * terms + fields_.size());  // By term, and then by row.
    const std::span<double> cells(&values[rows * terms], fields_.size());
    Stack stack = stack_of(values.data(), rows);
    Matrix used(stack.cols, std::ssize(intercepts));
    for (Index row = 0; row < rows; ++row) {
      if (!read_cells(py::object(records[row]).ptr(), cells)) throw NonFinite();
      for (Index t = 0, first = 0; t < terms; ++t) {
        const RecordTerm& term = terms_[t];
        const std::optional<Index> column = column_of(term, cells);
        double value = 1;
        for (const Index number : term.numbers) value *= cells[number];
        if (!column || *column >= features_ || !std::isfinite(value)) throw NonFinite();
        values[t * rows + row] = value;
        const Index place = first + (term.levels.empty() ? 0 : row);
        for (Index k = 0; *column >= 0 && k < used.cols(); ++k)
          used(place, k) = coef.data()[k * features_ + *column];
        first += term.levels.empty() ? 1 : rows;
      }
      if (row % 4096 == 4095 && PyErr_CheckSignals() != 0) throw py::error_already_set();
    }
    return {
        design_of(std::move(stack)), {std::move(used), std::move(intercepts)}, std::move(values)};
  }

 private:
  // A category gets a level for each row.
  Stack stack_of(const double* values, Index rows) const {
    Stack stack{rows};
    Buffer<std::int32_t>& codes = stack.owned_codes.emplace_back(rows);
    std::iota(codes.begin(), codes.end(), 0);
    stack.numbers.reserve(terms_.size());
    stack.factors.reserve(terms_.size());
    for (const RecordTerm& term : terms_) {
      if (term.levels.empty()) {
        stack.add({{reinterpret_cast<const char*>(values), sizeof(double), Type::f64}, rows});
      } else {
        stack.add(codes.data(), term.numbers.empty() ? nullptr : values, rows);
      }
      values += rows;
    }
    return stack;
  }

  // Each is a number, or a level's position.
  bool read_cells(PyObject* record, std::span<double> cells) const {
    if (!PyDict_CheckExact(record)) return false;
    for (Index j = 0; j < std::ssize(fields_); ++j) {
      const Field& field = fields_[j];
      const auto cell = py::reinterpret_borrow<py::object>(PyDict_GetItem(record, field.key.ptr()));
      if (!cell) return false;
      cells[j] = is_missing(cell.ptr()) ? field.missing
                 : field.positions ? level_of(cell.ptr(), field.positions->ptr(), field.last_level)
                                   : number_of(cell.ptr());
      if (!std::isfinite(cells[j])) return false;
    }
    return true;
  }

  static bool is_a(PyObject* cell, const py::object& type) {
    return PyObject_TypeCheck(cell, reinterpret_cast<PyTypeObject*>(type.ptr()));
  }

  // These two give NaN for a cell that is not plain.
  double number_of(PyObject* cell) const {
    if (PyFloat_Check(cell)) return PyFloat_AS_DOUBLE(cell);
    if (!PyLong_Check(cell) && !is_a(cell, numpy_integer_) && !is_a(cell, numpy_floating_))
      return NAN;
    const double number = PyFloat_AsDouble(cell);
    if (PyErr_Occurred() == nullptr) return number;
    PyErr_Clear();
    return NAN;
  }

  double level_of(PyObject* cell, PyObject* positions, Index last_level) const {
    auto text = py::reinterpret_borrow<py::object>(cell);
    if (PyBool_Check(cell)) {
      text = py::str(cell == Py_True ? "true" : "false");
    } else if (PyLong_CheckExact(cell) || is_a(cell, numpy_integer_)) {
      text = py::str(text);
    } else if (!PyUnicode_CheckExact(cell)) {
      return NAN;
    }
    PyObject* position = PyDict_GetItem(positions, text.ptr());
    return position ? static_cast<double>(std::min<Index>(PyLong_AsSsize_t(position), last_level))
                    : NAN;
  }

  // Nothing for a pair of levels that the fit did not see.
  static std::optional<Index> column_of(const RecordTerm& term, std::span<const double> cells) {
    if (term.levels.empty()) return term.first;
    Index place = static_cast<Index>(cells[term.levels[0]]) - term.dropped;
    if (term.levels.size() == 2) {
      const std::int64_t pair = place << 32 | static_cast<Index>(cells[term.levels[1]]);
      const auto at = std::ranges::lower_bound(term.pairs, pair);
      if (at == term.pairs.end() || *at != pair) return std::nullopt;
      place = term.pair_columns[at - term.pairs.begin()];
    }
    return place < 0 ? -1 : term.first + place;
  }

  Index features_;
  py::object numpy_integer_;
  py::object numpy_floating_;
  std::vector<Field> fields_;
  std::vector<RecordTerm> terms_;
};

}  // namespace

Scoring scoring_of_records(const py::handle& reader, const py::handle& records, const Doubles& coef,
                           const Doubles& intercept) {
  if (!PyList_CheckExact(records.ptr()) || PyList_GET_SIZE(records.ptr()) == 0)
    throw py::type_error("the core expected a list of records");
  return reader.cast<const RecordReader&>().read(py::reinterpret_borrow<py::list>(records), coef,
                                                 intercept);
}

void bind_records(py::module_& module) {
  py::class_<RecordReader>(module, "RecordReader")
      .def(py::init<Index>())
      .def("add_field", &RecordReader::add_field)
      .def("add_term", &RecordReader::add_term);
}

}  // namespace fastfit
