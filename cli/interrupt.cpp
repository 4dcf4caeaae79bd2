#include "interrupt.hpp"

#include <atomic>
#include <csignal>
#include <stdexcept>

namespace isobit::cli {
namespace {

std::atomic<int> waiting_signal{0};

void remember(int signal) { waiting_signal = signal; }

}  // namespace

DeferredInterrupt::DeferredInterrupt() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    Held held{.signal = signal, .previous = {}};
    ::sigaction(signal, nullptr, &held.previous);
    if (held.previous.sa_handler == SIG_IGN) continue;  // As under nohup.
    struct sigaction action{};
    action.sa_handler = remember;
    action.sa_flags = SA_RESETHAND | SA_RESTART;
    held_.push_back(held);
    ::sigaction(signal, &action, nullptr);
  }
}

DeferredInterrupt::~DeferredInterrupt() {
  for (const Held& held : held_) ::sigaction(held.signal, &held.previous, nullptr);
  if (const int signal = waiting_signal.exchange(0); signal != 0) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
}

void DeferredInterrupt::check() {
  if (waiting_signal != 0) throw std::runtime_error("interrupted");
}

}  // namespace isobit::cli
