// Each row's few values that are largest in size, kept in order as the columns go by.
#pragma once

#include "simd/vector.hpp"

namespace fastfit {
namespace {

// An insertion sort with no branches, since the order differs from row to row.
inline void insert_strongest(const double* values, Index rows, double column,
                             VectorSet<double> strongest, double* columns) {
  for_each_vector(rows, [=](auto step) {
    Vec moving = step.load(values);
    Vec moving_column = broadcast(column);
    const Vec size = abs(moving);
    for (Index place = 0; place < strongest.count; ++place) {
      double* place_values = strongest.data + place * strongest.stride;
      double* place_columns = columns + place * strongest.stride;
      const Vec held = step.load(place_values);
      const Vec held_column = step.load(place_columns);
      const Mask gives_way = size > abs(held);
      step.store(place_values, gives_way ? moving : held);
      step.store(place_columns, gives_way ? moving_column : held_column);
      moving = gives_way ? held : moving;
      moving_column = gives_way ? held_column : moving_column;
    }
  });
}

}  // namespace
}  // namespace fastfit
