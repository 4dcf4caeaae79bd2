#pragma once

#include "ops/index/copy.hpp"
#include "runtime/backend.hpp"

namespace isobit {

/// What IB_SORT_KEY needs to know of a type.
struct KeyBits {
  std::uint64_t sign = 0;
  std::uint64_t infinity = 0;
};

KeyBits key_bits(DType dtype);

/// What is wanted of each sorted line.
struct Ranks {
  /// All of them, or one or two of elements, where any NaN may stand for a NaN. With pivots, any number from 0 on.
  std::int64_t first;
  std::int64_t count;
  /// In i64, in place of the elements.
  bool gives_positions = false;
  /// If set, an element for each line. The only order is then: less than it, equal, and greater, or the reverse.
  const Buffer* pivots = nullptr;
  bool greater_first = false;
  /// An even number of low bytes by which the elements are in order already.
  std::int64_t ordered_bytes = 0;
};

/// Sorts each line of a row-major array that is not empty.
struct SortJob : Ranks {
  const Buffer& in;
  std::int64_t offset;
  DType dtype;
  Lines lines;
  /// As (outer, inner, count).
  const Buffer& out;

  [[nodiscard]] std::int64_t line_count() const { return lines.outer * lines.inner; }
  [[nodiscard]] std::int64_t element_bytes() const { return static_cast<std::int64_t>(item_size(dtype)); }

  [[nodiscard]] Work work() const;
  [[nodiscard]] double effort(bool has_fast_f64) const;
  void run(const cpu::Context& context) const;
  void add(gpu::Pipeline& pipeline) const;
};

/// `argsort` of a vector of u64 whose high halves are seldom equal.
Array argsort_of_random(const Array& words);

/// Queues that job. The result has `ranks.count` places along the axis.
Array ranked(const Array& array, std::size_t axis, const Ranks& ranks);

}  // namespace isobit
