#pragma once

#include <termios.h>

#include <chrono>
#include <optional>
#include <string>

namespace isobit::cli {

using Deadline = std::chrono::steady_clock::time_point;

Deadline seconds_from_now(double seconds);

struct Keyboard {
  enum class Event : std::uint8_t { key, timed_out, closed, signal };

  Event event;
  char key = 0;
};

/// Waits for one byte of standard input.
Keyboard wait_for_key(Deadline deadline);

/// Takes over the terminal on standard output, and gives it back as it was.
class FullScreen {
 public:
  static bool is_possible();

  FullScreen();
  ~FullScreen();
  FullScreen(const FullScreen&) = delete;
  FullScreen& operator=(const FullScreen&) = delete;

  struct Size {
    int columns;
    int rows;
  };
  static Size size();
  static bool shows_unicode();

  /// Replaces what is shown. What does not fit is cut off.
  static void show(std::string_view lines);
  /// Returns false if the user pressed q, and early after a signal.
  bool wait_until(Deadline deadline);

 private:
  std::optional<termios> saved_;
  bool reads_keys_ = false;
};

}  // namespace isobit::cli
