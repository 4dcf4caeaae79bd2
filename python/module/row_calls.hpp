#pragma once

#include "call.hpp"

namespace isobit::python {

/// A function of the registry, as Python calls it.
class RowCall {
 public:
  explicit RowCall(const registry::Function& function);

  /// The one of that name. It lives as long as the process.
  static const RowCall& named(std::string_view name);

  [[nodiscard]] const char* name() const { return name_.c_str(); }

  /// A `dtype` that the C++ function does not take comes last, and may be left out.
  nb::object operator()(Arguments given) const;

 private:
  template <std::size_t Room>
  [[nodiscard]] nb::object call(Arguments given, ArrayObject* base) const;

  const registry::Function& function_;
  std::string name_;
  /// Whether small arrays mean little work, whatever the other arguments are.
  bool is_bounded_;
  /// Whether a result may be a view of the first argument.
  bool gives_views_;
  /// Whether a result with no axes is an array, and not a number: always, or if the first argument is.
  bool gives_variable_;
  bool keeps_variable_;
};

}  // namespace isobit::python
