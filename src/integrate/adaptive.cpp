// All integrals advance in step, each halving its own worst interval. One that has stopped gains empty intervals, which
// add exactly nothing, so that no result depends on the rest of the batch.

#include <fmt/format.h>

#include <limits>

#include "integrate/kronrod.hpp"
#include "isobit/creation.hpp"
#include "isobit/error.hpp"
#include "isobit/joining.hpp"
#include "isobit/reductions.hpp"
#include "isobit/views.hpp"

namespace isobit {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr std::int64_t deepest = 1000;
constexpr std::int64_t most_intervals = 100000;

/// One interval of each integral; or with an axis in front, all of them.
struct Intervals {
  Array lo;
  Array hi;
  Array depth;
  Array value;
  Array error;
};
constexpr std::array fields{&Intervals::lo, &Intervals::hi, &Intervals::depth, &Intervals::value, &Intervals::error};

void check_options(const AdaptiveOptions& options) {
  for (const auto& [name, given] :
       {std::pair{"tolerance", options.tolerance}, std::pair{"absolute_tolerance", options.absolute_tolerance}}) {
    if (given && !(*given >= 0 && *given < infinity)) {
      throw ValueError(fmt::format("integrate_adaptive: {} must be finite and not negative, not {}", name, *given));
    }
  }
  if (options.max_depth < 0 || options.max_depth > deepest) {
    throw ValueError(
        fmt::format("integrate_adaptive: max_depth must be from 0 to {}, not {}", deepest, options.max_depth));
  }
  if (options.max_intervals < 1 || options.max_intervals > most_intervals) {
    throw ValueError(fmt::format("integrate_adaptive: max_intervals must be from 1 to {}, not {}", most_intervals,
                                 options.max_intervals));
  }
}

/// An integral over t, which is x itself between finite limits. With an infinite one, x = centre + t / (1 - t^2).
class Substitution {
 public:
  Substitution(const Integrand& f, const Range& range)
      : f_(f),
        range_(range),
        is_unbounded_(is_infinite(range.lo) | is_infinite(range.hi)),
        centre_(where(is_infinite(range.lo), where(is_infinite(range.hi), 0, range.hi), range.lo)) {}

  [[nodiscard]] Array t_of(const Array& limit) const {
    const Array t = where(is_infinite(limit), clip(limit, -1, 1), where(is_unbounded_, limit * 0, limit));
    return broadcast_to(t, range_.batch);
  }

  Array operator()(const Array& t) const {
    const Array gap = (1 - t) * (1 + t);
    const Array x = where(is_unbounded_, centre_ + t / gap, t);
    return integrand_values("integrate_adaptive", f_, x, range_) * where(is_unbounded_, (1 + t * t) / (gap * gap), 1);
  }

 private:
  static Array is_infinite(const Array& x) { return abs(x) == infinity; }

  const Integrand& f_;
  const Range& range_;
  Array is_unbounded_;
  Array centre_;
};

Intervals measure(const Integrand& f, const Array& lo, const Array& hi, const Array& depth, const Range& range) {
  eval(lo, hi, depth);
  const Estimate estimate = kronrod(f, lo, hi, range);
  return {lo, hi, depth, estimate.value, estimate.error};
}

/// Whether the nodes of both halves would still differ from their ends.
Array has_room(const Array& lo, const Array& hi) {
  const double smallest =
      lo.dtype() == DType::f32 ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
  return abs(half_width(lo, hi)) > 1024 * maximum(epsilon_of(lo.dtype()) * maximum(abs(lo), abs(hi)), smallest);
}

}  // namespace

AdaptiveIntegral integrate_adaptive(const Integrand& f, const Operand& lo, const Operand& hi,
                                    const AdaptiveOptions& options) {
  check_options(options);
  const Range range = make_range("integrate_adaptive", f, lo, hi);
  const Device& device = range.lo.device();
  const DType dtype = range.lo.dtype();
  const double tolerance = options.tolerance.value_or(dtype == DType::f32 ? 1e-4 : 1e-10);
  const Substitution substitution(f, range);
  const Integrand g = std::cref(substitution);

  Intervals all =
      measure(g, substitution.t_of(range.lo), substitution.t_of(range.hi), zeros(range.batch, dtype, device), range);
  for (const auto field : fields) all.*field = slice(all.*field, {NewAxis{}});
  Array is_hopeful = ones(range.batch, DType::boolean, device);
  for (std::int64_t count = 1;; ++count) {
    const Array value = sum(all.value, 0);
    const Array error = sum(all.error, 0);
    const Array allowed = maximum(tolerance * abs(value), options.absolute_tolerance.value_or(tolerance));
    const Array converged = isfinite(error) & (error <= allowed);

    const Array is_worst = along_front(arange(count, DType::i64, device), range.batch) == argmax(all.error, 0);
    const auto of_worst = [&](const Array& field) { return max(where(is_worst, field, -infinity), 0); };
    const Array start = of_worst(all.lo);
    const Array end = of_worst(all.hi);
    const Array depth = of_worst(all.depth);
    const Array splits = eval(is_hopeful & !converged & (depth < options.max_depth) & has_room(start, end));
    if (count == options.max_intervals || !any(splits).item<bool>()) return {value, error, eval(converged)};

    const Array middle = midpoint(start, end);
    const Intervals left = measure(g, start, middle, depth + 1, range);
    const Intervals right = measure(g, middle, end, depth + 1, range);
    for (const auto field : fields) {
      all.*field = concatenate(
          {where(is_worst & splits, left.*field, all.*field), slice(where(splits, right.*field, 0), {NewAxis{}})});
    }
    // Halving gets past a single bad point, such as 0 in sin(x) / x, but not past a whole stretch of them.
    is_hopeful = eval(splits & (isfinite(left.error) | isfinite(right.error)));
  }
}

}  // namespace isobit
