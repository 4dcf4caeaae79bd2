#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <tuple>
#include <type_traits>

#include "exchange.hpp"
#include "gil.hpp"
#include "isobit/io.hpp"
#include "isobit/registry.hpp"

// The module's functions take positional arguments alone. Names, defaults and docstrings are in the package's Python
// files, which keeps this side quick to compile.

namespace isobit {
struct Column;
struct CsvOptions;
}  // namespace isobit

namespace isobit::python {

template <class T>
using As = std::type_identity<T>;

using Arguments = std::span<PyObject* const>;

/// Converts the arguments of one call, and holds what they borrow until it ends.
class Call {
 public:
  Call(const char* name, Arguments arguments, std::size_t count);
  Call(const char* name, const nb::args& arguments, std::size_t count);
  ~Call();
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  template <class T>
  T next() {
    return read(next_argument(), As<T>());
  }

  /// Passes over the next argument if it is None.
  bool skip_none();

  /// Needs no GIL.
  void settle(Value& result) const { loans_.settle(result); }

  /// Whether it has read small arrays of our own on the CPU, or that device, and no others.
  [[nodiscard]] bool is_small() const { return has_small_ && !has_others_; }

  /// Call it once all arguments are read.
  void check_numbers() const;

 private:
  nb::handle next_argument();
  [[noreturn]] void reject(nb::handle object, const char* wanted) const;
  /// The items of a tuple, list, range or array; else the object alone.
  nb::tuple items_of(nb::handle object) const;
  std::span<std::byte> memory_of(nb::handle object, bool writable);

  Array read(nb::handle object, As<Array>);
  Operand read(nb::handle object, As<Operand>);
  Scalar read(nb::handle object, As<Scalar>);
  Axes read(nb::handle object, As<Axes>);
  Index read(nb::handle object, As<Index>);
  std::vector<Subscript> read(nb::handle object, As<std::vector<Subscript>>);
  /// One row may stand alone.
  std::vector<Shape> read(nb::handle object, As<std::vector<Shape>>);
  Key read(nb::handle object, As<Key>);
  registry::NumberOrText read(nb::handle object, As<registry::NumberOrText>);
  Integrand read(nb::handle object, As<Integrand>);
  DType read(nb::handle object, As<DType>);
  /// None means the preferred one.
  Device read(nb::handle object, As<Device>);
  bool read(nb::handle object, As<bool>);
  int read(nb::handle object, As<int>);
  std::int64_t read(nb::handle object, As<std::int64_t>);
  std::uint64_t read(nb::handle object, As<std::uint64_t>);
  double read(nb::handle object, As<double>);
  std::string_view read(nb::handle object, As<std::string_view>);
  std::string read(nb::handle object, As<std::string>);
  std::filesystem::path read(nb::handle object, As<std::filesystem::path>);
  std::span<const std::byte> read(nb::handle object, As<std::span<const std::byte>>);
  std::span<std::byte> read(nb::handle object, As<std::span<std::byte>>);
  /// Also lets Ctrl-C through. None reports nothing.
  Progress read(nb::handle object, As<Progress>);
  Handle read(nb::handle object, As<Handle>);
  CsvOptions read(nb::handle object, As<CsvOptions>);
  Column read(nb::handle object, As<Column>);
  /// For callbacks, which must take the GIL.
  static nb::handle read(nb::handle object, As<nb::handle>) { return object; }

  template <class T>
  std::optional<T> read(nb::handle object, As<std::optional<T>>) {
    return object.is_none() ? std::optional<T>() : std::optional<T>(read(object, As<T>()));
  }

  template <class T>
  std::vector<T> read(nb::handle object, As<std::vector<T>>) {
    std::vector<T> values;
    const nb::tuple items = items_of(object);
    values.reserve(items.size());
    for (const nb::handle item : items) values.push_back(read(item, As<T>()));
    return values;
  }

  const char* name_;
  Arguments arguments_;
  std::size_t next_ = 0;
  Loans loans_;
  std::vector<nb::object> kept_;
  bool has_huge_integer_ = false;
  bool has_floats_ = false;
  bool has_small_ = false;
  bool has_others_ = false;
};

/// Raises the exception that is being handled in Python.
void translate_exception();

/// The body of a function that Python calls directly.
template <class Body>
PyObject* guarded(const Body& body) {
  try {
    return body().release().ptr();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::exception&) {
    translate_exception();
  }
  return nullptr;
}

/// Adds a function that Python calls directly, which saves a small call the time of nanobind's dispatch.
void define_direct(nb::module_& module, const char* name, std::function<nb::object(Arguments)> function);

using ErasedFunction = void (*)();
using Invoker = Value (*)(ErasedFunction, Call&);

void define_erased(nb::module_& module, const char* name, std::size_t arity, ErasedFunction function, Invoker invoke);

/// Adds a function that runs without the GIL. It is compiled once for each signature, not for each function.
template <class Result, class... Parameters>
void define(nb::module_& module, const char* name, Result (*function)(Parameters...)) {
  const Invoker invoke = [](ErasedFunction erased, Call& call) {
    // Braces fix the order of evaluation.
    const std::tuple<std::decay_t<Parameters>...> arguments{call.next<std::decay_t<Parameters>>()...};
    call.check_numbers();
    const Unlocked scope;
    Value result = std::apply(reinterpret_cast<Result (*)(Parameters...)>(erased), arguments);
    call.settle(result);
    return result;
  };
  define_erased(module, name, sizeof...(Parameters), reinterpret_cast<ErasedFunction>(function), invoke);
}

template <class Lambda>
void define(nb::module_& module, const char* name, const Lambda& lambda) {
  define(module, name, +lambda);
}

void add_array_type(nb::module_& module);
void add_assignment(nb::module_& module);
void add_torch(nb::module_& module);
void add_exchange(nb::module_& module);
void add_array_functions(nb::module_& module);
void add_csv_functions(nb::module_& module);
void add_distributed_functions(nb::module_& module);
void add_gpu_tool_functions(nb::module_& module);
void add_image_functions(nb::module_& module);
void add_kernel_functions(nb::module_& module);
void add_registry_functions(nb::module_& module);
void add_opengl_functions(nb::module_& module);
void add_path_functions(nb::module_& module);
void add_profile_functions(nb::module_& module);
void add_video_functions(nb::module_& module);
void add_sensor_functions(nb::module_& module);
void add_table_functions(nb::module_& module);
void add_system_functions(nb::module_& module);

}  // namespace isobit::python
