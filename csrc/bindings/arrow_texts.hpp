// A column of text from any library that offers Arrow's C stream interface, read in place.
#pragma once

#include <pybind11/pybind11.h>

#include <memory>
#include <vector>

#include "metrics/labels/level_table.hpp"

namespace fastfit {

struct ArrowArray;

class ArrowTexts {
 public:
  // Takes an object with __arrow_c_stream__, of the type string, large_string or string_view.
  explicit ArrowTexts(const pybind11::object& column);

  Index rows() const { return ends_.back(); }
  void read(Range rows, Text* out) const;

  // Writes each row's position in the table, and `for_null` for a null.
  void find_in(const LevelTable& table, std::int32_t for_null, std::int32_t* positions) const;

 private:
  void read_chunk(const ArrowArray& chunk, Range rows, Text* out) const;

  char layout_;  // The first letter of Arrow's format.
  std::vector<std::shared_ptr<ArrowArray>> chunks_;
  std::vector<Index> ends_{0};
};

}  // namespace fastfit
