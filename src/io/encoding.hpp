#pragma once

#include <iconv.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

// A text file is UTF-8, or what its byte-order mark or the caller says. A `remedy` ends the message for any other.

namespace isobit {

inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

/// What a file that starts with these bytes must be converted from; nothing for UTF-8. A mark overrules `named`.
std::optional<std::string> foreign_encoding(std::string_view start, const std::optional<std::string>& named);

/// The offset of the first byte that is not valid UTF-8, or `npos`.
std::size_t find_invalid_utf8(std::string_view text);

/// Converts to UTF-8, a piece at a time. Throws `IoError` for an unknown encoding, and for invalid input with its line.
class Transcoder {
 public:
  Transcoder(std::string encoding, std::string_view remedy);
  Transcoder(const Transcoder&) = delete;
  Transcoder& operator=(const Transcoder&) = delete;
  ~Transcoder() { iconv_close(converter_); }

  /// Takes from `input` what fits in `output`, and returns how many bytes that made. Empty input marks the end.
  std::size_t convert(std::span<char>& input, std::span<char> output, bool more_follows);

 private:
  std::string encoding_;
  std::string remedy_;
  iconv_t converter_;
  std::int64_t line_ = 1;
};

/// A whole file as valid UTF-8, without its byte-order mark. Throws `IoError` as a `Transcoder` does.
std::string to_utf8(std::string bytes, const std::optional<std::string>& named, std::string_view remedy);

}  // namespace isobit
