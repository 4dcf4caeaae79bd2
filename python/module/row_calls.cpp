#include "row_calls.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace isobit::python {
namespace {

using registry::Argument;
using registry::NumberOrText;

void read_next(Call& call, std::string_view caller, const registry::Type& type, Argument& argument) {
  if (type.is_optional && call.skip_none()) return;
  if (!type.words.list.empty()) {
    argument.emplace<int>(type.words.position(caller, call.next<std::string_view>()));
    return;
  }
  switch (type.kind) {
#define IB_KIND(name, T) \
  case registry::Kind::name: argument.emplace<T>(call.next<T>()); break;
    IB_KINDS(IB_KIND)
#undef IB_KIND
  }
}

Value value_of(Argument&& result) {
  if (auto* array = std::get_if<Array>(&result)) return std::move(*array);
  if (const auto* arrays = std::get_if<std::vector<Array>>(&result)) return *arrays;
  if (const auto* key = std::get_if<Key>(&result)) return key->seed();
  return std::get<std::int64_t>(result);
}

bool is_bounded(const registry::Function& function) {
  using enum registry::Kind;
  const auto is_one_of = [](auto value, std::initializer_list<decltype(value)> all) {
    return std::ranges::count(all, value) > 0;
  };
  // These are lazy.
  if (is_one_of(function.area, {"views", "elementwise", "maths", "creation"})) return true;
  return std::ranges::all_of(function.types, [&](const registry::Type& type) {
    return is_one_of(type.kind, {array, axes, boolean, dtype, small_integer, subscripts});
  });
}

}  // namespace

RowCall::RowCall(const registry::Function& function)
    : function_(function), name_(function.name), is_bounded_(is_bounded(function)) {}

const RowCall& RowCall::named(std::string_view name) {
  static const auto& all = *[] {
    auto* made = new std::map<std::string_view, RowCall>;
    for (const registry::Function& function : registry::functions()) made->emplace(function.name, function);
    return made;
  }();
  return all.at(name);
}

nb::object RowCall::operator()(Arguments given) const {
  // Even an unused argument takes time to end.
  if (given.size() <= 2 && !function_.takes_dtype) return call<2>(given);
  return call<registry::max_arguments>(given);
}

template <std::size_t Room>
nb::object RowCall::call(Arguments given) const {
  const std::span<const registry::Type> types = function_.types;
  const bool has_dtype = function_.takes_dtype && given.size() > types.size();
  Call call(name(), given, types.size() + (has_dtype ? 1 : 0));
  std::array<Argument, Room> arguments;
  for (std::size_t k = 0; k < given.size(); ++k) {
    static constexpr registry::Type last{registry::Kind::dtype, true};
    read_next(call, function_.name, k < types.size() ? types[k] : last, arguments[k]);
  }
  call.check_numbers();
  const auto run = [&] {
    if constexpr (Room == registry::max_arguments) return function_.call(arguments);
    return function_.invoke(function_.function, arguments.data());
  };
  if (is_bounded_ && call.is_small() && function_.result == registry::Kind::array) return wrap(std::get<Array>(run()));
  return unlocked([&] {
           Value result = value_of(run());
           call.settle(result);
           return result;
         })
      .to_python();
}

Key Call::read(nb::handle object, As<Key>) { return Key(read(object, As<std::uint64_t>())); }

registry::NumberOrText Call::read(nb::handle object, As<registry::NumberOrText>) {
  if (PyUnicode_Check(object.ptr()) != 0) return read(object, As<std::string>());
  return read(object, As<double>());
}

std::vector<Shape> Call::read(nb::handle object, As<std::vector<Shape>>) {
  const nb::tuple items = items_of(object);
  if (items.empty() || PyIndex_Check(items[0].ptr()) != 0) return {read(items, As<Shape>())};
  std::vector<Shape> rows;
  for (const nb::handle item : items) rows.push_back(read(item, As<Shape>()));
  return rows;
}

std::vector<Subscript> Call::read(nb::handle object, As<std::vector<Subscript>>) {
  PyObject* only = object.ptr();
  const bool is_tuple = PyTuple_Check(only) != 0;
  const Arguments items(is_tuple ? PySequence_Fast_ITEMS(only) : &only, is_tuple ? PyTuple_Size(only) : 1);
  std::vector<Subscript> subscripts;
  subscripts.reserve(items.size());
  for (const nb::handle given : items) {
    const bool is_basic = PyLong_CheckExact(given.ptr()) != 0 || PySlice_Check(given.ptr()) != 0 || given.is_none() ||
                          given.is(Py_Ellipsis);
    const Array* array = is_basic ? nullptr : unwrap(given);
    const Array* indexed = array != nullptr ? unwrap(arguments_[0]) : nullptr;
    const nb::object item = is_basic || (indexed != nullptr && indexed->device() == array->device())
                                ? nb::borrow(given)
                                : call_python(hooks().convert_index, nb::make_tuple(given, nb::handle(arguments_[0])));
    if (unwrap(item) != nullptr) {
      subscripts.emplace_back(read(item, As<Array>()));
    } else {
      std::visit([&](auto basic) { subscripts.emplace_back(basic); }, read(item, As<Index>()));
    }
  }
  return subscripts;
}

Integrand Call::read(nb::handle object, As<Integrand>) {
  return [object](const Array& points) {
    const Locked gil;
    const nb::object result = call_python(object, nb::make_tuple(wrap(points)));
    const Array* values = unwrap(result);
    if (values == nullptr) throw nb::type_error("the integrand must return an array");
    return *values;
  };
}

}  // namespace isobit::python
