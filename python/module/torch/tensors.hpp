#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "../exchange.hpp"
#include "isobit/error.hpp"
#include "isobit/linalg.hpp"

// PyTorch's tensors and allocator, reached through DLPack's C table and Python, so that nothing links to libtorch.

namespace isobit::python::torch {

using Strides = std::vector<std::int64_t>;

/// Input that PyTorch takes and we do not, such as complex numbers.
class Unsupported : public Error {
 public:
  using Error::Error;
};

/// What isobit/torch/_kernels.py supplies, and the choices of `enable`. The objects live as long as the process.
struct Bridge {
  nb::handle tensor_type;
  const ExchangeApi* api = nullptr;
  /// PyTorch's types, in the order of `dtype_table`.
  std::array<nb::handle, dtype_table.size()> dtypes;
  /// (shape, strides, type) -> tensor, on the CPU and on the current GPU.
  nb::handle empty_on_cpu;
  nb::handle empty_on_gpu;
  /// (index) -> the index of the GPU that was current.
  nb::handle exchange_gpu;
  nb::handle default_dtype;
  /// (generator, tensor) -> a seed.
  nb::handle draw_seed;
  /// (out, shape).
  nb::handle resize;
  /// (boolean tensor), which fails on the GPU unless it holds.
  nb::handle assert_later;

  Accumulate accumulate = Accumulate::sm90;
  /// What computes for the CPU's tensors, if not the CPU.
  std::optional<Device> worker;
};
Bridge& bridge();

/// These need the GIL.
bool is_tensor(nb::handle object);
/// False for a sparse or meta tensor, and for the wrappers of torch.func.
bool has_memory(nb::handle tensor);
MemoryView view_of(nb::handle tensor);
std::optional<DType> dtype_named(nb::handle object);
nb::object tuple_of(std::span<const std::int64_t> numbers);

std::int64_t size_of(const Shape& shape);
/// Those of a dense tensor whose axes lie in `order`, from the fastest.
Strides strides_for(const Shape& shape, std::span<const int> order);
Strides contiguous_strides(const Shape& shape);
/// As PyTorch lays out the result of an elementwise operation: like the first operand that tells two axes apart.
Strides strides_like(const Shape& shape, std::span<const MemoryView* const> operands);
/// Channels last if any model is so, and else contiguous.
Strides picture_strides(const Shape& shape, std::span<const MemoryView* const> models);

/// Whether they place each element alike.
bool have_same_places(const MemoryView& a, const MemoryView& b);
/// Whether the ranges of their addresses meet.
bool may_overlap(const MemoryView& a, const MemoryView& b);

/// The tensors that one call makes. It is made and ends with the GIL; its methods take that themselves.
class Allocations final : public GuestMemory {
 public:
  explicit Allocations(Device device) : device_(std::move(device)) {}

  void* allocate(const Shape& shape, DType dtype) override;
  void release(void* data) noexcept override;

  /// Makes a tensor to be returned, and sets the view's `data`.
  std::size_t make_result(MemoryView& view);
  /// If the view is all of a tensor that `allocate` made, makes that a result of this form.
  std::optional<std::size_t> keep_as_result(const MemoryView& view);
  /// Needs the GIL.
  nb::object take(std::size_t result);

 private:
  struct Made {
    nb::object tensor;
    MemoryView view;
    bool is_released = false;
    bool needs_strides = false;
  };

  /// Needs the GIL.
  Made make(MemoryView view);

  Device device_;
  std::vector<Made> in_use_;
  std::vector<Made> results_;
};

}  // namespace isobit::python::torch
