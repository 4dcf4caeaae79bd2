#include "isobit/softmax.hpp"

#include <limits>

#include "base/dtype_traits.hpp"
#include "core/rows.hpp"
#include "isobit/creation.hpp"
#include "isobit/math.hpp"
#include "isobit/views.hpp"
#include "ops/reduce/reduce.hpp"

namespace isobit {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

Array in_working_type(const Array& array) { return astype(array, working_float_type(array.dtype())); }

/// `log(sum(exp(below_peak)))`. One term is exactly 1. Leaving it to log1p keeps the digits of the others, however
/// small they are. Counting the peaks also avoids inf - inf.
Array log_of_total(const Array& is_peak, const Array& below_peak, const Axes& axes) {
  const Array others = sum(where(is_peak, 0, exp(below_peak)), axes, true);
  return log1p(others + astype(sum(is_peak, axes, true) - 1, below_peak.dtype()));
}

}  // namespace

Array softmax(const Array& array, const Axes& axes) {
  const ReducedAxes reduced("softmax", array.shape(), axes, true);
  if (array.size() == 0) return astype(array, float_type(array.dtype()));
  const Array x = in_working_type(array);
  const Array weights = exp(where(x == infinity, 0, x - fold(x, reduced, ReducerKind::maximum)));
  return astype(weights / sum(weights, axes, true), float_type(array.dtype()));
}

Array log_softmax(const Array& array, const Axes& axes) {
  const ReducedAxes reduced("log_softmax", array.shape(), axes, true);
  if (array.size() == 0) return astype(array, float_type(array.dtype()));
  const Array x = in_working_type(array);
  // `x - logsumexp(x)` would lose the small logarithm beside a large maximum.
  const Array below_peak = where(x == infinity, 0, x - fold(x, reduced, ReducerKind::maximum));
  return astype(below_peak - log_of_total(below_peak == 0, below_peak, axes), float_type(array.dtype()));
}

Array logsumexp(const Array& array, const Axes& axes, bool keepdims) {
  const ReducedAxes reduced("logsumexp", array.shape(), axes, keepdims);
  if (array.size() == 0) return full(reduced.result_shape(), -infinity, float_type(array.dtype()), array.device());
  const Array x = in_working_type(array);
  const Array peak = max(x, axes, true);
  return reshape(astype(peak + log_of_total(x == peak, x - peak, axes), float_type(array.dtype())),
                 reduced.result_shape());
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
