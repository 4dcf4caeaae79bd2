#pragma once

#include <functional>
#include <limits>
#include <string_view>

#include "core/node.hpp"
#include "isobit/layers.hpp"
#include "isobit/views.hpp"

// What several layers share.

namespace isobit::layers {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// A float array in f32 or f64. Throws `ValueError` for other kinds.
Array working(std::string_view caller, const Array& x);

/// Throws `ShapeError` unless the array, which the message calls `name`, has that shape.
void check_fits(std::string_view caller, std::string_view name, const Array& array, const Shape& shape);
/// Throws `ValueError` unless both have one float type and one device.
void check_alike(std::string_view caller, const Array& a, const Array& b);

Shape joined(Shape first, const Shape& second);
/// The lengths from axis `first` on, less the last `dropped`.
Shape part_of(const Shape& shape, std::size_t first, std::size_t dropped = 0);
/// `first`, `first + 1`, ... up to but without `end`.
std::vector<int> axis_range(int first, int end);

/// The true sum over the axes along which `shape` broadcasts to the array.
Array sum_to(const Array& array, const Shape& shape);
std::vector<int> axes_summed_to(const Shape& from, const Shape& to);

/// How many elements a layer's largest temporary may have, beside operands of so many. It changes no bit: GPUs want few
/// launches, and CPUs their caches.
std::int64_t block_budget(const Device& device, std::int64_t operand_elements);

/// The least word of `random_bits` whose element stays, for a probability below 1.
inline std::uint32_t dropout_threshold(double probability) { return static_cast<std::uint32_t>(probability * 0x1p32); }

/// An array that is filled a slice at a time.
class Assembly {
 public:
  Assembly(Device device, DType dtype, Shape shape);

  void set(const std::vector<Index>& where, const Array& part);
  /// Once every element is set.
  [[nodiscard]] Array whole() const;

 private:
  Device device_;
  DType dtype_;
  Shape shape_;
  /// A part that is the whole is kept as it is, and may still fuse.
  std::optional<Array> whole_;
};

}  // namespace isobit::layers
