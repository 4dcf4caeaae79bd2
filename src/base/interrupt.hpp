#pragma once

#include <atomic>
#include <chrono>

#include "isobit/interrupt.hpp"

namespace isobit {

inline constexpr std::chrono::milliseconds interrupt_period{200};

bool has_interrupt_check();

/// Throws if the work is to stop. The check may call the library, so hold no lock that an operation takes.
void poll_interrupt();

/// While it lives, `poll_interrupt` also throws on this thread once `failed` is set: by a thread that shares the work,
/// and has the error to report.
class StopsWith {
 public:
  explicit StopsWith(const std::atomic<bool>& failed);
  ~StopsWith();
  StopsWith(const StopsWith&) = delete;
  StopsWith& operator=(const StopsWith&) = delete;

 private:
  friend void poll_interrupt();

  const std::atomic<bool>& failed_;
  const StopsWith* outer_;
};

}  // namespace isobit
