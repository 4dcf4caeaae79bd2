#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isobit/device.hpp"

// What `isobit bench --machine` finds out. A list is empty where the device cannot be asked.

namespace isobit::cli::machine {

struct WorkingSet {
  std::int64_t bytes;
  double bytes_per_second;
};

/// Reads a second, when neighbouring threads read one element and when they read neighbouring ones.
struct MemorySpace {
  std::string name;
  double same_element;
  double own_element;
};

struct Barrier {
  int threads;
  double seconds;
};

struct Latency {
  /// What a launch costs the host, and the time until it is known to have ended.
  double queue_seconds;
  double round_trip_seconds;
};

struct Transfer {
  std::string memory;
  double upload_bytes_per_second;
  double download_bytes_per_second;
};

/// Times count from the start of the first block.
struct BlockRun {
  int multiprocessor;
  double start_seconds;
  double end_seconds;
};

/// The number of elements from which the device beats the CPU, transfers counted.
struct BreakEven {
  std::string job;
  std::optional<std::int64_t> elements;
  /// Extrapolated from the largest size that was timed.
  std::optional<std::int64_t> elements_with_start_up;
  std::int64_t largest_timed;
};

struct Report {
  DeviceInfo device;
  double start_up_seconds;
  std::vector<WorkingSet> working_sets = {};
  std::vector<MemorySpace> memory_spaces = {};
  std::vector<Barrier> barriers = {};
  Latency latency = {};
  std::vector<Transfer> transfers = {};
  std::vector<BlockRun> blocks = {};
  std::vector<BreakEven> break_even = {};

  /// The largest working set that is read twice as fast as memory is.
  [[nodiscard]] std::optional<std::int64_t> cache_bytes() const;
};

// By kernels of their own.
std::vector<WorkingSet> measure_working_sets(const Device& device);
std::vector<MemorySpace> measure_memory_spaces(const Device& device);
std::vector<Barrier> measure_barriers(const Device& device);
Latency measure_latency(const Device& device);
std::vector<BlockRun> map_blocks(const Device& device);

// From the host.
std::vector<Transfer> measure_transfers(const Device& device);
std::vector<BreakEven> find_break_even(const Device& device, double start_up_seconds);

Report measure(const Device& device, double start_up_seconds);
void print_text(const Report& report);
void print_json(const Report& report);

}  // namespace isobit::cli::machine
