#include "cpu/scatter.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "base/thread_pool.hpp"
#include "cpu/block_evaluator.hpp"
#include "cpu/reduce.hpp"
#include "cpu/running_sums.hpp"

namespace isobit::cpu {
namespace {

using std::int64_t;

/// With more bins than this, most additions miss the cache.
constexpr int64_t cached_bins = 1 << 15;
constexpr int prefetch_distance = 24;

// A bin is `limbs` words, `stride` apart. Its `copies` lie `limbs * stride` apart.

struct WrappingBin {
  using Value = std::uint64_t;
  static constexpr int limbs = 1;
  static int first_limb(Value /*x*/) { return 0; }
  static void add(int64_t* bin, int64_t /*stride*/, Value x) { *bin = static_cast<int64_t>(*bin + x); }
  static Value finish(const int64_t* bin, int64_t stride, int64_t copies, bool /*to_odd*/) {
    Value sum = 0;
    for (int64_t copy = 0; copy < copies; ++copy) sum += bin[copy * stride];
    return sum;
  }
};

template <class Sums>
struct ExactBin {
  using Value = typename Sums::Input;
  static constexpr int limbs = Sums::IB_LIMBS;
  static constexpr int mark_limb = Sums::IB_MARK_LIMB;

  static int first_limb(Value x) { return Sums::ib_addend(x).limb; }

  static void add_to_limb(int64_t* bin, int64_t stride, int limb, int64_t amount) {
    for (; amount != 0; limb += 2) {
      const int64_t old = bin[limb * stride];
      bin[limb * stride] = running::ib_add_i64(old, amount);
      amount = Sums::ib_wrapped(old, amount);
    }
  }

  static void add(int64_t* bin, int64_t stride, Value x) {
    const auto addend = Sums::ib_addend(x);
    add_to_limb(bin, stride, addend.limb, addend.low);
    add_to_limb(bin, stride, addend.limb + 1, addend.high);
    if (addend.marks != 0) bin[mark_limb * stride] |= addend.marks;
  }

  static Value finish(const int64_t* bin, int64_t stride, int64_t copies, bool to_odd) {
    std::array<int64_t, limbs> total{};
    int64_t marks = 0;
    for (int64_t copy = 0; copy < copies; ++copy) {
      const int64_t* words = bin + copy * limbs * stride;
      for (int limb = 0; limb < mark_limb; ++limb) Sums::ib_bin_collect(total.data(), 1, limb, words[limb * stride]);
      marks |= words[mark_limb * stride];
    }
    return Sums::ib_bin_finish(total.data(), 1, marks, int{to_odd});
  }
};

template <class Key, int64_t (*Find)(const Key*, int64_t, Key)>
void find_each(const Scatter& scatter, const void* keys, int count, int64_t* bins) {
  const auto* edges = static_cast<const Key*>(scatter.edges->handle);
  for (int k = 0; k < count; ++k) bins[k] = Find(edges, scatter.bins, static_cast<const Key*>(keys)[k]);
}

/// The bins of one block of keys, or -1 for those outside the edges.
void find_bins(const Scatter& scatter, DType dtype, const void* keys, int count, int64_t* bins) {
  switch (dtype) {
    case DType::f32: find_each<float, running::ib_find_bin_f32>(scatter, keys, count, bins); break;
    case DType::f64: find_each<double, running::ib_find_bin_f64>(scatter, keys, count, bins); break;
    case DType::i64: find_each<int64_t, running::ib_find_bin_i64>(scatter, keys, count, bins); break;
    default: find_each<std::uint64_t, running::ib_find_bin_u64>(scatter, keys, count, bins); break;
  }
}

/// No two threads share a limb. Each has a copy of the bins for its part of the values if that is affordable; otherwise
/// each reads all values for its own slice of the bins.
template <class Bin>
class Scatterer {
 public:
  Scatterer(const Pass& pass, const Scatter& scatter, const MapLoops& map, const Tuning& tuning, MemoryPool& pool)
      : pass_(pass), scatter_(scatter), map_(map), threads_(tuning.threads), values_(pass.layout.output_count()) {
    const int64_t affordable = tuning.scatter_bytes() / (Bin::limbs * int64_t{sizeof(int64_t)});
    const int64_t workers =
        tuning.splits > 0 ? tuning.splits : std::clamp<int64_t>(values_ / task_elements, 1, threads_);
    window_ = std::min(scatter.bins, affordable);
    copies_ = std::clamp<int64_t>(std::min(affordable, values_ / 4) / window_, 1, workers);
    slices_ = workers / copies_;
    scratch_ = pool.allocate(copies_ * window_ * Bin::limbs * sizeof(int64_t));
  }

  bool run(typename Bin::Value* results) {
    for (int64_t first = 0; first < scatter_.bins && in_range_; first += window_) {
      const int64_t width = std::min(window_, scatter_.bins - first);
      const int64_t words = copies_ * window_ * Bin::limbs;
      parallel_for(ceil_div(words, task_elements), threads_, [&](int64_t task) {
        std::fill(limbs() + task * task_elements, limbs() + std::min(words, (task + 1) * task_elements), 0);
      });
      parallel_for(copies_ * slices_, threads_, [&](int64_t task) { add_values(first, width, task); });
      constexpr int64_t per_task = task_elements / Bin::limbs;
      parallel_for(ceil_div(width, per_task), threads_, [&](int64_t task) {
        for (int64_t bin = task * per_task; bin < std::min(width, (task + 1) * per_task); ++bin) {
          results[first + bin] = Bin::finish(limbs() + bin, window_, copies_, scatter_.to_odd);
        }
      });
    }
    return in_range_;
  }

 private:
  [[nodiscard]] int64_t* limbs() const { return static_cast<int64_t*>(scratch_->handle); }

  void add_values(int64_t first_bin, int64_t width, int64_t task) {
    const int64_t copy = task / slices_;
    const int64_t slice = task % slices_;
    const int64_t lowest = first_bin + width * slice / slices_;
    const int64_t beyond = first_bin + width * (slice + 1) / slices_;
    const auto is_own = [&](int64_t bin) { return bin >= lowest && bin < beyond; };
    const bool prefetches = width > cached_bins;
    const int64_t part = ceil_div(values_, copies_);
    const int64_t end = std::min(values_, (copy + 1) * part);
    const int64_t stride = window_;
    int64_t* own = limbs() + copy * Bin::limbs * stride;

    BlockEvaluator evaluator(pass_, pass_.layout, map_);
    std::array<int64_t, block_size> found{};
    for (int64_t at = copy * part; at < end; at += block_size) {
      const auto count = static_cast<int>(std::min<int64_t>(block_size, end - at));
      evaluator.run(at, count);
      const auto* values = static_cast<const typename Bin::Value*>(evaluator.first_output());
      const auto* bins = scatter_.edges ? found.data() : static_cast<const int64_t*>(evaluator.last_output());
      if (scatter_.edges) {
        find_bins(scatter_, pass_.program.output_type(1), evaluator.last_output(), count, found.data());
      } else if (std::any_of(bins, bins + count, [&](int64_t bin) { return bin < 0 || bin >= scatter_.bins; })) {
        in_range_ = false;
        return;
      }
      for (int k = 0; k < count; ++k) {
        if (const int ahead = k + prefetch_distance; prefetches && ahead < count && is_own(bins[ahead])) {
          __builtin_prefetch(own + (bins[ahead] - first_bin) + Bin::first_limb(values[ahead]) * stride, 1);
        }
        if (is_own(bins[k])) Bin::add(own + (bins[k] - first_bin), stride, values[k]);
      }
    }
  }

  const Pass& pass_;
  const Scatter& scatter_;
  const MapLoops& map_;
  int threads_;
  int64_t values_;
  int64_t window_ = 1;
  int64_t copies_ = 1;
  int64_t slices_ = 1;
  BufferPtr scratch_;
  std::atomic<bool> in_range_ = true;
};

}  // namespace

bool run_scatter(const Pass& pass, const Scatter& scatter, const MapLoops& map, const Tuning& tuning, MemoryPool& pool,
                 const Buffer& output) {
  const auto run = [&]<class Bin>(Bin /*kind*/) {
    return Scatterer<Bin>(pass, scatter, map, tuning, pool).run(static_cast<typename Bin::Value*>(output.handle));
  };
  switch (pass.program.output_type(0)) {
    case DType::f32: return run(ExactBin<running::F32Sums>{});
    case DType::f64: return run(ExactBin<running::F64Sums>{});
    default: return run(WrappingBin{});
  }
}

}  // namespace isobit::cpu
