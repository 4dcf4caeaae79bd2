#include "expression/function.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/rows.hpp"
#include "expression/arguments.hpp"
#include "expression/convert.hpp"
#include "expression/evaluate.hpp"
#include "expression/notes.hpp"
#include "expression/operators.hpp"
#include "isobit/error.hpp"

namespace isobit::expression {
namespace {

using registry::Parameter;

std::map<std::string_view, Function> make_functions() {
  static registry::Rows own;
  const registry::Function* array =
      &own.add([](const Array& x) { return x; }, "array(object, dtype=None)", "", "").function;
  std::map<std::string_view, Function> all{{"array", {"array", array}}, {"slice", {"slice"}}};
  for (const DType dtype : all_dtypes) all[dtype_name(dtype)] = {dtype_name(dtype), array, dtype};
  for (const registry::Function& row : registry::functions()) {
    all[row.name] = {row.name, &row};
    for (std::size_t at = 0, end = 0; end < row.other_names.size(); at = end + 1) {
      end = row.other_names.find(' ', at);
      all[row.other_names.substr(at, end - at)] = {row.name, &row};
    }
  }
  for (const auto& [other, name] :
       {std::pair("asarray", "array"), {"bool_", "bool"}, {"double", "float64"}, {"flatten", "ravel"}}) {
    all[other] = all.at(name);
  }
  return all;
}

const std::map<std::string_view, Function>& functions_by_name() {
  static const std::map<std::string_view, Function> all = make_functions();
  return all;
}

/// The command chooses the device, and the others are Python's.
bool can_be_given(const Parameter& parameter) {
  return parameter.slot && parameter.type.kind != registry::Kind::device;
}

/// Python's `slice`, in which a lone bound is the upper one.
Value slice_of(std::vector<Value> bounds) {
  if (bounds.empty() || bounds.size() > 3) throw ValueError("slice takes stop, or start, stop and perhaps step");
  if (bounds.size() == 1) bounds.insert(bounds.begin(), Value{None{}});
  bounds.resize(3);
  return make_slice(bounds);
}

Value value_of(const registry::Argument& result) {
  if (const auto* arrays = std::get_if<std::vector<Array>>(&result)) return tuple_of(*arrays);
  if (const auto* key = std::get_if<Key>(&result)) return {Number::integer(key->seed())};
  if (const auto* count = std::get_if<std::int64_t>(&result)) return {Number::integer(*count)};
  return {std::get<Array>(result)};
}

}  // namespace

const Function* find_function(std::string_view name) {
  const auto found = functions_by_name().find(name);
  return found == functions_by_name().end() ? nullptr : &found->second;
}

std::vector<std::string_view> function_names() {
  std::vector<std::string_view> names;
  for (const auto& [name, function] : functions_by_name()) {
    if (name == function.name) names.push_back(name);
  }
  return names;
}

std::size_t Function::parameter_index(std::string_view parameter) const {
  const std::vector<Parameter> parameters = row != nullptr && !dtype ? row->parameters() : std::vector<Parameter>();
  std::string known;
  for (std::size_t k = 0; k < parameters.size(); ++k) {
    if (!can_be_given(parameters[k])) continue;
    if (parameters[k].name == parameter) return k;
    known += fmt::format("{}{}", known.empty() ? "; it has " : ", ", parameters[k].name);
  }
  throw ValueError(fmt::format("{} has no parameter '{}'{}", name, parameter, known));
}

Arguments Function::bind(std::vector<Value> operands, std::span<const std::string_view> keywords,
                         const Device& device) const {
  const std::vector<Parameter> parameters = row->parameters();
  const auto by_keyword = [](const Parameter& one) { return one.is_keyword_only || !can_be_given(one); };
  const std::size_t most = dtype ? 1 : std::ranges::find_if(parameters, by_keyword) - parameters.begin();
  const std::size_t given = operands.size() - keywords.size();
  std::vector<std::optional<Value>> slots(parameters.size());
  std::copy_n(operands.begin(), std::min(given, most), slots.begin());
  if (dtype) slots[1] = Value{*dtype};
  const bool gathers = most > 0 && parameters[most - 1].hint == "rest";
  // A lone array would stand for its rows.
  if (given > most || (given == most && gathers && parameters[most - 1].type.kind == registry::Kind::arrays)) {
    if (!gathers) {
      throw ValueError(
          fmt::format("{} takes at most {} positional argument{}, not {}", name, most, most == 1 ? "" : "s", given));
    }
    const auto rest = std::span(operands).first(given).subspan(most - 1);
    slots[most - 1] = Value{Sequence{Sequence::Kind::tuple, {rest.begin(), rest.end()}}};
  }
  for (std::size_t k = 0; k < keywords.size(); ++k) {
    std::optional<Value>& slot = slots[parameter_index(keywords[k])];
    if (slot) throw ValueError(fmt::format("{} is given '{}' twice", name, keywords[k]));
    slot = std::move(operands[given + k]);
  }

  std::vector<Value> values;
  for (std::size_t k = 0; k < slots.size(); ++k) {
    const Parameter& parameter = parameters[k];
    if (!slots[k] && parameter.fallback.empty()) {
      throw ValueError(fmt::format("{} needs a value for '{}'", name, parameter.name));
    }
    // None stands for the default, unless it has a meaning of its own.
    const bool is_default =
        !slots[k] || (slots[k]->is<None>() && !parameter.type.is_optional && !parameter.fallback.empty());
    values.push_back(is_default ? evaluate(parse(parameter.fallback), {}, device, nullptr) : std::move(*slots[k]));
  }
  return read_arguments(name, parameters, values, device);
}

Value Function::call(std::vector<Value> operands, std::span<const std::string_view> keywords, const Device& device,
                     Notes* notes) const {
  if (row == nullptr) return slice_of(std::move(operands));
  Arguments arguments = bind(std::move(operands), keywords, device);
  return value_of(notes != nullptr ? call_with_notes(*row, arguments, *notes) : row->call(arguments.values));
}

}  // namespace isobit::expression
