// Checks a range of seeds in parallel processes: compilers take most of the time, and one may crash or hang.

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <sstream>
#include <stdexcept>
#include <system_error>

#include "agreement.hpp"

namespace isobit::programs {
namespace {

constexpr std::string_view usage = R"(Usage: isobit_programs [OPTION VALUE]...
Requires seeded random programs to give the same bits as on one CPU thread. Exits 1 if one does not.
  --first N       the first seed (0)
  --count N       how many seeds (1000)
  --devices LIST  such as cpu/avx2,cuda,opencl:1 (cpu, which is every instruction set)
  --modes LIST    of fused, unfused and tuned (all three)
  --jobs N        processes (1)
  --seconds N     start no program after this time (no limit)
  --patience N    seconds after which a run of one program counts as hung (600)
)";

constexpr std::size_t most_jobs = 256;
constexpr std::size_t most_variants = 256;
constexpr int most_failures = 40;
constexpr int usage_status = 2;

using Clock = std::chrono::steady_clock;

struct Options {
  std::uint64_t first = 0;
  std::uint64_t count = 1000;
  std::uint64_t jobs = 1;
  std::uint64_t seconds = 0;
  std::uint64_t patience = 600;
  std::vector<Variant> variants;
  Clock::time_point start = Clock::now();
};

/// In memory that all the processes share.
struct Progress {
  std::atomic<std::uint64_t> taken;
  std::array<std::atomic<std::uint64_t>, most_variants> agreed;
  /// What each job is at.
  std::array<std::atomic<std::uint64_t>, most_jobs> seed;
  std::array<std::atomic<std::size_t>, most_jobs> variant;
};

std::vector<std::string> split(const std::string& list) {
  std::vector<std::string> items;
  std::istringstream stream(list);
  for (std::string item; std::getline(stream, item, ',');) items.push_back(item);
  return items;
}

Mode parse_mode(const std::string& name) {
  const auto* found = std::ranges::find(mode_names, name);
  if (found == mode_names.end()) throw std::invalid_argument(fmt::format("there is no mode '{}'", name));
  return all_modes.at(found - mode_names.begin());
}

Options parse(std::span<char*> arguments) {
  Options options;
  const std::map<std::string, std::uint64_t*> numbers{{"--first", &options.first},
                                                      {"--count", &options.count},
                                                      {"--jobs", &options.jobs},
                                                      {"--seconds", &options.seconds},
                                                      {"--patience", &options.patience}};
  std::vector<std::string> devices{"cpu"};
  std::vector<Mode> modes(all_modes.begin(), all_modes.end());
  for (std::size_t i = 0; i < arguments.size(); i += 2) {
    const std::string name = arguments[i];
    const std::string text = i + 1 < arguments.size() ? arguments[i + 1] : "";
    if (name == "--devices") {
      devices = split(text);
    } else if (name == "--modes") {
      modes.clear();
      for (const std::string& mode : split(text)) modes.push_back(parse_mode(mode));
    } else if (numbers.contains(name)) {
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), *numbers.at(name));
      if (error != std::errc() || *end != '\0') throw std::invalid_argument(name + " takes a whole number");
    } else {
      throw std::invalid_argument(fmt::format("there is no option '{}'\n{}", name, usage));
    }
  }
  options.variants = variants_of(devices, modes);
  if (options.jobs == 0 || options.jobs > most_jobs) {
    throw std::invalid_argument(fmt::format("--jobs must be from 1 to {}", most_jobs));
  }
  if (options.variants.empty() || options.variants.size() > most_variants) {
    throw std::invalid_argument(fmt::format("devices times modes must be from 1 to {}", most_variants));
  }
  return options;
}

double elapsed(const Options& options) { return std::chrono::duration<double>(Clock::now() - options.start).count(); }

void say(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

/// Stops after a program that differs, since a GPU fault would spoil the rest of this process's results.
bool work(const Options& options, Progress& progress, std::size_t job) {
  while (options.seconds == 0 || elapsed(options) < static_cast<double>(options.seconds)) {
    const std::uint64_t index = progress.taken++;
    if (index >= options.count) break;
    const std::uint64_t seed = options.first + index;
    progress.seed.at(job) = seed;
    progress.variant.at(job) = 0;
    alarm(static_cast<unsigned>(options.patience));
    const Program program = random_program(seed);
    const Outcomes expected = reference_outcomes(program);
    for (std::size_t variant = 0; variant < options.variants.size(); ++variant) {
      progress.variant.at(job) = variant;
      alarm(static_cast<unsigned>(options.patience));
      const std::string report = check(seed, program, expected, options.variants[variant]);
      if (!report.empty()) {
        say(report + '\n');
        return false;
      }
      ++progress.agreed.at(variant);
    }
  }
  return true;
}

pid_t start_job(const Options& options, Progress& progress, std::size_t job) {
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (child > 0) return child;
  try {
    std::exit(work(options, progress, job) ? EXIT_SUCCESS : EXIT_FAILURE);
  } catch (const std::exception& error) {
    say(fmt::format("Seed {} could not be run: {}\n", progress.seed.at(job).load(), error.what()));
    std::exit(usage_status);
  }
}

bool run(const Options& options) {
  void* memory = mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  Progress& progress = *new (memory) Progress{};

  std::map<pid_t, std::size_t> jobs;
  for (std::size_t job = 0; job < options.jobs; ++job) jobs[start_job(options, progress, job)] = job;
  int failures = 0;
  int status = 0;
  for (pid_t child = wait(&status); child > 0; child = wait(&status)) {
    if (status == 0) continue;
    const std::size_t job = jobs.at(child);
    if (WIFSIGNALED(status)) {
      const Variant& variant = options.variants.at(progress.variant.at(job));
      say(fmt::format(
          "Seed {0} {1}.\nTo repeat: isobit_programs --first {0} --count 1 --devices {2} --modes {3}\n\n",
          progress.seed.at(job).load(),
          WTERMSIG(status) == SIGALRM ? "took too long" : fmt::format("died of signal {}", WTERMSIG(status)),
          variant.device, variant.mode_name()));
    }
    const bool could_run = !WIFEXITED(status) || WEXITSTATUS(status) != usage_status;
    if (++failures < most_failures && could_run) jobs[start_job(options, progress, job)] = job;
  }

  for (std::size_t k = 0; k < options.variants.size(); ++k) {
    const Variant& variant = options.variants[k];
    say(fmt::format("{:<13}{:<8}{:>8} agree\n", variant.device, variant.mode_name(), progress.agreed.at(k).load()));
  }
  say(fmt::format("{} programs from seed {} in {:.1f} s; {} failed\n", std::min(progress.taken.load(), options.count),
                  options.first, elapsed(options), failures));
  return failures == 0;
}

}  // namespace
}  // namespace isobit::programs

int main(int argc, char** argv) {
  using namespace isobit::programs;
  try {
    if (argc == 2 && argv[1] == std::string_view("--help")) {
      say(std::string(usage));
      return EXIT_SUCCESS;
    }
    return run(parse({argv + 1, argv + argc})) ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "isobit_programs: %s\n", error.what());
    return usage_status;
  }
}
