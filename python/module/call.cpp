#include "call.hpp"

#include <algorithm>
#include <deque>
#include <limits>
#include <map>

#include "queue_names.hpp"

namespace isobit::python {
namespace {

nb::object checked(PyObject* object) {
  if (object == nullptr) throw nb::python_error();
  return nb::steal(object);
}

/// As in NumPy 2, subclasses such as numpy.float64 are not plain: they keep their type.
bool is_plain_number(nb::handle object) {
  return PyFloat_CheckExact(object.ptr()) != 0 || PyLong_Check(object.ptr()) != 0;
}

/// Bounds beyond 64 bits are clipped, as in Python's own slices.
std::optional<std::int64_t> slice_part(PyObject* part) {
  if (part == Py_None) return std::nullopt;
  const Py_ssize_t value = PyNumber_AsSsize_t(part, nullptr);
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return std::max(value, -PY_SSIZE_T_MAX);
}

nb::object tuple_of_objects(Arguments arguments) {
  nb::list items;
  for (const nb::handle item : arguments) items.append(item);
  return nb::tuple(items);
}

struct DirectFunction {
  PyMethodDef definition;
  std::function<nb::object(Arguments)> body;
};

PyObject* call_direct(PyObject* capsule, PyObject* const* arguments, Py_ssize_t count) {
  return guarded([&] {
    const auto* function = static_cast<const DirectFunction*>(PyCapsule_GetPointer(capsule, nullptr));
    return function->body({arguments, static_cast<std::size_t>(count)});
  });
}

}  // namespace

void translate_exception() {
  // Only a function of nanobind's reaches its translators.
  try {
    const nb::object rethrow =
        nb::cpp_function([thrown = std::current_exception()] { std::rethrow_exception(thrown); });
    Py_XDECREF(PyObject_CallNoArgs(rethrow.ptr()));
  } catch (const std::exception&) {
    PyErr_NoMemory();
  }
}

Call::Call(const char* name, Arguments arguments, std::size_t count) : name_(name), arguments_(arguments) {
  if (arguments.size() != count) nb::raise_type_error("%s: takes %zu arguments", name, count);
}

Call::Call(const char* name, const nb::args& arguments, std::size_t count)
    : Call(name, {PySequence_Fast_ITEMS(arguments.ptr()), arguments.size()}, count) {}

Call::~Call() = default;

nb::handle Call::next_argument() { return arguments_[next_++]; }

bool Call::skip_none() {
  const bool is_none = arguments_[next_] == Py_None;
  if (is_none) ++next_;
  return is_none;
}

void Call::reject(nb::handle object, const char* wanted) const {
  PyErr_Clear();
  raise_named(PyExc_TypeError, std::string(name_) + ": expected " + wanted + ", not " + nb::inst_name(object).c_str());
}

void Call::check_numbers() const {
  if (!has_huge_integer_ || has_floats_) return;
  raise_named(PyExc_ValueError, "an integer is out of range for 64 bits; write it as a float");
}

nb::tuple Call::items_of(nb::handle object) const {
  PyObject* raw = object.ptr();
  const bool is_sequence = PyTuple_Check(raw) != 0 || PyList_Check(raw) != 0 || PyRange_Check(raw) != 0;
  if (is_sequence) return nb::tuple(object);
  const bool is_array = !is_plain_number(object) && nb::hasattr(object, "tolist");
  const nb::object items = is_array ? object.attr("tolist")() : nb::borrow(object);
  return PyList_Check(items.ptr()) != 0 ? nb::tuple(items) : nb::make_tuple(object);
}

Array Call::read(nb::handle object, As<Array>) {
  ArrayObject* ours = ArrayObject::in(object);
  if (ours != nullptr && !ours->is_shared()) {
    (is_small_on_cpu(ours->array()) ? has_small_ : has_others_) = true;
    has_floats_ |= is_float(ours->array().dtype());
    return ours->array();
  }
  has_others_ = true;
  std::optional<Array> array = ours != nullptr ? loans_.borrow_back(ours->array()) : loans_.borrow(object);
  if (!array) array = *unwrap(call_python(hooks().convert_array, nb::make_tuple(object, tuple_of_objects(arguments_))));
  has_floats_ |= is_float(array->dtype());
  return std::move(*array);
}

Operand Call::read(nb::handle object, As<Operand>) {
  if (is_plain_number(object)) return read(object, As<Scalar>());
  return read(object, As<Array>());
}

Scalar Call::read(nb::handle object, As<Scalar>) {
  // NumPy's scalars, and arrays of one element.
  if (!is_plain_number(object) && nb::hasattr(object, "item")) object = kept_.emplace_back(object.attr("item")());
  if (PyBool_Check(object.ptr()) != 0) return object.is(Py_True);
  if (PyLong_Check(object.ptr()) == 0) {
    has_floats_ = true;
    return read(object, As<double>());
  }
  int overflow = 0;
  const long long value = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (overflow == 0) return value;
  const unsigned long long wide = PyLong_AsUnsignedLongLong(object.ptr());
  if (PyErr_Occurred() == nullptr) return wide;
  PyErr_Clear();
  has_huge_integer_ = true;
  return read(object, As<double>());
}

Axes Call::read(nb::handle object, As<Axes>) {
  if (object.is_none()) return all_axes;
  if (PyLong_Check(object.ptr()) != 0) return read(object, As<int>());
  return read(object, As<std::vector<int>>());
}

Index Call::read(nb::handle object, As<Index>) {
  if (object.is_none()) return NewAxis{};
  if (object.is(Py_Ellipsis)) return Ellipsis{};
  if (PySlice_Check(object.ptr()) == 0) {
    const Py_ssize_t position = PyNumber_AsSsize_t(object.ptr(), PyExc_IndexError);
    if (position == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
    return std::int64_t{position};
  }
  const auto& range = *reinterpret_cast<PySliceObject*>(object.ptr());
  return Slice{slice_part(range.start), slice_part(range.stop), slice_part(range.step).value_or(1)};
}

DType Call::read(nb::handle object, As<DType>) {
  const auto named = [&](nb::handle name) { return dtype_from_name(read(name, As<std::string_view>())); };
  std::optional<DType> dtype =
      PyUnicode_CheckExact(object.ptr()) != 0 ? named(object) : type_among(hooks().dtypes, object);
  if (!dtype) dtype = named(call_python(hooks().name_dtype, nb::make_tuple(object)));
  has_floats_ |= is_float(dtype.value());
  return *dtype;
}

Device Call::read(nb::handle object, As<Device>) {
  static auto& known = *new std::map<std::optional<std::string>, Device>;
  // Asking an object for its name takes a call into Python.
  static auto& latest = *new std::pair<nb::object, const Device*>;
  const Device* device = latest.second;
  if (!object.is(latest.first)) {
    std::optional<std::string> name;
    if (!object.is_none()) name = read(nb::str(object), As<std::string>());
    auto found = known.find(name);
    if (found == known.end()) {
      found = known.emplace(name, unlocked([&] { return name ? open_named(*name) : Device::preferred(); })).first;
    }
    device = &found->second;
    const auto earlier = std::exchange(latest, {nb::borrow(object), device});
  }
  (device->kind() == DeviceKind::cpu ? has_small_ : has_others_) = true;
  return *device;
}

bool Call::read(nb::handle object, As<bool>) {
  const int truth = PyObject_IsTrue(object.ptr());
  if (truth < 0) throw nb::python_error();
  return truth != 0;
}

int Call::read(nb::handle object, As<int>) {
  using Limits = std::numeric_limits<int>;
  // Keeps sum(a, True) from meaning axis 1.
  if (PyBool_Check(object.ptr()) != 0) reject(object, "an integer");
  return static_cast<int>(std::clamp<std::int64_t>(read(object, As<std::int64_t>()), Limits::min(), Limits::max()));
}

std::int64_t Call::read(nb::handle object, As<std::int64_t>) {
  if (PyIndex_Check(object.ptr()) == 0) reject(object, "an integer");
  const Py_ssize_t value = PyNumber_AsSsize_t(object.ptr(), PyExc_ValueError);
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

std::uint64_t Call::read(nb::handle object, As<std::uint64_t>) {
  if (PyIndex_Check(object.ptr()) == 0) reject(object, "an integer");
  const unsigned long long value = PyLong_AsUnsignedLongLong(checked(PyNumber_Index(object.ptr())).ptr());
  if (PyErr_Occurred() == nullptr) return value;
  PyErr_Clear();
  raise_named(PyExc_ValueError,
              std::string(name_) + ": expected an integer from 0 to 2**64 - 1, not " + nb::str(object).c_str());
}

double Call::read(nb::handle object, As<double>) {
  const double value = PyFloat_AsDouble(object.ptr());
  if (value != -1 || PyErr_Occurred() == nullptr) return value;
  if (PyErr_ExceptionMatches(PyExc_OverflowError) == 0) reject(object, "a number");
  raise_named(PyExc_ValueError, "an integer is too large for a float");
}

std::string_view Call::read(nb::handle object, As<std::string_view>) {
  if (PyUnicode_Check(object.ptr()) == 0) reject(object, "a string");
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(object.ptr(), &size);
  if (text == nullptr) throw nb::python_error();
  return {text, static_cast<std::size_t>(size)};
}

std::string Call::read(nb::handle object, As<std::string>) { return std::string(read(object, As<std::string_view>())); }

std::filesystem::path Call::read(nb::handle object, As<std::filesystem::path>) {
  PyObject* bytes = nullptr;
  if (PyUnicode_FSConverter(object.ptr(), static_cast<void*>(&bytes)) != 0) return nb::steal<nb::bytes>(bytes).c_str();
  if (PyErr_ExceptionMatches(PyExc_TypeError) != 0) reject(object, "a path");
  throw nb::python_error();
}

std::span<std::byte> Call::memory_of(nb::handle object, bool writable) {
  if (PyObject_CheckBuffer(object.ptr()) == 0) reject(object, "bytes or the like");
  const nb::object& view = kept_.emplace_back(checked(PyMemoryView_FromObject(object.ptr())));
  const Py_buffer* buffer = PyMemoryView_GET_BUFFER(view.ptr());
  if (PyBuffer_IsContiguous(buffer, 'C') == 0) reject(object, "contiguous memory");
  if (writable && buffer->readonly != 0) reject(object, "writable memory");
  return {static_cast<std::byte*>(buffer->buf), static_cast<std::size_t>(buffer->len)};
}

std::span<const std::byte> Call::read(nb::handle object, As<std::span<const std::byte>>) {
  return memory_of(object, false);
}

std::span<std::byte> Call::read(nb::handle object, As<std::span<std::byte>>) { return memory_of(object, true); }

Handle Call::read(nb::handle object, As<Handle>) {
  if (PyCapsule_IsValid(object.ptr(), Handle::capsule_name) == 0) reject(object, "an object that the library made");
  return *static_cast<const Handle*>(PyCapsule_GetPointer(object.ptr(), Handle::capsule_name));
}

Progress Call::read(nb::handle object, As<Progress>) {
  if (!object.is_none() && PyCallable_Check(object.ptr()) == 0) reject(object, "a function");
  return [object](std::uint64_t done, std::uint64_t total) {
    const Locked gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!object.is_none()) call_python(object, nb::make_tuple(done, total));
  };
}

void define_direct(nb::module_& module, const char* name, std::function<nb::object(Arguments)> function) {
  // Python may use a definition for as long as the process lives.
  static auto& functions = *new std::deque<DirectFunction>;
  const auto entry = reinterpret_cast<PyCFunction>(reinterpret_cast<ErasedFunction>(call_direct));
  functions.push_back({{name, entry, METH_FASTCALL, nullptr}, std::move(function)});
  DirectFunction& direct = functions.back();
  const nb::object capsule = checked(PyCapsule_New(&direct, nullptr, nullptr));
  module.attr(name) = checked(PyCFunction_NewEx(&direct.definition, capsule.ptr(), module.attr("__name__").ptr()));
}

void define_erased(nb::module_& module, const char* name, std::size_t arity, ErasedFunction function, Invoker invoke) {
  define_direct(module, name, [=](Arguments arguments) {
    Call call(name, arguments, arity);
    return invoke(function, call).to_python();
  });
}

}  // namespace isobit::python
