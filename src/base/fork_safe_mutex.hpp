#pragma once

#include <pthread.h>

#include <mutex>

namespace isobit {

/// One mutex per `Tag`, held across fork() so that a child never inherits it locked by a thread that it lacks. Never
/// take one of these while holding another.
template <class Tag>
std::mutex& fork_safe_mutex() {
  static std::mutex mutex;
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  return mutex;
}

}  // namespace isobit
