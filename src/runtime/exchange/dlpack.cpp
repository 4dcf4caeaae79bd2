#include "isobit/dlpack.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "base/shape.hpp"
#include "core/node.hpp"
#include "isobit/error.hpp"
#include "runtime/exchange/borrow.hpp"
#include "runtime/vendor/dlpack.hpp"

namespace isobit {
namespace {

using namespace vendor;

DType dtype_in(const DlTensor& tensor) {
  for (const DTypeInfo& type : dtype_table) {
    if (type.dlpack_code == tensor.code && 8 * type.size == tensor.bits && tensor.lanes == 1) return type.dtype;
  }
  if (tensor.code == dl_complex) throw ValueError("from_dlpack: arrays cannot hold complex numbers");
  throw ValueError(fmt::format("from_dlpack: arrays cannot hold DLPack's type {} with {} bits and {} lanes",
                               tensor.code, tensor.bits, tensor.lanes));
}

const DlTensor& tensor_in(const DlLegacyTensor& managed) { return managed.tensor; }

const DlTensor& tensor_in(const DlVersionedTensor& managed) {
  if (managed.major == dl_major_version) return managed.tensor;
  throw ValueError(fmt::format("from_dlpack: the tensor is of DLPack {}.{}, but only {}.x is understood", managed.major,
                               managed.minor, dl_major_version));
}

template <class Managed>
void release(Managed* managed) noexcept {
  if (managed != nullptr && managed->deleter != nullptr) managed->deleter(managed);
}

Strides strides_in(const DlTensor& tensor, const Shape& shape) {
  if (tensor.strides == nullptr) return row_major_strides(shape);
  Strides strides(std::span(tensor.strides, shape.size()));
  const std::int64_t size = std::max(tensor.bits / 8, 1);
  for (std::int64_t& stride : strides) {
    // CuPy divides a negative stride in bytes as if it had no sign. The product wraps back to the true value.
    const auto bytes = static_cast<std::int64_t>(static_cast<std::uint64_t>(stride) * size);
    if (stride > 0 && bytes < 0) stride = bytes / size;
  }
  return strides;
}

template <class Managed>
Array import_tensor(Managed* managed, std::optional<CudaStream> producer) {
  if (managed == nullptr) throw ValueError("from_dlpack: the tensor is null");
  std::shared_ptr<Managed> owner(managed, release<Managed>);
  const DlTensor& tensor = tensor_in(*managed);
  if (tensor.ndim < 0 || tensor.ndim > max_axes) {
    throw ShapeError(fmt::format("from_dlpack: the tensor has {} axes, but the limit is {}", tensor.ndim, max_axes));
  }
  if (tensor.ndim > 0 && tensor.shape == nullptr) throw ShapeError("from_dlpack: the tensor has no shape");
  Shape shape(tensor.shape, tensor.shape + tensor.ndim);
  check_shape("from_dlpack", shape);
  std::vector<std::int64_t> strides = strides_in(tensor, shape).to_vector();
  return borrow({.data = std::bit_cast<const void*>(std::bit_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset),
                 .dtype = dtype_in(tensor),
                 .shape = std::move(shape),
                 .strides = std::move(strides),
                 .device = open_dlpack_device({tensor.device_type, tensor.device_index}),
                 .owner = std::move(owner)},
                producer);
}

template <class Managed>
Managed* export_tensor(const Array& array, std::optional<CudaStream> consumer) {
  struct Export {
    Managed managed;
    MemoryView view;
  };
  const DlpackDevice device = dlpack_device(array.device());
  auto* block = new Export{{}, lend(array, consumer)};
  MemoryView& view = block->view;
  // Some consumers reject null, even with no axes.
  view.shape.reserve(1);
  view.strides.reserve(1);
  block->managed.context = block;
  block->managed.deleter = [](Managed* managed) { delete static_cast<Export*>(managed->context); };
  block->managed.tensor = {.data = const_cast<void*>(view.data),
                           .device_type = device.type,
                           .device_index = device.index,
                           .ndim = array.ndim(),
                           .code = dtype_info(view.dtype).dlpack_code,
                           .bits = static_cast<std::uint8_t>(8 * item_size(view.dtype)),
                           .lanes = 1,
                           .shape = view.shape.data(),
                           .strides = view.strides.data(),
                           .byte_offset = 0};
  return &block->managed;
}

/// Evaluates the array. Whether it has no stride below `least` along an axis on which that matters.
bool has_strides_from(const Array& array, std::int64_t least) {
  eval(array);
  const auto lock = lock_graph();
  for (int axis = 0; axis < array.ndim(); ++axis) {
    if (array.shape()[axis] > 1 && array.node()->recipe.strides[axis] < least) return false;
  }
  return true;
}

/// Consumers write whatever we mark, and PyTorch aborts at a negative stride.
bool can_share(const Array& array) {
  check_addressable(array.device());
  return is_sole_reader(array) && has_strides_from(array, 0);
}

/// Whether the memory is ours to give away, and each element has a place of its own, in rising order.
bool can_give_away(const Array& array) {
  return is_sole_reader(array) && has_strides_from(array, 1) && !is_borrowed(array);
}

DLManagedTensorVersioned* export_versioned(const Array& array, std::optional<CudaStream> consumer, int flags) {
  auto* managed = export_tensor<DlVersionedTensor>(array, consumer);
  managed->major = dl_major_version;
  managed->flags = flags;
  return reinterpret_cast<DLManagedTensorVersioned*>(managed);
}

}  // namespace

DlpackDevice dlpack_device(const Device& device) {
  switch (device.kind()) {
    case DeviceKind::cuda: return {dl_cuda, device.info().index};
    case DeviceKind::opencl: return {dl_opencl, device.info().index};
    case DeviceKind::none: throw ValueError("dlpack_device: the device of an estimate has no memory");
    case DeviceKind::cpu: break;
  }
  return {dl_cpu, 0};
}

DlpackDevice dlpack_device(const DLManagedTensorVersioned* tensor) {
  if (tensor == nullptr) throw ValueError("dlpack_device: the tensor is null");
  const DlTensor& inner = tensor_in(*reinterpret_cast<const DlVersionedTensor*>(tensor));
  return {inner.device_type, inner.device_index};
}

Device open_dlpack_device(DlpackDevice device) {
  if (device.type == dl_cpu || device.type == dl_cuda_host) return Device::cpu();
  if (device.type != dl_cuda && device.type != dl_cuda_managed) {
    throw ValueError(
        fmt::format("memory of DLPack's device type {} cannot be shared; only the CPU's and CUDA's can. Copy it to the "
                    "host, as device=\"cpu\" does in Python's from_dlpack and asarray",
                    device.type));
  }
  if (device.index != 0) return Device::open(fmt::format("cuda:{}", device.index));
  // Spares the usual case a search by name on each call.
  static const Device first = Device::open("cuda:0");
  return first;
}

Array from_dlpack(DLManagedTensorVersioned* tensor, std::optional<CudaStream> producer) {
  return import_tensor(reinterpret_cast<DlVersionedTensor*>(tensor), producer);
}

Array from_dlpack(DLManagedTensor* tensor, std::optional<CudaStream> producer) {
  return import_tensor(reinterpret_cast<DlLegacyTensor*>(tensor), producer);
}

DLManagedTensorVersioned* to_dlpack(const Array& array, std::optional<CudaStream> consumer) {
  if (can_share(array)) return export_versioned(array, consumer, dl_read_only);
  return export_versioned(copy(array), consumer, dl_read_only | dl_is_copied);
}

DLManagedTensorVersioned* copy_to_dlpack(const Array& array, const Device& device, std::optional<CudaStream> consumer) {
  return export_versioned(device == array.device() ? copy(array) : array.to(device), consumer, dl_is_copied);
}

DLManagedTensorVersioned* move_to_dlpack(Array&& given, std::optional<CudaStream> consumer) {
  const Array array = std::move(given);
  if (can_give_away(array)) return export_versioned(array, consumer, 0);
  return export_versioned(copy(array), consumer, 0);
}

DLManagedTensor* to_legacy_dlpack(const Array& array, std::optional<CudaStream> consumer) {
  return reinterpret_cast<DLManagedTensor*>(
      export_tensor<DlLegacyTensor>(can_share(array) ? array : copy(array), consumer));
}

void release_dlpack(DLManagedTensorVersioned* tensor) noexcept {
  release(reinterpret_cast<DlVersionedTensor*>(tensor));
}

void release_dlpack(DLManagedTensor* tensor) noexcept { release(reinterpret_cast<DlLegacyTensor*>(tensor)); }

}  // namespace isobit
