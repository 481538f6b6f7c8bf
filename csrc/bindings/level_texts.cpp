// Makes, orders and finds Python's lists of levels, of which a column may have millions. A level is
// a string, or None for the missing cells. The GIL is held throughout, and keeps them in place.
#include <algorithm>
#include <charconv>
#include <cstring>
#include <functional>

#include "bindings/views.hpp"
#include "metrics/labels/level_table.hpp"

namespace fastfit {
namespace {

std::span<PyObject* const> items_of(const py::list& levels) {
  const std::span<PyObject* const> items(PySequence_Fast_ITEMS(levels.ptr()), levels.size());
  const auto is_level = [](PyObject* item) { return item == Py_None || PyUnicode_Check(item); };
  if (!std::ranges::all_of(items, is_level)) throw py::type_error("the core expected texts");
  return items;
}

py::list spell_integers(const py::array& array) {
  const auto values = view_span<std::int64_t>(array);
  py::list texts(values.size());
  for (Index k = 0; k < std::ssize(values); ++k) {
    char digits[20];
    const Index size = std::to_chars(digits, std::end(digits), values[k]).ptr - digits;
    PyObject* text = PyUnicode_New(size, 127);
    if (text == nullptr) throw py::error_already_set();
    std::memcpy(PyUnicode_DATA(text), digits, size);
    PyList_SET_ITEM(texts.ptr(), k, text);
  }
  return texts;
}

// How many characters all the texts begin with, as ids such as "customer 0012" do.
Index shared_prefix(std::span<PyObject* const> levels) {
  PyObject* first = nullptr;
  Index shared = 0;
  for (PyObject* text : levels) {
    if (text == Py_None) continue;
    if (first == nullptr) {
      first = text;
      shared = PyUnicode_GET_LENGTH(text);
    }
    const Index most = std::min<Index>(shared, PyUnicode_GET_LENGTH(text));
    shared = 0;
    while (shared < most && PyUnicode_READ_CHAR(text, shared) == PyUnicode_READ_CHAR(first, shared))
      ++shared;
  }
  return shared;
}

// Eight characters as a byte each, so that texts whose keys differ are in their keys' order. A
// character that no byte holds ends the key.
std::uint64_t sort_key(PyObject* text, Index begin) {
  std::uint64_t key = 0;
  const Index size = text == Py_None ? 0 : std::min<Index>(PyUnicode_GET_LENGTH(text) - begin, 8);
  for (Index i = 0; i < size; ++i) {
    const std::uint64_t byte = std::min<Py_UCS4>(PyUnicode_READ_CHAR(text, begin + i), 255);
    key |= byte << (56 - 8 * i);
    if (byte == 255) break;
  }
  return key;
}

// The order of distinct levels by falling count. Ties go by their text, with None first.
py::array_t<Index> commonest_first(const py::list& list, const Doubles& counts) {
  struct Entry {
    double count;
    std::uint64_t key;
    Index position;
  };
  const auto levels = items_of(list);
  if (counts.size() != std::ssize(levels)) throw py::value_error("the core expected a count each");
  const Index shared = shared_prefix(levels);
  std::vector<Entry> entries(levels.size());
  for (Index k = 0; k < std::ssize(levels); ++k)
    entries[k] = {counts.data()[k], sort_key(levels[k], shared), k};
  std::ranges::sort(entries, [&](const Entry& one, const Entry& other) {
    if (one.count != other.count) return one.count > other.count;
    if (one.key != other.key) return one.key < other.key;
    PyObject* ours = levels[one.position];
    PyObject* theirs = levels[other.position];
    return theirs != Py_None && (ours == Py_None || PyUnicode_Compare(ours, theirs) < 0);
  });
  py::array_t<Index> order(std::ssize(entries));
  std::ranges::transform(entries, order.mutable_data(), &Entry::position);
  return order;
}

// Levels as UTF-8, with a null for None.
class ListedTexts {
 public:
  explicit ListedTexts(const py::list& list) : texts_(list.size(), Text{"", 0, -1}) {
    const auto levels = items_of(list);
    for (Index k = 0; k < size(); ++k) {
      if (levels[k] != Py_None) texts_[k] = utf8_of(levels[k]);
    }
  }

  Index size() const { return std::ssize(texts_); }
  bool has_null_at(Index k) const { return texts_[k].kind < 0; }
  void operator()(Range rows, Text* out) const {
    std::copy_n(texts_.begin() + rows.begin, rows.size(), out);
  }

 private:
  Text utf8_of(PyObject* text) {
    Py_ssize_t size = 0;
    const char* data = PyUnicode_AsUTF8AndSize(text, &size);
    if (data == nullptr) {  // Half a surrogate pair.
      PyErr_Clear();
      PyObject* bytes = PyUnicode_AsEncodedString(text, "utf-8", "surrogatepass");
      if (bytes == nullptr) throw py::error_already_set();
      encoded_.push_back(py::reinterpret_steal<py::object>(bytes));
      data = PyBytes_AS_STRING(bytes);
      size = PyBytes_GET_SIZE(bytes);
    }
    if (size > INT32_MAX) throw py::value_error("a cell has 2 GiB of text or more");
    return {data, static_cast<std::uint32_t>(size)};
  }

  std::vector<Text> texts_;
  std::vector<py::object> encoded_;
};

std::unique_ptr<LevelTable> table_of_list(const py::list& levels) {
  const ListedTexts texts(levels);
  return std::make_unique<LevelTable>(texts.size(), std::cref(texts));
}

// Each text's position in the table, or kUnseen. A null is never found.
py::array_t<std::int32_t> find_listed(const LevelTable& table, const py::list& list) {
  const ListedTexts texts(list);
  py::array_t<std::int32_t> found(texts.size());
  std::int32_t* positions = found.mutable_data();
  if (texts.size() > 0) table.find(texts.size(), std::cref(texts), positions);
  for (Index k = 0; k < texts.size(); ++k) {
    if (texts.has_null_at(k)) positions[k] = LevelTable::kUnseen;
  }
  return found;
}

}  // namespace

void bind_level_texts(py::module_& module) {
  module.def("spell_integers", spell_integers);
  module.def("commonest_first", commonest_first);
  module.def("table_of_list", table_of_list);
  module.def("find_listed", find_listed);
}

}  // namespace fastfit
