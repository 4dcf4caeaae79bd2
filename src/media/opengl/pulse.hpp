#pragma once

#include <chrono>
#include <cstdint>

// A driver may stall on OpenGL's work, or drop it without an error. Whatever then waits for that work waits for ever.

namespace isobit::opengl {

/// The longest that a link waits for OpenGL.
inline constexpr std::chrono::seconds time_limit{20};

/// Tells whether the current context still carries out its commands.
class Pulse {
 public:
  Pulse();
  Pulse(const Pulse&) = delete;
  Pulse& operator=(const Pulse&) = delete;
  ~Pulse();

  /// Returns once the commands so far have run. Throws `DeviceError` after the time limit, or if they were dropped.
  void check();

 private:
  void* context_;
  unsigned buffer_ = 0;
  std::uint64_t serial_ = 0;
};

/// Whether the context failed its last check, so that its clean-up may not wait for it.
bool is_stalled(void* context);

}  // namespace isobit::opengl
