#pragma once

#include <cstddef>
#include <cstdint>

#include "isobit/array.hpp"

namespace isobit::distributed {

/// A range along one axis. Unlike `slice`, it never evaluates the whole.
Array piece_of(const Array& array, std::size_t axis, std::int64_t start, std::int64_t length);

/// `Array::to`, except that an array which takes no memory is not copied: its recipe moves, and it stays lazy.
Array moved_to(const Array& array, const Device& device);

/// `Array::to` for a result on the CPU. A single value becomes a constant, which needs no transfer.
Array delivered_to(const Array& result, const Device& device);

}  // namespace isobit::distributed
