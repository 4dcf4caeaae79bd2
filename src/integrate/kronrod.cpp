#include "integrate/kronrod.hpp"

#include <array>
#include <limits>

#include "isobit/reductions.hpp"
#include "isobit/views.hpp"

namespace isobit {
namespace {

constexpr std::int64_t points = 21;

/// From the outermost to the middle: node, Kronrod weight, and the weight of the 10-point Gauss rule within it.
constexpr std::array<std::array<double, 3>, 11> half_rule{{
    {0.995657163025808080735527280689003, 0.011694638867371874278064396062192, 0},
    {0.973906528517171720077964012084452, 0.032558162307964727478818972459390, 0.066671344308688137593568809893332},
    {0.930157491355708226001207180059508, 0.054755896574351996031381300244580, 0},
    {0.865063366688984510732096688423493, 0.075039674810919952767043140916190, 0.149451349150580593145776339657697},
    {0.780817726586416897063717578345042, 0.093125454583697605535065465083366, 0},
    {0.679409568299024406234327365114874, 0.109387158802297641899210590325805, 0.219086362515982043995534934228163},
    {0.562757134668604683339000099272694, 0.123491976262065851077958109831074, 0},
    {0.433395394129247190799265943165784, 0.134709217311473325928054001771707, 0.269266719309996355091226921569469},
    {0.294392862701460198131126603103866, 0.142775938577060080797094273138717, 0},
    {0.148874338981631210884826001129720, 0.147739104901338491374841515972068, 0.295524224714752870173892994651338},
    {0, 0.149445554002916905664936468389821, 0},
}};

enum class Column : std::uint8_t { node, kronrod, gauss };

/// The weights are halved, so that a weighted sum is a mean and cannot overflow.
Array rule_column(Column column, DType dtype, const Range& range) {
  const Array table = kept_table(range.lo.device(), "kronrod", dtype, {3, points}, [] {
    std::vector<double> values;
    for (std::size_t row = 0; row < 3; ++row) {
      for (std::int64_t k = 0; k < points; ++k) {
        const double value = half_rule[std::min(k, points - 1 - k)][row];
        values.push_back(row > 0 ? value / 2 : k < points / 2 ? -value : value);
      }
    }
    return values;
  });
  return along_front(slice(table, {static_cast<std::int64_t>(column)}), range.batch);
}

}  // namespace

double epsilon_of(DType dtype) {
  return dtype == DType::f32 ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
}

Estimate kronrod(const Integrand& f, const Array& lo, const Array& hi, const Range& range) {
  const Array half = half_width(lo, hi);
  const Array x = fma(half, rule_column(Column::node, lo.dtype(), range), midpoint(lo, hi));
  const Array values = eval(integrand_values("integrate_adaptive", f, x, range));
  const Array weights = rule_column(Column::kronrod, range.dtype, range);
  const Array mean = vecdot(weights, values, 0);
  const Array difference = abs(mean - vecdot(rule_column(Column::gauss, range.dtype, range), values, 0));
  const Array spread = vecdot(weights, abs(values - mean), 0);

  // QUADPACK's estimate: wary where the two rules disagree much, and never below what rounding may cost.
  const Array ratio = 200 * difference / spread;
  const Array truncation = where(spread > 0, spread * minimum(ratio * sqrt(ratio), 1), difference);
  const Array rounding = (abs(mean) + spread) * (50 * epsilon_of(lo.dtype()));
  const Array value = half * mean * 2;
  const Array error = abs(half) * maximum(truncation, rounding) * 2;
  const Estimate estimate{value,
                          where(isfinite(value) & isfinite(error), error, std::numeric_limits<double>::infinity())};
  eval(estimate.value, estimate.error);
  return estimate;
}

}  // namespace isobit
