#include "diagnose/doctor/probes/child.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <system_error>
#include <thread>

#include "diagnose/doctor/snapshot/format.hpp"
#include "isobit/error.hpp"

namespace isobit::doctor {
namespace {

using Clock = std::chrono::steady_clock;
using Outcome = DriverAnswer::Outcome;

[[noreturn]] void run_child(ChildQuestion::Question question, int write_end) {
  try {
    const Descriptor pipe(::fcntl(write_end, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    const rlimit no_core_file{0, 0};
    ::setrlimit(RLIMIT_CORE, &no_core_file);
    // What a driver prints would spoil the report, and a child that cannot be killed must not hold the caller's pipes.
    const int nothing = ::open("/dev/null", O_RDWR);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::dup2(nothing, stream);

    DriverAnswer answer;
    const auto send = [&] {
      const std::string line = encode_answer(answer) + '\n';
      pipe.write(std::as_bytes(std::span(line)));
    };
    question(answer, [&](const char* step) {
      answer.step = step;
      send();
    });
    if (answer.outcome == Outcome::not_asked) answer.outcome = Outcome::answered;
    send();
  } catch (...) {
    ::_exit(1);
  }
  ::_exit(0);
}

}  // namespace

ChildQuestion::ChildQuestion(Question question, std::chrono::milliseconds time_limit)
    : time_limit_(time_limit), deadline_(Clock::now() + time_limit) {
  std::array<int, 2> ends{-1, -1};
  if (::pipe2(ends.data(), O_CLOEXEC) == 0) child_ = ::fork();
  if (child_ < 0) failure_ = "cannot start a process: " + std::generic_category().message(errno);
  if (child_ == 0) run_child(question, ends[1]);
  pipe_ = Descriptor(ends[0]);
  const Descriptor write_end(ends[1]);
}

ChildQuestion::~ChildQuestion() { stop(); }

int ChildQuestion::stop() {
  const pid_t child = std::exchange(child_, -1);
  if (child <= 0) return -1;
  int status = 0;
  pid_t reaped = ::waitpid(child, &status, WNOHANG);
  if (reaped == 0) ::kill(child, SIGKILL);
  for (const auto patience = Clock::now() + std::chrono::seconds(1); reaped == 0 && Clock::now() < patience;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    reaped = ::waitpid(child, &status, WNOHANG);
  }
  return reaped == child ? status : -1;
}

DriverAnswer ChildQuestion::answer() {
  constexpr std::size_t longest_line = 1 << 20;
  DriverAnswer latest;
  latest.detail = failure_;
  if (child_ < 0) return latest;

  std::string received;
  bool ended = false;
  while (!ended && latest.outcome == Outcome::not_asked) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline_ - Clock::now()).count();
    pollfd waiting{pipe_.number(), POLLIN, 0};
    const int ready = ::poll(&waiting, 1, static_cast<int>(std::clamp<std::int64_t>(left, 0, 1000)));
    if (ready <= 0 && left <= 0) break;
    if (ready <= 0) continue;
    std::array<char, 4096> piece{};
    const ssize_t count = ::read(pipe_.number(), piece.data(), piece.size());
    if (count > 0) received.append(piece.data(), count);
    ended = count == 0 || received.size() > longest_line;
    for (std::size_t end = 0; (end = received.find('\n')) != std::string::npos; received.erase(0, end + 1)) {
      try {
        latest = decode_answer(received.substr(0, end));
      } catch (const IoError&) {
        ended = true;
      }
    }
  }
  if (latest.outcome != Outcome::not_asked) return latest;

  const int status = stop();
  latest.outcome = ended ? Outcome::crashed : Outcome::timed_out;
  if (!ended) {
    latest.detail =
        fmt::format("there was no answer within {:g} s", std::chrono::duration<double>(time_limit_).count());
  } else if (status >= 0 && WIFSIGNALED(status)) {
    latest.detail =
        fmt::format("the process ended with signal {} ({})", WTERMSIG(status), ::strsignal(WTERMSIG(status)));
  } else {
    latest.detail =
        status < 0 ? "the process ended" : fmt::format("the process exited with status {}", WEXITSTATUS(status));
  }
  return latest;
}

}  // namespace isobit::doctor
