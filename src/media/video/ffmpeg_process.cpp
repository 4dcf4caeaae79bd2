#include "media/video/ffmpeg_process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include "io/file_error.hpp"
#include "media/video/ffmpeg_text.hpp"

namespace isobit::video {
namespace {

/// Above every number that a program inherits.
constexpr int first_spare_descriptor = 10;

Descriptor memory_file() {
  Descriptor file(::memfd_create("isobit", MFD_CLOEXEC));
  if (!file.is_open()) throw_errno("cannot make room for ffmpeg's messages");
  return file;
}

std::string start_of(const Descriptor& file, std::size_t length) {
  std::string text(length, '\0');
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(::pread(file.number(), text.data(), length, 0), 0)));
  return text;
}

/// How a program starts: with its own descriptors, and none of our blocked or ignored signals.
struct SpawnSettings {
  posix_spawn_file_actions_t actions{};
  posix_spawnattr_t attributes{};
  std::vector<Descriptor> copies;

  SpawnSettings() {
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawnattr_init(&attributes);
    sigset_t signals;
    ::sigemptyset(&signals);
    ::posix_spawnattr_setsigmask(&attributes, &signals);
    ::sigaddset(&signals, SIGPIPE);
    ::posix_spawnattr_setsigdefault(&attributes, &signals);
    // In a group of its own it misses Ctrl-C, which is ours to act on, and a wrapper script dies with its children.
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
  }
  SpawnSettings(const SpawnSettings&) = delete;
  SpawnSettings& operator=(const SpawnSettings&) = delete;
  ~SpawnSettings() {
    ::posix_spawn_file_actions_destroy(&actions);
    ::posix_spawnattr_destroy(&attributes);
  }

  void inherit(int number, const Descriptor& file) {
    // From a copy, since `file` may itself have a number that another is about to take.
    const Descriptor& copy = copies.emplace_back(::fcntl(file.number(), F_DUPFD_CLOEXEC, first_spare_descriptor));
    if (!copy.is_open()) throw_errno("cannot start ffmpeg");
    ::posix_spawn_file_actions_adddup2(&actions, copy.number(), number);
  }
};

}  // namespace

void append(Arguments& arguments, const Arguments& more) {
  arguments.insert(arguments.end(), more.begin(), more.end());
}

std::string inherited_file(int number) { return fmt::format("file:/dev/fd/{}", number); }

Arguments input_arguments(int number) { return {"-protocol_whitelist", "file,pipe", "-i", inherited_file(number)}; }

Channel::Channel() {
  std::array<int, 2> ends{-1, -1};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_errno("cannot start ffmpeg");
  ours = Descriptor(ends[0]);
  theirs = Descriptor(ends[1]);
}

FfmpegProcess::FfmpegProcess(std::string program, const Arguments& arguments,
                             const std::map<int, const Descriptor*>& files, Waiting waiting)
    : program_(std::move(program)),
      waiting_(std::move(waiting)),
      output_(memory_file()),
      log_(memory_file()),
      parent_(::getpid()) {
  SpawnSettings settings;
  if (!files.contains(STDIN_FILENO)) settings.inherit(STDIN_FILENO, memory_file());
  if (!files.contains(STDOUT_FILENO)) settings.inherit(STDOUT_FILENO, output_);
  settings.inherit(STDERR_FILENO, log_);
  for (const auto& [number, file] : files) settings.inherit(number, *file);

  Arguments words{program_, "-hide_banner", "-loglevel", "error"};
  append(words, arguments);
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  pid_t child = -1;
  errno = ::posix_spawnp(&child, program_.c_str(), &settings.actions, &settings.attributes, pointers.data(), environ);
  if (errno == ENOENT) {
    throw IoError(
        fmt::format("this kind of file needs the program {}, which is not on PATH. Install the package ffmpeg, "
                    "or use .y4m or .yuv",
                    program_));
  }
  if (errno != 0) throw_errno("cannot start " + program_);
  child_ = child;
}

FfmpegProcess::~FfmpegProcess() {
  // In a fork of our process, the program is not ours to end.
  if (child_ < 0 || ::getpid() != parent_) return;
  ::kill(-child_, SIGKILL);
  while (::waitpid(child_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

std::string FfmpegProcess::complaint() const { return complaint_in(start_of(log_, 4096)); }

void FfmpegProcess::check_log() const {
  if (const std::string text = complaint(); !text.empty()) throw IoError(program_ + " reports: " + text);
}

void FfmpegProcess::wait() {
  for (int turn = 1; child_ >= 0; ++turn) {
    const pid_t ended = ::waitpid(child_, &status_, WNOHANG);
    if (ended != 0) child_ = -1;
    if (ended < 0) throw_errno("cannot learn how " + program_ + " ended");
    if (ended == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    if (turn % 50 == 0 && waiting_) waiting_();
  }
  if (WIFEXITED(status_) && WEXITSTATUS(status_) == 0) return;
  const std::string end =
      WIFEXITED(status_) ? fmt::format("failed with status {}", WEXITSTATUS(status_))
                         : fmt::format("died of signal {} ({})", WTERMSIG(status_), ::strsignal(WTERMSIG(status_)));
  const std::string text = complaint();
  throw IoError(fmt::format("{} {}{}{}", program_, end, text.empty() ? "" : ": ", text));
}

std::string FfmpegProcess::output() const { return start_of(output_, std::size_t{1} << 20); }

}  // namespace isobit::video
