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

/// As in NumPy, an element and what index arrays select are copies.
bool selects_view(const Array& array, const std::vector<Subscript>& subscripts) {
  int integers = 0;
  for (const Subscript& item : subscripts) {
    if (std::holds_alternative<Array>(item)) return false;
    integers += int{std::holds_alternative<std::int64_t>(item)};
  }
  return integers < array.ndim() || integers < std::ssize(subscripts);
}

template <class Run>
nb::object views_from(const ArrayObject::Origin& origin, const Array& array, const Call& call, const Run& run) {
  ViewTrace trace(array, origin.region);
  const auto adopt = [&](nb::handle object, const Array& view) {
    if (const Region* region = trace.find(view)) ArrayObject::in(object)->become_view(origin, *region);
  };
  Argument views;
  const Value settled = unlocked_unless(call.is_small(), [&] {
    views = run();
    Value result = value_of(Argument(views));
    call.settle(result);
    return result;
  });
  nb::object result = settled.to_python();
  if (const auto* view = std::get_if<Array>(&views)) {
    adopt(result, *view);
  } else {
    for (Py_ssize_t at = 0; const Array& one : std::get<std::vector<Array>>(views)) {
      adopt(PyTuple_GET_ITEM(result.ptr(), at++), one);
    }
  }
  return result;
}

}  // namespace

RowCall::RowCall(const registry::Function& function)
    : function_(function),
      name_(function.name),
      is_bounded_(is_bounded(function)),
      gives_views_(function.area == "views" || name_ == "subscript"),
      gives_variable_(function.area == "creation"),
      keeps_variable_(name_ == "copy" || name_ == "astype") {}

const RowCall& RowCall::named(std::string_view name) {
  static const auto& all = *[] {
    auto* made = new std::map<std::string_view, RowCall>;
    for (const registry::Function& function : registry::functions()) made->emplace(function.name, function);
    return made;
  }();
  return all.at(name);
}

nb::object RowCall::operator()(Arguments given) const {
  ArrayObject* first = (gives_views_ || keeps_variable_) && !given.empty() ? ArrayObject::in(given[0]) : nullptr;
  if (first != nullptr && first->is_number()) first = nullptr;
  // NumPy's `ravel` copies a strided vector, where `reshape` would not.
  const bool has_base = gives_views_ && first != nullptr && (name_ != "ravel" || first->is_contiguous());
  ArrayObject* base = has_base ? first : nullptr;
  // Even an unused argument takes time to end.
  nb::object result =
      given.size() <= 2 && !function_.takes_dtype ? call<2>(given, base) : call<registry::max_arguments>(given, base);
  if (gives_variable_ || (keeps_variable_ && first != nullptr)) {
    if (ArrayObject* made = ArrayObject::in(result)) made->make_variable();
  }
  return result;
}

template <std::size_t Room>
nb::object RowCall::call(Arguments given, ArrayObject* base) const {
  const std::span<const registry::Type> types = function_.types;
  const bool has_dtype = function_.takes_dtype && given.size() > types.size();
  Call call(name(), given, types.size() + (has_dtype ? 1 : 0));
  std::array<Argument, Room> arguments;
  const std::optional<ArrayObject::Origin> origin = base != nullptr ? std::optional(base->origin()) : std::nullopt;
  for (std::size_t k = 0; k < given.size(); ++k) {
    static constexpr registry::Type last{registry::Kind::dtype, true};
    read_next(call, function_.name, k < types.size() ? types[k] : last, arguments[k]);
  }
  call.check_numbers();
  const auto run = [&] {
    if constexpr (Room == registry::max_arguments) return function_.call(arguments);
    return function_.invoke(function_.function, arguments.data());
  };
  if (origin) {
    const Array& array = std::get<Array>(arguments[0]);
    const auto* subscripts = std::get_if<std::vector<Subscript>>(&arguments[1]);
    if (subscripts == nullptr || selects_view(array, *subscripts)) return views_from(*origin, array, call, run);
  }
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
    const auto is_beside_indexed = [&] {
      const Array* array = unwrap(given);
      const std::optional<Device> device = array != nullptr ? std::optional(array->device()) : std::nullopt;
      const Array* indexed = device ? unwrap(arguments_[0]) : nullptr;
      return indexed != nullptr && indexed->device() == device;
    };
    const nb::object item = is_basic || is_beside_indexed()
                                ? nb::borrow(given)
                                : call_python(hooks().convert_index, nb::make_tuple(given, nb::handle(arguments_[0])));
    // What `argmax` gives is an integer in NumPy, and so selects a view.
    ArrayObject* ours = is_basic ? nullptr : ArrayObject::in(item);
    if (ours != nullptr && !(ours->is_number() && dtype_kind(ours->array().dtype()) == DTypeKind::signed_integer)) {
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
