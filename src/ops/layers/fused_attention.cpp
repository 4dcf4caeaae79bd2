// Launches kernels/attend.cl.

#include "ops/layers/fused_attention.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/dtype_traits.hpp"
#include "core/evaluate.hpp"
#include "ops/layers/common.hpp"
#include "ops/matmul/gpu.hpp"
#include "ops/matmul/tensor_cores.hpp"

namespace isobit::layers {
namespace {

using attend_words::IbAttendArgs;
using attend_words::IbHeads;
using std::int64_t;

/// A group's own rows and its threads, its stages, and the groups on a multiprocessor.
struct AttendTiling {
  int rows;
  int threads;
  int stages;
  int resident;
};

int held_width(int64_t width) { return width <= 64 ? 64 : 128; }

AttendTiling attend_tiling(DType dtype, int64_t width, int goal) {
  const bool is_wide = held_width(width) > 64;
  if (dtype == DType::f32) return is_wide ? AttendTiling{64, 256, 2, 1} : AttendTiling{128, 256, 2, 1};
  if (!is_wide) return {64, 128, 2, 3};
  return goal == IB_OF_OUTPUT ? AttendTiling{128, 256, 2, 2} : AttendTiling{64, 128, 2, 2};
}

int board_floats(DType dtype, const AttendTiling& tiling) {
  return dtype == DType::f32 ? tiling.rows * (IB_TURN + 16) : 4;
}

/// The size of an IbHeld.
int held_bytes(DType dtype, int64_t width, int goal) {
  const AttendTiling tiling = attend_tiling(dtype, width, goal);
  const int row_bytes = dtype == DType::f32 ? 4 * held_width(width) + 16 : 2 * held_width(width);
  const int stage_bytes = IB_TURN * (2 * row_bytes + 3 * 4 + tiling.rows / 8);
  return (goal == IB_OF_OUTPUT ? 1 : 2) * tiling.rows * row_bytes + tiling.stages * stage_bytes +
         4 * board_floats(dtype, tiling);
}

struct Located {
  BufferPtr buffer;
  IbHeads place{};
};

Located located(const Array& array) {
  const Recipe load = recipe_of(*eval(array).node());
  const auto stride = [&](int axis) { return array.shape()[axis] == 1 ? 0 : load.strides[axis]; };
  return {load.buffer, {load.offset, stride(0), stride(1), stride(2), stride(3), stride(4)}};
}

/// Rows are fetched 16 bytes at a time.
Located located_in_chunks(const Array& array) {
  Located found = located(array);
  const IbHeads& at = found.place;
  const auto chunk = static_cast<int64_t>(16 / item_size(array.dtype()));
  if (at.column == 1 && (at.offset | at.sample | at.head | at.sharer | at.row) % chunk == 0) return found;
  return located(make_dense(array.device(), array.dtype(), array.shape(), dense_buffer(array)));
}

/// Most models keep the heads of one token together.
Array room_like(const Array& model, int64_t sharers, DType dtype) {
  Shape shape = model.shape();
  shape[2] = sharers;
  const IbHeads at = located(model).place;
  const bool is_by_tokens = at.row > std::max(at.head, at.sharer);
  const std::array order = is_by_tokens ? std::array{0, 3, 1, 2, 4} : std::array{0, 1, 2, 3, 4};
  const Device& device = model.device();
  return make_array(
      device, dtype, shape,
      {.op = Op::load, .buffer = allocate_for(device, shape, dtype), .strides = strides_in_order(shape, order)});
}

/// One of the three kernels.
struct AttendJob {
  const FusedAttention& layer;
  int goal;
  /// The kernel's parameters.
  std::array<BufferPtr, 10> buffers;
  IbAttendArgs args;
  bool stores_totals;

  [[nodiscard]] DType dtype() const { return layer.query.dtype(); }
  [[nodiscard]] int64_t width() const { return layer.query.shape()[4]; }
  [[nodiscard]] bool is_causal() const { return layer.how.is_causal && !layer.mask; }

  [[nodiscard]] Work work() const {
    constexpr std::array<std::string_view, 3> names{"attention", "attention: queries' gradients",
                                                    "attention: keys' gradients"};
    const double rows = as_double(args.all_heads) * as_double(args.queries + args.keys);
    const double scores = as_double(args.all_heads) * as_double(args.queries) * as_double(args.keys);
    return {fmt::format("{} {}", names.at(goal), dtype_name(dtype())),
            rows * as_double(width()) * static_cast<double>(item_size(dtype())) * (goal == IB_OF_OUTPUT ? 2 : 3),
            scores * as_double(width()) * (goal == IB_OF_KEYS ? 4 : 3) * (is_causal() ? 1 : 2), true};
  }
  [[nodiscard]] double effort(bool /*has_fast_f64*/) const {
    return as_double(args.all_heads) * as_double(args.queries) * as_double(args.keys) *
           as_double(64 + (dtype() == DType::f32 ? 4 * width() : 0));
  }
  void run(const cpu::Context& /*context*/) const { throw std::logic_error("fused attention is for GPUs"); }

  void add(gpu::Pipeline& pipeline) const {
    const AttendTiling tiling = attend_tiling(dtype(), width(), goal);
    IbAttendArgs given = args;
    given.blocks = ceil_div(goal == IB_OF_KEYS ? args.keys : args.queries, tiling.rows);
    constexpr int64_t cached_elements = 1 << 22;
    given.band =
        std::clamp<int64_t>(cached_elements / (std::max(args.queries, args.keys) * width()), 1, args.all_heads);

    gpu::MatrixKernel kernel(pipeline, dtype(), tiling.threads, tiling.resident);
    kernel.define("IB_OWN_ROWS", tiling.rows);
    kernel.define("IB_STAGES", tiling.stages);
    kernel.define("IB_BOARD_FLOATS", board_floats(dtype(), tiling));
    define_layer(kernel, pipeline.traits());
    std::vector<MemoryHandle> handles;
    handles.reserve(buffers.size());
    // What a kernel does not read can be any buffer.
    for (const BufferPtr& buffer : buffers) handles.push_back((buffer ? buffer : buffers[0])->handle);
    const int64_t units = given.all_heads * given.blocks;
    kernel.add(units, std::move(handles), given, pipeline.main_cost(effort(true), units),
               held_bytes(dtype(), width(), goal));
  }

 private:
  void define_layer(gpu::MatrixKernel& kernel, const gpu::Traits& traits) const {
    const bool is_cuda = traits.prelude == "dialect/prelude_cuda.h" && traits.nvidia_architecture >= 80;
    const bool drops = layer.how.dropout != 0;
    kernel.define("IB_GOAL", goal);
    kernel.define("IB_HEAD_WIDTH", width());
    kernel.define("IB_HELD_WIDTH", held_width(width()));
    kernel.define("IB_IS_CAUSAL", int{is_causal()});
    kernel.define("IB_DROPS", int{drops});
    kernel.define("IB_KEYS_IN_FOURS", int{!drops || args.keys % 4 == 0});
    kernel.define("IB_STORES_TOTALS", int{stores_totals});
    kernel.define("IB_RESULT", dialect_name(stores_totals ? DType::f32 : dtype()));
    kernel.define("IB_ROUND_TOTAL", is_half(dtype()) ? "IB(ib_from_f32_)" : "ib_canonical_f32");
    kernel.define("IB_ASYNC", int{is_cuda});
    kernel.define("IB_HIGHER", is_cuda ? "ib_native_maximum_f32" : "ib_maximum_f32");
    const DType mask = layer.mask ? layer.mask->dtype() : DType::boolean;
    kernel.define("IB_MASK", dialect_name(mask));
    if (layer.mask) {
      kernel.define("IB_MASK_COLUMN", args.mask.column == 1 ? "1" : "args.mask.column");
      kernel.define("IB_MASKED(score, mask)", mask == DType::boolean ? "((mask) != 0 ? (score) : IB_HIDDEN)"
                                                                     : "((score) + IB_WIDEN(IB_MASK, mask))");
    }
    kernel.use_type(mask);
    kernel.include_for("dialect/math/exp.h", DType::f32);
    kernel.include("ops/matmul/kernels/neighbours.h");
    kernel.include("ops/layers/kernels/attend_arguments.h");
    if (is_half(dtype())) {
      kernel.define("IB_PTX_TYPE", gpu::ptx_type(dtype()));
      kernel.define("IB_ALONG_K_a", 1);
      kernel.define("IB_ALONG_K_b", 1);
      kernel.generate("IB_SCORING(totals, a, b, goes_on)", [] { return gpu::wgmma_macro(IB_TURN, false); });
      kernel.generate("IB_WEIGHING(totals, a, b, goes_on)",
                      [columns = held_width(width())] { return gpu::wgmma_macro(columns, true); });
      kernel.include("ops/matmul/kernels/hopper.h");
    }
    kernel.include(is_half(dtype()) ? "ops/layers/kernels/attend_by_warpgroups.h"
                                    : "ops/layers/kernels/attend_by_threads.h");
    kernel.include("ops/layers/kernels/attend_turns.h");
    kernel.include("ops/layers/kernels/attend.cl");
  }
};

/// With all but the results, and what only gradients read.
AttendJob attend_job(const FusedAttention& layer, int goal) {
  const Shape& shape = layer.query.shape();
  const std::array given{located_in_chunks(layer.query), located_in_chunks(layer.key), located_in_chunks(layer.value),
                         layer.mask ? located(*layer.mask) : Located{}};
  const auto bits = [](double number) { return int64_t{std::bit_cast<std::uint32_t>(static_cast<float>(number))}; };
  return {layer,
          goal,
          {given[0].buffer, given[1].buffer, given[2].buffer, nullptr, given[3].buffer},
          {.heads = shape[1],
           .sharers = shape[2],
           .all_heads = shape[0] * shape[1] * shape[2],
           .queries = shape[3],
           .keys = layer.key.shape()[3],
           .blocks = 0,
           .band = 0,
           .query = given[0].place,
           .key = given[1].place,
           .value = given[2].place,
           .gradient = {},
           .mask = given[3].place,
           .results = {},
           .scale = bits(layer.scale),
           .keeping_scale = bits(layer.keeping_scale),
           .dropout_key = static_cast<int64_t>(layer.how.dropout_key.value_or(Key(0)).seed()),
           .threshold = dropout_threshold(layer.how.dropout)},
          false};
}

/// Queues the job with new results, of which there may be a `second` alike.
FusedAttention::Result queue_for(AttendJob& job, const Array& model, std::optional<Array>* second = nullptr) {
  const bool owns_keys = job.goal == IB_OF_KEYS;
  job.stores_totals =
      (owns_keys ? job.args.queries : job.args.keys) > IB_PIECE_STEPS || (owns_keys && job.args.sharers > 1);
  const DType dtype = job.stores_totals ? DType::f32 : model.dtype();
  const Array results = room_like(model, job.args.sharers, dtype);
  const Located place = located(results);
  job.buffers[8] = place.buffer;
  job.args.results = place.place;
  if (second != nullptr) job.buffers[9] = located(second->emplace(room_like(model, job.args.sharers, dtype))).buffer;
  model.device().backend().queue(job);
  return {results, job.stores_totals};
}

}  // namespace

bool FusedAttention::suits_device() const {
  const DType dtype = query.dtype();
  const int64_t width = query.shape()[4];
  const int64_t longest = std::max(query.shape()[3], key.shape()[3]);
  if (query.size() == 0 || key.size() == 0 || dtype == DType::f64 || width != value.shape()[4] || width > 128 ||
      width * item_size(dtype) % 16 != 0 || longest > int64_t{IB_PIECE_STEPS} * IB_PIECES_IN_SUM ||
      query.size() / query.shape()[3] * longest >> 36 != 0 || how.dropout == 1 || !(std::abs(scale) < 0x1p127)) {
    return false;
  }
  return gpu::ask(query.device(), [&](const gpu::Pipeline& pipeline) {
    const gpu::Traits& traits = pipeline.traits();
    // PoCL runs them for tests alone.
    const bool is_tested = !traits.info.is_gpu && pipeline.tuning().tiling != 0;
    const auto room = static_cast<int64_t>(is_tested ? traits.local_bytes : traits.large_local_bytes);
    if (std::max(held_bytes(dtype, width, IB_OF_OUTPUT), held_bytes(dtype, width, IB_OF_KEYS)) > room ||
        pipeline.group_size(1024) < 256)
      return false;
    return dtype == DType::f32 || gpu::warpgroups_follow(pipeline, dtype, how.accumulate);
  });
}

std::pair<FusedAttention::Result, Array> FusedAttention::forward() const {
  AttendJob job = attend_job(*this, IB_OF_OUTPUT);
  const Shape shape = joined(joined({2}, part_of(query.shape(), 0, 1)), {1});
  job.buffers[9] = allocate_for(query.device(), shape, DType::f32);
  return {queue_for(job, query), make_dense(query.device(), DType::f32, shape, job.buffers[9])};
}

std::array<FusedAttention::Result, 3> FusedAttention::backward(const QueryRows& rows) const {
  AttendJob job = attend_job(*this, IB_OF_QUERIES);
  const Located gradient = located_in_chunks(rows.gradient);
  job.args.gradient = gradient.place;
  job.buffers[3] = gradient.buffer;
  job.buffers[5] = dense_buffer(rows.peak);
  job.buffers[6] = dense_buffer(rows.inverse_total);
  job.buffers[7] = dense_buffer(rows.effect);
  const Result of_queries = queue_for(job, query);
  job.goal = IB_OF_KEYS;
  std::optional<Array> of_values;
  const Result of_keys = queue_for(job, key, &of_values);
  return {of_queries, of_keys, {of_values.value(), of_keys.is_product}};
}

}  // namespace isobit::layers
