#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "io/descriptor.hpp"

namespace isobit::csv {

/// Bytes that can be read again from the start.
class Stream {
 public:
  Stream() = default;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  virtual ~Stream() = default;

  /// Returns how many bytes came, which is fewer than asked for only at the end.
  virtual std::size_t read(std::span<char> destination) = 0;
  virtual void rewind() = 0;
};

/// A file, or standard input for "-". A pipe is copied to a nameless file as it is read rather than beforehand, so that
/// an endless stream of something else fails at once.
class StoredBytes final : public Stream {
 public:
  explicit StoredBytes(const std::filesystem::path& path);

  std::size_t read(std::span<char> destination) override;
  void rewind() override;

  /// Whether these are the first bytes. It then rewinds.
  bool starts_with(std::string_view bytes);
  /// A regular file that holds all the bytes.
  Descriptor into_file() &&;

  [[nodiscard]] std::uint64_t position() const { return position_; }
  /// Of a pipe, as much as has come so far.
  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] bool size_is_known() const { return !pipe_.is_open(); }

 private:
  Descriptor file_;
  Descriptor pipe_;         ///< Open until its end is reached.
  std::int64_t start_ = 0;  ///< Standard input may be a file that is partly read.
  std::uint64_t position_ = 0;
  std::uint64_t size_ = 0;
};

/// A file that has been opened, but whose format is not yet known.
struct Input {
  explicit Input(const std::filesystem::path& given);

  /// What messages call it.
  std::string name;
  /// Absolute, also for standard input.
  std::filesystem::path path;
  std::unique_ptr<StoredBytes> bytes;
};

}  // namespace isobit::csv
