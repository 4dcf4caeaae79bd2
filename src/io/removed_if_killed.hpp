#pragma once

#include <atomic>
#include <filesystem>

namespace isobit {

/// While it lives, the file is removed if SIGINT, SIGTERM or SIGHUP ends the process. Signals that the program handles
/// or ignores are left alone.
class RemovedIfKilled {
 public:
  explicit RemovedIfKilled(const std::filesystem::path& path);
  ~RemovedIfKilled();
  RemovedIfKilled(const RemovedIfKilled&) = delete;
  RemovedIfKilled& operator=(const RemovedIfKilled&) = delete;

  struct Entry;

 private:
  /// Null if too many files are being written at once.
  std::atomic<const Entry*>* slot_ = nullptr;
};

}  // namespace isobit
