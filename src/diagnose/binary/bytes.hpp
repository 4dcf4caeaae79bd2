#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "diagnose/open_file.hpp"

namespace isobit::diagnose {

/// A range of a file or of memory. Files are read piece by piece, not mapped: some are gigabytes long, and one that
/// shrinks must not end the process. `what` names the thing sought in the `IoError` for a range that is not there.
class Bytes {
 public:
  /// Throws `IoError`, without the path, unless it is a readable regular file.
  static Bytes open(const std::string& host_path);
  static Bytes in_memory(std::string content);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] Bytes slice(std::uint64_t offset, std::uint64_t size, std::string_view what) const;
  [[nodiscard]] std::string read(std::uint64_t offset, std::uint64_t size, std::string_view what) const;
  /// Stops at the end of the range.
  [[nodiscard]] std::string read_up_to(std::uint64_t offset, std::uint64_t size) const;
  /// The position of the first byte from `offset` on that is not zero, or `size()`.
  [[nodiscard]] std::uint64_t skip_zeros(std::uint64_t offset) const;

 private:
  std::shared_ptr<const OpenFile> file_;
  std::shared_ptr<const std::string> memory_;
  std::uint64_t start_ = 0;
  std::uint64_t size_ = 0;
};

/// Integers at known places in a record. Throws `IoError` for a place outside it.
class Fields {
 public:
  explicit Fields(std::string_view record, bool big_endian = false) : record_(record), big_endian_(big_endian) {}

  [[nodiscard]] std::uint64_t at(std::uint64_t offset, std::size_t width) const;
  [[nodiscard]] std::uint8_t u8(std::uint64_t offset) const { return static_cast<std::uint8_t>(at(offset, 1)); }
  [[nodiscard]] std::uint16_t u16(std::uint64_t offset) const { return static_cast<std::uint16_t>(at(offset, 2)); }
  [[nodiscard]] std::uint32_t u32(std::uint64_t offset) const { return static_cast<std::uint32_t>(at(offset, 4)); }
  [[nodiscard]] std::uint64_t u64(std::uint64_t offset) const { return at(offset, 8); }

 private:
  std::string_view record_;
  bool big_endian_;
};

}  // namespace isobit::diagnose
