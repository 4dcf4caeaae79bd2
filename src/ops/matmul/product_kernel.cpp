#include <algorithm>
#include <cstdlib>

#include "base/dtype_traits.hpp"
#include "core/deferred.hpp"
#include "ops/matmul/gpu.hpp"
#include "runtime/gpu/program_source.hpp"

namespace isobit::gpu {

ProductKernel::ProductKernel(Pipeline& pipeline, const Product& product, const Portion& portion, const Tiling* tiling,
                             int group, int resident)
    : MatrixKernel(pipeline, product.job.dtype, group, resident),
      product_(product),
      portion_(portion),
      result_type_(portion.pieces != nullptr ? product.job.dtype : product.job.result_type) {
  const ProductJob& job = product.job;
  const matrix_words::IbProductArgs& given = product.given;
  if (tiling != nullptr && pipeline.tuning().vector != 1) {
    const int widest = 16 / static_cast<int>(item_size(result_type_));
    if ((tiling->block.n | given.args.columns | given.offset | given.row | given.item) % widest == 0) vector_ = widest;
  }
  if (job.epilogue != nullptr && portion.pieces == nullptr) fuse(*job.epilogue);
  for (const DType dtype : {job.a_type, job.b_type}) use_type(dtype);
  preamble_.emit = [this, &job](SourceBuilder& source) {
    if (!fused_) return;
    emit_program(source, job.epilogue->pass, *fused_, job.epilogue->stream);
    emit_store(source, job.epilogue->pass.program, vector_);
  };
  define("IB_IS_FLOAT", int{is_float(job.dtype)});
  define("IB_SUBTRACTS", int{product.is_update});
  define("IB_RESULT", dialect_name(result_type_));
  define("IB_RESULT_VECTOR", vector_);
  define("IB_TYPE_a", dialect_name(job.a_type));
  define("IB_TYPE_b", dialect_name(job.b_type));
  define("IB_LISTED_b", int{job.listing.has_value()});
  include("ops/matmul/kernels/product.h");
  include("ops/matmul/kernels/results.h");
  if (job.accumulate != Accumulate::fma) {
    const matrix_words::IbTensorRule rule = job.rule();
    define("IB_RULE_STEPS", rule.steps);
    define("IB_RULE_BITS", rule.bits);
    define("IB_RULE_LOWEST", rule.lowest);
    define("IB_LEAST_EXPONENT", rule.least_exponent);
    define("IB_PTX_TYPE", ptx_type(job.a_type));
  }
  const bool emulates =
      job.accumulate != Accumulate::fma && (tiling == nullptr || tiling->multiplier == Multiplier::rule);
  define("IB_EMULATES", int{emulates});
  if (emulates) include("ops/matmul/kernels/tensor_rule.h");
  if (tiling == nullptr) return;
  define("IB_TILE_M", tiling->block.m);
  define("IB_TILE_N", tiling->block.n);
  define("IB_STORES_PIECES", int{portion.pieces != nullptr});
  include("ops/matmul/kernels/tiles.h");
}

void ProductKernel::fuse(const Epilogue& epilogue) {
  const Pass& pass = epilogue.pass;
  std::size_t widest = 1;
  for (std::size_t k = 0; k < pass.program.outputs.size(); ++k) {
    widest = std::max(widest, item_size(pass.program.output_type(k)));
  }
  fused_ = choose_access(pass.layout, pass.layout.rank - 1, vector_, static_cast<int>(widest));
  vector_ = fused_->vector;
  define("IB_FED", fmt::format("in{}", epilogue.stream));
  fused_->append_key(preamble_.key);
  pass.program.append_key(preamble_.key);
}

void ProductKernel::launch(Grid grid, std::vector<MemoryHandle> sources, const KernelCost& cost,
                           std::vector<std::int64_t> words) const {
  const bool has_maps = !words.empty();
  const auto append = [&](const std::vector<std::int64_t>& more) {
    words.insert(words.end(), more.begin(), more.end());
  };
  append(words_of(portion_.given));
  if (fused_) {
    const auto& [pass, stream, outputs] = *product_.job.epilogue;
    append(pack_arguments({}, pass, *fused_));
    for (std::size_t s = 0; s < pass.buffers.size(); ++s) {
      // The fed stream is not read, so any buffer will do for it.
      if (s == stream || pass.buffers[s]) sources.push_back((s == stream ? outputs[0] : pass.buffers[s])->handle);
    }
    for (const BufferPtr& output : outputs) sources.push_back(output->handle);
  } else {
    sources.push_back(portion_.pieces != nullptr ? portion_.pieces : product_.out);
  }
  // A struct with tensor maps is aligned as they are.
  if (has_maps) words.resize((words.size() + 7) / 8 * 8);
  add_words(grid, std::move(sources), std::move(words), cost);
}

KernelCost portion_cost(const Pipeline& pipeline, const Product& product, const Portion& portion, double step_effort) {
  const matrix_words::IbProductArgs& given = portion.given;
  const matrix_words::IbMatrixArgs& args = given.args;
  const std::int64_t units = given.tiles * (portion.pieces != nullptr ? given.pieces : 1);
  const std::int64_t steps = std::min(args.inner - given.first_piece * IB_PIECE_STEPS, given.pieces * IB_PIECE_STEPS);
  const double effort = as_double(given.tiles) * as_double(steps + 8) * step_effort;
  if (!product.is_update) {
    const double tiles = as_double(given.tiles) / as_double(args.items * given.down * given.across);
    return share_of_work(pipeline, tiles * as_double(steps) / as_double(args.inner), effort, units);
  }
  const double totals = as_double(args.items * args.rows * args.columns);
  const double operands = as_double(args.items * (args.rows + args.columns) * args.inner);
  return {"update", (2 * totals + operands) * static_cast<double>(item_size(product.job.dtype)),
          2 * totals * as_double(args.inner), effort, units};
}

bool Side::lies_along_k() const {
  // A copy along k or across it must get the same answer as what it was made from.
  if (lanes == 1 || steps == 1) return lanes == 1;
  return lane_stride == 0 || (step_stride != 0 && std::abs(step_stride) < std::abs(lane_stride));
}

bool Side::has_aligned_lines(int width) const {
  const bool along_k = lies_along_k();
  std::int64_t misalignment = matrices.offset;
  if ((along_k ? lanes : steps) > 1) misalignment |= along_k ? lane_stride : step_stride;
  for (const std::int64_t stride : matrices.batch) misalignment |= stride;
  return !is_listed && (along_k ? step_stride : lane_stride) == 1 && misalignment % width == 0;
}

int Side::widest_chunk(int width, int held_bytes) const {
  while (width > 1 && !(has_aligned_lines(width) && (lies_along_k() ? steps : lanes) % width == 0)) {
    // Each width is one more kernel, but pairs of halves are the least that a GPU copies by itself.
    width = held_bytes == 2 && width > 2 ? 2 : 1;
  }
  return width;
}

std::vector<MemoryHandle> operands_of(const Product& product) {
  const std::optional<ProductJob::Listing>& listing = product.job.listing;
  if (!listing) return {product.a, product.b};
  return {product.a, product.b, listing->steps->handle, listing->lanes->handle};
}

std::array<Side, 2> sides_of(const Product& product) {
  const matrix_words::IbMatrixArgs& args = product.given.args;
  return {{{"a", product.job.a_type, args.rows, args.inner, args.a.row, args.a.column, args.a},
           {"b", product.job.b_type, args.columns, args.inner, args.b.column, args.b.row, args.b,
            product.job.listing.has_value()}}};
}

}  // namespace isobit::gpu
