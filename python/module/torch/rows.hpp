#pragma once

#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <utility>

#include "isobit/creation.hpp"
#include "isobit/math.hpp"
#include "isobit/random.hpp"
#include "isobit/views.hpp"
#include "tensors.hpp"

// How PyTorch's operators are declared. A row names operators, and the arguments of their schemas that it understands:
//
//   rows.add("mm", "self mat2", [](In a, In b) { return matmul(a, b); });
//
// It serves every overload that has no other arguments, in place and with `out` too. An argument that an overload lacks
// is None, and those beyond the lambda's parameters are ignored. A row that no operator is named for is called from
// Python. Rows run without the GIL, and need not word their errors as PyTorch does: once one throws, PyTorch's own
// kernel is asked for its error.

namespace isobit::python::torch {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

struct Argument {
  /// A tensor's memory, and its values. In a pointwise row, operands that were numbers have values too.
  std::optional<MemoryView> view = std::nullopt;
  std::optional<Array> values = std::nullopt;
  std::optional<Scalar> number = std::nullopt;
  std::optional<Shape> list = std::nullopt;
  std::optional<DType> dtype = std::nullopt;
  std::string_view text = {};
  nb::handle object = {};

  operator const Array&() const { return array(); }
  operator Operand() const { return values ? Operand(*values) : Operand(scalar()); }
  const Array* operator->() const { return &array(); }
  [[nodiscard]] bool is_none() const { return !values && !number && !list; }

  [[nodiscard]] const Array& array() const;
  [[nodiscard]] Scalar scalar() const;
  [[nodiscard]] double real(double otherwise = 0) const;
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] bool flag() const { return number && number->bits() != 0; }
  /// A list of integers, or one.
  [[nodiscard]] Shape integers() const;
  /// The values or the number, with the type and device of `model`.
  [[nodiscard]] Array like(const Array& model) const;
};
using In = const Argument&;

/// A number as a 0-d array. Integers wrap, and floats overflow.
Array constant(Scalar number, DType dtype, const Device& device);

struct Result {
  Result(Array array) : values(std::move(array)) {}
  Result(std::optional<Array> array) : values(std::move(array)) {}
  Result(Array array, Strides layout) : values(std::move(array)), strides(std::move(layout)) {}

  /// Nothing gives None.
  std::optional<Array> values;
  /// Contiguous by default.
  std::optional<Strides> strides;
};
using Results = std::vector<Result>;

/// Channels last if a model is so.
Result as_picture(const Array& array, In model, const Argument* second_model = nullptr);
/// In the order of a model of its rank.
Result laid_out_like(const Array& array, In model);

/// What a row may ask of the call, as its first parameter.
class Context {
 public:
  [[nodiscard]] const Device& device() const { return device_; }
  /// Those of the first destination, which must exist for its shape.
  [[nodiscard]] std::optional<DType> out_type() const {
    return out_ != nullptr ? std::optional(out_->dtype) : std::nullopt;
  }
  [[nodiscard]] const Shape& out_shape() const { return out_->shape; }
  /// The next key of a generator, or of the default one for None.
  [[nodiscard]] Key draw_key(In generator) const;
  /// Overwrites an argument once the results are stored.
  void update(In argument, const Array& values) { updates_.emplace_back(&argument, values); }
  /// Throws unless all are true. On CUDA it fails later, as PyTorch's own checks do, so that the host need not wait.
  void require(const Array& conditions, const char* message);

 protected:
  explicit Context(Device device) : device_(std::move(device)) {}

  Device device_;
  nb::handle tensor_;
  const MemoryView* out_ = nullptr;
  std::vector<std::pair<const Argument*, Array>> updates_;
  std::vector<Array> requirements_;
};

DType default_float_type();
/// The type in which values of a float type are computed.
constexpr DType working_type(DType dtype) { return is_float(dtype) && item_size(dtype) < 4 ? DType::f32 : dtype; }
inline Array widened(const Array& array) { return astype(array, working_type(array.dtype())); }

/// `log(exp(a) + exp(b))`.
inline Array log_of_sum(const Operand& a, const Operand& b) {
  return where(isinf(a) & (a == b), a, maximum(a, b) + log1p(exp(-abs(a - b))));
}

/// `log(abs(gamma(x)))`, of float64.
Array log_gamma(const Array& x);

/// Throws `ValueError` unless it holds.
void check(bool holds, const char* message);

/// How a pointwise row's operands promote. All but the last two work in `working_type`, and give the common type.
enum class Promotion : std::uint8_t {
  any,
  /// Booleans are an error.
  numbers,
  /// Integers are an error.
  floats,
  /// Integers become the default float type.
  to_float,
  /// The same, unless a rounding mode follows the operands.
  quotient,
  /// The operands are rounded to their common type, and the row's type stands.
  compared,
  none,
};

struct Row {
  std::string names;
  std::string_view parameters;
  std::function<Results(Context&, std::span<const Argument>)> function;
  /// How many of the first parameters are a pointwise row's operands.
  std::size_t operands = 0;
  Promotion promotion = Promotion::none;
};

/// Gives the operands their values, and returns the type of the result if the promotion settles it.
std::optional<DType> promote(const Row& row, std::span<Argument> arguments, const Device& device);

class Rows {
 public:
  template <class Lambda>
  void add(std::string names, std::string_view parameters, const Lambda& lambda) {
    all.push_back({std::move(names), parameters, erased(lambda, &Lambda::operator())});
  }

  template <class Lambda>
  void pointwise(std::string names, std::string_view parameters, std::size_t operands, Promotion promotion,
                 const Lambda& lambda) {
    all.push_back({std::move(names), parameters, erased(lambda, &Lambda::operator()), operands, promotion});
  }

  std::vector<Row> all;

 private:
  static Results as_results(Results results) { return results; }
  static Results as_results(Result result) {
    Results results;
    results.push_back(std::move(result));
    return results;
  }

  template <class Lambda, class Returned, class First, class... Rest>
  static auto erased(const Lambda& lambda, Returned (Lambda::* /*signature*/)(First, Rest...) const) {
    return [lambda](Context& context, std::span<const Argument> given) {
      return [&]<std::size_t... K>(std::index_sequence<K...>) {
        if constexpr (std::is_same_v<First, Context&>) {
          return as_results(lambda(context, given[K]...));
        } else {
          return as_results(lambda(given[0], given[K + 1]...));
        }
      }(std::index_sequence_for<Rest...>());
    };
  }
};

void add_pointwise_rows(Rows& rows);
void add_activation_rows(Rows& rows);
void add_special_rows(Rows& rows);
void add_reduction_rows(Rows& rows);
void add_loss_rows(Rows& rows);
void add_product_rows(Rows& rows);
void add_norm_rows(Rows& rows);
void add_picture_rows(Rows& rows);
void add_filling_rows(Rows& rows);

}  // namespace isobit::python::torch
