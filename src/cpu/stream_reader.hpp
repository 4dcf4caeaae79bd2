#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/memory_pool.hpp"
#include "ir/layout.hpp"

namespace isobit::cpu {

/// Reads one stream in the row-major order of a layout.
class StreamReader {
 public:
  /// `buffer` is null for a stream of positions.
  StreamReader(const Layout& layout, const Stream& stream, const Buffer* buffer);

  /// Elements `first` to `first + count`: in place if they lie side by side, else gathered into `spare`.
  const void* read(std::int64_t first, int count, void* spare) const;

  /// Where a run of neighbouring elements starts in memory; null if the stream has no such runs.
  [[nodiscard]] const void* run_address(std::int64_t first) const;

 private:
  /// The offset of element `index`, and its coordinates.
  std::int64_t locate(std::int64_t index, PerAxis& coordinates) const;
  void gather(std::int64_t offset, int count, std::byte* out) const;

  const Layout& layout_;
  const Stream& stream_;
  const std::byte* data_;
  bool dense_ = true;
};

}  // namespace isobit::cpu
