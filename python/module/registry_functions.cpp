// The functions of the registry. scripts/generate.py gives them their names, defaults and docstrings.

#include <array>

#include "call.hpp"
#include "isobit/registry.hpp"
#include "row_calls.hpp"

namespace isobit::python {
namespace {

using registry::Function;

#define IB_KIND(name, type) #name,
constexpr auto kind_names = std::to_array<std::string_view>({IB_KINDS(IB_KIND)});
#undef IB_KIND

std::string_view name_of_kind(registry::Kind kind) { return kind_names.at(static_cast<std::size_t>(kind)); }

Value describe_function(const Function& row) {
  const Value parameters = each(row.parameters(), [](const registry::Parameter& one) {
    return tuple({one.name, one.hint, one.fallback, one.slot, name_of_kind(one.type.kind), one.type.is_optional,
                  one.type.words.list});
  });
  return tuple({row.name, row.signature, row.documentation, row.area, row.other_names, row.python_name, row.cpp_name,
                row.is_method, name_of_kind(row.result), parameters});
}

}  // namespace

void add_registry_functions(nb::module_& module) {
  for (const Function& function : registry::functions()) {
    const RowCall& row = RowCall::named(function.name);
    define_direct(module, row.name(), std::cref(row));
  }
  define(module, "rows", [] { return each(registry::functions(), describe_function); });
  define(module, "samples", [] {
    return each(registry::samples(), [](const registry::Sample& one) { return tuple({one.name, one.call}); });
  });
  define(module, "sample_input", registry::sample_input);
}

}  // namespace isobit::python
