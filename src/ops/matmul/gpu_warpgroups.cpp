// Launches kernels/multiply_by_warpgroups.cl, after copying any operand that Hopper's copy engine cannot read.

#include <fmt/format.h>

#include <algorithm>

#include "ops/matmul/gpu.hpp"

namespace isobit::gpu {
namespace {

using matrix_words::IbMatrices;
using matrix_words::IbMatrixArgs;
using std::int64_t;

/// The copy engine counts in 32 bits with a sign, and a block may pass the edge.
constexpr int64_t largest_extent = (int64_t{1} << 31) - 1024;
/// Of kernels/align_lines.cl.
constexpr int64_t stretch_elements = 256;

/// An operand's matrices as lines of neighbours.
struct Lines {
  int64_t count;
  int64_t length;
  int64_t stride;
  int64_t neighbour_stride;

  explicit Lines(const Side& side)
      : count(side.lanes), length(side.steps), stride(side.lane_stride), neighbour_stride(side.step_stride) {
    if (side.lies_along_k()) return;
    std::swap(count, length);
    std::swap(stride, neighbour_stride);
  }

  /// In a copy, they start at whole lines of the cache if that wastes little.
  [[nodiscard]] int64_t copied_pitch() const {
    return length > 256 ? ceil_div(length, 64) * 64 : ceil_div(length, 8) * 8;
  }
};

bool can_be_boxed(const Side& side) {
  const Lines lines(side);
  const auto is_backward = [](int64_t stride) { return stride < 0; };
  return side.has_aligned_lines(8) && (lines.count == 1 || lines.stride > 0) &&
         std::ranges::none_of(side.matrices.batch, is_backward);
}

/// A copy spells out what a stride of 0 repeats, so this may pass any integer.
double copied_bytes(const IbMatrixArgs& args, const Side& side) {
  const Lines lines(side);
  return 2 * distinct_matrices(args, side.matrices) * as_double(lines.count) * as_double(lines.copied_pitch());
}

void add_aligned_copy(Pipeline& pipeline, const IbMatrixArgs& args, const Side& side, MemoryHandle& memory,
                      IbMatrices& matrices) {
  const Lines lines(side);
  const int64_t pitch = lines.copied_pitch();
  const bool rows_are_lines = side.lies_along_k() == (side.name == "a");
  matrix_words::IbProductArgs copy{};
  copy.args = {.items = 1,
               .rows = lines.count,
               .inner = 0,
               .columns = lines.length,
               .rank = args.rank,
               .extent = {},
               .a = matrices,
               .b = {}};
  copy.args.a.row = lines.stride;
  copy.args.a.column = lines.neighbour_stride;
  IbMatrices aligned{0, rows_are_lines ? pitch : 1, rows_are_lines ? 1 : pitch, {}};
  for (int64_t axis = args.rank; axis-- > 0;) {
    copy.args.extent[axis] = matrices.batch[axis] == 0 ? 1 : args.extent[axis];
    aligned.batch[axis] = matrices.batch[axis] == 0 ? 0 : copy.args.items * lines.count * pitch;
    copy.args.items *= copy.args.extent[axis];
  }
  copy.row = pitch;
  copy.across = ceil_div(pitch, stretch_elements);
  copy.tiles = copy.args.items * lines.count * copy.across;

  const auto bytes = static_cast<int64_t>(copied_bytes(args, side));
  MemoryHandle copied = pipeline.scratch(bytes);
  MatrixKernel kernel(pipeline, DType::u32, 256, 4);
  kernel.include("ops/matmul/kernels/align_lines.cl");
  const int64_t groups = ceil_div(copy.tiles, 256 / 32);
  kernel.add(groups, {memory, copied}, copy, {.step = "align", .bytes = 2 * as_double(bytes), .tiles = groups});
  memory = copied;
  matrices = aligned;
}

TensorMap map_of(const Pipeline& pipeline, const IbMatrixArgs& args, const Side& side, MemoryHandle memory, int lanes) {
  const Lines lines(side);
  const auto extent = [&](int axis) { return side.matrices.batch[axis] == 0 ? 1 : args.extent[axis]; };
  // An axis of length 1 still needs a valid stride.
  const auto stride = [&](int axis) { return std::max<int64_t>(side.matrices.batch[axis], 8); };
  return pipeline.tensor_map({.memory = memory,
                              .offset = side.matrices.offset,
                              .extents = {lines.length, lines.count, extent(1), extent(0)},
                              .strides = {lines.count > 1 ? lines.stride : 8, stride(1), stride(0)},
                              .box_lines = side.lies_along_k() ? lanes : 64});
}

TensorMap map_of_windows(const Pipeline& pipeline, const ProductJob::Windows& windows, MemoryHandle memory, int lines) {
  const auto [channels, columns, picture_lines, samples] = windows.extents;
  BoxedTensor::Sliding sliding{};
  for (int k = 0; k < 2; ++k) {
    const matrix_words::IbWindowAxis& axis = windows.geometry.axis[k];
    sliding.first.at(k) = static_cast<int>(-axis.before);
    sliding.beyond.at(k) =
        static_cast<int>((axis.outputs - 1) * axis.stride - axis.before - (windows.extents.at(k + 1) - 1));
    sliding.stride.at(k) = static_cast<unsigned>(axis.stride);
  }
  return pipeline.tensor_map({.memory = memory,
                              .offset = 0,
                              .extents = windows.extents,
                              .strides = {channels, channels * columns, channels * columns * picture_lines},
                              .box_lines = lines,
                              .sliding = sliding});
}

}  // namespace

std::string wgmma_macro(int columns, bool has_a_in_registers) {
  const int totals = columns / 2;
  std::string registers;
  std::string operands;
  for (int t = 0; t < totals; ++t) {
    registers += fmt::format("{}%{}", t == 0 ? "" : ", ", t);
    operands += fmt::format(R"({}"+f"(totals[{}]))", t == 0 ? "" : ", ", t);
  }
  const auto input = [&](int number) { return fmt::format("%{}", totals + number); };
  const std::string rest =
      has_a_in_registers
          ? fmt::format("{{{}, {}, {}, {}}}, {}, p, 1, 1, 1", input(2), input(3), input(4), input(5), input(1))
          : fmt::format("{}, {}, p, 1, 1, {}, {}", input(2), input(1), input(3), input(4));
  return fmt::format(
      R"(IB_PTX("{{ .reg .pred p; setp.ne.b32 p, {}, 0; wgmma.mma_async.sync.aligned.m64n{}k16.f32." IB_PTX_TYPE "." )"
      R"(IB_PTX_TYPE " {{{}}}, {}; }}" : {} : "r"(goes_on), "l"(b), {}))",
      input(0), columns, registers, rest, operands,
      has_a_in_registers ? R"("r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]))"
                         : R"("l"(a), "n"(1 - IB_ALONG_K_a), "n"(1 - IB_ALONG_K_b))");
}

double bytes_to_align(const Product& product) {
  double bytes = 0;
  for (const Side& side : sides_of(product)) bytes += can_be_boxed(side) ? 0 : copied_bytes(product.given.args, side);
  return bytes;
}

bool can_align(const Pipeline& pipeline, const Product& product) {
  const IbMatrixArgs& args = product.given.args;
  const auto spare = static_cast<int64_t>(pipeline.traits().info.memory_bytes / 16);
  return !product.job.listing && args.rank <= 2 &&
         std::max({args.items, args.rows, args.inner, args.columns}) <= largest_extent &&
         bytes_to_align(product) <= as_double(std::min(4 * pipeline.tuning().scatter_bytes(), spare));
}

void align_operands(Pipeline& pipeline, Product& product) {
  IbMatrixArgs& args = product.given.args;
  const auto [a, b] = sides_of(product);
  if (!can_be_boxed(a)) add_aligned_copy(pipeline, args, a, product.a, args.a);
  if (!can_be_boxed(b)) add_aligned_copy(pipeline, args, b, product.b, args.b);
}

void add_warpgroups(Pipeline& pipeline, const Product& product, const Tiling& tiling, const Portion& portion) {
  const IbMatrixArgs& args = product.given.args;
  const auto [a, b] = sides_of(product);
  ProductKernel kernel(pipeline, product, portion, &tiling, tiling.threads, 1);
  kernel.generate("IB_WGMMA(totals, a, b, goes_on)", [&] { return wgmma_macro(tiling.block.n, false); });
  kernel.define("IB_ALONG_K_a", int{a.lies_along_k()});
  kernel.define("IB_ALONG_K_b", int{b.lies_along_k()});
  const std::optional<ProductJob::Windows>& windows = product.job.windows;
  kernel.define("IB_HAS_WINDOWS", int{windows.has_value()});
  kernel.define("IB_STAGES", tiling.stages);
  kernel.define("IB_ADDS_PIECES", int{tiling.adds_pieces});
  // Where an equal share is too little, the warps that do not multiply give up some of their registers.
  constexpr int other_registers = 56;
  const int others = tiling.threads - 2 * tiling.block.m;
  const int equal_share = std::min(65536 / tiling.threads / 8 * 8, 248);
  const int needed = tiling.block.n / 2 * (tiling.adds_pieces ? 3 : 2) / 2 + 32;
  const int multiplying = (equal_share * tiling.threads - other_registers * others) / (tiling.threads - others) / 8 * 8;
  kernel.define("IB_OTHER_REGISTERS", other_registers);
  kernel.define("IB_MULTIPLYING_REGISTERS", needed > equal_share ? multiplying : 0);
  kernel.include("ops/matmul/kernels/hopper.h");
  kernel.include("ops/matmul/kernels/multiply_by_warpgroups.cl");

  std::vector<int64_t> maps;
  maps.reserve(128);
  for (const TensorMap& map :
       {map_of(pipeline, args, a, product.a, tiling.block.m),
        windows ? map_of_windows(pipeline, *windows, product.b, b.lies_along_k() ? tiling.block.n : 64)
                : map_of(pipeline, args, b, product.b, tiling.block.n)}) {
    maps.insert(maps.end(), map.begin(), map.end());
  }
  if (windows) std::ranges::copy(words_of(windows->geometry), std::back_inserter(maps));
  const KernelCost cost = portion_cost(pipeline, product, portion, tiling.block.m * tiling.block.n / 16.0);
  const int64_t groups = std::min<int64_t>(cost.tiles, pipeline.traits().info.compute_units);
  const int64_t local_bytes = tiling.stages * stage_bytes(product.job, tiling) + bytes_beside_stages(product, tiling);
  kernel.launch({.x = groups, .local_bytes = static_cast<int>(local_bytes)}, {}, cost, std::move(maps));
}

}  // namespace isobit::gpu
