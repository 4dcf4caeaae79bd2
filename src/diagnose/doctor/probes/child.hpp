#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <string>

#include "diagnose/doctor/facts.hpp"
#include "io/descriptor.hpp"

namespace isobit::doctor {

/// A question to a driver, asked in a process of its own so that a crash or a hang is an answer too.
class ChildQuestion {
 public:
  /// Tells the parent what has been learnt so far, and which call comes next.
  using Begin = std::function<void(const char* step)>;
  using Question = void (*)(DriverAnswer&, const Begin&);

  ChildQuestion(Question question, std::chrono::milliseconds time_limit);
  ChildQuestion(const ChildQuestion&) = delete;
  ChildQuestion& operator=(const ChildQuestion&) = delete;
  ~ChildQuestion();

  /// Waits until the time limit at most. If no process could be started, it is `not_asked`, and `detail` says why.
  DriverAnswer answer();

 private:
  /// Returns the status, or -1 if the child is stuck in the kernel or somebody else has reaped it.
  int stop();

  std::chrono::milliseconds time_limit_;
  std::chrono::steady_clock::time_point deadline_;
  pid_t child_ = -1;
  Descriptor pipe_;
  std::string failure_;
};

}  // namespace isobit::doctor
