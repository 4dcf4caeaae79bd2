#include "isobit/reductions.hpp"

#include "functions/registry.hpp"
#include "isobit/elementwise.hpp"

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

Array call_vecdot(const Arguments& args) {
  const int axis = args.is_none("axis") ? -1 : args.axis("axis");
  return vecdot(args.array("x1"), args.array("x2"), axis, args.boolean("keepdims"));
}

}  // namespace

std::vector<Function> reduction_table() {
  return {
      typed_reduction("sum", sum),
      typed_reduction("mean", mean),
      reduction("min", min),
      reduction("max", max),
      reduction("argmin", argmin),
      reduction("argmax", argmax),
      reduction("any", any),
      reduction("all", all),
      {"vecdot(x1, x2, *, axis=None, keepdims=False)", call_vecdot},
      {"dot(a, b)", [](const Arguments& args) { return dot(args.array("a"), args.array("b")); }},
  };
}

}  // namespace isobit::cli
