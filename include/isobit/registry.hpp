#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "isobit/indexing.hpp"
#include "isobit/integrate.hpp"
#include "isobit/random.hpp"

// The library's array functions as data, for interpreters, bindings and tests. Using it links all of them.

namespace isobit::registry {

using NumberOrText = std::variant<double, std::string>;

/// The types that a parameter or a result may have.
#define IB_KINDS(KIND)                     \
  KIND(array, Array)                       \
  KIND(operand, Operand)                   \
  KIND(arrays, std::vector<Array>)         \
  KIND(scalar, Scalar)                     \
  KIND(boolean, bool)                      \
  KIND(small_integer, int)                 \
  KIND(small_integers, std::vector<int>)   \
  KIND(integer, std::int64_t)              \
  KIND(unsigned_integer, std::uint64_t)    \
  KIND(shape, Shape)                       \
  KIND(integer_rows, std::vector<Shape>)   \
  KIND(real, double)                       \
  KIND(reals, std::vector<double>)         \
  KIND(axes, Axes)                         \
  KIND(subscripts, std::vector<Subscript>) \
  KIND(dtype, DType)                       \
  KIND(device, Device)                     \
  KIND(key, Key)                           \
  KIND(text, std::string)                  \
  KIND(number_or_text, NumberOrText)       \
  KIND(integrand, Integrand)

#define IB_KIND(name, type) name,
enum class Kind : std::uint8_t { IB_KINDS(IB_KIND) };
#undef IB_KIND

#define IB_KIND(name, type) , type
/// `std::monostate` is None. A result of several arrays is a vector.
using Argument = std::variant<std::monostate IB_KINDS(IB_KIND)>;
#undef IB_KIND

/// How an enumeration is spelled.
struct Words {
  /// For messages: "a border".
  std::string_view noun = {};
  /// In the enumeration's order: "reflect, mirror".
  std::string_view list = {};

  /// The place of a word, in which "_" may stand for "-". Throws `ValueError`, naming `caller`, for another.
  [[nodiscard]] int position(std::string_view caller, std::string_view word) const;
};

struct Type {
  Kind kind = Kind::array;
  bool is_optional = false;
  /// For an enumeration, which is passed as a `small_integer`.
  Words words = {};
};

/// One parameter of `name: hint = fallback`.
struct Parameter {
  std::string_view name;
  /// How a list is read, if not in the usual way: "index" as integers, "held" straight to the type that must hold it,
  /// "cast" as by `astype`. "rest" gathers the remaining arguments, and "owned" copies another library's array.
  std::string_view hint = {};
  /// Python's text for the default. Empty if there is none.
  std::string_view fallback = {};
  bool is_keyword_only = false;
  /// Its place among the arguments of `Function::call`. Nothing for `out` and the like, which are Python's alone.
  std::optional<std::size_t> slot = std::nullopt;
  Type type = {};
};

inline constexpr std::size_t max_arguments = 11;

struct Function {
  using Erased = void (*)();

  /// As `isobit eval` spells it.
  std::string_view name = {};
  /// Python's, after any module: "linalg.slogdet(a, /) -> SignAndLog(sign, logabsdet)".
  std::string_view signature;
  std::string_view documentation;
  /// The arguments of calls, each after a label: "rows: a, 1; columns: a, 0". See `samples`.
  std::string_view sample_text;
  /// As in `verify_areas`.
  std::string_view area = {};
  /// NumPy's other spellings, between spaces.
  std::string_view other_names = {};
  /// Empty for a function that Python reaches in another way.
  std::string_view python_name = {};
  std::string_view cpp_name = {};
  /// Whether Python's arrays have it as a method.
  bool is_method = false;

  /// Those of the C++ function.
  std::span<const Type> types;
  Kind result;
  /// Whether a `dtype`, as in `in_dtype`, is one more argument.
  bool takes_dtype = false;
  Erased function;
  Argument (*invoke)(Erased, const Argument*);

  /// In the order of the signature. Throws `Error` if that does not fit the C++ function.
  [[nodiscard]] std::vector<Parameter> parameters() const;

  /// `arguments` has `max_arguments` items, each of its parameter's type or unused.
  Argument call(std::span<Argument, max_arguments> arguments) const;
};

/// Those of one source file stand together.
std::span<const Function> functions();

/// A call in the language of `isobit eval`, whose variables are those of `sample_input`.
struct Sample {
  const Function* function = nullptr;
  /// The name of its check in `verify`: the function, "/" and the label.
  std::string name;
  std::string call;

  /// Whether its label names float64.
  [[nodiscard]] bool needs_f64() const;
};

std::vector<Sample> samples();

/// The length at which `verify` runs the samples. It is prime, so that no launch shape divides it.
inline constexpr std::int64_t sample_length = 1021;

/// The fixed array that samples know by this name, on the CPU, with up to `sample_length` along its long axis.
std::optional<Array> sample_input(std::string_view name, std::int64_t length = sample_length);

/// The result, or each part of it.
std::vector<Array> run_sample(const Sample& sample, const Device& device, std::int64_t length = sample_length);

}  // namespace isobit::registry
