#include "isobit/statistics.hpp"

#include <fmt/format.h>

#include <limits>

#include "core/rows.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/error.hpp"
#include "ops/reduce/reduce.hpp"
#include "runtime/backend.hpp"

namespace isobit {
namespace {

using Limits = std::numeric_limits<double>;

std::int64_t checked_ddof(std::string_view caller, std::int64_t ddof) {
  if (ddof < 0) throw ValueError(fmt::format("{}: ddof must not be negative, but is {}", caller, ddof));
  return ddof;
}

Array replace_nan(const Array& array, double value) { return where(isnan(array), value, array); }

/// A zero adds nothing to the sum or to the sum of squares, so only the count has to leave it out.
Array reduce_skipping_nan(const Array& array, const ReducedAxes& axes, Statistic statistic, std::int64_t ddof) {
  if (!is_float(array.dtype())) return reduce_exactly(array, axes, statistic, {.ddof = ddof});
  const Array counts = fold(astype(!isnan(array), DType::i64), axes, ReducerKind::wrapping_sum);
  return reduce_exactly(replace_nan(array, 0), axes, statistic, {.ddof = ddof, .counts = counts});
}

Array extreme_skipping_nan(const Array& array, const ReducedAxes& axes, ReducerKind kind) {
  if (!is_float(array.dtype())) return fold(array, axes, kind);
  const double neutral = kind == ReducerKind::minimum ? Limits::infinity() : -Limits::infinity();
  Array extreme = fold(replace_nan(array, neutral), axes, kind);
  // Looking costs a CPU no wait, and mostly spares the second pass.
  if (array.device().kind() == DeviceKind::cpu && array.size() >= 4096 && array.device().backend().has_values() &&
      !any(extreme == neutral).item<bool>()) {
    return extreme;
  }
  return where(fold(isnan(array), axes, ReducerKind::minimum), Limits::quiet_NaN(), extreme);
}

}  // namespace

Array var(const Array& array, const Axes& axes, std::int64_t ddof, bool keepdims) {
  return reduce_exactly(array, {"var", array.shape(), axes, keepdims}, Statistic::variance,
                        {.ddof = checked_ddof("var", ddof)});
}

Array stddev(const Array& array, const Axes& axes, std::int64_t ddof, bool keepdims) {
  return reduce_exactly(array, {"std", array.shape(), axes, keepdims}, Statistic::deviation,
                        {.ddof = checked_ddof("std", ddof)});
}

Array norm(const Array& array, const Axes& axes, bool keepdims) {
  return reduce_exactly(array, {"norm", array.shape(), axes, keepdims}, Statistic::norm);
}

Array nansum(const Array& array, const Axes& axes, bool keepdims) {
  const ReducedAxes reduced("nansum", array.shape(), axes, keepdims);
  if (!is_float(array.dtype())) return sum(array, axes, keepdims);
  return reduce_exactly(replace_nan(array, 0), reduced, Statistic::sum);
}

Array nanmean(const Array& array, const Axes& axes, bool keepdims) {
  return reduce_skipping_nan(array, {"nanmean", array.shape(), axes, keepdims}, Statistic::mean, 0);
}

Array nanvar(const Array& array, const Axes& axes, std::int64_t ddof, bool keepdims) {
  return reduce_skipping_nan(array, {"nanvar", array.shape(), axes, keepdims}, Statistic::variance,
                             checked_ddof("nanvar", ddof));
}

Array nanstd(const Array& array, const Axes& axes, std::int64_t ddof, bool keepdims) {
  return reduce_skipping_nan(array, {"nanstd", array.shape(), axes, keepdims}, Statistic::deviation,
                             checked_ddof("nanstd", ddof));
}

Array nanmin(const Array& array, const Axes& axes, bool keepdims) {
  return extreme_skipping_nan(array, nonempty_axes("nanmin", array, axes, keepdims), ReducerKind::minimum);
}

Array nanmax(const Array& array, const Axes& axes, bool keepdims) {
  return extreme_skipping_nan(array, nonempty_axes("nanmax", array, axes, keepdims), ReducerKind::maximum);
}

IB_FUNCTIONS(statistics, "statistics") {
  rows.add(var, "var(a, axis=None, dtype=None, out=None, ddof=0, keepdims=False, *, correction=None)",
           "The true variance over `count - ddof`, rounded once.", "float32: a, 1; float64: a64, 1")
      .method();
  rows.add(stddev, "std(a, axis=None, dtype=None, out=None, ddof=0, keepdims=False, *, correction=None)",
           "The root of the unrounded variance, rounded once.", "float32: a, 1, ddof=1")
      .in_cpp("stddev")
      .method();
  rows.add(nansum, "nansum(a, axis=None, dtype=None, out=None, keepdims=False)", "`sum` without the NaN elements.",
           "float32: a, 1");
  rows.add(nanmean, "nanmean(a, axis=None, dtype=None, out=None, keepdims=False)", "`mean` without the NaN elements.",
           "float32: a, 1");
  rows.add(nanvar, "nanvar(a, axis=None, dtype=None, out=None, ddof=0, keepdims=False, *, correction=None)",
           "`var` without the NaN elements.", "float32: a, 1, ddof=1");
  rows.add(nanstd, "nanstd(a, axis=None, dtype=None, out=None, ddof=0, keepdims=False, *, correction=None)",
           "`std` without the NaN elements.", "float32: a, 1");
  rows.add(nanmin, "nanmin(a, axis=None, out=None, keepdims=False)",
           "`min` without the NaN elements. NaN if there are no others.", "float32: a, 1");
  rows.add(nanmax, "nanmax(a, axis=None, out=None, keepdims=False)",
           "`max` without the NaN elements. NaN if there are no others.", "float32: a, 1");
}

}  // namespace isobit
