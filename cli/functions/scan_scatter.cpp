#include "functions/registry.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/error.hpp"
#include "isobit/scan.hpp"
#include "isobit/scatter.hpp"

namespace isobit::cli {
namespace {

/// As in NumPy, `dtype` is the type of both the elements and the result.
Array call_cumsum(const Arguments& args) {
  const std::optional<DType> dtype = args.optional_dtype("dtype");
  const Array result =
      cumsum(args.array("a", dtype), args.is_none("axis") ? std::nullopt : std::optional(args.axis("axis")));
  return dtype ? astype(result, *dtype) : result;
}

Array call_scatter_add(const Arguments& args) {
  const Array index = args.array("index");
  // An empty list has no integers to give it their type.
  return scatter_add(args.array("values"), index.size() == 0 ? astype(index, DType::i64) : index, args.integer("size"));
}

std::optional<Interval> range_of(const Arguments& args) {
  if (args.is_none("range")) return std::nullopt;
  const Array range = args.array("range").to(Device::cpu());
  if (range.shape() != Shape{2}) throw ValueError("histogram: range must be a pair, (low, high)");
  const std::vector<double> ends = astype(range, DType::f64).to_vector<double>();
  return Interval{ends[0], ends[1]};
}

Value call_histogram(const Arguments& args) {
  const Array a = args.array("a");
  const std::optional<Array> weights = args.is_none("weights") ? std::nullopt : std::optional(args.array("weights"));
  const Value& bins = args.value("bins");
  const bool has_edges = bins.is<Sequence>() || (bins.is<Array>() && bins.as<Array>()->ndim() > 0);
  const Histogram result = has_edges ? histogram(a, args.array("bins"), weights)
                                     : histogram(a, args.integer("bins"), range_of(args), weights);
  return tuple_of({result.counts, result.edges});
}

}  // namespace

std::vector<Function> scan_scatter_table() {
  return {
      {"cumsum(a, axis=None, dtype=None)", call_cumsum},
      {"scatter_add(values, index, size)", call_scatter_add},
      // NumPy's fourth parameter is `density`.
      {"histogram(a, bins=10, range=None, *, weights=None)", Function::Body(call_histogram)},
  };
}

}  // namespace isobit::cli
