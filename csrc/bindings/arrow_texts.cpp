#include "bindings/arrow_texts.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <string>

namespace fastfit {

// The layouts of these three are fixed by Arrow's specification.
struct ArrowArray {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t buffer_count;
  std::int64_t child_count;
  const char** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* owner;
};

namespace {

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t child_count;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* owner;
};

struct ArrowStream {
  int (*get_schema)(ArrowStream*, ArrowSchema*);
  int (*get_next)(ArrowStream*, ArrowArray*);
  const char* (*get_last_error)(ArrowStream*);
  void (*release)(ArrowStream*);
  void* owner;
};

template <class Integer>
Index integer_at(const char* buffer, Index position) {
  Integer value = 0;
  std::memcpy(&value, buffer + position * sizeof value, sizeof value);
  return value;
}

template <class Offset>
Text text_between_offsets(const ArrowArray& chunk, Index row) {
  const Index begin = integer_at<Offset>(chunk.buffers[1], row);
  const Index size = integer_at<Offset>(chunk.buffers[1], row + 1) - begin;
  if (size > std::numeric_limits<std::int32_t>::max())
    throw std::invalid_argument("a cell has 2 GiB of text or more");
  return {chunk.buffers[2] + begin, static_cast<std::uint32_t>(size)};
}

// A view has a size, and then either the text or its first bytes, buffer and offset.
Text text_of_view(const ArrowArray& chunk, Index row) {
  const char* view = chunk.buffers[1] + 16 * row;
  const auto size = static_cast<std::uint32_t>(integer_at<std::int32_t>(view, 0));
  if (size <= 12) return {view + 4, size};
  return {chunk.buffers[2 + integer_at<std::int32_t>(view, 2)] + integer_at<std::int32_t>(view, 3),
          size};
}

bool is_null(const ArrowArray& chunk, Index row) {
  const char* valid = chunk.null_count == 0 ? nullptr : chunk.buffers[0];
  return valid && !(static_cast<unsigned char>(valid[row / 8]) >> row % 8 & 1);
}

}  // namespace

ArrowTexts::ArrowTexts(const pybind11::object& column) {
  const pybind11::object capsule = column.attr("__arrow_c_stream__")();
  auto* stream =
      static_cast<ArrowStream*>(PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream"));
  if (stream == nullptr) throw pybind11::error_already_set();
  const auto check = [](int error) {
    if (error != 0) throw pybind11::value_error("a column's Arrow stream failed");
  };
  ArrowSchema schema{};
  check(stream->get_schema(stream, &schema));
  const std::string format = schema.format;
  schema.release(&schema);
  if (format != "u" && format != "U" && format != "vu")
    throw pybind11::type_error("the core expected text, and not Arrow's format " + format);
  layout_ = format[0];
  for (;;) {
    const std::shared_ptr<ArrowArray> chunk(new ArrowArray{}, [](ArrowArray* array) {
      if (array->release) array->release(array);
      delete array;
    });
    check(stream->get_next(stream, chunk.get()));
    if (chunk->release == nullptr) return;
    chunks_.push_back(chunk);
    ends_.push_back(ends_.back() + chunk->length);
  }
}

void ArrowTexts::read_chunk(const ArrowArray& chunk, Range rows, Text* out) const {
  const auto read_by = [&](const auto& text_at) {
    for (Index row = chunk.offset + rows.begin; row < chunk.offset + rows.end; ++row) {
      *out++ = is_null(chunk, row) ? Text{nullptr, 0, -1} : text_at(chunk, row);
    }
  };
  if (layout_ == 'u') return read_by(text_between_offsets<std::int32_t>);
  if (layout_ == 'U') return read_by(text_between_offsets<std::int64_t>);
  read_by(text_of_view);
}

void ArrowTexts::read(Range rows, Text* out) const {
  Index k = std::ranges::upper_bound(ends_, rows.begin) - ends_.begin() - 1;
  for (Index row = rows.begin; row < rows.end; row = ends_[++k]) {
    read_chunk(*chunks_[k], {row - ends_[k], std::min(rows.end, ends_[k + 1]) - ends_[k]},
               out + (row - rows.begin));
  }
}

void ArrowTexts::find_in(const LevelTable& table, std::int32_t for_null,
                         std::int32_t* positions) const {
  for (Index k = 0; k < std::ssize(chunks_); ++k) {
    const ArrowArray& chunk = *chunks_[k];
    if (chunk.length == 0) continue;
    const auto read_own = [&](Range rows, Text* out) { read_chunk(chunk, rows, out); };
    std::int32_t* own = positions + ends_[k];
    if (layout_ == 'v') {
      table.find_views(chunk.buffers[1] + 16 * chunk.offset, chunk.length, read_own, own);
    } else {
      table.find(chunk.length, read_own, own);
    }
    for (Index row = 0; chunk.null_count != 0 && row < chunk.length; ++row)
      own[row] = is_null(chunk, chunk.offset + row) ? for_null : own[row];
  }
}

}  // namespace fastfit
