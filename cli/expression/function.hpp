#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "expression/value.hpp"
#include "isobit/reductions.hpp"

namespace isobit::cli {

class Arguments;

/// What the user should hear of beside the result, a line each.
using Notes = std::vector<std::string>;

/// A function of the expression language.
class Function {
 public:
  using Body = std::function<Value(const Arguments&)>;

  /// `signature` is spelled as in Python: "sum(a, axis=None, *, keepdims=False)". A default is a constant's name or a
  /// number. After a "*", parameters are passed by keyword only. A `*name` gathers the remaining positional
  /// arguments, so that `a.reshape(2, 3)` means `a.reshape((2, 3))`.
  Function(std::string signature, Body body);

  /// The same for a body that returns an array.
  Function(std::string signature, const std::function<Array(const Arguments&)>& body);

  [[nodiscard]] const std::string& name() const { return name_; }

  /// `keywords` names the last of `operands`.
  [[nodiscard]] Value call(std::vector<Value> operands, std::span<const std::string_view> keywords,
                           const Device& device, Notes* notes = nullptr) const;

  /// What `call` would hand to the body.
  [[nodiscard]] Arguments bind(std::vector<Value> operands, std::span<const std::string_view> keywords,
                               const Device& device, Notes* notes) const;

  /// Throws `ValueError` if there is no such parameter.
  [[nodiscard]] std::size_t parameter_index(std::string_view parameter) const;

 private:
  struct Parameter {
    std::string name;
    std::optional<Value> fallback;
  };

  std::string signature_;
  std::string name_;
  std::vector<Parameter> parameters_;
  std::size_t positional_count_ = 0;
  bool gathers_rest_ = false;
  Body body_;
};

/// A call's arguments, by parameter name. Each accessor throws a `ValueError` that names function and parameter.
class Arguments {
 public:
  Arguments(const Function& function, std::vector<Value> values, Device device, Notes* notes);

  /// Where new arrays go.
  [[nodiscard]] const Device& device() const { return device_; }

  /// Adds a note, under the function's name.
  void note(std::string_view text) const;

  /// In the order of the signature.
  [[nodiscard]] const std::vector<Value>& values() const { return values_; }
  [[nodiscard]] const Value& value(std::string_view name) const;
  [[nodiscard]] bool is_none(std::string_view name) const;

  [[nodiscard]] Array array(std::string_view name, std::optional<DType> dtype = std::nullopt) const;
  [[nodiscard]] Number number(std::string_view name) const;
  [[nodiscard]] std::int64_t integer(std::string_view name) const;
  [[nodiscard]] bool boolean(std::string_view name) const;
  [[nodiscard]] Shape shape(std::string_view name) const;
  [[nodiscard]] int axis(std::string_view name) const;
  [[nodiscard]] std::vector<int> axis_list(std::string_view name) const;
  /// None is every axis.
  [[nodiscard]] Axes axes(std::string_view name) const;
  [[nodiscard]] DType dtype(std::string_view name) const;
  [[nodiscard]] std::optional<DType> optional_dtype(std::string_view name) const;

 private:
  [[nodiscard]] std::string subject(std::string_view name) const;

  const Function& function_;
  std::vector<Value> values_;
  Device device_;
  Notes* notes_;
};

}  // namespace isobit::cli
