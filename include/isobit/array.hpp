#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <ranges>
#include <span>
#include <type_traits>
#include <vector>

#include "isobit/device.hpp"
#include "isobit/dtype.hpp"

namespace isobit {

struct Node;

/// The length of each axis. An empty shape is a single value.
using Shape = std::vector<std::int64_t>;

inline constexpr int max_axes = 8;

/// Fills, or reads, the next piece of an array's bytes. Pieces come in row-major order and hold whole elements. The
/// function must not itself move arrays to or from the device.
using ChunkWriter = std::function<void(std::span<std::byte>)>;
using ChunkReader = std::function<void(std::span<const std::byte>)>;

/// An immutable array on one device. Copies share storage. Elementwise results are computed when first needed, fused
/// with whatever uses them; fusion never changes a bit.
class Array {
 public:
  /// For the library's own use.
  explicit Array(std::shared_ptr<Node> node);
  /// For the library's own use.
  [[nodiscard]] const std::shared_ptr<Node>& node() const { return node_; }

  [[nodiscard]] DType dtype() const;
  [[nodiscard]] const Shape& shape() const;
  [[nodiscard]] int ndim() const;
  /// The number of elements.
  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] const Device& device() const;

  /// The same values on another device.
  [[nodiscard]] Array to(const Device& device) const;

  /// Hands the elements to `reader` in row-major order.
  void read_chunks(const ChunkReader& reader) const;

  /// Copies the elements to host memory in row-major order. `dtype` and the size must match the array's.
  void to_bytes(std::span<std::byte> destination, DType dtype) const;

  /// The elements in row-major order. `T` must be the array's type: nothing is converted silently.
  template <Element T>
  [[nodiscard]] std::vector<T> to_vector() const {
    std::vector<std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>> values(host_size(dtype_of<T>));
    to_bytes(std::as_writable_bytes(std::span(values)), dtype_of<T>);
    if constexpr (std::is_same_v<T, bool>) {
      return std::vector<bool>(values.begin(), values.end());
    } else {
      return values;
    }
  }

  /// The only element of an array of size 1. `T` must be the array's type.
  template <Element T>
  [[nodiscard]] T item() const {
    T value{};
    to_bytes(std::as_writable_bytes(std::span(&value, 1)), dtype_of<T>);
    return value;
  }

 private:
  /// `size()`, once the type is known to match and host memory to suffice.
  [[nodiscard]] std::size_t host_size(DType dtype) const;

  std::shared_ptr<Node> node_;
};

/// Makes an array from the pieces that `writer` fills. In a boolean array any byte but 0 becomes 1.
Array from_chunks(const ChunkWriter& writer, const Shape& shape, DType dtype,
                  const Device& device = Device::preferred());

/// Copies row-major elements from host memory.
Array from_bytes(std::span<const std::byte> bytes, const Shape& shape, DType dtype,
                 const Device& device = Device::preferred());

/// Copies row-major elements from a vector, span or the like.
template <std::ranges::sized_range Range>
  requires Element<std::ranges::range_value_t<Range>>
Array from_host(const Range& values, const Shape& shape, const Device& device = Device::preferred()) {
  using T = std::ranges::range_value_t<Range>;
  if constexpr (std::ranges::contiguous_range<Range>) {
    return from_bytes(std::as_bytes(std::span(values)), shape, dtype_of<T>, device);
  } else {
    const std::vector<std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>> copy(values.begin(), values.end());
    return from_bytes(std::as_bytes(std::span(copy)), shape, dtype_of<T>, device);
  }
}

/// The same, with one axis.
template <std::ranges::sized_range Range>
  requires Element<std::ranges::range_value_t<Range>>
Array from_host(const Range& values, const Device& device = Device::preferred()) {
  return from_host(values, Shape{static_cast<std::int64_t>(std::ranges::size(values))}, device);
}

/// Queues the computation of `array` now and keeps the result, so that later uses do not repeat it. Returns `array`.
Array eval(const Array& array);

/// The same for several arrays. Those of one shape share a pass, and the work they have in common.
void eval(std::span<const Array> arrays);

template <class... More>
void eval(const Array& first, const Array& second, const More&... more) {
  const std::initializer_list<Array> arrays{first, second, more...};
  eval(std::span(arrays.begin(), arrays.size()));
}

}  // namespace isobit
