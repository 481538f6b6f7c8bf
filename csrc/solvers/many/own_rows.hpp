// Groups of a dataset's rows, each of which may use only some of the features.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "model/sources/source.hpp"

namespace fastfit {

// X's columns are cut into runs. A group has the first few of each run, and zeros in the others.
struct GroupedRows {
  const Dataset& data;
  const LevelRows& groups;
  std::span<const Index> run_starts;  // With the end of the last.
  const Index* run_sizes;             // Groups × runs.

  Index features_of(Index group) const;

  // The columns that any of these groups has. If there is none, a column of zeros stands in.
  std::vector<Index> columns_of(RowList some) const;
};

// A copy of some rows, with some of the columns.
class OwnRows {
 public:
  OwnRows(const Dataset& all, RowList rows, std::span<const Index> columns);

  const Source& source() const { return selected_ ? *selected_ : taken_.source(); }
  const Dataset& data() const { return *source().rows(); }

 private:
  TakenRows taken_;
  std::optional<RowSource> selected_;
};

}  // namespace fastfit
