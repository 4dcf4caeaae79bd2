// Launches kernels/move.cl, on units as wide as the regions allow and on as many regions as it can take.

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "ops/index/move_job.hpp"
#include "runtime/gpu/pipeline.hpp"

namespace isobit::gpu {
namespace {

using std::int64_t;

/// With up to two axes, so many fit the 1,024 bytes of a kernel's arguments.
constexpr std::size_t most_sources = 24;

/// Takes neighbours together, for as long as they stay aligned on both sides.
Move widened(const Move& given) {
  Move move = given;
  const MoveAxis& fastest = given.axes[0];
  if (fastest.out_stride != 1 || fastest.in_stride != 1 || fastest.index_stride != 0) return move;
  int64_t all = 16 / move.element_bytes | fastest.length | move.out_offset | move.in_offset | move.chosen_stride;
  const std::span others = std::span(move.axes).subspan(1);
  for (const MoveAxis& axis : others) all |= axis.out_stride | axis.in_stride;
  const int64_t factor = all & -all;
  move.element_bytes *= factor;
  for (int64_t* value : {&move.axes[0].length, &move.out_offset, &move.in_offset, &move.chosen_stride})
    *value /= factor;
  for (MoveAxis& axis : others) {
    axis.out_stride /= factor;
    axis.in_stride /= factor;
  }
  return move;
}

bool can_share_launch(const Move& first, const Move& other) {
  const auto rank = static_cast<std::ptrdiff_t>(first.axes.size());
  if (first.element_bytes != other.element_bytes || rank != std::ssize(other.axes)) return false;
  for (std::ptrdiff_t k = 0; k < rank; ++k) {
    const MoveAxis& a = first.axes[k];
    const MoveAxis& b = other.axes[k];
    if (a.out_stride != b.out_stride || a.in_stride != b.in_stride || (a.length != b.length && k + 1 < rank))
      return false;
  }
  // Each gets as many groups as the largest needs.
  return std::max(first.count(), other.count()) <=
         std::max<int64_t>(4 * std::min(first.count(), other.count()), 1 << 16);
}

bool fits_32_bits(const Move& move) {
  int64_t reach = std::abs(move.chosen_stride) * move.chosen_length + move.count();
  for (const MoveAxis& axis : move.axes) {
    reach += axis.length * std::max({std::abs(axis.out_stride), std::abs(axis.in_stride), std::abs(axis.index_stride)});
  }
  return reach < (int64_t{1} << 31) - (1 << 20);
}

struct MoveKernel {
  int64_t unit_bytes;
  std::size_t rank;
  std::size_t sources;
  int depth;
  bool chooses;
  bool is_narrow;

  void emit(SourceBuilder& source) const {
    std::string parameters;
    std::string cases;
    for (std::size_t k = 0; k < sources; ++k) {
      parameters += fmt::format("IB_GLOBAL const IbUnit* in{}, ", k);
      cases += fmt::format("case {0}: in = in{0}; region = args.region[{0}]; break; ", k);
    }
    source.define("IB_UNIT_BYTES", unit_bytes);
    source.define("IB_UNIT", fmt::format("u{}", 8 * unit_bytes));
    source.define("IB_OFFSET", is_narrow ? "i32" : "i64");
    source.define("IB_RANK", rank);
    source.define("IB_DEPTH", depth);
    source.define("IB_CHOOSES", chooses);
    source.define("IB_SOURCES", sources);
    source.define("IB_SOURCE_PARAMETERS", parameters);
    source.define("IB_SOURCE_CASES", cases);
    source.define("IB_RESIDENT", 0);
    source.include("dialect/elements.h");
    source.include("ops/index/kernels/move.cl");
  }
};

std::size_t sources_for(const Move& move) { return move.axes.size() <= 2 ? most_sources : most_sources / 2; }

/// `work` counts elements, where `moves` count wider units.
void add_moves(Pipeline& pipeline, std::span<const Move> moves, const Work& work) {
  const Move& first = moves[0];
  const int64_t most = std::ranges::max_element(moves, {}, &Move::count)->count();
  const int group = pipeline.group_size(256);
  // Little work is better spread over the device.
  const bool is_deep = pipeline.traits().info.is_gpu && most * std::ssize(moves) >= pipeline.groups_to_fill(32) * group;
  const MoveKernel kernel{.unit_bytes = first.element_bytes,
                          .rank = first.axes.size(),
                          .sources = moves.size() <= 2 ? moves.size() : sources_for(first),
                          .depth = static_cast<int>(chosen_or(
                              pipeline.tuning().unroll, is_deep ? std::min<int64_t>(32 / first.element_bytes, 8) : 1)),
                          .chooses = first.index != nullptr,
                          .is_narrow = std::ranges::all_of(moves, fits_32_bits)};
  const int64_t tiles = ceil_div(most, int64_t{group} * kernel.depth);

  std::vector<int64_t> words;
  words.reserve(128);
  words = {tiles, std::ssize(moves), first.index_offset, first.chosen_length, first.chosen_stride};
  for (const auto& [length, out_stride, in_stride, index_stride] : first.axes) {
    const auto shift = 31 + static_cast<int64_t>(std::bit_width(static_cast<std::uint64_t>(length - 1)));
    words.insert(words.end(), {length, kernel.is_narrow ? ceil_div(int64_t{1} << shift, length) : 0, shift, out_stride,
                               in_stride, index_stride});
  }
  // The kernel leaves alone what it was not given, but some APIs refuse a null buffer.
  std::vector buffers{first.out, kernel.chooses ? first.index : first.in,
                      first.fault != nullptr ? first.fault : first.out};
  for (std::size_t k = 0; k < kernel.sources; ++k) {
    const Move& move = moves[std::min(k, moves.size() - 1)];
    words.insert(words.end(), {move.count(), move.out_offset, move.in_offset});
    buffers.push_back(move.in);
  }
  const int64_t groups = tiles * std::ssize(moves);
  pipeline.add_kernel(
      fmt::format("move {} {} {} {} {} {:d}{:d}", group, kernel.unit_bytes, kernel.rank, kernel.sources, kernel.depth,
                  kernel.chooses, kernel.is_narrow),
      [&](SourceBuilder& source) { kernel.emit(source); }, {.x = pipeline.looping_groups(groups), .group = group},
      std::move(buffers), std::move(words),
      {{}, work.bytes, work.operations, 3 * as_double(most * std::ssize(moves)) * LaunchBudget::stray_access, groups});
}

}  // namespace
}  // namespace isobit::gpu

void isobit::MoveJob::add(gpu::Pipeline& pipeline) const {
  for (std::span<const Move> rest = moves; !rest.empty();) {
    std::vector together{gpu::widened(rest[0])};
    while (together.size() < std::min(rest.size(), gpu::sources_for(together[0]))) {
      const Move next = gpu::widened(rest[together.size()]);
      if (!gpu::can_share_launch(together[0], next)) break;
      together.push_back(next);
    }
    gpu::add_moves(pipeline, together, MoveJob{rest.first(together.size())}.work());
    rest = rest.subspan(together.size());
  }
}
