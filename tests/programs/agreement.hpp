#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "program.hpp"

namespace isobit::programs {

/// What a step gave: an array, or an error.
struct Outcome {
  /// The error's class and message; empty if there was none.
  std::string error{};
  DType dtype = DType::boolean;
  Shape shape{};
  std::vector<std::byte> bytes{};
};

/// By step. Empty for a step that was fused away, or not reached.
using Outcomes = std::vector<std::optional<Outcome>>;

/// `tuned` is fused too, under `random_tuning`.
enum class Mode : std::uint8_t { fused, unfused, tuned };
inline constexpr std::array all_modes{Mode::fused, Mode::unfused, Mode::tuned};
inline constexpr std::array<std::string_view, 3> mode_names{"fused", "unfused", "tuned"};

/// One way to run a program.
struct Variant {
  /// As `Device::open` takes it, or "cpu/avx2" for one instruction set.
  std::string device;
  Mode mode = Mode::fused;

  [[nodiscard]] std::string_view mode_name() const { return mode_names.at(static_cast<std::size_t>(mode)); }
};

/// Each device in each mode. "cpu" stands for every instruction set that this processor runs.
std::vector<Variant> variants_of(const std::vector<std::string>& devices, std::span<const Mode> modes);

/// What all variants must equal: every step evaluated on one thread, with the baseline instruction set.
Outcomes reference_outcomes(const Program& program);

/// Empty if they are equal in every bit.
std::string difference(const Outcome& found, const Outcome& expected);

/// Empty if the variant agrees with `expected`. Otherwise a report: the steps that lead to the first one that differs,
/// the difference, and the command that repeats it.
std::string check(std::uint64_t seed, const Program& program, const Outcomes& expected, const Variant& variant);

}  // namespace isobit::programs
