#include "base/interrupt.hpp"

#include <utility>

#include "base/coarse_clock.hpp"
#include "isobit/error.hpp"

namespace isobit {
namespace {

std::atomic<void (*)()> interrupt_check = nullptr;
thread_local std::chrono::milliseconds last_check{};
thread_local const StopsWith* innermost = nullptr;

}  // namespace

void set_interrupt_check(void (*check)()) { interrupt_check = check; }

bool has_interrupt_check() { return interrupt_check.load(std::memory_order_relaxed) != nullptr; }

void poll_interrupt() {
  const auto check = interrupt_check.load(std::memory_order_relaxed);
  if (check == nullptr) return;
  for (const StopsWith* scope = innermost; scope != nullptr; scope = scope->outer_) {
    if (scope->failed_) throw Error("the work was stopped");
  }
  if (coarse_now() - last_check < interrupt_period) return;
  last_check = coarse_now();
  check();
}

StopsWith::StopsWith(const std::atomic<bool>& failed) : failed_(failed), outer_(std::exchange(innermost, this)) {}
StopsWith::~StopsWith() { innermost = outer_; }

}  // namespace isobit
