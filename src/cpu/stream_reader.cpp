#include "cpu/stream_reader.hpp"

#include <algorithm>
#include <cstring>

namespace isobit::cpu {
namespace {

template <class T>
void copy_strided(const std::byte* from, std::int64_t stride, int count, std::byte* to) {
  const auto* source = reinterpret_cast<const T*>(from);
  auto* destination = reinterpret_cast<T*>(to);
  if (stride == 0) {
    std::fill_n(destination, count, *source);
    return;
  }
#pragma GCC unroll 4
  for (int i = 0; i < count; ++i) destination[i] = source[i * stride];
}

}  // namespace

StreamReader::StreamReader(const Layout& layout, const Stream& stream, const Buffer* buffer)
    : layout_(layout), stream_(stream), data_(buffer == nullptr ? nullptr : static_cast<std::byte*>(buffer->handle)) {
  for (int axis = 0; axis < layout.rank; ++axis) {
    dense_ = dense_ && (layout.extents[axis] == 1 || stream.strides[axis] == layout.count(axis + 1, layout.rank));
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
    for (int i = 0; i < count; ++i) reinterpret_cast<std::int64_t*>(out)[i] = offset + i * stride;
    return;
  }
  const std::byte* from = data_ + offset * stream_.item_bytes;
  if (stride == 1 && count > 8) {
    std::memcpy(out, from, static_cast<std::size_t>(count) * stream_.item_bytes);
    return;
  }
  switch (stream_.item_bytes) {
    case 1: copy_strided<std::uint8_t>(from, stride, count, out); break;
    case 2: copy_strided<std::uint16_t>(from, stride, count, out); break;
    case 4: copy_strided<std::uint32_t>(from, stride, count, out); break;
    default: copy_strided<std::uint64_t>(from, stride, count, out); break;
  }
}

const void* StreamReader::read(std::int64_t first, int count, void* spare) const {
  if (dense_ && data_ != nullptr) return data_ + (stream_.offset + first) * stream_.item_bytes;
  PerAxis at;
  std::int64_t offset = locate(first, at);
  const int inner = layout_.rank - 1;
  if (data_ != nullptr && stream_.strides[inner] == 1 && at[inner] + count <= layout_.extents[inner]) {
    return data_ + offset * stream_.item_bytes;
  }
  const std::int64_t item_bytes = data_ == nullptr ? 8 : stream_.item_bytes;
  for (auto* out = static_cast<std::byte*>(spare);;) {
    const auto run = static_cast<int>(std::min<std::int64_t>(count, layout_.extents[inner] - at[inner]));
    gather(offset, run, out);
    count -= run;
    if (count == 0) return spare;
    out += run * item_bytes;
    int axis = inner;
    do {
      offset -= at[axis] * stream_.strides[axis];
      at[axis--] = 0;
    } while (at[axis] + 1 == layout_.extents[axis]);
    ++at[axis];
    offset += stream_.strides[axis];
  }
}

const void* StreamReader::run_address(std::int64_t first) const {
  if (data_ == nullptr || stream_.strides[layout_.rank - 1] != 1) return nullptr;
  PerAxis at;
  return data_ + locate(first, at) * stream_.item_bytes;
}

}  // namespace isobit::cpu
