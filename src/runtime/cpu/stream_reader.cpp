#include "runtime/cpu/stream_reader.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "runtime/cpu/item_types.hpp"

namespace isobit::cpu {

StreamReader::StreamReader(const Layout& layout, const Stream& stream, const Buffer* buffer, const GatherLoops& loops)
    : layout_(layout), stream_(stream), data_(buffer == nullptr ? nullptr : static_cast<std::byte*>(buffer->handle)) {
  if (data_ != nullptr) gather_loop_ = loops.of[std::countr_zero(static_cast<unsigned>(stream.item_bytes))];
  bool is_dense = data_ != nullptr;
  std::int64_t count = 1;
  for (int axis = layout.rank - 1; axis >= 0; count *= layout.extents[axis--]) {
    is_dense = is_dense && (layout.extents[axis] == 1 || stream.strides[axis] == count);
  }
  if (is_dense) dense_count_ = count;
  wants_table_ = layout.extents[layout.rank - 1] < 16 && count >= 256;
}

void StreamReader::tabulate_short_axes() {
  constexpr std::int64_t entries = 128;
  table_.reserve(2 * entries);
  table_.push_back(0);
  for (table_axis_ = layout_.rank; std::ssize(table_) < entries;) {
    period_ = std::ssize(table_);
    const std::int64_t steps = std::min(layout_.extents[--table_axis_], ceil_div(entries, period_));
    table_.resize(steps * period_);
    for (std::int64_t k = period_; k < steps * period_; ++k) {
      table_[k] = table_[k - period_] + stream_.strides[table_axis_];
    }
  }
}

std::int64_t StreamReader::locate(std::int64_t index, PerAxis& coordinates) const {
  std::int64_t offset = stream_.offset;
  for (int axis = layout_.rank - 1; axis > 0; --axis) {
    coordinates[axis] = index % layout_.extents[axis];
    index /= layout_.extents[axis];
    offset += coordinates[axis] * stream_.strides[axis];
  }
  coordinates[0] = index;
  return offset + index * stream_.strides[0];
}

void StreamReader::gather(std::int64_t offset, int count, std::byte* out) const {
  const std::int64_t stride = stream_.strides[layout_.rank - 1];
  if (data_ == nullptr) {
#pragma GCC unroll 8
    for (int i = 0; i < count; ++i) reinterpret_cast<std::int64_t*>(out)[i] = offset + i * stride;
    return;
  }
  const std::byte* from = data_ + offset * stream_.item_bytes;
  if (stride == 1 && count > 8) {
    std::memcpy(out, from, static_cast<std::size_t>(count) * stream_.item_bytes);
  } else {
    gather_loop_(out, from, stride, count);
  }
}

void StreamReader::gather_by_table(std::int64_t offset, std::int64_t first_entry, int count, std::byte* out) const {
  const std::int64_t* entries = table_.data() + first_entry;
  if (data_ == nullptr) {
    for (int i = 0; i < count; ++i) reinterpret_cast<std::int64_t*>(out)[i] = offset + entries[i];
    return;
  }
  with_item_type(stream_.item_bytes, [&]<class T>(T /*zero*/) {
    const T* __restrict source = reinterpret_cast<const T*>(data_) + offset;
    T* __restrict destination = reinterpret_cast<T*>(out);
    const std::int64_t* const end = entries + count;
#pragma GCC unroll 4
    for (const std::int64_t* entry = entries; entry != end; ++entry) *destination++ = source[*entry];
  });
}

void StreamReader::next_row(int axis, PerAxis& at, std::int64_t& offset) const {
  do {
    offset -= at[axis] * stream_.strides[axis];
    at[axis--] = 0;
  } while (at[axis] + 1 == layout_.extents[axis]);
  ++at[axis];
  offset += stream_.strides[axis];
}

void StreamReader::read_by_table(std::int64_t offset, PerAxis& at, int count, std::byte* out) const {
  const std::int64_t item_bytes = data_ == nullptr ? 8 : stream_.item_bytes;
  const std::int64_t steps_in_table = std::ssize(table_) / period_;
  std::int64_t entry = 0;
  for (int axis = table_axis_ + 1; axis < layout_.rank; ++axis) entry = entry * layout_.extents[axis] + at[axis];
  for (offset -= table_[entry];; entry = 0) {
    const std::int64_t steps_left = layout_.extents[table_axis_] - at[table_axis_];
    const std::int64_t steps = std::min(steps_in_table, steps_left);
    const auto run = static_cast<int>(std::min<std::int64_t>(count, steps * period_ - entry));
    gather_by_table(offset, entry, run, out);
    count -= run;
    if (count == 0) return;
    out += run * item_bytes;
    if (steps == steps_left) {
      next_row(table_axis_, at, offset);
    } else {
      at[table_axis_] += steps;
      offset += steps * stream_.strides[table_axis_];
    }
  }
}

const void* StreamReader::read(std::int64_t first, int count, void* spare) {
  if (dense_count_ > 0) return stretch(first).values;
  PerAxis at;
  std::int64_t offset = locate(first, at);
  const int inner = layout_.rank - 1;
  if (data_ != nullptr && stream_.strides[inner] == 1 && at[inner] + count <= layout_.extents[inner]) {
    return data_ + offset * stream_.item_bytes;
  }
  if (wants_table_) {
    if (table_.empty()) tabulate_short_axes();
    read_by_table(offset, at, count, static_cast<std::byte*>(spare));
    return spare;
  }
  const std::int64_t item_bytes = data_ == nullptr ? 8 : stream_.item_bytes;
  for (auto* out = static_cast<std::byte*>(spare);; next_row(inner, at, offset)) {
    const auto run = static_cast<int>(std::min<std::int64_t>(count, layout_.extents[inner] - at[inner]));
    gather(offset, run, out);
    count -= run;
    if (count == 0) return spare;
    out += run * item_bytes;
  }
}

StreamReader::Stretch StreamReader::stretch_in_row(std::int64_t first) const {
  const int inner = layout_.rank - 1;
  if (data_ == nullptr || stream_.strides[inner] != 1) return {};
  PerAxis at;
  const std::int64_t offset = locate(first, at);
  return {data_ + offset * stream_.item_bytes, layout_.extents[inner] - at[inner]};
}

}  // namespace isobit::cpu
