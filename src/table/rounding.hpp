#pragma once

#include <cstdint>
#include <optional>
#include <span>

// From the exact sums of a scan to results that are rounded once.

namespace isobit::table {

/// Signed words, of which word k weighs 2^(32 k).
using SumWords = std::span<const std::int32_t>;

/// `sum` plus `count` times `offset`, unless that needs more than 64 bits.
std::optional<std::int64_t> integer_sum(SumWords sum, std::int64_t count = 0, std::int64_t offset = 0);
double integer_mean(SumWords sum, std::int64_t count, std::int64_t offset);

/// `sum` * 2^`exponent` / `divisor`.
double rounded_quotient(SumWords sum, int exponent, std::int64_t divisor);

/// The sample standard deviation of two or more values that count in units of 2^`exponent`.
double rounded_deviation(SumWords sum, SumWords squares, int exponent, std::int64_t count);

}  // namespace isobit::table
