#include "isobit/sets.hpp"

#include "isobit/scatter.hpp"
#include "ops/composed/common.hpp"

namespace isobit {
namespace {

/// Whether each element of a sorted vector is the first of its value.
Array starts_of_runs(const Array& sorted, bool equal_nan) {
  const Array earlier = slice(sorted, {Slice{.stop = -1}});
  const Array differs = slice(sorted, {Slice{1}}) != earlier;
  const Array first = ones({sorted.size() > 0 ? 1 : 0}, DType::boolean, sorted.device());
  return concatenate({first, equal_nan ? differs & !isnan(earlier) : differs});
}

Array lengths_of_runs(const Array& starts, std::int64_t end) { return diff(starts, 1, 0, std::nullopt, end); }

/// Looks integers up in a table, if that would be no larger than they are.
std::optional<Array> isin_by_table(const Array& elements, const Array& members) {
  constexpr std::int64_t least_worth_a_wait = 1 << 12;
  const auto fits = [](DType dtype) { return is_integer(dtype) && dtype != DType::u64; };
  if (!fits(elements.dtype()) || !fits(members.dtype()) || elements.size() < least_worth_a_wait) return std::nullopt;
  const auto ends = astype(stack({min(members), max(members)}), DType::i64).to_vector<std::int64_t>();
  const std::uint64_t span = static_cast<std::uint64_t>(ends[1]) - static_cast<std::uint64_t>(ends[0]);
  if (span / 8 > static_cast<std::uint64_t>(elements.size())) return std::nullopt;
  const auto outside = static_cast<std::int64_t>(span) + 1;
  const Array table =
      put(zeros({outside + 1}, DType::boolean, members.device()), astype(members, DType::i64) - ends[0], true);
  const Array values = astype(ravel(elements), DType::i64);
  const Array places = where((values >= ends[0]) & (values <= ends[1]), values - ends[0], outside);
  return reshape(gather(table, 0, places), elements.shape());
}

}  // namespace

UniqueAll unique_all(const Array& array, bool equal_nan) {
  const Array flat = ravel(array);
  // Adding 0 makes the two zeros one, so that the first of either comes first.
  const Array order = argsort(is_float(flat.dtype()) ? flat + 0 : flat);
  const Array sorted = gather(flat, 0, order);
  const Array is_start = starts_of_runs(sorted, equal_nan);
  const Array starts = flatnonzero(is_start);
  const Array inverse = put(zeros_like(order), order, cumsum(is_start) - 1);
  return {gather(sorted, 0, starts), gather(order, 0, starts), reshape(inverse, array.shape()),
          lengths_of_runs(starts, flat.size())};
}

UniqueCounts unique_counts(const Array& array, bool equal_nan) {
  const Array sorted = sort(array, std::nullopt);
  const Array starts = flatnonzero(starts_of_runs(sorted, equal_nan));
  return {gather(sorted, 0, starts), lengths_of_runs(starts, sorted.size())};
}

Array unique_values(const Array& array, bool equal_nan) { return unique_counts(array, equal_nan).values; }

Array isin(const Array& elements, const Array& members, bool is_inverted) {
  check_same_device("isin", elements, members);
  if (members.size() == 0) return full(elements.shape(), is_inverted, DType::boolean, elements.device());
  if (const auto found = isin_by_table(elements, members)) return is_inverted ? ~*found : *found;
  const Array sorted = sort(members, std::nullopt);
  const Array places = minimum(searchsorted(sorted, ravel(elements)), sorted.size() - 1);
  const Array nearest = reshape(gather(sorted, 0, places), elements.shape());
  return is_inverted ? nearest != elements : nearest == elements;
}

Array bincount(const Array& numbers, const std::optional<Array>& weights, std::int64_t least_length) {
  require_vector("bincount", numbers);
  require_count("bincount", least_length);
  if (weights) require_vector("bincount", *weights);
  const std::int64_t largest = largest_count("bincount", numbers);
  check_shape("bincount", {std::max<std::int64_t>(largest, 0)});
  const Array terms = weights ? astype(*weights, DType::f64) : ones({}, DType::i64, numbers.device());
  return scatter_add(terms, is_integer(numbers.dtype()) ? numbers : astype(numbers, DType::i64),
                     std::max(largest + 1, least_length));
}

IB_FUNCTIONS(sets, "sorting") {
  rows.add(unique_values, "unique_values(x, /, *, equal_nan=False)",
           "The distinct values, ascending. -0 equals +0. Waits for the device, to count them.", "float32: a");
  rows.add([](const Array& array) { return unique_values(array, true); }, "unique(ar)",
           "`unique_values`, with one NaN for all.", "float32: a")
      .in_cpp("unique_values");
  rows.add(unique_counts, "unique_counts(x, /, *, equal_nan=False) -> UniqueCounts(values, counts)",
           "`unique_values`, and how often each occurs.", "float32: a");
  rows.add(
          [](const Array& array, bool equal_nan) {
            const UniqueAll found = unique_all(array, equal_nan);
            return std::vector{found.values, found.inverse_indices};
          },
          "unique_inverse(x, /, *, equal_nan=False) -> UniqueInverse(values, inverse_indices)",
          "`unique_values`, and each element's place among them.", "float32: a")
      .in_cpp("unique_all");
  rows.add(
      [](const Array& array, bool equal_nan) {
        const UniqueAll found = unique_all(array, equal_nan);
        return std::vector{found.values, found.indices, found.inverse_indices, found.counts};
      },
      "unique_all(x, /, *, equal_nan=False) -> UniqueAll(values, indices, inverse_indices, counts)",
      "All of the above, and where each value is first met in the flattened array.", "float32: a");
  rows.add(isin, "isin(element, test_elements, /, *, invert=False)",
           "Whether each element is among the others. It may wait for the device.", "float32: a, a[0]");
  rows.add(bincount, "bincount(x: index, /, weights=None, minlength=0)",
           "How often each of 0, 1, 2, ... occurs, or the true sums of its `weights` in float64. Waits for the device.",
           "int64: i % 100");
}

}  // namespace isobit
