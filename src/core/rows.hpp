#pragma once

#include <array>
#include <utility>

#include "isobit/linalg.hpp"
#include "isobit/registry.hpp"

// How a source file declares its functions to `isobit eval`, Python, `verify` and the reference:
//
//   IB_FUNCTIONS(softmax, "statistics") {
//     rows.add(softmax, "softmax(x, axis=None)", "`exp(x) / sum(exp(x))`, with no overflow.", "float32: a, 1");
//   }
//
// The build finds the macro at the start of a line. Nothing runs until a program asks for `registry::functions()`.
#define IB_FUNCTIONS(table, its_area)                           \
  [[gnu::cold]] void add_rows_of_##table(registry::Rows& rows); \
  void add_functions_##table(registry::Rows& rows) {            \
    rows.area = its_area;                                       \
    add_rows_of_##table(rows);                                  \
  }                                                             \
  void add_rows_of_##table(registry::Rows& rows)

namespace isobit {
constexpr registry::Words words_of(Accumulate /*tag*/) { return {"a rule", "sm90, sm80, fma"}; }
}  // namespace isobit

namespace isobit::registry {

template <class T>
using As = std::type_identity<T>;

#define IB_KIND(name, type) \
  constexpr Type type_of(As<type> /*tag*/) { return {Kind::name}; }
IB_KINDS(IB_KIND)
#undef IB_KIND

/// An enumeration that is a parameter has a constexpr `words_of`, in the namespace `isobit`.
template <class Choice>
concept Enumeration = std::is_enum_v<Choice> && !std::is_same_v<Choice, DType>;

template <Enumeration Choice>
constexpr Type type_of(As<Choice> /*tag*/) {
  return {Kind::small_integer, false, words_of(Choice{})};
}

template <class T>
constexpr Type type_of(As<std::optional<T>> /*tag*/) {
  return {type_of(As<T>()).kind, true, type_of(As<T>()).words};
}

template <class T>
const T& unpack(const Argument& argument, As<T> /*tag*/) {
  return std::get<T>(argument);
}

template <Enumeration Choice>
Choice unpack(const Argument& argument, As<Choice> /*tag*/) {
  return static_cast<Choice>(std::get<int>(argument));
}

template <class T>
std::optional<T> unpack(const Argument& argument, As<std::optional<T>> /*tag*/) {
  if (std::holds_alternative<std::monostate>(argument)) return std::nullopt;
  return unpack(argument, As<T>());
}

/// A struct of two or three arrays becomes a vector.
template <class Result>
auto unstructured(Result&& result) {
  using Plain = std::decay_t<Result>;
  if constexpr (!std::is_aggregate_v<Plain>) {
    return std::forward<Result>(result);
  } else if constexpr (sizeof(Plain) == 2 * sizeof(Array)) {
    const auto& [first, second] = result;
    return std::vector<Array>{first, second};
  } else {
    const auto& [first, second, third] = result;
    return std::vector<Array>{first, second, third};
  }
}

/// Compiled once for each signature, not for each function.
template <class Result, class... Parameters>
struct Signature {
  using Packed = decltype(unstructured(std::declval<Result>()));

  static constexpr std::array<Type, sizeof...(Parameters)> types{type_of(As<std::decay_t<Parameters>>())...};

  static Argument invoke(Function::Erased erased, const Argument* arguments) {
    return [&]<std::size_t... K>(std::index_sequence<K...>) {
      const auto function = reinterpret_cast<Result (*)(Parameters...)>(erased);
      return Argument(std::in_place_type<Packed>,
                      unstructured(function(unpack(arguments[K], As<std::decay_t<Parameters>>())...)));
    }(std::index_sequence_for<Parameters...>());
  }
};

/// What may be said of a function beyond its row.
struct Row {
  Function& function;

  Row also(const char* other_names) const { return set(function.other_names, other_names); }
  Row in_python(const char* name) const { return set(function.python_name, name); }
  Row in_cpp(const char* name) const { return set(function.cpp_name, name); }
  Row method() const { return set(function.is_method, true); }

 private:
  Row set(auto& field, auto value) const {
    field = value;
    return *this;
  }
};

class Rows {
 public:
  /// The signature names the function's parameters in their order. It may have more: `out`, `correction`, `stable` and
  /// `copy`, which are Python's, and a `dtype` for `in_dtype`.
  template <class Result, class... Parameters>
  Row add(Result (*function)(Parameters...), const char* signature, const char* documentation, const char* samples) {
    using Typed = Signature<Result, Parameters...>;
    static_assert(sizeof...(Parameters) < max_arguments);
    return add({.signature = signature,
                .documentation = documentation,
                .sample_text = samples,
                .types = Typed::types,
                .result = type_of(As<typename Typed::Packed>()).kind,
                .function = reinterpret_cast<Function::Erased>(function),
                .invoke = Typed::invoke});
  }

  /// For a function that is overloaded, or takes a struct of options.
  template <class Lambda>
    requires std::is_class_v<Lambda>
  Row add(Lambda lambda, const char* signature, const char* documentation, const char* samples) {
    return add(+lambda, signature, documentation, samples);
  }

  /// One that has been added.
  Row named(std::string_view name);

  std::string_view area;
  std::vector<Function> functions;

 private:
  Row add(Function function);
};

/// For a parameter that is a count or an array: the count, unless it is an array with axes.
std::optional<std::int64_t> count_in(std::string_view caller, const Operand& operand);

}  // namespace isobit::registry
