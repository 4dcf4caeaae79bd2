#include "table/moments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "csv/decimals.hpp"
#include "ops/reduce/exact_totals.hpp"

namespace isobit::table {
namespace {

namespace dialect {
#include "dialect/all_types.h"
#define IB_LIMB_SPACE
#include "dialect/fixed_point.h"
}  // namespace dialect

__extension__ using Unsigned128 = unsigned __int128;

// Room for 2^60 values, and then for their squares.
constexpr int sum_limbs = 68;
constexpr int all_limbs = 3 * sum_limbs;

// The bit that weighs 1 in the sum, and in the sum of squares.
constexpr int unit_position = 1074;
constexpr int first_square_position = 32 * sum_limbs;
constexpr int square_unit_position = first_square_position + 2 * unit_position;

void carry(std::int64_t* limbs) {
  dialect::ib_limbs_carry(limbs, 1, sum_limbs);
  dialect::ib_limbs_carry(limbs + sum_limbs, 1, all_limbs - sum_limbs);
}

void add_wide(std::int64_t* limbs, Unsigned128 magnitude, int position, bool negative) {
  // In pieces small enough that none reaches past the last limb.
  for (; magnitude != 0; magnitude >>= 32, position += 32) {
    dialect::ib_limbs_add(limbs, 1, static_cast<std::uint32_t>(magnitude), 32, position, negative ? 1 : 0);
  }
}

/// Orders floats as integers, with -0 below +0. It is its own inverse.
std::int64_t ordered(std::int64_t bits) {
  return bits ^ static_cast<std::int64_t>(static_cast<std::uint64_t>(bits >> 63) >> 1);
}
std::int64_t rank_of(double value) { return ordered(std::bit_cast<std::int64_t>(value)); }
double with_rank(std::int64_t rank) { return std::bit_cast<double>(ordered(rank)); }

}  // namespace

void Moments::add(const csv::ColumnBatch& column) {
  limbs_.resize(all_limbs);
  count_ += std::ranges::count(column.nulls, 0);
  // A batch has under 2^22 rows, so its squares of 106 bits add up in 128.
  if (column.type != ColumnType::floating) {
    add_integers(column);
  } else {
    add_floats(column);
  }
  carry(limbs_.data());
}

void Moments::add_integers(const csv::ColumnBatch& column) {
  Wide sum = 0;
  Unsigned128 squares = 0;
  std::uint64_t square_carries = 0;
  std::int64_t least = least_integer_;
  std::int64_t greatest = greatest_integer_;
  for (std::size_t row = 0; row < column.integers.size(); ++row) {
    if (column.nulls[row] != 0) continue;
    const std::int64_t value = column.integers[row];
    sum += value;
    square_carries += __builtin_add_overflow(squares, static_cast<Unsigned128>(Wide{value} * value), &squares) ? 1 : 0;
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }
  integer_sum_ += sum;
  add_wide(limbs_.data(), static_cast<Unsigned128>(sum < 0 ? -sum : sum), unit_position, sum < 0);
  add_wide(limbs_.data(), squares, square_unit_position, false);
  add_wide(limbs_.data(), square_carries, square_unit_position + 128, false);
  least_integer_ = least;
  greatest_integer_ = greatest;
  if (least > greatest) return;
  lowest_ = static_cast<double>(least);
  highest_ = static_cast<double>(greatest);
}

// Values of one exponent add up as plain integers, which is faster than spreading each over the limbs.
void Moments::add_floats(const csv::ColumnBatch& column) {
  struct Totals {
    Wide sum = 0;
    Unsigned128 squares = 0;
  };
  // Left as zeros by each call.
  thread_local std::vector<Totals> scratch(2048);
  Totals* by_scale = scratch.data();
  int lowest_scale = static_cast<int>(scratch.size());
  int highest_scale = 0;

  std::int64_t least = rank_of(lowest_);
  std::int64_t greatest = rank_of(highest_);
  for (std::size_t row = 0; row < column.floats.size(); ++row) {
    if (column.nulls[row] != 0) continue;
    const double value = column.floats[row];
    if (std::isinf(value)) {
      (value > 0 ? has_plus_infinity_ : has_minus_infinity_) = true;
      continue;
    }
    const int scale = dialect::ib_scale_f64(value);
    const auto significand = static_cast<std::int64_t>(dialect::ib_significand_f64(value));
    const std::int64_t flip = std::bit_cast<std::int64_t>(value) >> 63;
    by_scale[scale].sum += (significand ^ flip) - flip;
    by_scale[scale].squares += static_cast<Unsigned128>(Wide{significand} * significand);
    lowest_scale = std::min(lowest_scale, scale);
    highest_scale = std::max(highest_scale, scale);
    least = std::min(least, rank_of(value));
    greatest = std::max(greatest, rank_of(value));
  }
  lowest_ = with_rank(least);
  highest_ = with_rank(greatest);

  for (int scale = lowest_scale; scale <= highest_scale; ++scale) {
    if (by_scale[scale].squares == 0) continue;
    const auto [sum, squares] = std::exchange(by_scale[scale], {});
    add_wide(limbs_.data(), static_cast<Unsigned128>(sum < 0 ? -sum : sum), scale, sum < 0);
    add_wide(limbs_.data(), squares, first_square_position + 2 * scale, false);
  }
}

void Moments::merge(const Moments& other) {
  if (other.count_ == 0) return;
  count_ += other.count_;
  limbs_.resize(all_limbs);
  for (std::size_t i = 0; i < limbs_.size(); ++i) limbs_[i] += other.limbs_[i];
  carry(limbs_.data());
  integer_sum_ += other.integer_sum_;
  least_integer_ = std::min(least_integer_, other.least_integer_);
  greatest_integer_ = std::max(greatest_integer_, other.greatest_integer_);
  lowest_ = with_rank(std::min(rank_of(lowest_), rank_of(other.lowest_)));
  highest_ = with_rank(std::max(rank_of(highest_), rank_of(other.highest_)));
  has_plus_infinity_ |= other.has_plus_infinity_;
  has_minus_infinity_ |= other.has_minus_infinity_;
}

void Moments::finish(ColumnStats& stats, int scale) const {
  stats.count = count_;
  const std::span<const std::int64_t> limbs = limbs_;
  const ExactTotals<std::int64_t> totals{.sum = limbs.first(limbs.size() / 3),
                                         .sum_exponent = -unit_position,
                                         .squares = limbs.subspan(limbs.size() / 3),
                                         .squares_exponent = -2 * unit_position,
                                         .count = count_,
                                         .has_plus_infinity = has_plus_infinity_,
                                         .has_minus_infinity = has_minus_infinity_};
  stats.sum = std::bit_cast<double>(totals.rounded(Statistic::sum));
  stats.mean = std::bit_cast<double>(totals.rounded(Statistic::mean));
  stats.std = std::bit_cast<double>(totals.rounded(Statistic::deviation, 1));
  if (stats.type == ColumnType::integer) stats.integer_sum = fmt::format("{}", integer_sum_);
  if (count_ == 0) return;
  if (stats.type == ColumnType::integer) {
    stats.min = least_integer_;
    stats.max = greatest_integer_;
  } else if (stats.type == ColumnType::decimal) {
    const Wide unit = csv::power_of_ten(scale);
    stats.sum = csv::nearest_quotient(integer_sum_, unit);
    stats.mean = csv::nearest_quotient(integer_sum_, unit * count_);
    stats.std /= static_cast<double>(unit);
    stats.min = csv::nearest_quotient(least_integer_, unit);
    stats.max = csv::nearest_quotient(greatest_integer_, unit);
  } else {
    stats.min = has_minus_infinity_ ? -infinity : lowest_;
    stats.max = has_plus_infinity_ ? infinity : highest_;
  }
}

}  // namespace isobit::table
