#include "file_arguments.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <fstream>
#include <thread>

#include "command.hpp"
#include "isobit/io.hpp"

namespace isobit::cli {
namespace {

namespace fs = std::filesystem;

using Start = std::array<char, 8>;

std::string text_of(const Start& start, std::int64_t count) {
  return {start.data(), static_cast<std::size_t>(std::max<std::int64_t>(count, 0))};
}

/// `tee` copies from a pipe without taking from it, and fails for anything else.
std::string start_of_piped_input() {
  std::array<int, 2> copy{};
  if (::pipe2(copy.data(), O_CLOEXEC) != 0) return "";
  Start start{};
  ssize_t count = 0;
  // The writer may send its first bytes one by one.
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN, .revents = 0};
    const bool has_ended = ::poll(&input, 1, 0) > 0 && (input.revents & POLLHUP) != 0;
    count = ::tee(STDIN_FILENO, copy[1], start.size(), 0);
    if (count > 0) count = ::read(copy[0], start.data(), start.size());
    if (count <= 0 || count == std::ssize(start) || has_ended) break;
  }
  for (const int end : copy) ::close(end);
  return text_of(start, count);
}

std::string start_of_standard_input() {
  const off_t position = ::lseek(STDIN_FILENO, 0, SEEK_CUR);
  if (position < 0) return start_of_piped_input();
  // Only CSV is read from the middle of a file.
  Start start{};
  return position == 0 ? text_of(start, ::pread(STDIN_FILENO, start.data(), start.size(), 0)) : "";
}

}  // namespace

fs::path input_path(const std::string& input) { return input == "-" ? "/dev/stdin" : input; }

fs::path output_path(const std::string& output) { return output == "-" ? "/dev/stdout" : output; }

fs::path output_path(const std::string& input, const std::string& output) {
  fs::path target = output_path(output);
  refuse_to_replace(input_path(input), target);
  return target;
}

void refuse_terminal(const std::string& output, const std::string& content) {
  if (output == "-" && ::isatty(STDOUT_FILENO) != 0) throw UsageError(content + " cannot be written to a terminal");
}

std::string start_of(const std::string& input) {
  if (input == "-") {
    static const std::string start = start_of_standard_input();
    return start;
  }
  if (std::error_code ignored; !fs::is_regular_file(input, ignored)) return "";
  Start start{};
  return text_of(start, std::ifstream(input, std::ios::binary).read(start.data(), start.size()).gcount());
}

}  // namespace isobit::cli
