#include "progress_line.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <iostream>

#include "isobit/print.hpp"

namespace isobit::cli {
namespace {

bool can_redraw() {
  const char* terminal = std::getenv("TERM");
  return ::isatty(STDERR_FILENO) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

}  // namespace

ProgressLine::ProgressLine(std::string_view activity) {
  set_activity(activity);
  if (can_redraw()) drawer_ = std::thread([this] { draw_until_finished(); });
}

ProgressLine::~ProgressLine() {
  {
    const std::scoped_lock lock(mutex_);
    finished_ = true;
  }
  wake_.notify_one();
  if (drawer_.joinable()) drawer_.join();
}

void ProgressLine::set_activity(std::string_view activity) {
  // A line that wraps could not be redrawn.
  constexpr std::size_t longest = 56;
  const std::scoped_lock lock(mutex_);
  activity_ = printable(activity.substr(0, longest));
  percent_.reset();
}

void ProgressLine::update(std::uint64_t done, std::uint64_t total) {
  const std::scoped_lock lock(mutex_);
  percent_ = total == 0 ? 100 : static_cast<int>(100 * static_cast<double>(done) / static_cast<double>(total));
}

Progress ProgressLine::callback() {
  return [this](std::uint64_t done, std::uint64_t total) { update(done, total); };
}

void ProgressLine::draw_until_finished() {
  using namespace std::chrono_literals;
  constexpr std::string_view erase_line = "\r\x1b[K";
  const auto start = std::chrono::steady_clock::now();
  const auto is_finished = [this] { return finished_; };
  std::unique_lock lock(mutex_);
  if (wake_.wait_for(lock, 500ms, is_finished)) return;
  do {
    const std::string share = percent_ ? fmt::format(" {}%", *percent_) : "";
    std::cerr << fmt::format("{}{}{} ({} s)", erase_line, activity_, share,
                             (std::chrono::steady_clock::now() - start) / 1s);
  } while (!wake_.wait_for(lock, 200ms, is_finished));
  std::cerr << erase_line;
}

}  // namespace isobit::cli
