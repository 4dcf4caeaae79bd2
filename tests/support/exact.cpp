#include "support/exact.hpp"

#include <mpfr.h>

#include <cmath>
#include <limits>

namespace isobit::test {

template <class T>
T round_exactly(const mpq_class& value) {
  using Limits = std::numeric_limits<T>;
  const mpfr_exp_t saved_min = mpfr_get_emin();
  const mpfr_exp_t saved_max = mpfr_get_emax();
  mpfr_t rounded;
  mpfr_init2(rounded, Limits::digits);
  const int direction = mpfr_set_q(rounded, value.get_mpq_t(), MPFR_RNDN);
  mpfr_set_emin(Limits::min_exponent - Limits::digits + 1);
  mpfr_set_emax(Limits::max_exponent);
  mpfr_subnormalize(rounded, mpfr_check_range(rounded, direction, MPFR_RNDN), MPFR_RNDN);
  const auto result = static_cast<T>(mpfr_get_d(rounded, MPFR_RNDN));
  mpfr_clear(rounded);
  mpfr_set_emin(saved_min);
  mpfr_set_emax(saved_max);
  return result;
}

template <class T>
T exact_sum(std::span<const T> values, std::span<const T> factors, long divisor) {
  // Every product of two doubles is a whole multiple of 2^-2252.
  constexpr int unit = -2252;
  mpz_class total = 0;
  mpz_class term;
  T special = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const T factor = factors.empty() ? 1 : factors[i];
    if (!std::isfinite(values[i]) || !std::isfinite(factor)) {
      special += values[i] * factor;
      continue;
    }
    int first = 0;
    int second = 0;
    term = std::ldexp(std::frexp(double{values[i]}, &first), 53);
    term *= static_cast<long>(std::ldexp(std::frexp(double{factor}, &second), 53));
    term <<= first + second - 106 - unit;
    total += term;
  }
  if (std::isnan(special) || divisor == 0) return std::numeric_limits<T>::quiet_NaN();
  if (special != 0) return special;
  mpq_class quotient(total, mpz_class(divisor) << -unit);
  quotient.canonicalize();
  return round_exactly<T>(quotient);
}

template float round_exactly<float>(const mpq_class&);
template double round_exactly<double>(const mpq_class&);
template float exact_sum<float>(std::span<const float>, std::span<const float>, long);
template double exact_sum<double>(std::span<const double>, std::span<const double>, long);

}  // namespace isobit::test
