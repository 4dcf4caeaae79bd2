#pragma once

#include "isobit/sharing.hpp"
#include "runtime/memory_pool.hpp"

namespace isobit {

/// A guest's memory counts as not shared: it holds still, and all work on it is on one stream.
Array borrow_view(const MemoryView& view, std::optional<CudaStream> producer, Sharing sharing);

/// Whether the array is stored, in memory that is not from a pool.
bool is_borrowed(const Array& array);

/// Throws `ValueError` unless the device's memory has addresses.
void check_addressable(const Device& device);

/// Makes a CUDA device's queue and the stream each wait for what the other holds now.
void join_stream(const Device& device, std::optional<CudaStream> stream);

}  // namespace isobit
