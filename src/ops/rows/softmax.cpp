#include "isobit/softmax.hpp"

#include <limits>

#include "base/dtype_traits.hpp"
#include "core/rows.hpp"
#include "isobit/creation.hpp"
#include "isobit/math.hpp"
#include "isobit/views.hpp"
#include "ops/rows/log_softmax.hpp"

namespace isobit {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

Array in_working_type(const Array& array) { return astype(array, working_float_type(array.dtype())); }

Array below_peak(const Array& x, const Array& peak) { return where(x == infinity, 0, x - peak); }

/// `log(sum(exp(below)))`. One term is exactly 1. Leaving it to log1p keeps the digits of the others, however small
/// they are. Counting the peaks also avoids inf - inf.
Array log_of_total(RowStages& rows, const Array& is_peak, const Array& below) {
  const Array others = rows.sum(where(is_peak, 0, exp(below)));
  return log1p(others + astype(rows.count(is_peak) - 1, below.dtype()));
}

Array log_of_total(RowStages& rows, const Array& below) { return rows.per_row(log_of_total(rows, below == 0, below)); }

}  // namespace

LogSoftmax::LogSoftmax(RowStages& rows, const Array& scores)
    : peak(rows.max(scores)), log_total(log_of_total(rows, below_peak(scores, peak))) {}

// `x - logsumexp(x)` would lose the small logarithm beside a large maximum.
Array LogSoftmax::operator()(const Array& scores) const { return below_peak(scores, peak) - log_total; }

Array softmax(const Array& array, const Axes& axes) {
  const Array x = in_working_type(array);
  RowStages rows("softmax", x, axes);
  if (array.size() == 0) return astype(array, float_type(array.dtype()));
  const Array weights = exp(below_peak(x, rows.max(x)));
  return rows.finish(astype(weights / rows.sum(weights), float_type(array.dtype())));
}

Array log_softmax(const Array& array, const Axes& axes) {
  const Array x = in_working_type(array);
  RowStages rows("log_softmax", x, axes);
  if (array.size() == 0) return astype(array, float_type(array.dtype()));
  return rows.finish(astype(LogSoftmax(rows, x)(x), float_type(array.dtype())));
}

Array logsumexp(const Array& array, const Axes& axes, bool keepdims) {
  const ReducedAxes reduced("logsumexp", array.shape(), axes, keepdims);
  if (array.size() == 0) return full(reduced.result_shape(), -infinity, float_type(array.dtype()), array.device());
  const Array x = in_working_type(array);
  RowStages rows("logsumexp", x, axes);
  const Array peak = rows.max(x);
  const Array result = rows.per_row(astype(peak + log_of_total(rows, x == peak, x - peak), float_type(array.dtype())));
  rows.store({&result});
  return reshape(result, reduced.result_shape());
}

IB_FUNCTIONS(softmax, "statistics") {
  rows.add(softmax, "softmax(x, axis=None)",
           "`exp(x) / sum(exp(x))`, with no overflow. As in SciPy, the default is all axes.", "float32: a, 1");
  rows.add(log_softmax, "log_softmax(x, axis=None)",
           "The logarithm of `softmax`, which stays accurate where that underflows or rounds to 1.", "float32: a, 1");
  rows.add(logsumexp, "logsumexp(a, axis=None, *, keepdims=False)", "`log(sum(exp(a)))`, with no overflow.",
           "float32: a, 1");
}

}  // namespace isobit
