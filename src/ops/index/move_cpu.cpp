// Moves a region in tiles of two axes, which use each cache line of both sides while it is at hand.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>

#include "base/shape.hpp"
#include "base/thread_pool.hpp"
#include "ops/index/move_job.hpp"
#include "runtime/cpu/context.hpp"
#include "runtime/cpu/item_types.hpp"

namespace isobit::cpu {
namespace {

using std::int64_t;

/// A loop over fewer elements is mostly its own start and end.
constexpr int64_t short_run = 12;
constexpr int64_t tile_bytes = 16 << 10;

template <class T>
class Mover {
 public:
  explicit Mover(const Move& move) : move_(move) {
    std::fill_n(tile_.begin(), rank_, 1);
    choose_tile();
    for (int k = 0; k < rank_; ++k) tiles_ *= tiles_along_[k] = ceil_div(move_.axes[k].length, tile_[k]);
  }

  void run(int threads) const {
    // An element that comes from anywhere costs as much as many that lie side by side.
    const bool is_copy = along_.in_stride == 1 && along_.out_stride == 1 && along_.index_stride == 0;
    const int64_t elements = is_copy ? 8 * task_elements / int64_t{sizeof(T)} : task_elements / 2;
    const int64_t per_task = even_task(tiles_, ceil_div(tiles_, ceil_div(move_.count(), elements)), threads);
    const auto move_tiles = [this](int64_t first, int64_t end) {
      for (int64_t tile = first; tile < end; ++tile) move_tile(tile);
    };
    if (per_task == tiles_) return move_tiles(0, tiles_);
    parallel_ranges(tiles_, per_task, threads, move_tiles);
  }

 private:
  void choose_tile() {
    constexpr int64_t elements = tile_bytes / int64_t{sizeof(T)};
    const MoveAxis* axes = move_.axes.begin();
    // The second axis is the input's fastest, or else the next that is long enough to loop over.
    int second = 0;
    for (int k = 1; k < rank_; ++k) {
      const bool is_closer = axes[k].in_stride != 0 && std::abs(axes[k].in_stride) < std::abs(axes[second].in_stride);
      if (is_closer && axes[k].index_stride == 0) second = k;
    }
    const bool transposes = second > 0;
    if (!transposes || std::max(axes[0].length, axes[second].length) < short_run) {
      for (int k = 1; k < rank_ && (second == 0 || axes[second].length < short_run); ++k) {
        if (second == 0 || axes[k].length > axes[second].length) second = k;
      }
    }
    tile_[0] = std::min(axes[0].length, transposes ? std::max<int64_t>(32, elements / axes[second].length) : elements);
    if (second > 0) tile_[second] = std::min(axes[second].length, elements / tile_[0]);
    inner_ = tile_[0] < short_run && tile_[second] > tile_[0] ? second : 0;
    outer_ = second == 0 ? -1 : second - inner_;
    along_ = axes[inner_];
  }

  void move_tile(int64_t tile) const {
    T* out = static_cast<T*>(move_.out) + move_.out_offset;
    int64_t from = move_.in_offset;
    int64_t at = move_.index_offset;
    int64_t count = 1;
    int64_t runs = 1;
    for (int k = 0; k < rank_; ++k) {
      const MoveAxis& axis = move_.axes[k];
      const int64_t rest = tile < tiles_along_[k] ? 0 : tile / tiles_along_[k];
      const int64_t start = (tile - rest * tiles_along_[k]) * tile_[k];
      tile = rest;
      out += start * axis.out_stride;
      from += start * axis.in_stride;
      at += start * axis.index_stride;
      if (k == inner_ || k == outer_) (k == inner_ ? count : runs) = std::min(tile_[k], axis.length - start);
    }
    const MoveAxis across = outer_ < 0 ? MoveAxis{} : move_.axes[outer_];
    const T* in = static_cast<const T*>(move_.in);
    const auto* index = static_cast<const int64_t*>(move_.index);
    for (int64_t run = 0; run < runs; ++run) {
      T* to = out + run * across.out_stride;
      const T* source = in + from + run * across.in_stride;
      if (index == nullptr) {
        copy_run(to, source, count);
      } else if (!gather_run(to, source, index + at + run * across.index_stride, count)) {
        std::atomic_ref(*static_cast<int64_t*>(move_.fault)).store(1, std::memory_order_relaxed);
        return;
      }
    }
  }

  void copy_run(T* out, const T* in, int64_t count) const {
    const MoveAxis axis = along_;
    if (axis.out_stride == 1 && axis.in_stride == 1) {
      std::memcpy(out, in, count * sizeof(T));
    } else if (axis.out_stride == 1 && axis.in_stride == 0) {
      std::fill_n(out, count, T{*in});
    } else {
#pragma GCC unroll 4
      for (int64_t k = 0; k < count; ++k) out[k * axis.out_stride] = in[k * axis.in_stride];
    }
  }

  /// Returns whether the indices were in range.
  bool gather_run(T* out, const T* in, const int64_t* index, int64_t count) const {
    const MoveAxis axis = along_;
    const int64_t length = move_.chosen_length;
    const int64_t stride = move_.chosen_stride;
    for (int64_t k = 0; k < count; ++k, index += axis.index_stride) {
      const int64_t chosen = *index + (*index < 0 ? length : 0);
      if (static_cast<std::uint64_t>(chosen) >= static_cast<std::uint64_t>(length)) return false;
      if (axis.index_stride == 0) {
        copy_run(out, in + chosen * stride, count);
        break;
      }
      out[k * axis.out_stride] = in[k * axis.in_stride + chosen * stride];
    }
    return true;
  }

  const Move& move_;
  const int rank_ = static_cast<int>(move_.axes.size());
  std::array<int64_t, max_axes> tile_{};
  std::array<int64_t, max_axes> tiles_along_{};
  int64_t tiles_ = 1;
  /// The axes of a tile's two loops. A single axis has no outer one, which is then -1.
  int inner_ = 0;
  int outer_ = -1;
  MoveAxis along_{};
};

}  // namespace
}  // namespace isobit::cpu

void isobit::MoveJob::run(const cpu::Context& context) const {
  const int threads = context.tuning.threads;
  cpu::with_item_type(moves[0].element_bytes, [&]<class T>(T /*zero*/) {
    if (moves.size() == 1) return cpu::Mover<T>(moves[0]).run(threads);
    // Threads share each large move, and take whole small ones.
    const auto is_large = [](const Move& move) { return move.count() > 4 * cpu::task_elements; };
    std::int64_t small_elements = 1;
    for (const Move& move : moves) {
      if (is_large(move)) cpu::Mover<T>(move).run(threads);
      small_elements += is_large(move) ? 0 : move.count();
    }
    const auto take = [&](std::int64_t first, std::int64_t end) {
      for (const Move& move : moves.subspan(first, end - first)) {
        if (!is_large(move)) cpu::Mover<T>(move).run(1);
      }
    };
    parallel_ranges(std::ssize(moves), ceil_div(std::ssize(moves) * cpu::task_elements, small_elements), threads,
                    std::cref(take));
  });
}
