#include "isobit/occupancy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "diagnose/binary/cubin.hpp"
#include "isobit/error.hpp"

namespace isobit {
namespace {

constexpr int warp_size = 32;
constexpr int most_threads = 1024;
constexpr int most_registers = 255;
constexpr int most_barriers = 16;
constexpr int registers_per_sm = 65536;
constexpr int register_unit = 256;
constexpr int sm_partitions = 4;
constexpr std::uint64_t kib = 1024;

struct Multiprocessor {
  int capability;
  int warps;
  int blocks;
  int shared_kib;
  int block_shared_kib;
  int barriers = 0;  ///< 0 where they never run out.
  int block_registers = registers_per_sm;
};

constexpr std::array multiprocessors{
    Multiprocessor{50, 64, 32, 64, 48},           Multiprocessor{52, 64, 32, 96, 48},
    Multiprocessor{53, 64, 32, 64, 48, 0, 32768}, Multiprocessor{60, 64, 32, 64, 48},
    Multiprocessor{61, 64, 32, 96, 48},           Multiprocessor{62, 64, 32, 64, 48, 0, 32768},
    Multiprocessor{70, 64, 32, 96, 96},           Multiprocessor{72, 64, 32, 96, 96},
    Multiprocessor{75, 32, 16, 64, 64},           Multiprocessor{80, 64, 32, 164, 163},
    Multiprocessor{86, 48, 16, 100, 99},          Multiprocessor{87, 48, 16, 164, 163},
    Multiprocessor{88, 48, 16, 100, 99},          Multiprocessor{89, 48, 24, 100, 99},
    Multiprocessor{90, 64, 32, 228, 227, 64},     Multiprocessor{100, 64, 32, 228, 227, 64},
    Multiprocessor{101, 48, 24, 228, 227, 24},    Multiprocessor{103, 64, 32, 228, 227, 64},
    Multiprocessor{110, 48, 24, 228, 227, 24},    Multiprocessor{120, 48, 24, 100, 99, 24},
    Multiprocessor{121, 48, 24, 100, 99, 24},
};

const Multiprocessor& multiprocessor_of(int capability) {
  std::vector<int> known;
  for (const Multiprocessor& sm : multiprocessors) {
    if (sm.capability == capability) return sm;
    known.push_back(sm.capability);
  }
  throw ValueError(
      fmt::format("the limits of sm_{} are not known; those of sm_{} are", capability, fmt::join(known, ", sm_")));
}

void check_range(std::string_view what, int value, int least, int most) {
  if (value < least || value > most) throw ValueError(fmt::format("{} {} to {}, not {}", what, least, most, value));
}

template <class Integer>
Integer round_up(Integer value, Integer unit) {
  return (value + unit - 1) / unit * unit;
}

int register_limit(const Multiprocessor& sm, int registers, int warps) {
  const int per_warp = round_up(registers * warp_size, register_unit);
  if (per_warp * round_up(warps, sm_partitions) > sm.block_registers) return 0;
  // A warp's registers all lie in one partition of the SM.
  const int partitions = sm.capability == 60 ? 2 : sm_partitions;
  return registers_per_sm / partitions / per_warp * partitions / warps;
}

std::optional<int> shared_memory_limit(const Multiprocessor& sm, std::uint64_t bytes) {
  if (bytes == 0) return std::nullopt;
  if (bytes > sm.block_shared_kib * kib) return 0;
  const std::uint64_t taken =
      sm.capability >= 80 ? round_up<std::uint64_t>(bytes + kib, 128) : round_up<std::uint64_t>(bytes, 256);
  return static_cast<int>(sm.shared_kib * kib / taken);
}

}  // namespace

int capability_named(const std::string& name) {
  std::string digits = name;
  for (const std::string_view prefix : {"sm_", "compute_"}) {
    if (name.starts_with(prefix)) digits.erase(0, prefix.size());
  }
  if (digits.size() >= 3 && digits[digits.size() - 2] == '.') digits.erase(digits.size() - 2, 1);
  const auto target = diagnose::nvidia_target_named("sm_" + digits);
  if (!target || target->architecture < 10) {
    throw ValueError(fmt::format("'{}' is not an NVIDIA architecture such as sm_90 or 9.0", name));
  }
  return target->architecture;
}

Occupancy occupancy(int capability, const KernelNeeds& needs, int threads) {
  const Multiprocessor& sm = multiprocessor_of(capability);
  check_range("the threads of a block are", threads, 1, most_threads);
  check_range("the registers of a thread are", needs.registers, 0, most_registers);
  check_range("the barriers of a block are", needs.barriers, 0, most_barriers);
  const int warps = round_up(threads, warp_size) / warp_size;

  std::vector<ResourceLimit> limits{{"warps", sm.warps / warps}, {"blocks", sm.blocks}};
  if (needs.registers > 0) limits.push_back({"registers", register_limit(sm, needs.registers, warps)});
  if (const auto limit = shared_memory_limit(sm, needs.shared_bytes)) limits.push_back({"shared_memory", *limit});
  if (sm.barriers > 0 && needs.barriers > 0) limits.push_back({"barriers", sm.barriers / needs.barriers});
  if (threads > needs.max_threads.value_or(threads) || threads != needs.required_threads.value_or(threads)) {
    limits.push_back({"launch_bounds", 0});
  }
  const int blocks = std::ranges::min(limits, {}, &ResourceLimit::blocks_per_sm).blocks_per_sm;
  return {.threads = threads,
          .blocks_per_sm = blocks,
          .warps_per_sm = blocks * warps,
          .max_warps_per_sm = sm.warps,
          .limits = std::move(limits)};
}

std::optional<Occupancy> best_occupancy(int capability, const KernelNeeds& needs) {
  const int largest =
      std::clamp(needs.required_threads.value_or(needs.max_threads.value_or(most_threads)), 1, most_threads);
  std::optional<Occupancy> best;
  for (int threads = round_up(largest, warp_size); threads > 0; threads -= warp_size) {
    Occupancy tried = occupancy(capability, needs, std::min(threads, largest));
    if (tried.blocks_per_sm * tried.threads > (best ? best->blocks_per_sm * best->threads : 0)) best = std::move(tried);
  }
  return best;
}

Waves waves(std::uint64_t blocks, int blocks_per_sm, int sms) {
  if (blocks == 0 || blocks_per_sm <= 0 || sms <= 0) {
    throw ValueError(fmt::format("waves need at least one block, one block on each SM and one SM, not {}, {} and {}",
                                 blocks, blocks_per_sm, sms));
  }
  const std::uint64_t per_wave = static_cast<std::uint64_t>(blocks_per_sm) * sms;
  const std::uint64_t count = (blocks - 1) / per_wave + 1;
  return {.blocks_per_wave = per_wave,
          .count = count,
          .tail_blocks = blocks % per_wave,
          .efficiency = static_cast<double>(blocks) / (static_cast<double>(count) * static_cast<double>(per_wave))};
}

}  // namespace isobit
