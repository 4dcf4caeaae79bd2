#include "ops/index/marks_job.hpp"

#include <cstring>

#include "base/thread_pool.hpp"
#include "runtime/cpu/context.hpp"
#include "runtime/gpu/pipeline.hpp"

namespace isobit {
namespace {

using std::int64_t;

int64_t count_marks(const std::uint8_t* mask, int64_t first, int64_t end) {
  // A count as narrow as the bytes, and a loop of known length, let any compiler use vectors.
  constexpr int64_t run = 128;
  int64_t total = 0;
  for (; first + run <= end; first += run) {
    std::uint8_t count = 0;
    for (int64_t k = 0; k < run; ++k) count = static_cast<std::uint8_t>(count + (mask[first + k] != 0 ? 1 : 0));
    total += count;
  }
  for (; first < end; ++first) total += mask[first] != 0 ? 1 : 0;
  return total;
}

void list_marks(const std::uint8_t* mask, int64_t at, int64_t end, int64_t* positions, int64_t count) {
  const bool is_sparse = 16 * count < end - at;
  for (int64_t listed = 0; listed < count && at < end;) {
    std::uint64_t eight = 1;
    if (is_sparse && at + 8 <= end) std::memcpy(&eight, mask + at, sizeof eight);
    if (eight == 0) {
      at += 8;
      continue;
    }
    // Each position is written, and only a marked one stays: a branch here could not be foreseen.
    for (const int64_t stop = is_sparse ? std::min(at + 8, end) : end; listed < count && at < stop; ++at) {
      positions[listed] = at;
      listed += mask[at] != 0 ? 1 : 0;
    }
  }
}

}  // namespace

Work MarksJob::work() const {
  return {positions != nullptr ? "list_marks" : "count_marks", as_double(length + 8 * (tiles() + listed)),
          as_double(length)};
}

void MarksJob::run(const cpu::Context& context) const {
  const auto* bytes = static_cast<const std::uint8_t*>(mask.handle);
  auto* totals = static_cast<int64_t*>(ends.handle);
  const auto take_tiles = [&](int64_t first, int64_t last) {
    for (int64_t number = first; number < last; ++number) {
      const int64_t end = std::min(length, (number + 1) * tile);
      if (positions == nullptr) {
        totals[number] = count_marks(bytes, number * tile, end);
        continue;
      }
      const int64_t start = number > 0 ? totals[number - 1] : 0;
      list_marks(bytes, number * tile, end, static_cast<int64_t*>(positions->handle) + start, totals[number] - start);
    }
  };
  const int64_t elements = cpu::task_elements * (positions != nullptr ? 1 : 8);
  parallel_ranges(tiles(), elements / tile, context.tuning.threads, std::cref(take_tiles));
}

void MarksJob::add(gpu::Pipeline& pipeline) const {
  const int group = std::min(pipeline.group_size(256), 256);
  const auto emit = [&](gpu::SourceBuilder& source) {
    source.define("IB_LISTS", positions != nullptr);
    source.define("IB_RESIDENT", 0);
    source.include("runtime/gpu/kernels/running_counts.h");
    source.include("ops/index/kernels/marks.cl");
  };
  pipeline.add_kernel(fmt::format("marks {} {:d}", group, positions != nullptr), std::cref(emit),
                      {.x = pipeline.looping_groups(tiles()), .group = group},
                      {mask.handle, ends.handle, (positions != nullptr ? *positions : ends).handle}, {length},
                      pipeline.main_cost(0, tiles()));
}

}  // namespace isobit
