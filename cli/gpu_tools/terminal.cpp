#include "gpu_tools/terminal.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <iostream>

namespace isobit::cli {
namespace {

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

int milliseconds_until(Deadline deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
  return static_cast<int>(std::max<std::int64_t>(left.count(), 0));
}

}  // namespace

Deadline seconds_from_now(double seconds) {
  return std::chrono::steady_clock::now() +
         std::chrono::duration_cast<Deadline::duration>(std::chrono::duration<double>(seconds));
}

Keyboard wait_for_key(Deadline deadline) {
  const int left = milliseconds_until(deadline);
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN, .revents = 0};
  const int ready = left == 0 ? 0 : ::poll(&input, 1, left);
  if (ready == 0) return {Keyboard::Event::timed_out};
  if (ready < 0) return {errno == EINTR ? Keyboard::Event::signal : Keyboard::Event::closed};
  char key = 0;
  return ::read(STDIN_FILENO, &key, 1) == 1 ? Keyboard{Keyboard::Event::key, key} : Keyboard{Keyboard::Event::closed};
}

bool FullScreen::is_possible() { return ::isatty(STDOUT_FILENO) != 0 && variable("TERM") != "dumb"; }

FullScreen::FullScreen() {
  // A job in the background would be stopped for touching the keyboard.
  if (termios mode{}; ::tcgetpgrp(STDIN_FILENO) == ::getpgrp() && ::tcgetattr(STDIN_FILENO, &mode) == 0) {
    saved_ = mode;
    mode.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
    mode.c_cc[VMIN] = 1;
    // These keys would leave the shell on our screen.
    mode.c_cc[VSUSP] = mode.c_cc[VQUIT] = _POSIX_VDISABLE;
    reads_keys_ = ::tcsetattr(STDIN_FILENO, TCSANOW, &mode) == 0;
  }
  // The second screen, with no cursor and no wrapping.
  std::cout << "\x1b[?1049h\x1b[?25l\x1b[?7l";
}

FullScreen::~FullScreen() {
  std::cout << "\x1b[?7h\x1b[?25h\x1b[?1049l" << std::flush;
  if (saved_) ::tcsetattr(STDIN_FILENO, TCSANOW, &*saved_);
}

FullScreen::Size FullScreen::size() {
  winsize window{};
  if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_col == 0 || window.ws_row == 0) return {80, 24};
  return {window.ws_col, window.ws_row};
}

bool FullScreen::shows_unicode() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const std::string_view locale = variable(name);
    if (locale.empty()) continue;
    return locale.find(".UTF") != std::string_view::npos || locale.find(".utf") != std::string_view::npos;
  }
  return false;
}

void FullScreen::show(std::string_view lines) {
  std::string frame = "\x1b[H";
  for (int row = 0, rows = size().rows; row < rows && !lines.empty(); ++row) {
    const std::size_t end = std::min(lines.find('\n'), lines.size());
    frame.append(row == 0 ? "" : "\n").append(lines.substr(0, end)).append("\x1b[K");
    lines.remove_prefix(std::min(end + 1, lines.size()));
  }
  std::cout << frame << "\x1b[J" << std::flush;
}

bool FullScreen::wait_until(Deadline deadline) {
  while (reads_keys_) {
    const auto [event, key] = wait_for_key(deadline);
    if (event == Keyboard::Event::timed_out || event == Keyboard::Event::signal) return true;
    if (key == 'q' || key == 'Q') return false;
    reads_keys_ = event != Keyboard::Event::closed;
  }
  ::poll(nullptr, 0, milliseconds_until(deadline));
  return true;
}

}  // namespace isobit::cli
