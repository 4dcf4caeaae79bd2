#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include "isobit/io.hpp"

namespace isobit::cli {

/// While it lives, shows what is being done on one line of standard error, and then erases it. It shows nothing unless
/// that is a terminal and the work lasts half a second.
class ProgressLine {
 public:
  explicit ProgressLine(std::string_view activity);
  ~ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void set_activity(std::string_view activity);
  /// Adds a percentage to the current activity.
  void update(std::uint64_t done, std::uint64_t total);
  Progress callback();

 private:
  void draw_until_finished();

  std::mutex mutex_;
  std::condition_variable wake_;
  std::string activity_;
  std::optional<int> percent_;
  bool finished_ = false;
  std::thread drawer_;
};

}  // namespace isobit::cli
