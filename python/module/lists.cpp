#include "lists.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "isobit/creation.hpp"
#include "isobit/error.hpp"

namespace isobit::python {
namespace {

bool is_nest(PyObject* object) { return PyList_CheckExact(object) != 0 || PyTuple_CheckExact(object) != 0; }

/// Reads numbers as `T`, a double or a 64-bit integer. It calls no Python code, so the lists hold still.
template <class T>
struct NestReader {
  std::vector<T> values;
  bool has_numbers = false;

  bool read(PyObject* object, std::span<const std::int64_t> shape) {
    if (shape.empty()) return read_number(object);
    if (!is_nest(object) || Py_SIZE(object) != shape[0]) return false;
    const Arguments items(PySequence_Fast_ITEMS(object), shape[0]);
    if (shape.size() == 1) return std::ranges::all_of(items, [&](PyObject* item) { return read_number(item); });
    return std::ranges::all_of(items, [&](PyObject* item) { return read(item, shape.subspan(1)); });
  }

  bool read_number(PyObject* object) {
    if (std::is_floating_point_v<T> && PyFloat_CheckExact(object) != 0) {
      values.push_back(static_cast<T>(PyFloat_AS_DOUBLE(object)));
      return has_numbers = true;
    }
    if (PyLong_CheckExact(object) == 0 && PyBool_Check(object) == 0) return false;
    int overflow = 0;
    const std::int64_t number = PyLong_AsLongLongAndOverflow(object, &overflow);
    constexpr std::int64_t exact = std::int64_t{1} << 53;
    has_numbers |= PyBool_Check(object) == 0;
    values.push_back(static_cast<T>(number));
    return overflow == 0 && (std::is_integral_v<T> || (number >= -exact && number <= exact));
  }
};

template <class T>
bool holds_all(DType dtype, const std::vector<T>& values) {
  T low = 0;
  T high = 0;
  for (const T value : values) {
    if (!std::isfinite(value) && !is_float(dtype)) return false;
    if (!std::isfinite(value)) continue;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  try {
    for (const T end : {low, high}) full({}, end, dtype, Device::cpu());
  } catch (const ValueError&) {
    return false;
  }
  return true;
}

template <class T>
std::optional<Array> read_nest(PyObject* nest, const Shape& shape, std::size_t count, std::optional<DType> wanted) {
  const Device& cpu = open_device(host_memory);
  NestReader<T> reader;
  reader.values.reserve(count);
  if (!reader.read(nest, shape)) return std::nullopt;
  const DType dtype = wanted.value_or(reader.has_numbers ? dtype_of<T> : DType::boolean);
  if (dtype != dtype_of<T> && !holds_all(dtype, reader.values)) return std::nullopt;
  return eval(astype(from_host(reader.values, shape, cpu), dtype));
}

template <class T>
PyObject* number_at(const std::byte* place) {
  T value;
  std::memcpy(&value, place, sizeof value);
  if constexpr (std::is_same_v<T, bool>) return PyBool_FromLong(value);
  if constexpr (std::is_floating_point_v<T>) return PyFloat_FromDouble(static_cast<double>(value));
  if constexpr (std::is_signed_v<T>) return PyLong_FromLongLong(static_cast<std::int64_t>(value));
  return PyLong_FromUnsignedLongLong(static_cast<std::uint64_t>(value));
}

template <class T>
PyObject* nest_at(const std::byte*& place, std::span<const std::int64_t> shape) {
  const auto next = [&] { return number_at<T>(std::exchange(place, place + sizeof(T))); };
  if (shape.empty()) return next();
  nb::object list = nb::steal(PyList_New(shape[0]));
  for (Py_ssize_t at = 0; list && at < shape[0]; ++at) {
    PyObject* item = shape.size() == 1 ? next() : nest_at<T>(place, shape.subspan(1));
    if (item == nullptr) return nullptr;
    PyList_SET_ITEM(list.ptr(), at, item);
  }
  return list.release().ptr();
}

/// `Types` are those that Python's numbers are made from as they are.
template <class... Types>
nb::object nest_from(const Array& array, std::span<const std::int64_t> shape) {
  const DType dtype = array.dtype();
  if (((dtype != dtype_of<Types>) && ...)) {
    return nest_from<Types...>(unlocked([&] { return astype(array, is_float(dtype) ? DType::f32 : DType::i64); }),
                               shape);
  }
  const std::size_t size = array.size() * item_size(dtype);
  const auto bytes = std::make_unique_for_overwrite<std::byte[]>(size);
  unlocked_unless(is_small_on_cpu(array), [&] { array.to_bytes({bytes.get(), size}, dtype); });
  const std::byte* place = bytes.get();
  PyObject* nest = nullptr;
  ((nest = dtype == dtype_of<Types> ? nest_at<Types>(place, shape) : nest), ...);
  if (nest == nullptr) throw nb::python_error();
  return nb::steal(nest);
}

constexpr auto nest_of = nest_from<bool, std::uint8_t, std::int32_t, std::int64_t, std::uint64_t, float, double>;

}  // namespace

nb::object from_lists(Arguments arguments) {
  Call call("asarray", arguments, 3);
  PyObject* nest = call.next<nb::handle>().ptr();
  const auto dtype = call.next<std::optional<DType>>();
  Shape shape;
  std::size_t count = 1;
  PyObject* first = nest;
  for (; is_nest(first); first = PySequence_Fast_GET_ITEM(first, 0)) {
    const auto length = static_cast<std::size_t>(shape.emplace_back(Py_SIZE(first)));
    if (length == 0 || shape.size() > max_axes || length > (std::size_t{1} << 40) / count) return nb::none();
    count *= length;
  }
  std::optional<Array> array;
  if (PyLong_Check(first) != 0) array = read_nest<std::int64_t>(nest, shape, count, dtype);
  if (!array) array = read_nest<double>(nest, shape, count, dtype);
  if (!array) return nb::none();
  const auto device = call.next<Device>();
  return wrap(device == array->device() ? std::move(*array) : unlocked([&] { return array->to(device); }));
}

nb::object to_lists(const Array& array) { return nest_of(array, array.shape()); }
nb::object only_number(const Array& array) { return nest_of(array, {}); }

}  // namespace isobit::python
