#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>

#include "base/float_mode.hpp"
#include "base/thread_pool.hpp"
#include "ops/scatter/bins.hpp"
#include "ops/scatter/job.hpp"
#include "ops/scatter/rows.hpp"
#include "runtime/cpu/block_evaluator.hpp"

namespace isobit::cpu::running {
#define IB_GLOBAL
#define IB_T f32
#include "ops/scatter/kernels/edge_search.h"
#undef IB_T
#define IB_T f64
#include "ops/scatter/kernels/edge_search.h"
#undef IB_T
#define IB_T i64
#include "ops/scatter/kernels/edge_search.h"
#undef IB_T
#define IB_T u64
#include "ops/scatter/kernels/edge_search.h"
#undef IB_T
#undef IB_GLOBAL
}  // namespace isobit::cpu::running

namespace isobit::cpu {
namespace {

using std::int64_t;

/// With more bytes of bins than this, most additions miss the cache.
constexpr int64_t cached_bytes = 1 << 18;
constexpr int prefetch_distance = 128;

enum class Outcome : std::uint8_t { done, out_of_range, too_many_spills };

template <class Key, int64_t (*Find)(const Key*, int64_t, Key)>
void find_each(const ScatterJob& scatter, const void* keys, int count, int64_t* bins) {
  const auto* edges = static_cast<const Key*>(scatter.edges->handle);
  const auto* key = static_cast<const Key*>(keys);
  const int64_t last = scatter.bins - 1;
  // Where bins are about equal, a key's distance from the first edge mostly names its bin.
  const auto origin = static_cast<double>(edges[0]);
  const double scale = static_cast<double>(scatter.bins) / (static_cast<double>(edges[last + 1]) - origin);
  int k = 0;
  for (int misses = 0; k < count && misses < 8 + k / 4; ++k) {
    const double place = (static_cast<double>(key[k]) - origin) * scale;
    const auto guess = static_cast<int64_t>(std::min(std::max(0.0, place), static_cast<double>(last)));
    const bool is_hit = edges[guess] <= key[k] && key[k] < edges[guess + 1];
    bins[k] = is_hit ? guess : Find(edges, scatter.bins, key[k]);
    misses += int{!is_hit};
  }
  for (; k < count; ++k) bins[k] = Find(edges, scatter.bins, key[k]);
}

/// The bins of one block of keys, or -1 for those outside the edges.
void find_bins(const ScatterJob& scatter, DType dtype, const void* keys, int count, int64_t* bins) {
  switch (dtype) {
    case DType::f32: find_each<float, running::ib_find_bin_f32>(scatter, keys, count, bins); break;
    case DType::f64: find_each<double, running::ib_find_bin_f64>(scatter, keys, count, bins); break;
    case DType::i64: find_each<int64_t, running::ib_find_bin_i64>(scatter, keys, count, bins); break;
    case DType::u64: find_each<std::uint64_t, running::ib_find_bin_u64>(scatter, keys, count, bins); break;
    default: throw std::logic_error("edges are not compared in this type");
  }
}

bool are_all_below(const int64_t* bins, int count, int64_t end) {
  std::uint64_t signs = 0;
  for (int k = 0; k < count; ++k) signs |= bins[k] | (static_cast<std::uint64_t>(end) - 1 - bins[k]);
  return signs >> 63 == 0;
}

/// The bins of one thread, in a table that starts at bin `origin`.
struct Slice {
  int64_t origin;
  int64_t first;
  int64_t end;
};

/// Values on their way to their bins. The last few stay until the next block, while their bins are fetched.
template <class Value>
struct Waiting {
  std::array<int64_t, prefetch_distance + block_size> bins{};
  std::array<Value, prefetch_distance + block_size> values{};
  int count = 0;

  void append(const int64_t* new_bins, const Value* new_values, int added) {
    std::copy_n(new_bins, added, bins.begin() + count);
    std::copy_n(new_values, added, values.begin() + count);
    count += added;
  }

  /// Without a branch, which the processor could not foresee.
  void append_own(const int64_t* new_bins, const Value* new_values, int offered, Slice slice) {
    const auto width = static_cast<std::uint64_t>(slice.end - slice.first);
    int kept = count;
    for (int k = 0; k < offered; ++k) {
      const int64_t bin = new_bins[k];
      bins[kept] = bin - slice.origin;
      values[kept] = new_values[k];
      kept += int{static_cast<std::uint64_t>(bin - slice.first) < width};
    }
    count = kept;
  }

  void drop(int done) {
    std::shift_left(bins.begin(), bins.begin() + count, done);
    std::shift_left(values.begin(), values.begin() + count, done);
    count -= done;
  }
};

/// No two threads share a word. Each has a copy of the bins for its part of the values if that is affordable; otherwise
/// each reads all values for its own slice of the bins.
template <class Bins>
class Scatterer {
 public:
  using Value = typename Bins::Value;

  Scatterer(const Pass& pass, const ScatterJob& scatter, const MapLoops& map, const Tuning& tuning, MemoryPool& pool)
      : pass_(pass), scatter_(scatter), map_(map), threads_(tuning.threads), values_(pass.layout.output_count()) {
    const int64_t spill_bytes = can_spill ? tuning.scatter_bytes() / 16 : 0;
    // A vector that grows takes up to three times its size.
    most_spills_ = spill_bytes / 4 / int64_t{sizeof(Spills::Spill)};
    const int64_t affordable = (tuning.scatter_bytes() - spill_bytes) / bin_bytes;
    const int64_t workers =
        tuning.splits > 0 ? tuning.splits : std::clamp<int64_t>(values_ / task_elements, 1, threads_);
    window_ = std::min(scatter.bins, affordable);
    // Copies that shared a cache line would take turns at it.
    room_ = std::min(ceil_div(window_, 16) * 16, affordable);
    copies_ = std::clamp<int64_t>(std::min(affordable / room_, values_ / 2 / window_), 1, workers);
    // Each slice reads all values, which takes as long as adding to bins in the cache.
    slices_ = window_ * bin_bytes <= cached_bytes && tuning.splits == 0 ? 1 : workers / copies_;
    scratch_ = pool.allocate(copies_ * room_ * bin_bytes);
  }

  Outcome run(Value* results) {
    for (int64_t first = 0; first < scatter_.bins && outcome_ == Outcome::done; first += window_) {
      const int64_t width = std::min(window_, scatter_.bins - first);
      const int64_t words = copies_ * room_ * Bins::words;
      parallel_for(ceil_div(words, task_elements), threads_, [&](int64_t task) {
        std::fill_n(table(0).words + task * task_elements, std::min(task_elements, words - task * task_elements), 0);
      });
      parallel_for(copies_ * slices_, threads_, [&](int64_t task) { add_values(first, width, task); });
      if (outcome_ == Outcome::done) finish(width, results + first);
    }
    return outcome_;
  }

 private:
  static constexpr int64_t bin_bytes = Bins::words * sizeof(typename Bins::Word);
  static constexpr bool can_spill = requires { Bins::settle; };

  [[nodiscard]] typename Bins::Table table(int64_t copy) const {
    return {static_cast<typename Bins::Word*>(scratch_->handle) + copy * Bins::words * room_, room_};
  }

  /// Takes over the spills of a thread.
  void collect(Spills& spills) {
    if (spills.list.empty() && !spills.has_overflowed) return;
    const std::lock_guard lock(mutex_);
    if (spills.has_overflowed || std::ssize(spills_) + std::ssize(spills.list) > most_spills_) {
      outcome_ = Outcome::too_many_spills;
    } else {
      spills_.insert(spills_.end(), spills.list.begin(), spills.list.end());
    }
    spills.list.clear();
  }

  template <bool Prefetches>
  static void add_range(typename Bins::Table own, const int64_t* bins, const Value* values, int first, int end,
                        Spills& spills) {
    for (int k = first; k < end; ++k) {
      const int later = k + prefetch_distance;
      if constexpr (Prefetches) __builtin_prefetch(Bins::place(own, bins[later], values[later]), 1);
      Bins::add(own, bins[k], values[k], spills);
    }
  }

  /// Meanwhile asks for the block of input from `upcoming` on, a little at a time so that nothing waits for it.
  template <bool Prefetches>
  static void add_block(typename Bins::Table own, const int64_t* bins, const Value* values, int count, Spills& spills,
                        const BlockEvaluator& input, int64_t upcoming) {
    constexpr int step = 64;
    for (int at = 0; at < block_size; at += step) {
      input.prefetch(upcoming + at, step);
      add_range<Prefetches>(own, bins, values, count * at / block_size, count * (at + step) / block_size, spills);
    }
  }

  void add_values(int64_t first_bin, int64_t width, int64_t task) {
    const int64_t copy = task / slices_;
    const auto border = [&](int64_t number) { return first_bin + width * number / slices_; };
    const Slice slice{.origin = first_bin, .first = border(task % slices_), .end = border(task % slices_ + 1)};
    const bool owns_all = slice.end - slice.first == scatter_.bins && !scatter_.edges;
    const int64_t part = ceil_div(values_, copies_);
    const int64_t end = std::min(values_, (copy + 1) * part);

    BlockEvaluator evaluator(pass_, pass_.layout, map_);
    const typename Bins::Table own = table(copy);
    const bool is_cached = window_ * bin_bytes <= cached_bytes;
    std::array<int64_t, block_size> found{};
    Waiting<Value> waiting;
    Spills spills;
    int64_t spills_allowed = block_size;
    for (int64_t at = copy * part; at < end && outcome_ == Outcome::done; at += block_size) {
      const auto count = static_cast<int>(std::min<int64_t>(block_size, end - at));
      evaluator.run(at, count);
      const auto* values = static_cast<const Value*>(evaluator.first_output());
      const auto* bins = scatter_.edges ? found.data() : static_cast<const int64_t*>(evaluator.last_output());
      if (scatter_.edges) {
        find_bins(scatter_, pass_.program.output_type(1), evaluator.last_output(), count, found.data());
      } else if (!are_all_below(bins, count, scatter_.bins)) {
        for (int k = 0; k < count; ++k) found[k] = bins[k] + (bins[k] < 0 && scatter_.wraps ? scatter_.bins : 0);
        bins = found.data();
        if (!are_all_below(bins, count, scatter_.bins)) {
          outcome_ = Outcome::out_of_range;
          return;
        }
      }
      const int64_t upcoming = at + int64_t{2} * block_size;
      if (owns_all && is_cached) {
        add_block<false>(own, bins, values, count, spills, evaluator, upcoming);
      } else {
        if (owns_all) {
          waiting.append(bins, values, count);
        } else {
          waiting.append_own(bins, values, count, slice);
        }
        const int ready = std::max(waiting.count - prefetch_distance, 0);
        add_block<true>(own, waiting.bins.data(), waiting.values.data(), ready, spills, evaluator, upcoming);
        waiting.drop(ready);
      }
      // Beyond one spill in 64 values, fixed point is faster.
      spills_allowed += block_size / 64 - std::ssize(spills.list);
      if (spills_allowed < 0) outcome_ = Outcome::too_many_spills;
      collect(spills);
    }
    add_range<false>(own, waiting.bins.data(), waiting.values.data(), 0, waiting.count, spills);
    collect(spills);
  }

  void finish(int64_t width, Value* results) {
    constexpr int64_t per_task = task_elements / Bins::words / 4;
    parallel_for(ceil_div(width, per_task), threads_, [&](int64_t task) {
      const typename Bins::Table all = table(0);
      const int64_t end = std::min(width, (task + 1) * per_task);
      Spills spills;
      const auto finish_each = [&](int64_t copies, bool to_odd) __attribute__((always_inline)) {
        for (int64_t bin = task * per_task; bin < end; ++bin)
          results[bin] = Bins::finish(all, bin, copies, to_odd, spills);
      };
      // With constants, the loop vectorises.
      copies_ == 1 && !scatter_.to_odd ? finish_each(1, false) : finish_each(copies_, scatter_.to_odd);
      collect(spills);
    });
    if constexpr (can_spill) {
      const StandardFloatMode mode;
      Bins::settle(table(0), spills_, scatter_.to_odd, results);
      spills_.clear();
    }
  }

  const Pass& pass_;
  const ScatterJob& scatter_;
  const MapLoops& map_;
  int threads_;
  int64_t values_;
  int64_t window_ = 1;
  /// The bins that each copy has room for.
  int64_t room_ = 1;
  int64_t copies_ = 1;
  int64_t slices_ = 1;
  BufferPtr scratch_;
  std::atomic<Outcome> outcome_ = Outcome::done;
  std::mutex mutex_;
  std::vector<Spills::Spill> spills_;
  int64_t most_spills_ = 0;
};

/// Returns whether every bin number was in range.
bool run_scatter(const ScatterJob& job, const Context& context) {
  const Pass& pass = job.pass;
  const Tuning& tuning = context.tuning;
  if (job.rows != nullptr && tuning.integer_path == 0 && scatter_rows(job, context)) return true;
  const auto run = [&]<class Bins>(Bins /*kind*/) {
    return Scatterer<Bins>(pass, job, context.loops(map_loops), tuning, context.pool)
        .run(static_cast<typename Bins::Value*>(job.output.handle));
  };
  const auto run_exactly = [&]<class Sums>(Sums /*kind*/) {
    const Outcome outcome =
        tuning.integer_path != 0 ? Outcome::too_many_spills : run(FloatBins<typename Sums::Input>{});
    return outcome == Outcome::too_many_spills ? run(FixedPointBins<Sums>{}) : outcome;
  };
  switch (pass.program.output_type(0)) {
    case DType::f32: return run_exactly(running::F32Sums{}) == Outcome::done;
    case DType::f64: return run_exactly(running::F64Sums{}) == Outcome::done;
    default: return run(WrappingBins{}) == Outcome::done;
  }
}

}  // namespace
}  // namespace isobit::cpu

void isobit::ScatterJob::run(const cpu::Context& context) const {
  *static_cast<std::int64_t*>(fault.handle) = cpu::run_scatter(*this, context) ? 0 : 1;
}
