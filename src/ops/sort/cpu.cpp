// Turns each line into words, sorts those, and turns them into elements or positions.

#include <cstring>
#include <limits>

#include "base/dtype_traits.hpp"
#include "ops/sort/line_dealer.hpp"

namespace isobit::cpu {
namespace {

using std::int64_t;
using std::uint64_t;

template <class Word>
WordCode word_code(DType dtype) {
  const KeyBits key = key_bits(dtype);
  return {.top = key.sign,
          .flipped = key.infinity != 0 ? key.sign - 1 : 0,
          .bias = key.sign ^ uint64_t{1} << (8 * sizeof(Word) - 1),
          .infinity = key.infinity};
}

/// Sorts one line at a time, on so many threads.
template <class Word>
class LineSorter {
 public:
  LineSorter(const SortJob& job, const WordLoops<Word>& loops, MemoryPool& pool, int threads)
      : job_(job), loops_(loops), threads_(threads) {
    const int64_t keys = job.pivots != nullptr ? 3 : int64_t{1} << 8 * std::min<int64_t>(bytes_, 3);
    if (job.pivots != nullptr || (bytes_ <= 2 && length_ >= keys)) {
      dealer_.emplace(job, keys, threads);
      return;
    }
    scratch_ = pool.allocate((job.gives_positions ? 1 : 2) * length_ * sizeof(Word));
    words_ = static_cast<Word*>(scratch_->handle);
  }

  void sort(int64_t line) {
    const int64_t outer = stride_ == 1 ? line : line / stride_;
    elements_ =
        static_cast<const std::byte*>(job_.in.handle) + (job_.offset + outer * (length_ - 1) * stride_ + line) * bytes_;
    if (dealer_) return deal(*dealer_, line);
    LineParts(length_, threads_).for_each([&](int64_t /*part*/, int64_t first, int64_t end) {
      encode(words_ + first, first, end - first);
    });
    if constexpr (std::is_same_v<Word, int64_t>) {
      if (job_.gives_positions)
        return find_positions<true>(static_cast<int64_t*>(job_.out.handle) + line * length_, 0, length_);
    }
    find_elements(static_cast<std::byte*>(job_.out.handle) + line * job_.count * bytes_);
  }

 private:
  [[nodiscard]] const std::byte* element(int64_t position) const { return elements_ + position * stride_ * bytes_; }

  void encode(Word* words, int64_t position, int64_t count) const {
    loops_.encode[size_class_](words, element(position), stride_, count, code_);
  }

  void deal(LineDealer& dealer, int64_t line) const {
    using Bits = std::make_unsigned_t<Word>;
    Word pivot = 0;
    if (job_.pivots != nullptr) {
      loops_.encode[size_class_](&pivot, static_cast<const std::byte*>(job_.pivots->handle) + line * bytes_, 1, 1,
                                 code_);
    }
    dealer.deal(line, elements_, [&](std::uint16_t* keys, int64_t position, int64_t count) {
      std::array<Word, LineDealer::block> words;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      encode(words.data(), position, count);
      if (job_.pivots != nullptr) return loops_.sides(keys, words.data(), count, pivot, job_.greater_first);
      // A narrow element's key is the low bits of its word, even for NaN.
      for (int64_t k = 0; k < count; ++k) keys[k] = static_cast<std::uint16_t>(static_cast<Bits>(words[k]));
    });
  }

  void find_elements(std::byte* out) {
    const int64_t end = job_.first + job_.count;
    sorter_.sort({words_, words_ + length_, length_, job_.first, end}, threads_);
    LineParts(job_.count, threads_).for_each([&](int64_t /*part*/, int64_t first, int64_t last) {
      loops_.decode[size_class_](out + first * bytes_, words_ + job_.first + first, last - first, code_);
    });
    if (code_.infinity != 0 && words_[end - 1] == nan_word) restore_nans(out);
  }

  /// Words do not tell NaNs apart, so these come from the input, where they are in order.
  void restore_nans(std::byte* out) {
    encode(words_, 0, length_);
    int64_t rank = length_ - job_.first;
    for (int64_t position = length_ - 1; position >= 0 && rank > 0; --position) {
      if (words_[position] == nan_word && --rank < job_.count) {
        std::memcpy(out + rank * bytes_, element(position), bytes_);
      }
    }
  }

  /// Orders `count` positions from rank `first` on, whose words lie at the same ranks. Each is sorted beneath as many
  /// of its word's leading bits as there is room for, and those that tie are ordered again.
  template <bool IsWholeLine>
  void find_positions(int64_t* line, int64_t first, int64_t count) {
    int64_t* const positions = line + first;
    int64_t* const words = words_ + first;
    const auto [lowest, highest] = sorter_.range(words, count, threads_);
    const auto low = static_cast<uint64_t>(lowest);
    const int position_bits = position_bits_;
    const auto span_bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(highest) - low));
    const int dropped = std::max(span_bits + position_bits - 63, 0);
    const LineParts parts(count, threads_);
    parts.for_each([=](int64_t /*part*/, int64_t from, int64_t end) {
      for (int64_t k = from; k < end; ++k) {
        const auto leading = static_cast<int64_t>((static_cast<uint64_t>(words[k]) - low) >> dropped);
        words[k] = leading << position_bits | (IsWholeLine ? k : positions[k]);
      }
    });
    if (lowest != highest) sorter_.sort({words, positions, count}, threads_);
    parts.for_each([=](int64_t /*part*/, int64_t from, int64_t end) {
      for (int64_t k = from; k < end; ++k) positions[k] = words[k] & ((int64_t{1} << position_bits) - 1);
    });
    if (dropped == 0) return;
    for (int64_t start = 0, end = 1; end < count; start = end++) {
      while (end < count && (words[start] ^ words[end]) >> position_bits == 0) ++end;
      if (end - start == 1) continue;
      for (int64_t k = start; k < end; ++k) encode(words + k, positions[k], 1);
      find_positions<false>(line, first + start, end - start);
    }
  }

  static constexpr Word nan_word = std::numeric_limits<Word>::max();

  const SortJob& job_;
  const WordLoops<Word>& loops_;
  const WordSorter<Word> sorter_{loops_};
  const WordCode code_ = word_code<Word>(job_.dtype);
  const int64_t length_ = job_.lines.length;
  const int64_t stride_ = job_.lines.inner;
  const int64_t bytes_ = job_.element_bytes();
  const int size_class_ = std::countr_zero(static_cast<uint64_t>(bytes_));
  const int position_bits_ = static_cast<int>(std::bit_width(static_cast<uint64_t>(length_ - 1)));
  const int threads_;
  std::optional<LineDealer> dealer_;
  BufferPtr scratch_;
  Word* words_ = nullptr;
  const std::byte* elements_ = nullptr;
};

template <class Word>
void sort_lines(const SortJob& job, const WordLoops<Word>& loops, const Context& context) {
  const int64_t lines = job.line_count();
  const int threads = context.tuning.threads;
  const bool shares_each_line = job.lines.length > 4 * task_elements && lines < 4 * int64_t{threads};
  // Neighbouring columns share cache lines.
  const int64_t neighbours = std::clamp<int64_t>(lines / threads, 1, std::min<int64_t>(job.lines.inner, 16));
  const int64_t per_task = std::max(neighbours, task_elements / 8 / job.lines.length);
  const auto worker = [&](TaskQueue& queue) {
    LineSorter<Word> sorter(job, loops, context.pool, shares_each_line ? threads : 1);
    for (int64_t task = 0; next_task(queue, task);) {
      for (int64_t line = task * per_task; line < std::min(lines, (task + 1) * per_task); ++line) sorter.sort(line);
    }
  };
  run_tasks(ceil_div(lines, per_task), shares_each_line ? 1 : threads, std::cref(worker), Dealing::in_shares);
}

}  // namespace
}  // namespace isobit::cpu

void isobit::SortJob::run(const cpu::Context& context) const {
  const cpu::SortLoops& loops = context.loops(cpu::sort_loops);
  if ((gives_positions && pivots == nullptr) || element_bytes() == 8)
    return cpu::sort_lines(*this, loops.wide, context);
  cpu::sort_lines(*this, loops.narrow, context);
}
