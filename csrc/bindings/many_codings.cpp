#include <algorithm>
#include <functional>
#include <numeric>

#include "bindings/gil.hpp"
#include "bindings/views.hpp"
#include "solvers/many/group_codings.hpp"

namespace fastfit {
namespace {

using CodeArray = py::array_t<std::int32_t, py::array::c_style | py::array::forcecast | kAligned>;
using GapArray = py::array_t<bool, py::array::c_style | py::array::forcecast>;

void require_codes(bool holds) {
  if (!holds) throw py::value_error("the core was given codes of the wrong shape or range");
}

// They must lie from `least`, which is 0 or −1, to below `end`.
CodeList view_codes(const CodeArray& array, Index count, Index least, Index end) {
  const CodeList codes(array.data(), array.size());
  require_codes(array.size() == count && end > 0);
  check_codes(codes, end);
  if (least == 0) require_codes(std::reduce(codes.begin(), codes.end(), 0, std::bit_or()) >= 0);
  return codes;
}

CodeList view_lengths(const CodeArray& array, Index rows) {
  const CodeList lengths(array.data(), array.size());
  bool are_nested = rows > 0 && array.size() == rows && lengths[0] == 1;
  for (Index i = 1; i < std::ssize(lengths); ++i)
    are_nested &= lengths[i] >= 1 && lengths[i] - 1 <= lengths[i - 1];
  require_codes(are_nested);
  return lengths;
}

PresentCells view_cells(const py::array& values, const std::optional<GapArray>& gaps) {
  require_codes(!gaps || gaps->size() == values.size());
  return {view_column(values), gaps ? gaps->data() : nullptr};
}

// The last axis is the table's width.
template <class T, int kFlags>
GroupTable<const T> view_table(const py::array_t<T, kFlags>& array) {
  require_codes(array.ndim() >= 2);
  const Index last = array.ndim() - 1;
  return {array.data(),
          std::reduce(array.shape(), array.shape() + last, Index{1}, std::multiplies()),
          array.shape(last)};
}

template <class T, class Fill>
py::array_t<T> new_table(Index groups, Index width, const Fill& fill) {
  py::array_t<T> array({groups, width});
  run_without_gil(
      [&, values = array.mutable_data()] { fill(GroupTable<T>{values, groups, width}); });
  return array;
}

template <class T, class Fill>
py::array_t<T> new_list(Index size, const Fill& fill) {
  py::array_t<T> array(size);
  run_without_gil([&, values = array.mutable_data()] { fill(values); });
  return array;
}

py::array group_counts(const CodeArray& groups, Index size, const CodeArray& slots,
                       Index slot_count) {
  const CodeList of_groups = view_codes(groups, groups.size(), 0, size);
  const CodeList of_slots = view_codes(slots, groups.size(), 0, slot_count);
  return new_table<std::int32_t>(size, slot_count,
                                 [&](auto out) { count_by_group(of_groups, of_slots, out); });
}

py::array group_means(const CodeArray& groups, Index size, const py::array& values,
                      const std::optional<GapArray>& gaps) {
  const PresentCells cells = view_cells(values, gaps);
  const CodeList codes = view_codes(groups, values.size(), 0, size);
  return new_list<double>(size,
                          [&](double* out) { means_by_group(cells, codes, {out, out + size}); });
}

py::array level_ranks(const CodeArray& counts, const CodeArray& by_text, const Doubles& least,
                      bool first_is_chosen) {
  const auto table = view_table(counts);
  require_codes(least.size() == table.groups);
  const LevelOrder order{CodeList(by_text.data(), by_text.size()), least.data(), first_is_chosen};
  return new_table<std::int32_t>(table.groups, table.width + 1,
                                 [&](auto out) { rank_levels(table, order, out); });
}

py::array entries_of_rows(const CodeArray& entries, const CodeArray& groups,
                          const CodeArray& slots) {
  const auto table = view_table(entries);
  const CodeList of_groups = view_codes(groups, groups.size(), -1, table.groups);
  const CodeList of_slots = view_codes(slots, groups.size(), -1, table.width);
  return new_list<std::int32_t>(groups.size(),
                                [&](auto* out) { look_up(table, of_groups, of_slots, out); });
}

py::array listed_values(const Doubles& values, const CodeArray& positions, double absent) {
  const auto from = view_table(values);
  const auto listed = view_table(positions);
  std::int32_t greatest = -1;
  for (const std::int32_t at : CodeList(positions.data(), positions.size()))
    greatest = std::max(greatest, at);
  require_codes(listed.groups > 0 && from.groups % listed.groups == 0 && greatest < from.width);
  return new_table<double>(from.groups, listed.width,
                           [&](auto out) { take_along(from, listed, absent, out); });
}

py::array window_levels(const CodeArray& lengths, const CodeArray& slots, Index slot_count,
                        bool with_fewest) {
  const CodeList codes = view_codes(slots, slots.size(), -1, slot_count);
  const CodeList windows = view_lengths(lengths, slots.size());
  return new_table<std::int32_t>(1 + with_fewest, slots.size(), [&](auto out) {
    scan_window_levels(codes, slot_count, windows, out.values,
                       with_fewest ? out.of(1).data() : nullptr);
  });
}

py::array window_counts(const CodeArray& lengths, const CodeArray& slots, Index slot_count,
                        const CodeArray& ends) {
  const CodeList codes = view_codes(slots, slots.size(), -1, slot_count);
  const CodeList windows = view_lengths(lengths, slots.size());
  const CodeList listed = view_codes(ends, ends.size(), 0, slots.size());
  require_codes(std::ranges::is_sorted(listed));
  return new_table<std::int32_t>(ends.size(), slot_count,
                                 [&](auto out) { count_by_window(codes, windows, listed, out); });
}

py::array window_means(const CodeArray& lengths, const py::array& values,
                       const std::optional<GapArray>& gaps) {
  const PresentCells cells = view_cells(values, gaps);
  const CodeList windows = view_lengths(lengths, values.size());
  return new_list<double>(values.size(),
                          [&](double* out) { means_by_window(cells, windows, out); });
}

}  // namespace

void bind_many_codings(py::module_& module) {
  module.def("group_counts", group_counts);
  module.def("group_means", group_means);
  module.def("level_ranks", level_ranks);
  module.def("look_up", entries_of_rows);
  module.def("take_along", listed_values);
  module.def("window_levels", window_levels);
  module.def("window_counts", window_counts);
  module.def("window_means", window_means);
}

}  // namespace fastfit
