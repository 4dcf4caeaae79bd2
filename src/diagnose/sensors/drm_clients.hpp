#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "diagnose/root.hpp"
#include "isobit/sensors.hpp"

namespace isobit::diagnose {

struct DrmEngine {
  std::uint64_t busy = 0;              ///< Nanoseconds, or cycles if there is a `total`.
  std::optional<std::uint64_t> total;  ///< The cycles that have passed.
  std::uint64_t capacity = 1;
};

/// One opening of a GPU, as a file of /proc/PID/fdinfo describes it.
struct DrmClient {
  std::string bus_id;
  std::string id;
  std::map<std::string, DrmEngine> engines;
  std::optional<std::uint64_t> device_bytes;
  std::optional<std::uint64_t> system_bytes;
};

/// Nothing for a file that is no GPU's.
std::optional<DrmClient> parse_fdinfo(std::string_view text);

struct DrmUsage {
  std::optional<double> load_percent;  ///< Of the busiest engine.
  std::vector<GpuProcess> processes;
};

/// Follows the processes that have a GPU open, which is how the kernel reports the use of AMD's and Intel's.
class DrmClients {
 public:
  explicit DrmClients(Root root) : root_(std::move(root)) {}

  /// By bus id, over the `seconds` since the last call. Nothing if /proc cannot be read.
  std::optional<std::map<std::string, DrmUsage>> read(double seconds);
  /// Whether some process belongs to a user whose files we may not read.
  [[nodiscard]] bool some_are_hidden() const;

 private:
  struct Process {
    std::set<std::string> descriptors;
    double age = 0;
    double searched_at_age = -1;
    bool hidden = false;
  };

  void find_new_clients(const std::vector<std::string>& proc_names, double seconds);
  /// Returns how many descriptors it looked at.
  std::size_t search(int pid, Process& process) const;

  Root root_;
  std::map<int, Process> processes_;
  std::map<std::pair<std::string, std::string>, DrmClient> previous_;
  int last_in_turn_ = 0;
  double allowance_ = 0;
  bool has_read_ = false;
};

}  // namespace isobit::diagnose
