#pragma once

#include <nanobind/nanobind.h>

#include <any>
#include <array>
#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "isobit/assignment.hpp"

namespace isobit::python {

namespace nb = nanobind;

inline constexpr std::int64_t most_small_elements = 1024;

using TypeObjects = std::array<nb::handle, dtype_table.size()>;
std::optional<DType> type_among(const TypeObjects& types, nb::handle object);

/// What the package's Python files supply. The objects live as long as the process.
struct Hooks {
  /// The package's types, in the order of `dtype_table`.
  TypeObjects dtypes;
  /// (object, the call's arguments) -> array, for lists and all else that DLPack does not cover.
  nb::handle convert_array;
  /// (object, what is indexed) -> an integer or an array.
  nb::handle convert_index;
  /// (list, the array that is to take it) -> an array.
  nb::handle convert_values;
  /// (object) -> NumPy's name for the type.
  nb::handle name_dtype;
  nb::handle device_error;
  /// Tells an operator to let the other operand try.
  nb::handle not_an_array;
  /// (message) -> the message under the name that the user has called.
  nb::handle named;
};
Hooks& hooks();

/// Adds the hooks' setter and the translation of errors.
void add_objects(nb::module_& module);

void raise_as(nb::handle type, const std::exception& error);
/// Raises an error about an argument, in place of any that is pending.
[[noreturn]] void raise_named(PyObject* type, std::string_view message);

struct Family;

/// What one of Python's arrays holds: a value, which a write replaces. Its methods need the GIL.
///
/// An array and its views form a `Family`, which holds the whole value. Each view knows its region of that, and keeps
/// a value of its own only until the next write.
class ArrayObject {
 public:
  /// An array as it was when a call began to take views of it.
  struct Origin {
    std::shared_ptr<Family> family;
    Region region;
    std::uint64_t writes;
    bool is_read_only;
  };

  explicit ArrayObject(Array array) : array_(std::move(array)) {}
  ArrayObject(const ArrayObject&) = delete;
  ArrayObject& operator=(const ArrayObject&) = delete;
  ~ArrayObject();

  /// Null for anything but one of our arrays.
  static ArrayObject* in(nb::handle object);

  /// Another thread's write ends the reference, so copy it before giving up the GIL.
  const Array& array() { return array_ ? *array_ : from_family(); }

  Origin origin();
  /// Whether both are, or are views of, one array.
  [[nodiscard]] bool is_related_to(const ArrayObject& other) const {
    return this == &other || (family_ && family_ == other.family_);
  }
  /// As NumPy would have it, if every array that is no view were in row-major order.
  [[nodiscard]] bool is_contiguous() const;
  void become_view(const Origin& origin, const Region& region);

  /// `then` follows the write, without the GIL if that needed none.
  void write(const std::vector<Subscript>& subscripts, const Operand& values, const std::function<void()>& then = {});
  void make_read_only() { is_read_only_ = true; }

  /// Whether it stands for one of NumPy's scalars, as an element or a sum does. `+=` rebinds those.
  bool is_number() { return !is_variable_ && array().ndim() == 0; }
  void make_variable() { is_variable_ = true; }

  /// The memory for another library, which may write to it. Nothing if other arrays would see such a write.
  std::optional<Array> share();

  /// Whether another library still holds what `share` gave. Calls must then treat the array as they do that library's.
  bool is_shared() { return is_shared_ && check_still_shared(); }

 private:
  bool check_still_shared();
  Family& family();
  const Array& from_family();
  void keep(Array view);
  void leave_family();

  std::optional<Array> array_;
  std::shared_ptr<Family> family_;
  std::optional<Region> region_;
  /// Among the family's views that keep a value.
  std::size_t place_ = 0;
  bool is_shared_ = false;
  bool is_read_only_ = false;
  bool is_variable_ = false;
};

/// Whether work on it is too brief to be worth giving up the GIL. A GPU's queue has locks whose holders may need that.
inline bool is_small_on_cpu(const Array& array) {
  return array.size() <= most_small_elements && array.device().kind() == DeviceKind::cpu;
}

nb::object tuple_of(std::span<const std::int64_t> numbers);

nb::object wrap(Array array);
/// Null for anything but one of our arrays.
const Array* unwrap(nb::handle object);

/// Throws `nb::python_error` if the function raises.
nb::object call_python(nb::handle function, nb::handle arguments, nb::handle keywords = {});

/// A C++ object that Python holds in a capsule, and only hands back.
struct Handle {
  static constexpr const char* capsule_name = "isobit.handle";

  template <class T>
  [[nodiscard]] const T& as() const {
    return std::any_cast<const T&>(object);
  }

  std::any object;
};

/// A result on its way to Python. It can be made without the GIL. Lists become tuples.
class Value {
 public:
  Value() = default;
  Value(Array array) : content_(std::move(array)) {}
  Value(Handle handle) : content_(std::move(handle)) {}
  Value(bool truth) : content_(truth) {}
  Value(double number) : content_(number) {}
  Value(std::signed_integral auto number) : content_(std::int64_t{number}) {}
  Value(std::unsigned_integral auto number) : content_(std::uint64_t{number}) {}
  Value(std::string text) : content_(std::move(text)) {}
  Value(std::string_view text) : content_(std::string(text)) {}
  Value(const char*) = delete;
  Value(std::vector<Value> items) : content_(std::move(items)) {}
  template <class T>
  Value(const std::optional<T>& item) : Value(item ? Value(*item) : Value()) {}
  template <class T>
  Value(const std::vector<T>& items) : content_(std::vector<Value>(items.begin(), items.end())) {}

  Value(const Value& other);
  Value(Value&& other) noexcept;
  ~Value();

  void detach_arrays();
  [[nodiscard]] nb::object to_python() const;

 private:
  std::variant<std::monostate, Array, Handle, bool, double, std::int64_t, std::uint64_t, std::string,
               std::vector<Value>>
      content_;
};

Value tuple(std::initializer_list<Value> items);

/// A tuple of `describe(item)` for each item.
template <class Items, class Describe>
Value each(const Items& items, const Describe& describe) {
  std::vector<Value> values;
  values.reserve(items.size());
  for (const auto& item : items) values.emplace_back(describe(item));
  return values;
}

}  // namespace isobit::python
