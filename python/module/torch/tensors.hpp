#pragma once

#include <cstdint>
#include <memory_resource>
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
  TypeObjects dtypes;
  /// (shape, strides, type) -> tensor, on the CPU and on the current GPU.
  nb::handle empty_on_cpu;
  nb::handle empty_on_gpu;
  /// (tensor, shape, strides, elements from its first) -> another tensor in its storage.
  nb::handle reinterpret;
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
/// Whether PyTorch has yet to negate what is stored.
bool is_negated(nb::handle tensor);
MemoryView view_of(nb::handle tensor);
/// Spares a later `view_of` its allocations.
void recycle(MemoryView&& view) noexcept;
/// Whether the row "cast" can stand for `to.copy_(from)`, and is needed or is the quicker.
bool is_own_copy(nb::handle to, nb::handle from);
std::optional<DType> dtype_named(nb::handle object);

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
/// The addresses of the first byte, and of that after the last, of a view that has elements.
std::pair<std::uintptr_t, std::uintptr_t> bounds_of(const MemoryView& view);
/// Whether the ranges of their addresses meet.
bool may_overlap(const MemoryView& a, const MemoryView& b);

struct MadeTensor {
  nb::object tensor;
  void* data = nullptr;
};
/// Needs the GIL.
MadeTensor make_tensor(const Device& device, const Shape& shape, const Strides& strides, DType dtype);

/// The tensors that one call makes. It is made and ends with the GIL; its methods take that themselves.
class Allocations final : public GuestMemory {
 public:
  /// Both must outlive it.
  Allocations(const Device& device, std::pmr::memory_resource& lists) : device_(device), results_(&lists) {}

  void* allocate(const Shape& shape, DType dtype) override;
  void release(void* data) noexcept override;
  [[nodiscard]] bool serves_captures() const override { return true; }

  /// Makes a tensor to be returned, and sets the view's `data`.
  std::size_t make_result(MemoryView& view);
  /// If the view is all of a tensor that `allocate` made, makes that a result of this form.
  std::optional<std::size_t> keep_as_result(const MemoryView& view);
  /// Needs the GIL.
  nb::object take(std::size_t result);

 private:
  struct InUse {
    MadeTensor made;
    DType dtype;
    Shape shape;
    bool is_released = false;
  };
  struct Kept {
    nb::object tensor;
    /// What it is yet to be made to look like.
    std::optional<MemoryView> view = std::nullopt;
  };

  /// Needs the GIL.
  MadeTensor make(const Shape& shape, const Strides& strides, DType dtype);

  const Device& device_;
  std::vector<InUse> in_use_;
  std::pmr::vector<Kept> results_;
  /// The CPU's first small arrays lie here, since making a tensor takes longer than copying one of them.
  alignas(64) std::array<std::byte, 8 * most_small_elements> room_;
  std::size_t room_taken_ = 0;
};

}  // namespace isobit::python::torch
