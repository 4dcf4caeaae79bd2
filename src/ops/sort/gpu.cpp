// Short lines are sorted in local memory. Long ones take a radix sort, or a radix selection for one or two ranks. Each
// digit is counted in one launch and dealt in the next, so that no group waits for another.

#include <array>
#include <bit>

#include "core/item_kernel.hpp"
#include "isobit/error.hpp"
#include "ops/reduce/gpu/zeros.hpp"
#include "ops/sort/job.hpp"
#include "runtime/gpu/pipeline.hpp"

namespace isobit {

namespace items {
#include "ops/sort/kernels/arguments.h"
}  // namespace items

namespace {

using std::int64_t;

/// The effort of taking an element through one digit.
constexpr double digit_effort = 100;

class GpuSorter {
 public:
  GpuSorter(const SortJob& job, gpu::Pipeline& pipeline) : job_(job), pipeline_(pipeline) {}

  void add() {
    // Kernels count and move within a line in 32 bits.
    if ((length_ | job_.lines.inner) >> 31 != 0) {
      throw ShapeError(
          fmt::format("a GPU sorts lines of fewer than 2^31 elements, less than 2^31 apart, not {} that are {} apart",
                      length_, job_.lines.inner));
    }
    const int64_t key_bytes = std::max<int64_t>(bytes_, 4);
    if (length_ <= int64_t{group_} * fitting_depth(key_bytes + 2)) return add_short_lines(fitting_depth(key_bytes + 2));
    depth_ = fitting_depth(bytes_ + (job_.gives_positions ? 4 : 0));
    cut_into_parts();
    if (job_.pivots == nullptr && job_.count < length_) return add_selection();
    add_radix_sort();
  }

 private:
  /// Elements for each thread, if each takes so much local memory.
  [[nodiscard]] int fitting_depth(int64_t bytes) const {
    const int64_t room = pipeline_.local_bytes() - (ceil_div(group_, 32) * 512 + 3500);
    // PoCL takes many seconds to compile barriers that are unrolled.
    const int64_t usual = gpu::chosen_or(pipeline_.tuning().unroll, pipeline_.traits().info.is_gpu ? 16 : 2);
    // The line is one digit, and short ones are compared instead.
    return static_cast<int>(std::min({usual, room / (bytes * group_), int64_t{8192} / group_}));
  }

  void cut_into_parts() {
    const int64_t tile = int64_t{group_} * depth_;
    const int64_t wanted =
        gpu::chosen_or(pipeline_.tuning().splits, ceil_div(pipeline_.groups_to_fill(12), args_.lines));
    const int64_t longest = pipeline_.budget().longest_run(digit_effort, pipeline_.groups_to_fill(4) * group_, depth_);
    args_.part_length = std::min(ceil_div(length_, wanted * tile), std::max<int64_t>(longest / depth_, 1)) * tile;
    args_.parts = ceil_div(length_, args_.part_length);
  }

  void launch(std::string_view name, std::string_view step, int64_t units, double bytes,
              std::vector<MemoryHandle> buffers, int passes = 1) const {
    const KeyBits key = key_bits(job_.dtype);
    const int splits = job_.pivots == nullptr ? 0 : job_.greater_first ? -1 : 1;
    // Groups of 256 on a multiprocessor, which bounds their registers.
    const int resident = name == "count_digits" ? 5 : name == "deal_digits" && job_.gives_positions ? 2 : 3;
    const auto emit = [&](gpu::SourceBuilder& source) {
      const std::string word = fmt::format("u{}", 8 * bytes_);
      source.define("IB_WORD", word);
      source.define("IB_KEY", bytes_ == 8 ? "u64" : "u32");
      source.define("IB_OUTPUT", job_.gives_positions ? "i64" : word);
      source.define("IB_SIGN", fmt::format("{:#x}UL", key.sign));
      source.define("IB_INFINITY", fmt::format("{:#x}UL", key.infinity));
      source.define("IB_SPLITS", fmt::format("({})", splits));
      source.define("IB_POSITIONS", job_.gives_positions);
      source.define("IB_STRIDED", args_.width > 1);
      source.define("IB_GATHERS", gathers_);
      source.define("IB_SELECTS", selects_);
      source.define("IB_COMPARES", compares_);
      source.define("IB_DEPTH", depth_);
      source.define("IB_RESIDENT", group_ < 32 ? 0 : std::min(resident * 256 / group_, 16));
      for (const char* file :
           {"dialect/elements.h", "runtime/gpu/kernels/running_counts.h", "ops/sort/kernels/sort_key.h",
            "ops/sort/kernels/arguments.h", "ops/sort/kernels/lines.h", "ops/sort/kernels/ranking.h"}) {
        source.include(file);
      }
      source.include(fmt::format("ops/sort/kernels/{}.cl", name));
    };
    const double elements = bytes > 0 ? as_double(size_) * passes : 256 * as_double(units);
    const double operations = step.empty() ? job_.work().operations / as_double(passes_) : elements;
    pipeline_.add_kernel(fmt::format("{} {} {} {} {} {:d}{:d}{:d}{:d}", name, dtype_name(job_.dtype), group_, depth_,
                                     splits, job_.gives_positions, selects_, compares_, args_.width > 1),
                         std::cref(emit), {.x = pipeline_.looping_groups(units), .group = group_}, std::move(buffers),
                         gpu::words_of(args_), {step, bytes, operations, elements * digit_effort, units});
  }

  void add_short_lines(int most_depth) {
    compares_ = length_ <= std::max<int64_t>(12 * bytes_, 32);
    // A few lines are sooner done in smaller tiles.
    const bool is_little = size_ < pipeline_.groups_to_fill(1) * group_ * most_depth;
    depth_ = most_depth;
    for (const int depth : {4, 1}) {
      if (length_ <= int64_t{group_} * depth && (is_little || (compares_ && depth > 1)))
        depth_ = std::min(depth_, depth);
    }
    args_.lines_in_tile = int64_t{group_} * depth_ / length_;
    launch("sort_short_lines", {}, ceil_div(args_.lines, args_.lines_in_tile), job_.work().bytes,
           {job_.in.handle, pivots_, job_.out.handle}, static_cast<int>(bytes_) + 1);
  }

  void add_selection() {
    selects_ = true;
    MemoryHandle counts = pipeline_.scratch(args_.lines * 2 * 256 * 4);
    MemoryHandle searches = pipeline_.scratch(args_.lines * 4 * 8);
    for (args_.shift = 8 * bytes_;;) {
      launch("choose_digits", "choose", args_.lines, 0, {counts, searches, job_.out.handle});
      if (args_.shift == 0) return;
      args_.shift -= 8;
      launch("count_digits", "count", args_.lines * args_.parts, as_double(size_ * bytes_),
             {job_.in.handle, counts, counts, counts, counts, searches});
    }
  }

  /// Elements, and their 32-bit positions from an offset on.
  struct Place {
    MemoryHandle elements;
    MemoryHandle positions;
    int64_t offset = 0;
  };

  /// The passes go to and fro between scratch memory and the result's. They are one, or even in number.
  [[nodiscard]] std::array<Place, 2> places_between_passes(int64_t passes) const {
    const Place result{job_.out.handle, job_.out.handle, size_};
    if (passes == 1) return {result, result};
    MemoryHandle spare = pipeline_.scratch(size_ * (gathers_ ? 4 : bytes_));
    if (!job_.gives_positions || gathers_) return {Place{spare, spare}, result};
    return {Place{spare, pipeline_.scratch(4 * size_)},
            bytes_ == 8 ? Place{job_.out.handle, pipeline_.scratch(4 * size_)} : result};
  }

  void add_radix_sort() {
    const int64_t passes = passes_ = job_.pivots != nullptr ? 1 : bytes_ - job_.ordered_bytes;
    // Such elements and their positions together would take over twice the input.
    gathers_ = job_.gives_positions && passes == 2;
    const std::array<Place, 2> places = places_between_passes(passes);
    const int64_t units = args_.lines * args_.parts;
    MemoryHandle counts = pipeline_.scratch(units * 256 * 4);
    MemoryHandle bands = counts;
    const int64_t band_counts = args_.lines * ceil_div(args_.parts, IB_PARTS_IN_BAND) * 256;
    if (args_.parts > IB_PARTS_IN_BAND) bands = gpu::add_zeros(pipeline_, passes * band_counts / 2);
    Place from{job_.in.handle, counts, -1};
    for (int64_t pass = 0; pass < passes; ++pass) {
      const Place to = pass + 1 < passes ? places[pass % 2] : Place{job_.out.handle, job_.out.handle, -1};
      args_.shift = 8 * (job_.ordered_bytes + pass);
      args_.bands_offset = pass * band_counts;
      args_.read_positions = from.offset;
      args_.written_positions = to.offset;
      launch("count_digits", "count", units, as_double(size_ * bytes_),
             {from.elements, from.positions, pivots_, counts, bands, counts});
      launch("deal_digits", {}, units, as_double(size_ * 2 * (bytes_ + (job_.gives_positions ? 4 : 0))),
             {from.elements, from.positions, pivots_, counts, bands, to.elements, to.positions});
      from = {gathers_ ? from.elements : to.elements, to.positions, to.offset};
      if (gathers_) continue;
      args_.offset = 0;
      args_.width = 1;
    }
  }

  const SortJob& job_;
  gpu::Pipeline& pipeline_;
  const int64_t length_ = job_.lines.length;
  const int64_t size_ = job_.line_count() * length_;
  const int64_t bytes_ = job_.element_bytes();
  const int group_ = std::min(pipeline_.group_size(pipeline_.traits().info.is_gpu ? 256 : 64), 512);
  /// Some APIs refuse a null buffer, even one that is not read.
  MemoryHandle pivots_ = (job_.pivots != nullptr ? *job_.pivots : job_.in).handle;
  items::IbSortArgs args_{.offset = job_.offset,
                          .lines = job_.line_count(),
                          .length = length_,
                          .width = job_.lines.inner,
                          .first = job_.first,
                          .count = job_.count,
                          .shift = 0,
                          .parts = 1,
                          .part_length = 0,
                          .bands_offset = 0,
                          .lines_in_tile = 0,
                          .read_positions = -1,
                          .written_positions = -1};
  int depth_ = 1;
  int64_t passes_ = 1;
  bool gathers_ = false;
  bool selects_ = false;
  bool compares_ = false;
};

}  // namespace

double SortJob::effort(bool /*has_fast_f64*/) const {
  return as_double(line_count() * lines.length * element_bytes()) * digit_effort;
}

void SortJob::add(gpu::Pipeline& pipeline) const { GpuSorter(*this, pipeline).add(); }

}  // namespace isobit
