
#include <algorithm>
#include <bit>
#include <cstdlib>
#include <span>

#include "base/shape.hpp"
#include "base/thread_pool.hpp"
#include "image/filter_job.hpp"
#include "image/filter_loops.hpp"

namespace isobit::cpu {
namespace {

using std::int64_t;

/// One thread's means of making rows of the output. Rows are counted through all the frames.
class RowMaker {
 public:
  RowMaker(const FilterJob& job, const FilterLoops& loops)
      : job_(job),
        image_(job.image),
        loops_(loops),
        pitch_(image_.width * image_.channels),
        fill_(std::bit_cast<float>(static_cast<std::uint32_t>(image_.fill))) {}

  /// Here `band` counts the bands of each frame in turn.
  void make(const SymmetricFilter& filter, int64_t band) {
    const int64_t bands = ceil_div(image_.height, band_rows);
    const int64_t frame = band / bands;
    const int64_t top = band % bands * band_rows;
    const int64_t radius_y = std::ssize(filter.vertical) - 1;
    terms_.clear();
    for (int64_t down = -radius_y; down < radius_y + band_rows; ++down) {
      terms_.push_back({source_row(frame, top + down), down <= radius_y ? filter.vertical[std::abs(down)] : 0});
    }
    const int64_t radius_x = std::ssize(filter.horizontal) - 1;
    const int64_t margin = radius_x * image_.channels;
    const int64_t apart = pitch_ + 2 * margin;
    line_.resize(band_rows * apart);
    loops_.add_band(&line_[margin], apart, pitch_, job_.input_type, terms_.data(), 2 * radius_y + 1, fill_);

    totals_.resize(pitch_);
    for (int64_t y = top; y < std::min(top + band_rows, image_.height); ++y) {
      float* middle = &line_[(y - top) * apart + margin];
      add_borders(middle, -radius_x, image_.width + radius_x);
      terms_.clear();
      for (int64_t right = -radius_x; right <= radius_x; ++right) {
        terms_.push_back({middle + right * image_.channels, filter.horizontal[std::abs(right)]});
      }
      add_terms(totals_.data(), false, DType::f32);
      store(frame * image_.height + y, totals_);
    }
  }

  void make(const TapFilter& filter, int64_t row) {
    const std::span taps(static_cast<const FilterTap*>(filter.taps->handle), filter.count);
    totals_.resize(pitch_);
    for (auto first = taps.begin(); first != taps.end();) {
      const bool resume = first != taps.begin();
      const auto source_of = [&](const FilterTap& tap) {
        return source_row(row / image_.height, row % image_.height + tap.down);
      };
      terms_.clear();
      // Taps straight above and below need no border at the sides, so they read the image itself.
      for (; first != taps.end() && first->right == 0; ++first) terms_.push_back({source_of(*first), first->weight});
      if (!terms_.empty()) {
        add_terms(totals_.data(), resume, job_.input_type);
        continue;
      }

      const auto end = std::find_if(first, taps.end(), [&](const FilterTap& tap) { return tap.down != first->down; });
      const int64_t leftmost = first->right;
      const int64_t pixels = image_.width + (end - 1)->right - leftmost;
      const void* source = source_of(*first);
      line_.resize(pixels * image_.channels);
      if (source != nullptr) extend(line_.data(), leftmost, leftmost + pixels, job_.input_type, source);
      for (; first != end; ++first) {
        const float* shifted = &line_[(first->right - leftmost) * image_.channels];
        terms_.push_back({source != nullptr ? shifted : nullptr, first->weight});
      }
      add_terms(totals_.data(), resume, DType::f32);
    }
    store(row, totals_);
  }

  /// Here `band` counts bands of the output's rows.
  void make(const ResamplingFilter& filter, int64_t band) {
    const int64_t top = band * band_rows;
    const int64_t count =
        std::min<int64_t>(band_rows, image_.frames * (filter.is_vertical ? filter.length : image_.height) - top);
    const ResamplingFilter* across = filter.is_vertical ? filter.then_rows.get() : &filter;
    if (across == nullptr) {
      totals_.resize(pitch_);
      for (int64_t row = top; row < top + count; ++row) {
        resample_columns(totals_.data(), filter, row);
        store(row, totals_);
      }
      return;
    }
    const auto* firsts = static_cast<const int64_t*>(across->firsts->handle);
    const int64_t first = std::min<int64_t>(firsts[0], 0);
    const int64_t end = std::max(firsts[across->length - 1] + across->taps, image_.width);
    const int64_t apart = (end - first) * image_.channels + 3;
    const int64_t new_pitch = across->length * image_.channels;
    line_.resize(count * apart);
    totals_.resize(count * (new_pitch + 3));
    RowResampling rows{{},
                       {},
                       image_.channels,
                       across->length,
                       across->taps,
                       firsts,
                       static_cast<const float*>(across->weights->handle)};
    for (int64_t k = 0; k < band_rows; ++k) {
      // A short band repeats its rows.
      float* middle = &line_[k % count * apart - first * image_.channels];
      rows.lines[k] = middle;
      rows.totals[k] = &totals_[k % count * (new_pitch + 3)];
      if (k >= count) continue;
      if (filter.is_vertical) {
        resample_columns(middle, filter, top + k);
      } else {
        extend(middle, 0, image_.width, job_.input_type, input_row(top + k));
      }
      add_borders(middle, first, end);
    }
    loops_.resample_rows(rows);
    for (int64_t k = 0; k < count; ++k) store(top + k, {rows.totals[k], rows.totals[k] + new_pitch});
  }

 private:
  void resample_columns(float* totals, const ResamplingFilter& filter, int64_t row) {
    const auto* firsts = static_cast<const int64_t*>(filter.firsts->handle);
    const auto* weights = static_cast<const float*>(filter.weights->handle);
    const int64_t y = row % filter.length;
    terms_.clear();
    for (int64_t k = 0; k < filter.taps; ++k) {
      const float weight = weights[k * filter.length + y];
      if (weight != 0) terms_.push_back({source_row(row / filter.length, firsts[y] + k), weight});
    }
    add_terms(totals, false, job_.input_type);
  }

  /// Widens a row of f32 in place, so that it runs from the position `first` to before `end`.
  void add_borders(float* row, int64_t first, int64_t end) const {
    extend(row + first * image_.channels, first, 0, DType::f32, row);
    extend(row + pitch_, image_.width, end, DType::f32, row);
  }

  [[nodiscard]] const void* input_row(int64_t row) const {
    return static_cast<const std::byte*>(job_.input->handle) + (image_.offset + row * pitch_) * input_size_;
  }

  /// Null beyond a constant border.
  [[nodiscard]] const void* source_row(int64_t frame, int64_t position) const {
    const int64_t y = loops_.border_index(position, image_.height, image_.border);
    return y < 0 ? nullptr : input_row(frame * image_.height + y);
  }

  void add_terms(float* totals, bool resume, DType type) const {
    loops_.add_rows(totals, pitch_, resume, type, terms_.data(), std::ssize(terms_), fill_);
  }

  void extend(float* line, int64_t first, int64_t end, DType type, const void* row) const {
    loops_.extend_row(line, first, end, type, row, image_.width, image_.channels, image_.border, fill_);
  }

  void store(int64_t row, std::span<const float> totals) const {
    loops_.store(job_.output_type, static_cast<std::byte*>(job_.output->handle) + row * totals.size() * output_size_,
                 totals.data(), std::ssize(totals));
  }

  const FilterJob& job_;
  const image_words::IbImage& image_;
  const FilterLoops& loops_;
  int64_t pitch_;
  float fill_;
  std::size_t input_size_ = item_size(job_.input_type);
  std::size_t output_size_ = item_size(job_.output_type);
  std::vector<WeightedRow> terms_;
  std::vector<float> line_;
  std::vector<float> totals_;
};

int64_t rows_to_make(const FilterJob& job) {
  if (std::holds_alternative<SymmetricFilter>(job.filter))
    return job.image.frames * ceil_div(job.image.height, band_rows);
  const auto* resampling = std::get_if<ResamplingFilter>(&job.filter);
  if (resampling == nullptr) return job.image.frames * job.image.height;
  return ceil_div(job.image.frames * (resampling->is_vertical ? resampling->length : job.image.height), band_rows);
}

}  // namespace
}  // namespace isobit::cpu

void isobit::FilterJob::run(const cpu::Context& context) const {
  using namespace cpu;
  const int threads = context.tuning.threads;
  const int64_t rows = rows_to_make(*this);
  // Enough to be worth waking a thread for. Neighbouring rows read the same input, so long runs find it in the cache.
  const int64_t per_task =
      std::max(ceil_div(1 << 14, image.width * image.channels), std::min<int64_t>(64, rows / (4 * threads)));
  run_tasks(ceil_div(rows, per_task), threads, [&](TaskQueue& queue) {
    RowMaker maker(*this, context.loops(filter_loops));
    for (int64_t task = 0; next_task(queue, task);) {
      for (int64_t row = task * per_task; row < std::min(rows, (task + 1) * per_task); ++row) {
        std::visit([&](const auto& kind) { maker.make(kind, row); }, filter);
      }
    }
  });
}
