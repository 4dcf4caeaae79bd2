#include "gpu/paint.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "base/shape.hpp"

namespace isobit::gpu {
namespace {

using std::int64_t;

enum Stage : std::uint8_t { clear, place, count, sum, file, list };

constexpr int64_t tile_pixels = IB_TILE_PIXELS * IB_TILE_PIXELS;
/// A bin takes 32 bytes of scratch memory, and a reference 4.
constexpr int64_t records_per_strip = 8 << 20;
/// Few enough that a small GPU keeps to `Tuning::launch_budget`.
constexpr int64_t records_per_microsecond = 16;

void emit_paint(SourceBuilder& source, std::string_view kernel) {
  source.define("IB_RESIDENT", 0);
  source.define("IB_STAGE_CLEAR", int{clear});
  source.define("IB_STAGE_PLACE", int{place});
  source.define("IB_STAGE_SUM", int{sum});
  source.define("IB_STAGE_FILE", int{file});
  source.define("IB_STAGE_LIST", int{list});
  source.include("dialect/paths/layout.h");
  source.include("dialect/paths/coverage.h");
  source.include("dialect/paths/binning.h");
  source.include("gpu/kernels/paint_arguments.h");
  source.include(kernel);
}

std::vector<Strip> plan_strips(const DeviceOutlines& outlines, const Tuning& tuning) {
  const int64_t bands = ceil_div(std::ssize(outlines.loads), std::max(tuning.splits, 1));
  const int64_t in_time = tuning.launch_budget > 0 ? tuning.launch_budget * records_per_microsecond : records_per_strip;
  return cut_into_strips(outlines, bands, std::min(records_per_strip, in_time));
}

}  // namespace

void add_paint(Pipeline& pipeline, const PaintJob& job) {
  const DeviceOutlines& outlines = job.outlines;
  const std::vector<Strip> strips = plan_strips(outlines, pipeline.tuning());
  int64_t most_bands = 0;
  BinLoad most{1, 1};
  for (const Strip& strip : strips) {
    most_bands = std::max<int64_t>(most_bands, strip.bottom - strip.top);
    most = {std::max(most.bins, strip.load.bins), std::max(most.references, strip.load.references)};
  }

  const int64_t columns = outlines.columns();
  const int64_t words = ceil_div(outlines.shape_count, 32);
  const int64_t wanted_slices =
      pipeline.tuning().lanes > 0 ? pipeline.tuning().lanes : std::min(words / 8, (1 << 18) / (columns * most_bands));
  const int64_t slices = std::clamp<int64_t>(wanted_slices, 1, 32);
  const auto marks_for = [&](int64_t bands) { return 3 + words * (columns + bands); };

  MemoryHandle shapes = outlines.shapes->handle;
  MemoryHandle edges = outlines.edges->handle;
  MemoryHandle marks = pipeline.scratch(4 * marks_for(most_bands));
  MemoryHandle places = pipeline.scratch(4 * std::max<int64_t>(outlines.shape_count, 1));
  MemoryHandle bins = pipeline.scratch(most.bins * int64_t{sizeof(path_dialect::IbBin)});
  MemoryHandle listed = pipeline.scratch(most.bins * int64_t{sizeof(path_dialect::IbBin)});
  MemoryHandle references = pipeline.scratch(4 * most.references);
  MemoryHandle lists = pipeline.scratch(8 * slices * columns * most_bands);

  const int group = pipeline.group_size(128);
  const auto background = std::bit_cast<std::array<int64_t, 2>>(outlines.background);
  for (const Strip& strip : strips) {
    const auto launch = [&](std::string_view kernel, Stage stage, int64_t items, std::vector<MemoryHandle> buffers) {
      if (items == 0) return;
      pipeline.add_kernel(fmt::format("{} {}", kernel, group),
                          [&](SourceBuilder& source) { emit_paint(source, kernel); },
                          {.x = pipeline.looping_groups(ceil_div(items, group)), .group = group}, std::move(buffers),
                          {items, stage, outlines.shape_count, outlines.width, outlines.height, columns, strip.top,
                           strip.bottom, strip.load.bins, slices, background[0], background[1]});
    };
    const auto bin = [&](Stage stage, int64_t items) {
      launch("gpu/kernels/paint_bins.cl", stage, items,
             {shapes, edges, marks, places, bins, references, lists, listed});
    };
    const int64_t bands = strip.bottom - strip.top;
    bin(clear, strip.load.bins + marks_for(bands));
    bin(place, outlines.shape_count);
    bin(count, outlines.edge_count);
    bin(sum, outlines.shape_bands);
    bin(file, outlines.edge_count);
    bin(list, columns * bands * slices);
    launch("gpu/kernels/paint_pixels.cl", {}, columns * bands * tile_pixels,
           {shapes, edges, references, lists, listed, job.pixels.handle});
  }
}

}  // namespace isobit::gpu
