#include "objects.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "exchange.hpp"
#include "gil.hpp"
#include "isobit/error.hpp"

namespace isobit::python {
namespace {

/// Files and drivers can give text that is not UTF-8.
nb::object text_object(std::string_view text) {
  PyObject* object = PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace");
  if (object == nullptr) throw nb::python_error();
  return nb::steal(object);
}

void set_named(PyObject* type, std::string_view message) {
  PyErr_Clear();
  PyErr_SetObject(type, call_python(hooks().named, nb::make_tuple(text_object(message))).ptr());
}

/// With its number, an `OSError` becomes `FileNotFoundError` and the like.
void raise_os_error(const IoError& error) {
  const std::string_view message = error.what();
  for (const int number : {ENOENT, EACCES, EPERM, EISDIR, ENOTDIR, ENOSPC, EROFS, EPIPE}) {
    if (!message.ends_with(": " + std::generic_category().message(number))) continue;
    PyErr_SetObject(PyExc_OSError, nb::make_tuple(number, text_object(message)).ptr());
    return;
  }
  raise_as(PyExc_OSError, error);
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const ValueError& error) {
    set_named(PyExc_ValueError, error.what());
  } catch (const IndexError& error) {
    set_named(PyExc_IndexError, error.what());
  } catch (const MemoryError& error) {
    raise_as(PyExc_MemoryError, error);
  } catch (const IoError& error) {
    raise_os_error(error);
  } catch (const DeviceError& error) {
    raise_as(hooks().device_error, error);
  }
}

}  // namespace

Hooks& hooks() {
  static Hooks instance;
  return instance;
}

std::optional<DType> type_among(const TypeObjects& types, nb::handle object) {
  const auto* found = std::ranges::find(types, object.ptr(), [](nb::handle type) { return type.ptr(); });
  return found == types.end() ? std::nullopt : std::optional(static_cast<DType>(found - types.begin()));
}

nb::object tuple_of(std::span<const std::int64_t> numbers) {
  nb::object tuple = nb::steal(PyTuple_New(std::ssize(numbers)));
  if (!tuple) throw nb::python_error();
  for (Py_ssize_t at = 0; const std::int64_t number : numbers) {
    PyTuple_SET_ITEM(tuple.ptr(), at++, nb::int_(number).release().ptr());
  }
  return tuple;
}

void raise_as(nb::handle type, const std::exception& error) {
  PyErr_SetObject(type.ptr(), text_object(error.what()).ptr());
}

void raise_named(PyObject* type, std::string_view message) {
  set_named(type, message);
  throw nb::python_error();
}

const Array* unwrap(nb::handle object) {
  ArrayObject* ours = ArrayObject::in(object);
  return ours == nullptr ? nullptr : &ours->array();
}

nb::object call_python(nb::handle function, nb::handle arguments, nb::handle keywords) {
  PyObject* result = sleeping_at_exit([&] { return PyObject_Call(function.ptr(), arguments.ptr(), keywords.ptr()); });
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value::~Value() = default;

Value tuple(std::initializer_list<Value> items) { return std::vector<Value>(items); }

void Value::detach_arrays() {
  if (auto* array = std::get_if<Array>(&content_)) *array = detach(*array);
  if (auto* items = std::get_if<std::vector<Value>>(&content_)) {
    for (Value& item : *items) item.detach_arrays();
  }
}

nb::object Value::to_python() const {
  if (const auto* array = std::get_if<Array>(&content_)) return wrap(*array);
  if (const auto* handle = std::get_if<Handle>(&content_)) {
    return nb::capsule(new Handle(*handle), Handle::capsule_name,
                       [](void* owned) noexcept { delete static_cast<Handle*>(owned); });
  }
  if (const auto* truth = std::get_if<bool>(&content_)) return nb::bool_(*truth);
  if (const auto* number = std::get_if<double>(&content_)) return nb::float_(*number);
  if (const auto* number = std::get_if<std::int64_t>(&content_)) return nb::int_(*number);
  if (const auto* number = std::get_if<std::uint64_t>(&content_)) return nb::int_(*number);
  if (const auto* text = std::get_if<std::string>(&content_)) return text_object(*text);
  const auto* items = std::get_if<std::vector<Value>>(&content_);
  if (items == nullptr) return nb::none();
  nb::list list;
  for (const Value& item : *items) list.append(item.to_python());
  return nb::tuple(list);
}

void add_objects(nb::module_& module) {
  module.def("set_hooks", [](const nb::kwargs& given) {
    const auto hook = [&](const char* name) { return nb::object(given[name]).release(); };
    hooks() = {{},
               hook("convert_array"),
               hook("convert_index"),
               hook("convert_values"),
               hook("name_dtype"),
               hook("device_error"),
               hook("not_an_array"),
               hook("named")};
    for (std::size_t k = 0; k < dtype_table.size(); ++k) {
      hooks().dtypes.at(k) = nb::object(given["dtypes"][text_object(dtype_table.at(k).name)]).release();
    }
  });
  nb::register_exception_translator(translate);
}

}  // namespace isobit::python
