// Chooses a kernel for a product, and cuts a long k into launches.

#include "ops/matmul/gpu.hpp"

#include <algorithm>
#include <map>

#include "base/dtype_traits.hpp"
#include "ops/matmul/tensor_cores.hpp"

namespace isobit::gpu {
namespace {

using matrix_words::IbMatrixArgs;
using matrix_words::IbProductArgs;
using std::int64_t;

void add_portion(Pipeline& pipeline, const Product& product, const Tiling& tiling, const Portion& portion) {
  (tiling.multiplier == Multiplier::warpgroups ? add_warpgroups : add_blocks)(pipeline, product, tiling, portion);
}

/// A product whose pieces are multiplied side by side, into scratch memory, and then added. Within the budget it takes
/// a range of tiles at a time, and if need be a span of their pieces at a time.
class PiecewiseProduct {
 public:
  PiecewiseProduct(Pipeline& pipeline, const Product& product, const Tiling& tiling)
      : pipeline_(pipeline),
        product_(product),
        tiling_(tiling),
        tile_bytes_(static_cast<int64_t>(item_size(product.job.dtype)) * tiling.block.m * tiling.block.n) {
    // The other half is for the sums, which take up to IB_PIECES_IN_SUM places at each of a few levels.
    const int64_t room = pipeline.tuning().scatter_bytes() / 2 / tile_bytes_;
    const int64_t pieces = product.pieces();
    const int64_t least = pieces <= IB_PIECES_IN_SUM ? pieces : std::min<int64_t>(pieces, 4 * IB_PIECES_IN_SUM);
    // Ranges of equal length leave no short launch at the end.
    const int64_t ranges = ceil_div(product.given.tiles, std::max<int64_t>(room / least, 1));
    range_ = ceil_div(product.given.tiles, ranges);
    span_ = std::min(pieces, std::max<int64_t>(room / range_, IB_PIECES_IN_SUM));
  }

  void add() {
    given_ = product_.given;
    for (int64_t first = 0; first < product_.given.tiles; first += range_) {
      given_.first_tile = first;
      given_.tiles = std::min(range_, product_.given.tiles - first);
      add_total(0, product_.pieces(), {});
    }
  }

 private:
  /// A place among some totals in scratch memory. Without memory, the product's results.
  struct Slot {
    MemoryHandle memory = nullptr;
    int64_t place = 0;
  };

  /// One buffer serves each purpose, which is a count of pieces in each of its places.
  MemoryHandle buffer(int64_t purpose, int64_t places) {
    MemoryHandle& memory = buffers_[purpose];
    if (memory == nullptr) memory = pipeline_.scratch(places * range_ * tile_bytes_);
    return memory;
  }

  void add_total(int64_t first, int64_t count, Slot to) {
    if (count <= span_) {
      Portion portion{given_, buffer(1, span_)};
      portion.given.first_piece = first;
      portion.given.pieces = count;
      add_portion(pipeline_, product_, tiling_, portion);
      return add_sums(portion.pieces, count, 1, to);
    }
    int64_t each = IB_PIECES_IN_SUM;
    while (each * IB_PIECES_IN_SUM < count) each *= IB_PIECES_IN_SUM;
    MemoryHandle parts = buffer(each, std::min<int64_t>(ceil_div(product_.pieces(), each), IB_PIECES_IN_SUM));
    for (int64_t done = 0; done < count; done += each) {
      add_total(first + done, std::min(each, count - done), {parts, done / each});
    }
    add_sums(parts, ceil_div(count, each), each, to);
  }

  /// Adds `count` totals, of `each` pieces.
  void add_sums(MemoryHandle totals, int64_t count, int64_t each, Slot to) {
    const int64_t sums = ceil_div(count, IB_PIECES_IN_SUM);
    each *= IB_PIECES_IN_SUM;
    const Slot next = sums == 1 ? to : Slot{buffer(-each, ceil_div(span_, each)), 0};
    Portion portion{given_, next.memory};
    portion.given.first_piece = next.place;
    portion.given.pieces = count;
    const int group = std::min(pipeline_.group_size(128), 128);
    ProductKernel kernel(pipeline_, product_, portion, &tiling_, group, 1);
    kernel.include("ops/matmul/kernels/add_pieces.cl");
    const int64_t elements = given_.tiles * tiling_.block.m * tiling_.block.n;
    const int64_t groups = ceil_div(sums * elements / kernel.result_vector(), group);
    const double terms = as_double(count * elements);
    kernel.launch({.x = pipeline_.looping_groups(groups)}, {totals},
                  {"pieces", terms * static_cast<double>(item_size(product_.job.dtype)), terms, 0, groups});
    if (sums > 1) add_sums(next.memory, sums, each, to);
  }

  Pipeline& pipeline_;
  const Product& product_;
  const Tiling& tiling_;
  int64_t tile_bytes_;
  /// The most tiles and pieces of one launch.
  int64_t range_;
  int64_t span_;
  IbProductArgs given_{};
  std::map<int64_t, MemoryHandle> buffers_;
};

void add_by_elements(Pipeline& pipeline, Product product) {
  IbProductArgs& given = product.given;
  const int64_t elements = given.args.items * given.args.rows * given.args.columns;
  const int group = std::min(pipeline.group_size(256), 256);
  given.down = given.across = given.pieces = 1;
  given.tiles = given.args.items;
  const double step_effort =
      (product.job.accumulate == Accumulate::fma ? pipeline.budget().weight(product.job.dtype) : 60) +
      LaunchBudget::stray_access;
  KernelCost cost = portion_cost(pipeline, product, {given}, step_effort * as_double(elements / given.tiles));
  // Finding a row costs as much as a short window.
  given.across = ceil_div(given.args.columns, product.job.listing && elements >= 1 << 20 ? 4 : 1);
  cost.tiles = ceil_div(given.args.items * given.args.rows * given.across, group);
  const Portion portion{given};
  ProductKernel kernel(pipeline, product, portion, nullptr, group, 0);
  kernel.define("IB_INDEX", elements >> 32 == 0 ? "u32" : "u64");
  // Windows come in few sizes.
  kernel.define("IB_INNER", product.job.listing ? std::to_string(given.args.inner) : "args.inner");
  kernel.include("ops/matmul/kernels/multiply_elements.cl");
  kernel.launch({.x = pipeline.looping_groups(cost.tiles)}, operands_of(product), cost);
}

bool goes_by_elements(const ProductJob& job, const IbMatrixArgs& args) {
  const bool is_chain = job.accumulate == Accumulate::fma;
  if (job.windows) return false;
  // A block would fetch listed elements one at a time too.
  if (job.listing && args.rows == 1) return args.inner <= 64;
  const bool is_thin = std::min(args.rows, args.columns) < 8 || args.rows * args.columns < 256;
  return is_thin && args.inner <= (!is_chain ? 4 : args.rows * args.columns < 64 ? 32 : 16);
}

void add_product(Pipeline& pipeline, const Product& product) {
  const ProductJob& job = product.job;
  const Accumulate fast = fast_rule(pipeline.traits());
  if (job.accumulate != Accumulate::fma && job.accumulate != fast)
    job.note_emulation(pipeline.traits().info.name, fast);

  if (goes_by_elements(job, product.given.args) && pipeline.tuning().tiling == 0)
    return add_by_elements(pipeline, product);
  const Tiling tiling = choose_tiling(pipeline, product);
  if (tiling.multiplier == Multiplier::rule) job.note_emulation(pipeline.traits().info.name, Accumulate::fma);
  add_tiled_product(pipeline, product, tiling);
}

}  // namespace

Product product_of(const ProductJob& job) {
  IbProductArgs dense{};
  dense.args = job.args;
  dense.row = job.args.columns;
  dense.item = job.args.rows * job.args.columns;
  return {job, dense, job.a->handle, job.b->handle, job.out ? job.out->handle : nullptr};
}

void add_tiled_product(Pipeline& pipeline, Product product, const Tiling& tiling) {
  if (tiling.multiplier == Multiplier::warpgroups) align_operands(pipeline, product);
  IbProductArgs& given = product.given;
  given.down = ceil_div(given.args.rows, tiling.block.m);
  given.across = ceil_div(given.args.columns, tiling.block.n);
  given.tiles = product.tiles(tiling);
  given.pieces = product.pieces();
  if (given.pieces == 1 || tiling.adds_pieces) return add_portion(pipeline, product, tiling, {given});
  PiecewiseProduct(pipeline, product, tiling).add();
}

void add_update(Pipeline& pipeline, DType dtype, MemoryHandle memory, const IbProductArgs& update) {
  ProductJob job;
  job.dtype = job.a_type = job.b_type = job.result_type = dtype;
  add_product(pipeline, {job, update, memory, memory, memory, true});
}

}  // namespace isobit::gpu

void isobit::ProductJob::add(gpu::Pipeline& pipeline) const { gpu::add_product(pipeline, gpu::product_of(*this)); }
