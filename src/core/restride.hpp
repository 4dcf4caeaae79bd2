#pragma once

#include <functional>

#include "core/node.hpp"

namespace isobit {

/// Turns the offset and strides of an array's elements into those of a view's. Returns false if there are none.
using Restride = std::function<bool(std::int64_t& offset, Strides& strides)>;

/// A view of `array` with another shape. A lazy array stays lazy: the view moves down to its leaves. If some leaf has
/// no such view, the array is copied to row-major order first.
Array view_of(const Array& array, Shape shape, const Restride& restride);

}  // namespace isobit
