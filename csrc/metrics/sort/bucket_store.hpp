// Where the rows of each bucket are.
#pragma once

#include <functional>
#include <span>

#include "metrics/sort/score_keys.hpp"
#include "runtime/partition.hpp"

namespace fastfit {

// A bucket lies in parts, one for each chunk of the input. Rows of zero weight are left out.
template <class Row>
class BucketStore {
 public:
  using UseRows = std::function<void(std::span<const Row>)>;

  virtual ~BucketStore() = default;

  virtual Index part_count() const = 0;

  // No fewer than the bucket's rows.
  virtual Index size(Index b) const = 0;

  // Hands over the rows of some parts, a run at a time and in any order of score.
  virtual void read(Index b, Range parts, const UseRows& use) const = 0;

  // Whether sorted() sorts, and so needs room for twice size(b) rows rather than once.
  virtual bool must_sort() const = 0;

  // The bucket in order of rank, within `room`. With `keep`, a later call is quick.
  virtual std::span<const Row> sorted(Index b, Row* room, bool keep) = 0;
};

}  // namespace fastfit
