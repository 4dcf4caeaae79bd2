#pragma once

#include <algorithm>

#include "base/shape.hpp"
#include "isobit/io.hpp"

namespace isobit {

/// `Array::read_chunks` with progress. A chunk may be the whole array, so it is cut into pieces.
inline void read_pieces(const Array& array, const ChunkReader& reader, const Progress& progress) {
  constexpr std::size_t piece_size = std::size_t{1} << 22;
  const std::uint64_t total = byte_count(array.shape(), array.dtype());
  std::uint64_t done = 0;
  array.read_chunks([&](std::span<const std::byte> chunk) {
    while (!chunk.empty()) {
      const std::size_t count = std::min(chunk.size(), piece_size);
      reader(chunk.first(count));
      chunk = chunk.subspan(count);
      done += count;
      if (progress) progress(done, total);
    }
  });
}

}  // namespace isobit
