#pragma once

#include <algorithm>
#include <bit>

#include "runtime/gpu/access.hpp"
#include "runtime/gpu/driver.hpp"
#include "runtime/gpu/launch_budget.hpp"
#include "runtime/gpu/source_builder.hpp"
#include "runtime/tuning.hpp"

// Launch shapes. They change speed alone: every plan gives the same bits.

namespace isobit::gpu {

/// The most tiles of a launch whose groups count their arrivals.
inline constexpr std::int64_t max_joined_tiles = 1022;

/// Kernels loop over any tiles beyond this, which keeps a grid within 2^32 threads.
inline constexpr std::int64_t max_groups = 1 << 21;

constexpr std::int64_t floor_power_of_two(std::int64_t value) {
  return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(value, 1))));
}

constexpr std::int64_t chosen_or(int tuned, std::int64_t otherwise) { return tuned > 0 ? tuned : otherwise; }

struct LaunchPlan {
  Access access;
  LaunchArgs args;
  Grid grid;
  /// Loads in flight per thread.
  int depth = 1;
  /// Groups that must fit on a multiprocessor at once; 0 leaves that to the compiler.
  int resident = 0;
  /// Whether neighbouring threads take neighbouring outputs.
  bool across = false;
  /// Whether each output has one thread.
  bool alone = true;
  /// Whether a reduction is bound by the float unit rather than by memory.
  bool spares_arithmetic = false;
  /// Whether the last of the groups that share a tile merges their parts, in place of another launch.
  bool joins = false;
  /// Threads with limbs for the integer path; 0 if the kernel leaves that path to another.
  int columns = 0;
  /// How often the grid is launched, so that each group is short enough for the launch budget. Each time it takes
  /// another part of every output's elements, and adds them to the parts that it has left so far.
  std::int64_t rounds = 1;
  /// See launch_budget.hpp. It is that of all rounds, and 0 without a budget.
  double effort = 0;

  [[nodiscard]] std::int64_t splits() const { return grid.y; }

  /// What a kernel's source depends on.
  void append_key(std::string& key) const;
  void emit(SourceBuilder& source) const;
};

class Planner {
 public:
  Planner(const Traits& traits, const Tuning& tuning, const LaunchBudget& budget)
      : traits_(traits), tuning_(tuning), budget_(budget) {}

  [[nodiscard]] LaunchPlan map(const Pass& pass) const;

  // The usual choices, unless the tuning or the device's limits say otherwise.
  [[nodiscard]] int group_size(int usual = 256) const;
  /// The largest group up to the usual one whose threads each get `bytes` of local memory.
  [[nodiscard]] int fitting_group(int usual, std::int64_t bytes) const;
  [[nodiscard]] std::int64_t local_bytes() const;
  [[nodiscard]] std::int64_t resident_groups(int per_unit) const;
  [[nodiscard]] std::int64_t looping_groups(std::int64_t wanted) const;

 protected:
  [[nodiscard]] int depth_for(const Pass& pass, const Access& access, int bytes_in_flight) const;

  const Traits& traits_;
  const Tuning& tuning_;
  const LaunchBudget& budget_;
};

}  // namespace isobit::gpu
