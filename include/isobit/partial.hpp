#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "isobit/reductions.hpp"

// Exact reductions of data that is never in one place. docs/distributed.md has examples and the stored format.

namespace isobit {

struct PartialData;

/// A count, and for each output the unrounded sum of that many elements and perhaps of their squares. It is immutable,
/// cheap to copy, and in host memory. It depends on the elements alone: not on their order, the devices that added them
/// or the way in which they were split.
class Partial {
 public:
  /// For the library's own use.
  explicit Partial(std::shared_ptr<const PartialData> data);
  /// For the library's own use.
  [[nodiscard]] const PartialData& data() const { return *data_; }

  /// Reads what `to_bytes` of any version wrote. Throws `ValueError` if it is damaged, or something else.
  static Partial from_bytes(std::span<const std::byte> bytes);
  /// The same on every machine.
  [[nodiscard]] std::vector<std::byte> to_bytes() const;

  /// The type of the elements, or of the products.
  [[nodiscard]] DType dtype() const;
  /// The shape of the results.
  [[nodiscard]] const Shape& shape() const;
  /// The elements behind each output, NaN among them.
  [[nodiscard]] std::int64_t count() const;
  [[nodiscard]] bool has_squares() const;

  /// Each has the type and bits that the function of its name gives for all the elements, and is on the CPU.
  [[nodiscard]] Array sum() const;
  [[nodiscard]] Array mean() const;
  [[nodiscard]] Array nansum() const;
  [[nodiscard]] Array nanmean() const;
  /// So do these, which throw `ValueError` unless it has squares.
  [[nodiscard]] Array var(std::int64_t ddof = 0) const;
  [[nodiscard]] Array stddev(std::int64_t ddof = 0) const;
  [[nodiscard]] Array norm() const;
  [[nodiscard]] Array nanvar(std::int64_t ddof = 0) const;
  [[nodiscard]] Array nanstd(std::int64_t ddof = 0) const;

 private:
  std::shared_ptr<const PartialData> data_;
};

/// The count and the sum. Like a reduction it absorbs the elementwise operations that feed it, but it waits for the
/// device.
Partial partial_sum(const Array& array, const Axes& axes = all_axes, bool keepdims = false);

/// The sum of squares too.
Partial partial_moments(const Array& array, const Axes& axes = all_axes, bool keepdims = false);

/// The `sum` of these is `vecdot`, or `dot`.
Partial partial_vecdot(const Array& a, const Array& b, int axis = -1, bool keepdims = false);
Partial partial_dot(const Array& a, const Array& b);

/// The elements of both. Throws `ValueError` unless they agree in type, in shape and in having squares.
Partial merge(const Partial& a, const Partial& b);
/// The same for one or more.
Partial merge(std::span<const Partial> partials);

}  // namespace isobit
