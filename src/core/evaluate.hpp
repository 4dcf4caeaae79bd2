#pragma once

#include <span>

#include "core/node.hpp"
#include "ir/layout.hpp"

namespace isobit {

/// Elements in row-major order, from `offset` on.
struct DenseData {
  BufferPtr buffer;
  std::int64_t offset = 0;
};

/// Evaluates or copies the array if its elements do not lie so already.
DenseData dense_data(const Array& array);

/// The same, from the start of a buffer.
BufferPtr dense_buffer(const Array& array);

/// The same, in a buffer that nothing else holds.
BufferPtr fresh_buffer(const Array& array);

/// Like `eval`, but a view also moves to a buffer of its own.
void store_apart(const Array& array);

/// Computes the array straight into the region that a load describes, if that is dense and aligned.
[[nodiscard]] bool try_to_store(const Array& array, const Recipe& place);

/// Room for a dense array.
BufferPtr allocate_for(const Device& device, const Shape& shape, DType dtype);

/// The strides of a dense array whose axes lie in `order`, from the slowest to the fastest.
Strides strides_in_order(const Shape& shape, std::span<const int> order);

/// The axes of a stored array from the slowest to the fastest. As they are given for any other.
AxisOrder stored_order(const Array& array);

/// For checks of input that the device makes: waits for one integer or boolean, and says whether it is not 0. An
/// estimate has no values, and takes its input to be valid.
bool marks_fault(const Device& device, const Buffer& mark, DType dtype);
bool marks_fault(const Array& mark);

}  // namespace isobit
