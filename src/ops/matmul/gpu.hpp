#pragma once

#include <optional>

#include "ops/matmul/matrix_kernel.hpp"
#include "ops/matmul/tilings.hpp"

namespace isobit::gpu {

/// Takes products away from the totals that are there, one step at a time. The operands lie in `memory` too.
void add_update(Pipeline& pipeline, DType dtype, MemoryHandle memory, const matrix_words::IbProductArgs& update);

/// The job's product, with dense results.
Product product_of(const ProductJob& job);
void add_tiled_product(Pipeline& pipeline, Product product, const Tiling& tiling);

/// One launch's part of a product: the tiles and pieces that `given` names.
struct Portion {
  matrix_words::IbProductArgs given;
  /// If set, it takes the totals of each piece, as kernels/tiles.h says.
  MemoryHandle pieces = nullptr;
};

/// A kernel that ends as kernels/results.h says.
class ProductKernel : public MatrixKernel {
 public:
  /// Without a tiling, it delivers one result at a time.
  ProductKernel(Pipeline& pipeline, const Product& product, const Portion& portion, const Tiling* tiling, int group,
                int resident);

  [[nodiscard]] DType result_type() const { return result_type_; }
  [[nodiscard]] int result_vector() const { return vector_; }

  /// The kernel's parameters are `sources`, the destinations, and a struct of `words` and an IbGiven.
  void launch(Grid grid, std::vector<MemoryHandle> sources, const KernelCost& cost,
              std::vector<std::int64_t> words = {}) const;

 private:
  void fuse(const Epilogue& epilogue);

  const Product& product_;
  const Portion& portion_;
  DType result_type_;
  int vector_ = 1;
  std::optional<Access> fused_;
};

/// For a launch that multiplies a portion, and whose groups each spend `step_effort` on a step.
KernelCost portion_cost(const Pipeline& pipeline, const Product& product, const Portion& portion, double step_effort);

/// One operand as a kernel sees it: lanes are the rows of a, or the columns of b.
struct Side {
  /// The end of its macros' names.
  std::string_view name;
  DType dtype;
  std::int64_t lanes;
  std::int64_t steps;
  std::int64_t lane_stride;
  std::int64_t step_stride;
  const matrix_words::IbMatrices& matrices;
  bool is_listed = false;

  [[nodiscard]] bool lies_along_k() const;
  /// Whether each of its lines, along k or across it, starts at a multiple of `width` neighbouring elements.
  [[nodiscard]] bool has_aligned_lines(int width) const;
  /// How many neighbours a thread can move at once, if it wants `width` that will be held in so many bytes each.
  [[nodiscard]] int widest_chunk(int width, int held_bytes) const;
};
std::array<Side, 2> sides_of(const Product& product);
/// The buffers of IB_OPERANDS.
std::vector<MemoryHandle> operands_of(const Product& product);

/// Whether the GPU can bring operands to local memory as they are, with no thread waiting for them.
bool copies_by_itself(const Traits& traits, const ProductJob& job, Multiplier multiplier);
void add_blocks(Pipeline& pipeline, const Product& product, const Tiling& tiling, const Portion& portion);

/// How much must be copied before Hopper's copy engine can read the operands, and whether that can be done.
double bytes_to_align(const Product& product);
bool can_align(const Pipeline& pipeline, const Product& product);
/// Adds those copies, and points the product at them.
void align_operands(Pipeline& pipeline, Product& product);
void add_warpgroups(Pipeline& pipeline, const Product& product, const Tiling& tiling, const Portion& portion);
/// The text of a macro of (totals, a, b, goes_on), since the instruction names each of its registers. With `goes_on` 0,
/// the totals start from +0. Beside an `a` in registers, b lies across k.
std::string wgmma_macro(int columns, bool has_a_in_registers);
/// For IB_PTX_TYPE.
inline std::string_view ptx_type(DType half) { return half == DType::f16 ? R"("f16")" : R"("bf16")"; }

}  // namespace isobit::gpu
