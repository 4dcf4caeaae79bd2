
#include <algorithm>
#include <cstring>

#include "base/dtype_traits.hpp"
#include "base/shape.hpp"
#include "image/filter_job.hpp"
#include "image/kernel_files.hpp"
#include "runtime/gpu/pipeline.hpp"

namespace isobit::gpu {
namespace {

using image_words::IB_LINES;
using image_words::IbImage;
using std::int64_t;

struct Launch {
  std::string_view file;
  std::string macros;
  int group;
  int64_t groups;
  /// What follows the two images, and the description of the input.
  std::vector<MemoryHandle> buffers;
  std::vector<int64_t> words;
};

Launch plan(const Pipeline& pipeline, const FilterJob& job, const SymmetricFilter& filter) {
  const IbImage& image = job.image;
  const bool is_gpu = pipeline.traits().info.is_gpu;
  const int64_t radius_x = std::ssize(filter.horizontal) - 1;
  const int64_t margins = 2 * radius_x * image.channels;
  const int64_t columns = margins <= 96 ? 256 : 512;
  // Whole 32-byte sectors of f32.
  const int64_t span = (columns - margins) / 8 * 8;
  const int wanted_rows = pipeline.tuning().unroll > 0 ? pipeline.tuning().unroll : 32;
  const int64_t rows = std::min<int64_t>(wanted_rows, pipeline.local_bytes() / (columns * 4));
  const int64_t across = ceil_div(image.width * image.channels, span);
  const int64_t down = ceil_div(image.height, rows);

  std::vector<float> weights = filter.vertical;
  weights.insert(weights.end(), filter.horizontal.begin(), filter.horizontal.end());
  weights.resize((weights.size() + 1) / 2 * 2);
  std::vector<int64_t> words{across, down};
  words.resize(2 + weights.size() / 2);
  std::memcpy(&words[2], weights.data(), weights.size() * sizeof(float));

  // Room for a column of the tile. Left to itself the compiler takes three times the registers, and runs slower.
  const int64_t registers = rows + 2 * std::ssize(filter.vertical) + 19;
  const int64_t resident = std::clamp<int64_t>(256 / registers, 1, 3);
  // Unrolling is what puts arrays in registers. On a CPU it would only slow the compiler, as barriers would.
  return {"image/kernels/filter_symmetric.cl",
          fmt::format("#define IB_RADIUS_Y {}\n#define IB_RADIUS_X {}\n#define IB_CHANNELS {}\n#define IB_ROWS {}\n"
                      "#define IB_COLUMNS {}\n#define IB_SPAN {}\n#define IB_WEIGHTS {}\n#define IB_UNROLL_TAPS {}\n"
                      "#define IB_OUT_QUAD IB_PACK({}, 4)\n#define IB_RESIDENT {}\n",
                      filter.vertical.size() - 1, radius_x, image.channels, rows, columns, span, weights.size(),
                      is_gpu ? "IB_UNROLL" : "IB_NO_UNROLL", dialect_name(job.output_type), resident),
          std::min<int>(pipeline.group_size(is_gpu ? 256 : 1), 256),
          image.frames * down * across,
          {},
          std::move(words)};
}

/// For a kernel whose threads each take one item.
Launch launch_for_items(const Pipeline& pipeline, std::string_view file, int64_t items,
                        std::vector<MemoryHandle> buffers, std::vector<int64_t> words) {
  const int group = pipeline.group_size(256);
  return {file, "#define IB_RESIDENT 0\n", group, ceil_div(items, group), std::move(buffers), std::move(words)};
}

Launch plan(const Pipeline& pipeline, const FilterJob& job, const TapFilter& filter) {
  const IbImage& image = job.image;
  const int64_t items = image.frames * ceil_div(image.height, IB_LINES) * image.width * image.channels;
  return launch_for_items(pipeline, "image/kernels/filter_taps.cl", items, {filter.taps->handle}, {filter.count});
}

Launch plan(const Pipeline& pipeline, const FilterJob& job, const ResamplingFilter& filter) {
  const IbImage& image = job.image;
  const int64_t across =
      filter.is_vertical ? ceil_div(image.width * image.channels, IB_LINES) : filter.length * image.channels;
  const int64_t items =
      across * (filter.is_vertical ? image.frames * filter.length : ceil_div(image.frames * image.height, IB_LINES));
  return launch_for_items(pipeline, "image/kernels/filter_resample.cl", items,
                          {filter.firsts->handle, filter.weights->handle},
                          {int64_t{filter.is_vertical}, filter.length, filter.taps, across, items});
}

}  // namespace
}  // namespace isobit::gpu

void isobit::FilterJob::add(gpu::Pipeline& pipeline) const {
  using namespace gpu;
  Launch launch = std::visit([&](const auto& kind) { return plan(pipeline, *this, kind); }, filter);
  const std::vector<int64_t> described = gpu::words_of(image);
  launch.words.insert(launch.words.begin(), described.begin(), described.end());
  launch.buffers.insert(launch.buffers.begin(), {input->handle, output->handle});
  const auto emit = [&](SourceBuilder& source) {
    source.search(image_files);
    source.append(launch.macros);
    source.define("IB_OUT", dialect_name(output_type));
    source.include_for("image/kernels/pixels.h", input_type);
    source.include_for(launch.file, input_type);
  };
  // Only the symmetric filter finds most of its operands in registers.
  KernelCost cost = pipeline.main_cost(0, launch.groups);
  cost.effort = cost.bytes * LaunchBudget::effort_per_byte +
                cost.operations * (std::holds_alternative<SymmetricFilter>(filter) ? 2 : 8);
  pipeline.add_kernel(fmt::format("{} {} {} {} {}", launch.file, dialect_name(input_type), dialect_name(output_type),
                                  launch.group, launch.macros),
                      emit, {.x = pipeline.looping_groups(launch.groups), .group = launch.group},
                      std::move(launch.buffers), std::move(launch.words), cost);
}
