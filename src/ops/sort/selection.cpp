// What needs only some of a line's ranks.

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "base/dtype_traits.hpp"
#include "core/evaluate.hpp"
#include "core/rows.hpp"
#include "isobit/creation.hpp"
#include "isobit/error.hpp"
#include "isobit/joining.hpp"
#include "isobit/math.hpp"
#include "isobit/sorting.hpp"
#include "ops/reduce/reduced_lines.hpp"
#include "ops/sort/job.hpp"

namespace isobit {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// Beyond so many selections, one sort is sooner done.
constexpr std::int64_t most_selections = 3;

Array part_along(const Array& array, std::size_t axis, std::int64_t first, std::int64_t count) {
  std::vector<Index> indices(axis, Slice{});
  indices.emplace_back(Slice{.start = first, .stop = first + count});
  return slice(array, indices);
}

/// The first ranks of the order that the element of `pivot_rank` gives.
Array split(const Array& array, std::size_t axis, std::int64_t pivot_rank, Ranks ranks) {
  const BufferPtr pivots = dense_buffer(ranked(array, axis, {pivot_rank, 1}));
  ranks.pivots = pivots.get();
  return ranked(array, axis, ranks);
}

/// `lines` are as from `reduced_lines`, and `values` have no such middle axis.
Array unless_nan_in(const Array& lines, const Array& values) {
  return is_float(lines.dtype()) ? where(isnan(max(lines, 1)), not_a_number, values) : values;
}

/// From the nearer end, so that each end is met exactly. Where the distance is not finite, their weights decide.
Array between(const Array& low, const Array& high, double share) {
  if (share == 0) return low;
  const Array distance = high - low;
  return where(isfinite(distance), share < 0.5 ? low + distance * share : high - distance * (1 - share),
               low * (1 - share) + high * share);
}

}  // namespace

Array median(const Array& array, const Axes& axes, bool keepdims) {
  const ReducedAxes reduced("median", array.shape(), axes, keepdims);
  if (array.size() == 0) return full(reduced.result_shape(), not_a_number, float_type(array.dtype()), array.device());
  const Array lines = eval(reduced_lines(array, reduced));
  const std::int64_t length = lines.shape()[1];
  const Array middle = mean(ranked(lines, 1, {(length - 1) / 2, 2 - length % 2}), 1);
  return reshape(unless_nan_in(lines, middle), reduced.result_shape());
}

Array quantile(const Array& array, const std::vector<double>& shares, const Axes& axes, bool keepdims) {
  const ReducedAxes reduced("quantile", array.shape(), axes, keepdims);
  for (const double share : shares) {
    if (!(share >= 0 && share <= 1)) throw ValueError(fmt::format("quantile: q must be from 0 to 1, but is {}", share));
  }
  const DType dtype = float_type(array.dtype());
  Shape shape = reduced.result_shape();
  shape.insert(shape.begin(), std::ssize(shares));
  if (array.size() == 0 || shares.empty()) return full(shape, not_a_number, dtype, array.device());

  const Array lines = eval(reduced_lines(array, reduced));
  const std::int64_t length = lines.shape()[1];
  const bool sorts = std::ssize(shares) > most_selections;
  const Array source = sorts ? sort(lines, 1) : lines;
  std::vector<Array> results;
  for (const double share : shares) {
    const double place = share * static_cast<double>(length - 1);
    const auto rank = static_cast<std::int64_t>(place);
    const double rest = place - static_cast<double>(rank);
    const std::int64_t count = rest > 0 ? 2 : 1;
    const Array ends = astype(sorts ? part_along(source, 1, rank, count) : ranked(source, 1, {rank, count}),
                              working_float_type(dtype));
    results.push_back(between(slice(ends, {Slice{}, 0}), slice(ends, {Slice{}, -1}), rest));
  }
  return reshape(unless_nan_in(lines, astype(stack(results), dtype)), shape);
}

Array quantile(const Array& array, double share, const Axes& axes, bool keepdims) {
  return slice(quantile(array, std::vector{share}, axes, keepdims), {0});
}

Array partition(const Array& array, const Shape& ranks, std::optional<int> axis) {
  const AlongAxis input("partition", array, axis);
  const std::int64_t length = input.array.shape()[input.axis];
  for (const std::int64_t rank : ranks) {
    if (rank < -length || rank >= length) {
      throw IndexError(fmt::format("partition: kth is {}, but the axis has {} elements", rank, length));
    }
  }
  if (array.size() == 0 || ranks.empty()) return input.array;
  if (ranks.size() > 1) return sort(array, axis);
  return split(eval(input.array), input.axis, (ranks[0] + length) % length, {0, length});
}

Top topk(const Array& array, std::int64_t count, int axis, bool largest) {
  const AlongAxis input("topk", array, axis);
  const std::int64_t length = array.shape()[input.axis];
  if (count < 0 || count > length) {
    throw ValueError(fmt::format("topk: k must be from 0 to the axis's {} elements, but is {}", length, count));
  }
  const auto along = [&](const Array& values, const Array& positions) {
    return gather_along(values, input.axis, positions);
  };
  if (array.size() == 0 || count == 0 || length <= 4 * count + 32) {
    const Array positions = eval(part_along(argsort(array, axis, largest), input.axis, 0, count));
    return {along(array, positions), positions};
  }
  const Array positions = split(eval(array), input.axis, largest ? length - count : count - 1,
                                {.first = 0, .count = count, .gives_positions = true, .greater_first = largest});
  const Array values = along(array, positions);
  const Array order = eval(argsort(values, axis, largest));
  return {along(values, order), along(positions, order)};
}

IB_FUNCTIONS(selection, "sorting") {
  rows.add(median, "median(a, axis=None, *, keepdims=False)",
           "The `mean` of the middle element or the middle two. NaN if any element is NaN, or if there are none.",
           "float32: a, 0");
  const auto of_any_shares = [](const Array& a, const Operand& q, const Axes& axes, bool keepdims) {
    const Array shares = q.array() != nullptr ? astype(q.array()->to(Device::cpu()), DType::f64)
                                              : full({}, *q.scalar(), DType::f64, Device::cpu());
    const Array all = quantile(a, shares.to_vector<double>(), axes, keepdims);
    Shape shape = shares.shape();
    shape.insert(shape.end(), all.shape().begin() + 1, all.shape().end());
    return reshape(all, shape);
  };
  rows.add(
      of_any_shares, "quantile(a, q, axis=None, *, keepdims=False)",
      "The value at share `q` of the way through the sorted elements, linear between two of them. The axes of `q` come "
      "first. NaN as for `median`.",
      "float32: w, 0.3, 1; several: a, [0, 0.125, 0.5, 0.75, 1]");
  rows.add(partition, "partition(a, kth, axis=-1)",
           "Puts the elements that are less than that of rank `kth` first, then those equal to it, and then the "
           "greater, each "
           "in the order that they had. With several ranks it sorts.",
           "float32: a, 3");
  rows.add(topk, "topk(a, k, /, axis=-1, *, largest=True) -> Top(values, indices)",
           "The first `k` elements of `sort` and `argsort`, descending if `largest`, without sorting the rest.",
           "float32: a, 3; smallest: a.ravel(), 2, largest=False");
}

}  // namespace isobit
