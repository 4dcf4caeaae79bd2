#include <array>

#include "call.hpp"
#include "isobit/creation.hpp"
#include "isobit/error.hpp"
#include "isobit/indexing.hpp"
#include "isobit/joining.hpp"
#include "isobit/random.hpp"
#include "isobit/scan.hpp"
#include "isobit/scatter.hpp"
#include "isobit/softmax.hpp"
#include "isobit/sorting.hpp"
#include "isobit/statistics.hpp"

namespace isobit::python {
namespace {

using std::int64_t;
using Seed = std::uint64_t;
using Name = std::string_view;

void add_creation(nb::module_& m) {
  define(m, "from_bytes", from_bytes);
  define(m, "full", full);
  define(m, "arange", [](Scalar start, Scalar stop, Scalar step, std::optional<DType> dtype, const Device& device) {
    return arange(start, stop, step, dtype, device);
  });
  define(m, "linspace", linspace);
  define(m, "copy", copy);
  define(m, "astype", astype);
  define(m, "to_device", [](const Array& array, const Device& device) { return array.to(device); });
  define(m, "asarray", [](const Array& array) { return array; });
  define(m, "evaluate", [](const std::vector<Array>& arrays) {
    eval(arrays);
    return arrays;
  });
  define_direct(m, "evaluate_own", [](Arguments arguments) {
    const Array* array = arguments.size() == 1 ? unwrap(arguments[0]) : nullptr;
    if (array == nullptr) throw nb::type_error("evaluate_own: takes one of our arrays");
    unlocked([&] { eval(*array); });
    return nb::borrow(arguments[0]);
  });
  define(m, "read_into", [](const Array& array, std::span<std::byte> destination) {
    array.to_bytes(destination, array.dtype());
    return Value();
  });
  define(m, "bfloat16_bits", [](const Array& array) {
    if (array.dtype() != DType::bf16) throw ValueError("bfloat16_bits: the array is of another type");
    MemoryView view = lend(copy(array));
    view.dtype = DType::u16;
    return borrow(view);
  });
  define(m, "promote_types", [](DType a, DType b) { return dtype_name(promote_types(a, b)); });
}

void add_elementwise(nb::module_& m) {
  define(m, "unary", [](Name name, const Operand& x) { return call_elementwise(name, {&x, 1}); });
  define(m, "binary",
         [](Name name, const Operand& a, const Operand& b) { return call_elementwise(name, std::array{a, b}); });
  define(m, "where", where);
  define(m, "fma", isobit::fma);
  define(m, "clip", clip);
  define(m, "elementwise_functions",
         [] { return each(elementwise_functions(), [](const ElementwiseFunction& one) { return one.name; }); });
}

void add_reductions(nb::module_& m) {
  using Reduction = Array (*)(const Array&, const Axes&, bool);
  const std::initializer_list<std::pair<const char*, Reduction>> reductions{
      {"sum", sum},       {"prod", prod},     {"mean", mean},     {"min", min},
      {"max", max},       {"argmin", argmin}, {"argmax", argmax}, {"any", any},
      {"all", all},       {"norm", norm},     {"nansum", nansum}, {"nanmean", nanmean},
      {"nanmin", nanmin}, {"nanmax", nanmax}, {"median", median}, {"logsumexp", logsumexp}};
  for (const auto& [name, function] : reductions) define(m, name, function);
  define(m, "var", var);
  define(m, "std", stddev);
  define(m, "nanvar", nanvar);
  define(m, "nanstd", nanstd);
  define(m, "softmax", softmax);
  define(m, "vecdot", vecdot);
  define(m, "dot", dot);
  define(m, "cumsum", cumsum);
  define(m, "scatter_add", scatter_add);
  define(m, "histogram_in_range",
         [](const Array& array, int64_t bins, const std::vector<double>& ends, const std::optional<Array>& weights) {
           const auto range = ends.empty() ? std::nullopt : std::optional(Interval{ends.at(0), ends.at(1)});
           const Histogram result = histogram(array, bins, range, weights);
           return tuple({result.counts, result.edges});
         });
  define(m, "histogram_by_edges", [](const Array& array, const Array& edges, const std::optional<Array>& weights) {
    const Histogram result = histogram(array, edges, weights);
    return tuple({result.counts, result.edges});
  });
}

void add_rearranging(nb::module_& m) {
  define(m, "slice", slice);
  define(m, "reshape", reshape);
  define(m, "transpose", [](const Array& array, const std::optional<std::vector<int>>& axes) {
    return axes ? transpose(array, *axes) : transpose(array);
  });
  define(m, "broadcast_to", broadcast_to);
  define(m, "take", take);
  define(m, "put", put);
  define(m, "put_slice", put_slice);
  define(m, "concatenate", concatenate);
  define(m, "stack", stack);
  define(m, "roll", roll);
  define(m, "sort", sort);
  define(m, "argsort", argsort);
  define(m, "pad", [](const Array& array, const std::vector<Shape>& pairs, int mode, Scalar value) {
    std::vector<PadWidth> widths;
    widths.reserve(pairs.size());
    for (const Shape& pair : pairs) widths.push_back({pair.at(0), pair.at(1)});
    return pad(array, widths, static_cast<PadMode>(mode), value);
  });
}

void add_random(nb::module_& m) {
  define(m, "entropy", [] { return Key::from_entropy().seed(); });
  define(m, "parse_key", [](Name text) { return Key::parse(text).seed(); });
  define(m, "child_key", [](Seed seed, Seed index) { return Key(seed).child(index).seed(); });
  define(m, "uniform", [](Seed seed, const Shape& shape, double low, double high, DType dtype, const Device& device) {
    return uniform(Key(seed), shape, dtype, {low, high}, device);
  });
  define(m, "normal", [](Seed seed, const Shape& shape, double loc, double scale, DType dtype, const Device& device) {
    return normal(Key(seed), shape, dtype, {loc, scale}, device);
  });
  define(m, "exponential", [](Seed seed, const Shape& shape, double scale, DType dtype, const Device& device) {
    return exponential(Key(seed), shape, dtype, scale, device);
  });
  define(m, "integers", [](Seed seed, const Shape& shape, Scalar low, Scalar high, DType dtype, const Device& device) {
    return integers(Key(seed), shape, low, high, dtype, device);
  });
  define(m, "bernoulli", [](Seed seed, const Shape& shape, double probability, const Device& device) {
    return bernoulli(Key(seed), shape, probability, device);
  });
  define(m, "random_bits", [](Seed seed, const Shape& shape, DType dtype, const Device& device) {
    return random_bits(Key(seed), shape, dtype, device);
  });
  define(m, "permutation",
         [](Seed seed, int64_t count, const Device& device) { return permutation(Key(seed), count, device); });
  define(m, "shuffled", [](Seed seed, const Array& array) { return permutation(Key(seed), array); });
}

}  // namespace

void add_array_functions(nb::module_& module) {
  add_creation(module);
  add_elementwise(module);
  add_reductions(module);
  add_rearranging(module);
  add_random(module);
}

}  // namespace isobit::python
