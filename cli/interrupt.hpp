#pragma once

#include <csignal>
#include <vector>

namespace isobit::cli {

/// Holds back Ctrl-C, SIGTERM and SIGHUP so that destructors can remove temporary files, and delivers the signal when
/// it is itself destroyed. A second signal of the same kind acts at once.
class DeferredInterrupt {
 public:
  DeferredInterrupt();
  ~DeferredInterrupt();
  DeferredInterrupt(const DeferredInterrupt&) = delete;
  DeferredInterrupt& operator=(const DeferredInterrupt&) = delete;

  /// Throws if a signal is waiting.
  static void check();

 private:
  struct Held {
    int signal;
    struct sigaction previous;
  };

  std::vector<Held> held_;
};

}  // namespace isobit::cli
