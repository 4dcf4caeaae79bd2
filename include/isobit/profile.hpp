#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Where the time goes. docs/profiling.md says how each figure is counted.

namespace isobit {

class ProfiledSpan;
class Recording;

enum class ProfileKind : std::uint8_t {
  kernel,
  /// To or from a device's memory.
  transfer,
  /// Building a kernel, or loading it from the disk cache.
  compilation,
  /// Opening a device, parsing CSV, or a `ProfileRange`. These may contain the others.
  host,
};

/// "kernel", "transfer", "compilation" or "host".
std::string_view profile_kind_name(ProfileKind kind);

/// One launch, transfer, compilation or stretch of host work.
struct ProfileSpan {
  ProfileKind kind = ProfileKind::kernel;
  /// Empty for host work that concerns no device.
  std::string device;
  std::string name;
  /// The thread or queue that did it, as a trace labels it.
  std::string track;
  /// In seconds since the profiler started.
  double start = 0;
  double seconds = 0;
  double bytes = 0;
  double operations = 0;
};

/// The spans of one kind, device and name together.
struct ProfileRow {
  ProfileKind kind = ProfileKind::kernel;
  std::string device;
  std::string name;
  std::int64_t calls = 0;
  double seconds = 0;
  double longest_seconds = 0;
  /// The least that had to be read and written, if caches were perfect.
  double bytes = 0;
  double operations = 0;
  /// Absent without bytes.
  std::optional<double> operations_per_byte = std::nullopt;
  /// For a kernel with bytes: its bytes a second over those of a large copy on its device.
  std::optional<double> share_of_bandwidth = std::nullopt;
};

/// What a large copy reads plus writes in a second.
struct ProfileBandwidth {
  std::string device;
  double bytes_per_second = 0;
};

struct Profile {
  /// From the start until all recorded work had ended.
  double seconds = 0;
  /// By kind, and then the longest first.
  std::vector<ProfileRow> rows;
  std::vector<ProfileBandwidth> bandwidths;
  /// By start.
  std::vector<ProfileSpan> spans;
  /// Spans beyond `ProfileOptions::max_spans`. They still count in `rows`.
  std::int64_t dropped_spans = 0;
};

struct ProfileOptions {
  /// Whether `stop` times a copy on each device that ran a kernel. That happens once in a process, and needs up to
  /// 1 GiB there; without that room, shares are absent.
  bool measure_bandwidth = true;
  std::int64_t max_spans = 1'000'000;
};

/// Records what all threads do on all devices, from its construction until `stop`. Profilers may overlap. Elementwise
/// operations are lazy, so call `eval` before `stop`.
class Profiler {
 public:
  explicit Profiler(const ProfileOptions& options = {});
  ~Profiler();
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;

  /// Waits for the recorded work. Throws `ValueError` if it has been called before.
  [[nodiscard]] Profile stop();

 private:
  ProfileOptions options_;
  std::shared_ptr<Recording> recording_;
};

/// Names the time for which it lives, in profiles and in Nsight. It does not wait for any device. It must end on the
/// thread that made it.
class ProfileRange {
 public:
  explicit ProfileRange(std::string_view name);
  ~ProfileRange();
  ProfileRange(const ProfileRange&) = delete;
  ProfileRange& operator=(const ProfileRange&) = delete;

 private:
  std::unique_ptr<ProfiledSpan> span_;
};

/// Tables for people, with no final line feed. Names are made safe for a terminal.
std::string to_string(const Profile& profile);

/// Writes the spans in Chrome's trace event format, which Perfetto opens. The file appears whole or not at all.
void save_trace(const std::filesystem::path& path, const Profile& profile);

}  // namespace isobit
