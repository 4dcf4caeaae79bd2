#pragma once

#include <cstdint>
#include <string>

namespace isobit::diagnose {

/// A regular file, open for reading. Anything else is refused unopened: a pipe would block, and opening a device can
/// change its state.
class OpenFile {
 public:
  explicit OpenFile(const std::string& host_path);
  ~OpenFile();
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;

  explicit operator bool() const { return descriptor_ >= 0; }
  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// Why it is not open, as an errno value and in words.
  [[nodiscard]] int error() const { return error_; }
  [[nodiscard]] std::string problem() const;

 private:
  int descriptor_ = -1;
  int error_ = 0;
  std::uint64_t size_ = 0;
};

}  // namespace isobit::diagnose
