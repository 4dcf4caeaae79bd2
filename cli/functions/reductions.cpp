#include "isobit/reductions.hpp"

#include "functions/registry.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/softmax.hpp"
#include "isobit/sorting.hpp"
#include "isobit/statistics.hpp"

namespace isobit::cli {
namespace {

using Reduce = Array (*)(const Array&, const Axes&, bool);

/// `keepdims` goes by keyword only, since NumPy has other parameters before it.
Function reduction(const std::string& name, Reduce reduce) {
  return {name + "(a, axis=None, *, keepdims=False)", [reduce](const Arguments& args) {
            return reduce(args.array("a"), args.axes("axis"), args.boolean("keepdims"));
          }};
}

/// As in NumPy, `dtype` is the type of both the elements and the result.
Function typed_reduction(const std::string& name, Reduce reduce) {
  return {name + "(a, axis=None, dtype=None, *, keepdims=False)", [reduce](const Arguments& args) {
            const std::optional<DType> dtype = args.optional_dtype("dtype");
            const Array result = reduce(args.array("a", dtype), args.axes("axis"), args.boolean("keepdims"));
            return dtype ? astype(result, *dtype) : result;
          }};
}

Function spread(const std::string& name, Array (*reduce)(const Array&, const Axes&, std::int64_t, bool)) {
  return {name + "(a, axis=None, *, ddof=0, keepdims=False)", [reduce](const Arguments& args) {
            return reduce(args.array("a"), args.axes("axis"), args.integer("ddof"), args.boolean("keepdims"));
          }};
}

Array call_norm(const Arguments& args) { return norm(args.array("x"), args.axes("axis"), args.boolean("keepdims")); }

Array call_vecdot(const Arguments& args) {
  const int axis = args.is_none("axis") ? -1 : args.axis("axis");
  return vecdot(args.array("x1"), args.array("x2"), axis, args.boolean("keepdims"));
}

}  // namespace

std::vector<Function> reduction_table() {
  return {
      typed_reduction("sum", sum),
      typed_reduction("mean", mean),
      typed_reduction("prod", prod),
      reduction("median", median),
      reduction("logsumexp", logsumexp),
      {"softmax(x, axis=None)", [](const Arguments& args) { return softmax(args.array("x"), args.axes("axis")); }},
      reduction("min", min),
      reduction("max", max),
      reduction("argmin", argmin),
      reduction("argmax", argmax),
      reduction("any", any),
      reduction("all", all),
      spread("var", var),
      spread("std", stddev),
      // NumPy's second parameter is the order of the norm.
      {"norm(x, *, axis=None, keepdims=False)", call_norm},
      typed_reduction("nansum", nansum),
      typed_reduction("nanmean", nanmean),
      spread("nanvar", nanvar),
      spread("nanstd", nanstd),
      reduction("nanmin", nanmin),
      reduction("nanmax", nanmax),
      {"vecdot(x1, x2, *, axis=None, keepdims=False)", call_vecdot},
      {"dot(a, b)", [](const Arguments& args) { return dot(args.array("a"), args.array("b")); }},
  };
}

}  // namespace isobit::cli
