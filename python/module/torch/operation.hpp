#pragma once

#include "rows.hpp"

namespace isobit::python::torch {

/// Null is an argument that the overload lacks. The object must outlive the result. Needs the GIL.
void read_argument(PyObject* object, Argument& argument);

/// One call of a row. It is made, run and ended with the GIL.
class Operation final : public Context {
 public:
  /// An argument that the overload lacks is null. If it `is_in_place`, no destination may change its shape. Its lists
  /// take their memory from `lists`.
  Operation(const Row& row, std::span<PyObject* const> arguments, std::span<PyObject* const> destinations,
            bool is_in_place, std::pmr::memory_resource& lists);
  ~Operation();
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;

  /// A tensor, a tuple of them, or None.
  nb::object run();

 private:
  /// Where a result went: to a destination, to a new tensor, or nowhere.
  using Stored = std::variant<std::monostate, nb::handle, std::size_t>;

  Operation(const Row& row, std::pmr::vector<Argument> arguments, std::pmr::vector<Argument> destinations,
            bool is_in_place);

  Results compute(const GuestScope& scope);
  void prepare(Argument& destination, Array& values) const;
  [[nodiscard]] std::size_t store(const GuestScope& scope, const Array& values, Strides strides);

  const Row& row_;
  std::pmr::vector<Argument> arguments_;
  std::pmr::vector<Argument> destinations_;
  bool is_in_place_;
  /// That of the tensors, which `device_` may stand in for.
  Device home_;
  Allocations allocations_;
};

}  // namespace isobit::python::torch
