#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "expression/convert.hpp"
#include "expression/operators.hpp"
#include "functions/registry.hpp"
#include "isobit/error.hpp"
#include "isobit/indexing.hpp"
#include "isobit/joining.hpp"
#include "isobit/sorting.hpp"

namespace isobit::cli {
namespace {

std::optional<int> optional_axis(const Arguments& args) {
  return args.is_none("axis") ? std::nullopt : std::optional(args.axis("axis"));
}

Array indices_of(const Arguments& args) { return to_index_array(args.value("indices"), args.device()); }

/// As in NumPy, an array stands for its rows.
std::vector<Array> arrays_of(const Arguments& args) {
  std::vector<Array> arrays;
  if (const auto* sequence = args.value("arrays").as<Sequence>()) {
    for (const Value& item : sequence->items) arrays.push_back(to_array(item, "each item of 'arrays'", args.device()));
    return arrays;
  }
  const Array whole = args.array("arrays");
  // Each row is a copy of its own, and a lazy array can have more rows than memory has room to list.
  constexpr std::int64_t most_rows = 1 << 20;
  if (whole.ndim() == 0 || whole.shape()[0] > most_rows) {
    throw ValueError("'arrays' must be a list, a tuple, or an array of at most 2^20 rows");
  }
  for (std::int64_t row = 0; row < whole.shape()[0]; ++row) arrays.push_back(slice(whole, {row}));
  return arrays;
}

Array values_for(const Array& array, const Arguments& args) {
  return to_array(args.value("values"), "'values'", args.device(), array.dtype(), OutOfRange::refuse);
}

Array call_put(const Arguments& args) {
  const Array array = args.array("a");
  return put(array, indices_of(args), values_for(array, args), optional_axis(args));
}

Array call_put_slice(const Arguments& args) {
  const Array array = args.array("a");
  return put_slice(array, to_indices(args.value("index")), values_for(array, args));
}

/// Python's `slice`, in which a lone bound is the upper one.
Value call_slice(const Arguments& args) {
  const Value& given = args.value("bounds");
  std::vector<Value> bounds = given.is_tuple() ? given.as<Sequence>()->items : std::vector{given};
  if (bounds.empty() || bounds.size() > 3) throw ValueError("slice takes stop, or start, stop and perhaps step");
  if (bounds.size() == 1) bounds.insert(bounds.begin(), Value{None{}});
  bounds.resize(3);
  return make_slice(bounds);
}

/// Shifts and axes broadcast against each other.
Array call_roll(const Arguments& args) {
  Array result = args.array("a");
  const Shape shifts = args.shape("shift");
  std::vector<std::optional<int>> axes{std::nullopt};
  if (!args.is_none("axis")) {
    const std::vector<int> list = args.axis_list("axis");
    axes.assign(list.begin(), list.end());
  }
  if (shifts.size() != axes.size() && shifts.size() != 1 && axes.size() != 1) {
    throw ShapeError(fmt::format("roll: {} shifts do not fit {} axes", shifts.size(), axes.size()));
  }
  for (std::size_t k = 0; k < (shifts.size() == 1 ? axes.size() : shifts.size()); ++k) {
    result = roll(result, shifts[k % shifts.size()], axes[k % axes.size()]);
  }
  return result;
}

std::vector<PadWidth> pad_widths(const Value& value) {
  const auto pair_of = [](const Value& item) {
    const Shape widths = to_shape(item, "'pad_width' of pad");
    if (widths.empty() || widths.size() > 2) {
      throw ValueError("'pad_width' of pad must be a width, a pair (before, after), or one pair per axis");
    }
    return PadWidth{widths.front(), widths.back()};
  };
  const auto* sequence = value.as<Sequence>();
  if (sequence == nullptr || !std::ranges::all_of(sequence->items, &Value::is<Sequence>)) return {pair_of(value)};
  std::vector<PadWidth> widths(sequence->items.size());
  std::ranges::transform(sequence->items, widths.begin(), pair_of);
  return widths;
}

PadMode pad_mode(const Value& value) {
  if (value.is<None>()) return PadMode::constant;
  constexpr std::array<std::pair<std::string_view, PadMode>, 5> modes{{{"constant", PadMode::constant},
                                                                       {"edge", PadMode::edge},
                                                                       {"reflect", PadMode::reflect},
                                                                       {"symmetric", PadMode::symmetric},
                                                                       {"wrap", PadMode::wrap}}};
  const auto* given = value.as<std::string>();
  for (const auto& [name, mode] : modes) {
    if (given != nullptr && *given == name) return mode;
  }
  throw ValueError("'mode' of pad must be 'constant', 'edge', 'reflect', 'symmetric' or 'wrap'");
}

Array call_pad(const Arguments& args) {
  const PadMode mode = pad_mode(args.value("mode"));
  const bool has_value = !args.is_none("constant_values");
  if (has_value && mode != PadMode::constant) throw ValueError("'constant_values' of pad needs the mode 'constant'");
  return pad(args.array("array"), pad_widths(args.value("pad_width")), mode,
             has_value ? args.number("constant_values").to_scalar() : Scalar(0));
}

Function sorter(const std::string& name, Array (*sort_along)(const Array&, std::optional<int>)) {
  return {name + "(a, axis=-1)",
          [sort_along](const Arguments& args) { return sort_along(args.array("a"), optional_axis(args)); }};
}

}  // namespace

std::vector<Function> rearranging_table() {
  return {
      {"take(a, indices, axis=None)",
       [](const Arguments& args) { return take(args.array("a"), indices_of(args), optional_axis(args)); }},
      {"put(a, indices, values, *, axis=None)", call_put},
      {"put_slice(a, index, values)", call_put_slice},
      {"slice(*bounds)", call_slice},
      {"concatenate(arrays, axis=0)",
       [](const Arguments& args) { return concatenate(arrays_of(args), optional_axis(args)); }},
      {"stack(arrays, axis=0)", [](const Arguments& args) { return stack(arrays_of(args), args.axis("axis")); }},
      {"roll(a, shift, axis=None)", call_roll},
      {"pad(array, pad_width, mode=None, *, constant_values=None)", call_pad},
      sorter("sort", sort),
      sorter("argsort", argsort),
  };
}

}  // namespace isobit::cli
