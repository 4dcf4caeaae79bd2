#pragma once

#include <cstdint>
#include <optional>

#include "isobit/sharing.hpp"

// Exchange without a copy, on the CPU and CUDA. `borrow` and `lend` state the rules for streams and lifetimes.
// Include <dlpack/dlpack.h> to look inside the structs.

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace isobit {

/// DLPack's `DLDevice`.
struct DlpackDevice {
  std::int32_t type = 0;
  std::int32_t index = 0;
};

DlpackDevice dlpack_device(const Device& device);
DlpackDevice dlpack_device(const DLManagedTensorVersioned* tensor);

/// The device that works on such memory: the CPU for pinned memory, and CUDA for managed memory. Throws `ValueError`
/// unless it is one of the two.
Device open_dlpack_device(DlpackDevice device);

/// Takes over the tensor, even when it throws: `ValueError` for a type, device or major version that we lack.
Array from_dlpack(DLManagedTensorVersioned* tensor, std::optional<CudaStream> producer = std::nullopt);
Array from_dlpack(DLManagedTensor* tensor, std::optional<CudaStream> producer = std::nullopt);

/// A tensor that is marked read-only. The receiver calls its deleter. PyTorch and CuPy ignore the mark, so the tensor
/// shares the array's memory only if `is_sole_reader(array)`. It is a copy otherwise, and if a stride is negative.
DLManagedTensorVersioned* to_dlpack(const Array& array, std::optional<CudaStream> consumer = std::nullopt);

/// A tensor over a copy on `device`, which the receiver may change.
DLManagedTensorVersioned* copy_to_dlpack(const Array& array, const Device& device,
                                         std::optional<CudaStream> consumer = std::nullopt);

/// A tensor with positive strides that the receiver may change. It is a copy only if other arrays share the memory, or
/// if the array is reversed or broadcast.
DLManagedTensorVersioned* move_to_dlpack(Array&& given, std::optional<CudaStream> consumer = std::nullopt);

/// `to_dlpack` for consumers older than DLPack 1.0. The struct has no read-only mark.
DLManagedTensor* to_legacy_dlpack(const Array& array, std::optional<CudaStream> consumer = std::nullopt);

/// Calls the deleter of a tensor that found no consumer.
void release_dlpack(DLManagedTensorVersioned* tensor) noexcept;
void release_dlpack(DLManagedTensor* tensor) noexcept;

}  // namespace isobit
