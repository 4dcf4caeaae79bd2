#include "functions/registry.hpp"

#include <map>

namespace isobit::cli {
namespace {

using Registry = std::map<std::string, Function, std::less<>>;

const Registry& registry() {
  static const Registry functions = [] {
    Registry all;
    for (const auto table : {creation_table, elementwise_table, image_table, integral_table, linalg_table, random_table,
                             rearranging_table, reduction_table, scan_scatter_table, view_table}) {
      for (const Function& function : table()) all.emplace(function.name(), function);
    }
    return all;
  }();
  return functions;
}

std::string_view library_name(std::string_view name) {
  static const std::map<std::string_view, std::string_view> aliases{
      {"absolute", "abs"},
      {"amax", "max"},
      {"amin", "min"},
      {"arccos", "acos"},
      {"arcsin", "asin"},
      {"arctan", "atan"},
      {"arctan2", "atan2"},
      {"around", "round"},
      {"asarray", "array"},
      {"bitwise_invert", "invert"},
      {"bitwise_left_shift", "left_shift"},
      {"bitwise_not", "invert"},
      {"bitwise_right_shift", "right_shift"},
      {"bool_", "bool"},
      {"concat", "concatenate"},
      {"double", "float64"},
      {"flatten", "ravel"},
      {"mod", "remainder"},
      {"permute_dims", "transpose"},
      {"power", "pow"},
      {"rint", "round"},
      {"true_divide", "divide"},
  };
  const auto found = aliases.find(name);
  return found == aliases.end() ? name : found->second;
}

}  // namespace

const Function* find_function(std::string_view name) {
  auto found = registry().find(name);
  if (found == registry().end()) found = registry().find(library_name(name));
  return found == registry().end() ? nullptr : &found->second;
}

std::vector<std::string_view> function_names() {
  std::vector<std::string_view> names;
  for (const auto& entry : registry()) names.emplace_back(entry.first);
  return names;
}

}  // namespace isobit::cli
