// A fit's data on its way in from Python.
#pragma once

#include "bindings/views.hpp"
#include "model/sources/source.hpp"

namespace fastfit {

struct BoundSource {
  std::unique_ptr<Source> source;
  py::object viewed;  // What the source refers to.

  const Source& operator*() const { return *source; }
  const Source* operator->() const { return source.get(); }
};

}  // namespace fastfit
