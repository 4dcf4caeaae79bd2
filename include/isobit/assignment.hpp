#pragma once

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "isobit/indexing.hpp"

namespace isobit {

/// `array = put_subscript(array, subscripts, values)`, at the cost of what is written. Other handles, views and lazy
/// results keep their values: small ones are computed first, and a large one costs one copy of the array.
void assign(Array& array, const std::vector<Subscript>& subscripts, const Operand& values);

// The rest is for bindings to languages in which a view shows later writes.

/// Where the elements of a view lie, as row-major positions in the whole array.
struct Region {
  /// All of an array.
  explicit Region(const Shape& shape);

  /// Whether an element appears several times, as in a broadcast.
  [[nodiscard]] bool repeats() const;

  int rank;
  std::int64_t offset = 0;
  std::array<std::int64_t, max_axes> lengths{};
  std::array<std::int64_t, max_axes> strides{};
};

/// While it lives, follows the views that this thread takes of an array, and of those views.
class ViewTrace {
 public:
  ViewTrace(const Array& array, const Region& region);
  ~ViewTrace();
  ViewTrace(const ViewTrace&) = delete;
  ViewTrace& operator=(const ViewTrace&) = delete;

  /// Null for an array that is no such view, or is empty. It is quickest in the order in which they were taken.
  const Region* find(const Array& view);

 private:
  friend struct Tracer;

  const Array& array_;
  const Region& region_;
  std::vector<std::pair<Array, Region>> views_;
  std::size_t last_found_ = 0;
  ViewTrace* outer_;
};

/// Takes no copy after the `assign` below.
Array view_at(const Array& whole, const Region& region);

/// `assign` to a view that does not repeat.
void assign(Array& whole, const Region& region, const std::vector<Subscript>& subscripts, const Operand& values);

}  // namespace isobit
