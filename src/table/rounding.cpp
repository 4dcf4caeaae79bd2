#include "table/rounding.hpp"

#include <algorithm>
#include <array>
#include <limits>

namespace isobit::table {
namespace {

#define IB_LIMB_SPACE
#include "dialect/prelude_cpp.h"
#include "dialect/types.h"
// clang-format off: this one needs the two above.
#include "dialect/fixed_point.h"
// clang-format on

/// The squares of floats over the whole range take 134 words.
using Limbs = std::array<i64, 144>;

/// Returns `count`.
int load(Limbs& limbs, SumWords words, std::size_t count) {
  std::fill(std::copy(words.begin(), words.end(), limbs.begin()), limbs.begin() + count, 0);
  return static_cast<int>(count);
}

double rounded(IbLeading leading, b8 negative) {
  const u64 bits = ib_leading_round(leading, IB_PRECISION_f64, IB_LOWEST_EXPONENT_f64, IB_INFINITY_BITS_f64, 0);
  return ib_from_bits_f64(bits | (negative != 0 ? IB_SIGN_BIT_f64 : 0));
}

double round_quotient(Limbs& limbs, int count, int exponent, i64 divisor) {
  const b8 negative = ib_limbs_make_positive(limbs.data(), 1, count);
  IbWindow window = ib_window(limbs.data(), 1, count, exponent);
  if (divisor > 1) window = ib_window_divide(window, divisor);
  return rounded(ib_leading(window), negative);
}

/// 2^40 values of 64 bits cannot overflow it.
__int128_t wide_sum(SumWords sum, i64 count, i64 offset) {
  __int128_t total = 0;
  for (auto word = sum.rbegin(); word != sum.rend(); ++word) total = total * (i64{1} << 32) + *word;
  return total + static_cast<__int128_t>(count) * offset;
}

}  // namespace

std::optional<i64> integer_sum(SumWords sum, i64 count, i64 offset) {
  const __int128_t total = wide_sum(sum, count, offset);
  if (total < std::numeric_limits<i64>::min() || total > std::numeric_limits<i64>::max()) return std::nullopt;
  return static_cast<i64>(total);
}

double integer_mean(SumWords sum, i64 count, i64 offset) {
  const __int128_t total = wide_sum(sum, count, offset);
  Limbs limbs;
  for (int k = 0; k < 3; ++k) limbs[k] = static_cast<u32>(total >> 32 * k);
  limbs[3] = static_cast<i64>(total >> 96);
  return round_quotient(limbs, 4, 0, count);
}

double rounded_quotient(SumWords sum, int exponent, i64 divisor) {
  Limbs limbs;
  return round_quotient(limbs, load(limbs, sum, sum.size()), exponent, divisor);
}

// The root of (n * the sum of squares - the sum's square) / n / (n - 1).
double rounded_deviation(SumWords sum, SumWords squares, int exponent, i64 count) {
  Limbs digits;
  const int digit_count = load(digits, sum, sum.size());
  ib_limbs_make_positive(digits.data(), 1, digit_count);
  Limbs total;
  const int size = load(total, squares, std::max(squares.size() + 2, 2 * sum.size()));
  ib_limbs_carry(total.data(), 1, size);
  ib_limbs_scale(total.data(), 1, size, count);
  ib_limbs_subtract_square(total.data(), digits.data(), 1, digit_count);
  ib_limbs_carry(total.data(), 1, size);
  const IbWindow window = ib_window(total.data(), 1, size, 2 * exponent);
  return rounded(ib_leading_sqrt(ib_leading(ib_window_divide(ib_window_divide(window, count), count - 1))), 0);
}

}  // namespace isobit::table
