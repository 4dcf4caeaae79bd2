#include "csv/filters.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <vector>

#include "io/encoding.hpp"
#include "isobit/csv.hpp"
#include "isobit/error.hpp"

namespace isobit::csv {
namespace {

constexpr std::size_t buffer_bytes = std::size_t{1} << 16;

/// Turns its source into other bytes, a buffer at a time.
class Filter : public Stream {
 public:
  explicit Filter(Stream& source) : source_(source) {}

  std::size_t read(std::span<char> destination) final {
    std::size_t done = 0;
    while (done < destination.size()) {
      if (ready_.empty()) ready_ = std::span(output_).first(convert(output_));
      if (ready_.empty()) break;
      const std::size_t count = std::min(ready_.size(), destination.size() - done);
      std::memcpy(destination.data() + done, ready_.data(), count);
      ready_ = ready_.subspan(count);
      done += count;
    }
    return done;
  }

  void rewind() final {
    source_.rewind();
    ready_ = unread_ = {};
    reset();
  }

 protected:
  /// Returns how many bytes it made, which is 0 only at the end.
  virtual std::size_t convert(std::span<char> output) = 0;
  virtual void reset() = 0;

  /// Adds to `unread_`. Returns false at the end of the source.
  bool refill() {
    const std::size_t kept = unread_.size();
    if (kept > 0) std::memmove(input_.data(), unread_.data(), kept);
    unread_ = std::span(input_).first(kept + source_.read(std::span(input_).subspan(kept)));
    return unread_.size() > kept;
  }

  std::span<char> unread_;

 private:
  Stream& source_;
  std::vector<char> input_ = std::vector<char>(buffer_bytes);
  std::vector<char> output_ = std::vector<char>(2 * buffer_bytes);
  std::span<char> ready_;
};

class Gunzip final : public Filter {
 public:
  explicit Gunzip(Stream& source) : Filter(source) {
    constexpr int gzip_wrapper = 16;
    if (inflateInit2(&state_, MAX_WBITS + gzip_wrapper) != Z_OK) throw std::bad_alloc();
  }
  ~Gunzip() override { inflateEnd(&state_); }

 private:
  std::size_t convert(std::span<char> output) override {
    state_.next_out = reinterpret_cast<Bytef*>(output.data());
    state_.avail_out = static_cast<uInt>(output.size());
    while (state_.avail_out == output.size()) {
      if (unread_.empty() && !refill()) {
        if (inside_member_) throw IoError("the gzip data is truncated");
        break;
      }
      // Tape archivers pad with zeros, which gzip itself ignores.
      if (!inside_member_ && unread_.front() == 0) {
        unread_ = unread_.subspan(1);
        continue;
      }
      inside_member_ = true;
      state_.next_in = reinterpret_cast<Bytef*>(unread_.data());
      state_.avail_in = static_cast<uInt>(unread_.size());
      const int status = inflate(&state_, Z_NO_FLUSH);
      unread_ = unread_.last(state_.avail_in);
      if (status == Z_STREAM_END) {
        reset();
      } else if (status != Z_OK) {
        throw IoError(fmt::format("the gzip data is damaged: {}", state_.msg != nullptr ? state_.msg : "no detail"));
      }
    }
    return output.size() - state_.avail_out;
  }

  void reset() override {
    inflateReset(&state_);
    inside_member_ = false;
  }

  z_stream state_{};
  bool inside_member_ = false;
};

class Decoder final : public Filter {
 public:
  Decoder(Stream& source, std::string encoding) : Filter(source), encoding_(std::move(encoding)) {}

 private:
  std::size_t convert(std::span<char> output) override {
    if (!transcoder_) transcoder_.emplace(encoding_, "name the file's encoding with --encoding");
    for (;;) {
      const bool more = refill();
      const std::size_t count = transcoder_->convert(unread_, output, more);
      if (count > 0 || !more) return count;
    }
  }

  void reset() override { transcoder_.reset(); }

  std::string encoding_;
  std::optional<Transcoder> transcoder_;
};

class FooterCutter final : public Filter {
 public:
  FooterCutter(Stream& source, std::int64_t lines) : Filter(source), lines_(lines) {}

 private:
  std::size_t convert(std::span<char> output) override {
    while (given_ == released_ && hold_more()) {
      released_ = start_of_last_lines();
      if (held_.size() - released_ > max_csv_row_bytes) {
        throw IoError(fmt::format("the footer is over the limit of {} MiB", max_csv_row_bytes >> 20));
      }
    }
    const std::size_t count = held_.copy(output.data(), std::min(released_ - given_, output.size()), given_);
    given_ += count;
    return count;
  }

  /// At least doubles what may be the footer, since all of that is searched again. Returns false at the end.
  bool hold_more() {
    held_.erase(0, given_);
    given_ = released_ = 0;
    const std::size_t kept = held_.size();
    while (held_.size() <= 2 * kept && refill()) {
      held_.append(unread_.begin(), unread_.end());
      unread_ = {};
    }
    return held_.size() > kept;
  }

  [[nodiscard]] std::size_t start_of_last_lines() const {
    std::size_t start = held_.size();
    for (std::int64_t line = 0; line < lines_ && start > 0; ++line) {
      const std::size_t last = held_.find_last_not_of("\r\n\t ,;\x1a", start - 1);
      // With no line end before it, this wraps to 0.
      start = last == std::string::npos ? 0 : held_.find_last_of("\r\n", last) + 1;
    }
    return start;
  }

  void reset() override {
    held_.clear();
    given_ = released_ = 0;
  }

  std::int64_t lines_;
  std::string held_;
  /// How much of `held_` is known to lie before the footer.
  std::size_t released_ = 0;
  /// How much of that has been handed on.
  std::size_t given_ = 0;
};

}  // namespace

std::unique_ptr<Stream> gunzip(Stream& source) { return std::make_unique<Gunzip>(source); }

std::unique_ptr<Stream> decoded(Stream& source, const std::string& encoding) {
  return std::make_unique<Decoder>(source, encoding);
}

std::unique_ptr<Stream> without_footer(Stream& source, std::int64_t lines) {
  return std::make_unique<FooterCutter>(source, lines);
}

}  // namespace isobit::csv
