#include "media/pictures/png_pixels.hpp"

#include <zlib.h>

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "base/shape.hpp"
#include "base/thread_pool.hpp"
#include "media/binary.hpp"

namespace isobit::pictures {
namespace {

using Byte = unsigned char;

constexpr std::int64_t png_band_bytes = 256 << 10;

/// Takes from each byte what one of PNG's five filters predicts, and keeps the filter that leaves the least.
class RowFilter {
 public:
  explicit RowFilter(const Raster& raster)
      : raster_(raster),
        step_(raster.channels * item_size(raster.dtype)),
        above_(step_ + raster.row_bytes()),
        row_(above_.size()),
        trial_(1 + raster.row_bytes()) {}

  /// Each row starts with its filter's number.
  std::string_view filter(std::int64_t first, std::int64_t end) {
    band_.clear();
    std::ranges::fill(row_, 0);
    if (first > 0) load(first - 1);
    for (std::int64_t y = first; y < end; ++y) {
      load(y);
      band_.resize(band_.size() + trial_.size());
      least_ = std::numeric_limits<std::uint64_t>::max();
      attempt(2, [](Byte /*left*/, Byte above, Byte /*corner*/) { return above; });
      attempt(1, [](Byte left, Byte /*above*/, Byte /*corner*/) { return left; });
      attempt(4, paeth);
      attempt(3, [](Byte left, Byte above, Byte /*corner*/) { return static_cast<Byte>((left + above) / 2); });
      attempt(0, [](Byte /*left*/, Byte /*above*/, Byte /*corner*/) { return Byte{0}; });
    }
    return text_of(band_.data(), band_.size());
  }

 private:
  /// In 16 bits, which a vector holds twice as many of.
  static constexpr auto paeth = [](Byte left, Byte above, Byte corner) {
    const auto size = [](int difference) {
      return std::max(static_cast<std::int16_t>(difference), static_cast<std::int16_t>(-difference));
    };
    const std::int16_t to_left = size(above - corner);
    const std::int16_t to_above = size(left - corner);
    const std::int16_t to_corner = size(left + above - 2 * corner);
    const Byte other = to_above <= to_corner ? above : corner;
    return to_left <= std::min(to_above, to_corner) ? left : other;
  };

  /// After a pixel of zeros, and with the high byte of a sample first.
  void load(std::int64_t y) {
    above_.swap(row_);
    std::copy_n(raster_.row(y), raster_.row_bytes(), &row_[step_]);
    if (raster_.dtype != DType::u16) return;
    for (std::size_t at = step_; at < row_.size(); at += 2) std::swap(row_[at], row_[at + 1]);
  }

  template <class Predict>
  void attempt(Byte number, const Predict& predict) {
    if (least_ == 0) return;
    const std::size_t length = raster_.row_bytes();
    const Byte* left = row_.data();
    const Byte* corner = above_.data();
    const std::size_t step = step_;
    Byte* __restrict rest = &trial_[1];
    std::uint64_t total = 0;
    for (std::size_t start = 0; start < length && total < least_; start += 4096) {
      int part = 0;
      for (std::size_t at = start; at < std::min(length, start + 4096); ++at) {
        rest[at] = static_cast<Byte>(left[at + step] - predict(left[at], corner[at + step], corner[at]));
        // The size of the signed byte, spelled so that compilers find the instruction for sums of distances.
        part += std::abs(static_cast<Byte>(rest[at] ^ 128) - 128);
      }
      total += part;
    }
    if (total >= least_) return;
    least_ = total;
    trial_[0] = number;
    std::ranges::copy_backward(trial_, band_.end());
  }

  const Raster& raster_;
  std::size_t step_;
  std::vector<Byte> above_;
  std::vector<Byte> row_;
  std::vector<Byte> trial_;
  std::vector<Byte> band_;
  std::uint64_t least_ = 0;
};

class Deflater {
 public:
  explicit Deflater(int strategy) {
    constexpr int level = 4;
    if (deflateInit2(&stream_, level, Z_DEFLATED, -MAX_WBITS, 8, strategy) != Z_OK) throw std::bad_alloc();
  }
  Deflater(const Deflater&) = delete;
  Deflater& operator=(const Deflater&) = delete;
  ~Deflater() { deflateEnd(&stream_); }

  /// Blocks that refer to nothing before them, and end at a whole byte, so that others may follow.
  std::string blocks_of(std::string_view bytes) {
    deflateReset(&stream_);
    std::string blocks;
    while (!bytes.empty()) {
      stream_.next_in = const_cast<Byte*>(bytes_of(bytes));
      stream_.avail_in = static_cast<uInt>(std::min<std::size_t>(bytes.size(), 1 << 30));
      bytes.remove_prefix(stream_.avail_in);
      do {
        stream_.next_out = piece_.data();
        stream_.avail_out = static_cast<uInt>(piece_.size());
        deflate(&stream_, Z_SYNC_FLUSH);
        blocks += text_of(piece_.data(), piece_.size() - stream_.avail_out);
      } while (stream_.avail_out == 0);
    }
    return blocks;
  }

 private:
  z_stream stream_{};
  std::vector<Byte> piece_ = std::vector<Byte>(png_band_bytes);
};

/// Looking for repeats takes most of zlib's time, and in a photograph finds nothing that helps. Lettering and patterns
/// need it. So trials decide for each band.
std::string compressed_band(std::string_view band, Deflater& by_runs, Deflater& by_repeats) {
  const auto has_repeats = [&](std::size_t third) {
    const std::string_view trial = band.substr(third * band.size() / 3, 8 << 10);
    const std::size_t in_runs = by_runs.blocks_of(trial).size();
    // Where nearly all is runs, the search is quick too.
    return 16 * in_runs < trial.size() || 20 * by_repeats.blocks_of(trial).size() < 19 * in_runs;
  };
  return (has_repeats(0) || has_repeats(1) || has_repeats(2) ? by_repeats : by_runs).blocks_of(band);
}

}  // namespace

std::vector<std::string> compressed_rows(const Raster& raster) {
  const auto row_bytes = static_cast<std::int64_t>(1 + raster.row_bytes());
  const std::int64_t rows = ceil_div(png_band_bytes, row_bytes);
  const std::int64_t bands = ceil_div(raster.height, rows);
  const auto end_of = [&](std::int64_t band) { return std::min(raster.height, (band + 1) * rows); };
  std::vector<std::string> parts(bands);
  std::vector<uLong> checksums(bands);
  run_tasks(bands, available_cpus(), [&](TaskQueue& queue) {
    RowFilter filter(raster);
    Deflater by_runs(Z_RLE);
    Deflater by_repeats(Z_DEFAULT_STRATEGY);
    for (std::int64_t band = 0; next_task(queue, band);) {
      const std::string_view bytes = filter.filter(band * rows, end_of(band));
      checksums[band] = adler32_z(1, bytes_of(bytes), bytes.size());
      parts[band] = compressed_band(bytes, by_runs, by_repeats);
    }
  });
  uLong checksum = 1;
  for (std::int64_t band = 0; band < bands; ++band) {
    checksum = adler32_combine(checksum, checksums[band], (end_of(band) - band * rows) * row_bytes);
  }
  constexpr std::string_view zlib_header = "\x78\x5e";
  constexpr std::string_view empty_last_block("\3\0", 2);
  parts.front().insert(0, zlib_header);
  parts.back().append(empty_last_block).append(big_endian(checksum, 4));
  return parts;
}

}  // namespace isobit::pictures
