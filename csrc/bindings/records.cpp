#include "bindings/records.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "design/columns/curve.hpp"
#include "runtime/errors.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

// A column of the table, or a function of one.
struct Field {
  py::object key;
  std::optional<py::dict> positions;  // Of its levels, by their text. A number has none.
  Index last_level = 0;               // The pool of all later positions.
  double missing = NAN;               // The number or position of a missing cell, if it has one.
  py::object function;                // None, or what maps an array of its numbers to values.
};

// The product of some numbers, in the column that some levels choose. One number with several
// columns is a curve's position.
struct RecordTerm {
  Index first;
  Index size;
  std::vector<Index> numbers;  // These two are positions among the fields.
  std::vector<Index> levels;
  Index dropped;  // Of one category's leading levels, which have no column.
  // Of several categories: the keys of the cells that the fit saw, ascending, and their columns or
  // −1. A key has a digit for each category.
  std::vector<std::int64_t> cells;
  std::vector<std::int32_t> cell_columns;
  std::vector<double> origins;  // For each number, what is first subtracted from it.
};

bool is_missing(PyObject* cell) {
  return cell == Py_None || (PyFloat_Check(cell) && std::isnan(PyFloat_AS_DOUBLE(cell)));
}

class RecordReader {
 public:
  explicit RecordReader(Index features)
      : features_(features),
        numpy_integer_(py::module_::import("numpy").attr("integer")),
        numpy_floating_(py::module_::import("numpy").attr("floating")),
        numpy_timedelta_(py::module_::import("numpy").attr("timedelta64")) {}

  void add_field(py::object key, std::optional<py::dict> positions, Index last_level,
                 double missing, py::object function) {
    fields_.push_back(
        {std::move(key), std::move(positions), last_level, missing, std::move(function)});
  }

  void add_term(Index first, Index size, std::vector<Index> numbers, std::vector<Index> levels,
                Index dropped, const py::array& cells, const py::array& cell_columns,
                std::vector<double> origins) {
    const auto keys = view_span<std::int64_t>(cells);
    const auto columns = view_span<std::int32_t>(cell_columns);
    auto& terms = !levels.empty() ? level_terms_ : size > 1 ? curves_ : number_terms_;
    terms.push_back({first,
                     size,
                     std::move(numbers),
                     std::move(levels),
                     dropped,
                     {keys.begin(), keys.end()},
                     {columns.begin(), columns.end()},
                     std::move(origins)});
  }

  // The sums run in the order of a frame's: the numbers, the levels, and then the curves.
  RecordScores score(const py::list& records, const Doubles& coef, const Doubles& intercept,
                     Index implied) const {
    const Index outputs = count_outputs(coef, intercept, features_);
    const auto rows = static_cast<Index>(records.size());
    Matrix z(padded(rows), implied + outputs);
    const Index width = std::ssize(fields_);
    const Index step = kBlockCells / width + 1;
    std::vector<double> cells(std::min(rows, step) * width);
    const auto row_of = [&](Index i) { return std::span(cells).subspan(i * width, width); };
    for_each_block({0, rows}, step, [&](Range block) {
      for (Index i = 0; i < block.size(); ++i) {
        if (!read_cells(py::object(records[block.begin + i]).ptr(), row_of(i))) throw NonFinite();
      }
      apply_functions(cells.data(), block.size());
      for (Index i = 0; i < block.size(); ++i) {
        for (Index k = 0; k < outputs; ++k) {
          z(block.begin + i, implied + k) =
              score_of(row_of(i), coef.data() + k * features_,
                       intercept.data()[intercept.size() > 1 ? k : 0]);
        }
      }
      if (block.end < rows && PyErr_CheckSignals() != 0) throw py::error_already_set();
    });
    return {rows, std::move(z)};
  }

 private:
  static constexpr Index kBlockCells = 1 << 15;  // They stay in cache, and share a function's call.

  double score_of(std::span<const double> cells, const double* coef, double intercept) const {
    double total = intercept;
    for (const RecordTerm& term : number_terms_)
      total = std::fma(value_of(term, cells), coef[term.first], total);
    for (const RecordTerm& term : level_terms_) {
      const Index column = column_of(term, cells);
      total += column < 0 ? 0 : coef[column] * value_of(term, cells);
    }
    for (const RecordTerm& term : curves_) {
      const double position = cells[term.numbers[0]];
      const double* rises = coef + term.first;
      const Index code = segment_of(position, term.size);
      total += std::accumulate(rises, rises + code, 0.0);
      total += rises[code] * (position - static_cast<double>(code));
    }
    if (!std::isfinite(total)) throw NonFinite();
    return total;
  }

  // A function stays in Python, so that any has the same bits here as in a frame.
  void apply_functions(double* cells, Index rows) const {
    const Index width = std::ssize(fields_);
    for (Index j = 0; j < width; ++j) {
      if (fields_[j].function.is_none()) continue;
      py::array_t<double> numbers(rows);
      for (Index i = 0; i < rows; ++i) numbers.mutable_data()[i] = cells[i * width + j];
      const Doubles features(fields_[j].function(numbers));
      if (features.size() != rows) throw NonFinite();
      for (Index i = 0; i < rows; ++i) {
        if (!std::isfinite(features.data()[i])) throw NonFinite();
        cells[i * width + j] = features.data()[i];
      }
    }
  }

  // Each is a number, or a level's position.
  bool read_cells(PyObject* record, std::span<double> cells) const {
    if (!PyDict_CheckExact(record)) return false;
    for (Index j = 0; j < std::ssize(fields_); ++j) {
      const Field& field = fields_[j];
      const auto cell = py::reinterpret_borrow<py::object>(PyDict_GetItem(record, field.key.ptr()));
      if (!cell) return false;
      const bool is_gap = is_missing(cell.ptr());
      cells[j] = is_gap            ? field.missing
                 : field.positions ? level_of(cell.ptr(), field.positions->ptr(), field.last_level)
                                   : number_of(cell.ptr());
      if (is_gap ? std::isnan(cells[j]) : !std::isfinite(cells[j])) return false;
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
    if (is_a(cell, numpy_timedelta_)) return NAN;  // NumPy makes it an integer, of its own unit.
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

  static double value_of(const RecordTerm& term, std::span<const double> cells) {
    double value = 1;
    for (Index j = 0; j < std::ssize(term.numbers); ++j)
      value *= cells[term.numbers[j]] - term.origins[j];
    return value;
  }

  // −1 for none. A cell that the fit did not see is not plain.
  Index column_of(const RecordTerm& term, std::span<const double> cells) const {
    Index place = 0;
    for (const Index field : term.levels) {
      if (cells[field] < 0) return -1;
      place = place * (fields_[field].last_level + 1) + static_cast<Index>(cells[field]);
    }
    place -= term.dropped;
    if (term.levels.size() > 1) {
      const auto at = std::ranges::lower_bound(term.cells, place);
      if (at == term.cells.end() || *at != place) throw NonFinite();
      place = term.cell_columns[at - term.cells.begin()];
    }
    return place < 0 ? -1 : term.first + place;
  }

  Index features_;
  py::object numpy_integer_;
  py::object numpy_floating_;
  py::object numpy_timedelta_;
  std::vector<Field> fields_;
  std::vector<RecordTerm> number_terms_;
  std::vector<RecordTerm> level_terms_;
  std::vector<RecordTerm> curves_;
};

}  // namespace

bool is_records(const py::object& x) {
  return PyTuple_CheckExact(x.ptr()) && PyTuple_GET_SIZE(x.ptr()) == 2 &&
         PyList_CheckExact(PyTuple_GET_ITEM(x.ptr(), 1));
}

RecordScores score_records(const py::object& x, const Doubles& coef, const Doubles& intercept,
                           Index implied_scores) {
  const auto& reader = py::handle(PyTuple_GET_ITEM(x.ptr(), 0)).cast<const RecordReader&>();
  const auto records = py::reinterpret_borrow<py::list>(PyTuple_GET_ITEM(x.ptr(), 1));
  return reader.score(records, coef, intercept, implied_scores);
}

void bind_records(py::module_& module) {
  py::class_<RecordReader>(module, "RecordReader")
      .def(py::init<Index>())
      .def("add_field", &RecordReader::add_field)
      .def("add_term", &RecordReader::add_term);
}

}  // namespace fastfit
