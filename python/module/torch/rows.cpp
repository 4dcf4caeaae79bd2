#include "rows.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "../gil.hpp"

namespace isobit::python::torch {
namespace {

int kind_rank(DType dtype) { return is_float(dtype) ? 2 : dtype == DType::boolean ? 0 : 1; }

/// Unlike NumPy's, an integer does not widen a float.
DType promoted(std::optional<DType> a, DType b) {
  if (!a || *a == b) return b;
  if (is_float(*a) != is_float(b)) return is_float(b) ? b : *a;
  const DType both = promote_types(*a, b);
  check(is_float(both) == is_float(b), "no integer type holds both uint64 and a signed type");
  return both;
}

/// Tensors with axes outrank those without, and those numbers. A lower rank counts only if it is of a higher kind.
DType common_type(std::span<const Argument> operands) {
  std::array<std::optional<DType>, 3> ranks;
  for (In operand : operands) {
    if (operand.view) {
      std::optional<DType>& rank = ranks.at(operand.view->shape.empty() ? 1 : 0);
      rank = promoted(rank, operand.view->dtype);
    } else if (operand.number && (!ranks[2] || kind_rank(operand.number->dtype()) > kind_rank(*ranks[2]))) {
      ranks[2] = operand.number->dtype();
    }
  }
  std::optional<DType> common;
  for (const std::optional<DType>& rank : ranks) {
    if (!rank || (common && kind_rank(*rank) <= kind_rank(*common))) continue;
    common = &rank == &ranks[2] && is_float(*rank) ? default_float_type() : *rank;
  }
  return common.value();
}

}  // namespace

void check(bool holds, const char* message) {
  if (!holds) throw ValueError(message);
}

const Array& Argument::array() const {
  if (!values) throw ValueError("a tensor is needed");
  return *values;
}

Scalar Argument::scalar() const {
  if (!number) throw ValueError("a number is needed");
  return *number;
}

double Argument::real(double otherwise) const {
  if (!number) return otherwise;
  if (number->dtype() == DType::f64) return std::bit_cast<double>(number->bits());
  return number->dtype() == DType::u64 ? static_cast<double>(number->bits()) : static_cast<double>(integer());
}

std::int64_t Argument::integer() const {
  check(scalar().dtype() != DType::f64, "an integer is needed, not a float");
  return static_cast<std::int64_t>(scalar().bits());
}

Shape Argument::integers() const { return list ? *list : Shape{integer()}; }

Array Argument::like(const Array& model) const {
  return values ? astype(*values, model.dtype()) : constant(scalar(), model.dtype(), model.device());
}

Array constant(Scalar number, DType dtype, const Device& device) {
  // `full` refuses a number that the type cannot hold.
  const double size = std::abs(Argument{.number = number}.real());
  if (dtype == number.dtype() ||
      (is_float(dtype) && (size <= (dtype == DType::f16 ? 65504 : 0x1p127) || !std::isfinite(size))))
    return full({}, number, dtype, device);
  const Array cast = astype(full({}, number, std::nullopt, is_float(dtype) ? Device::cpu() : device), dtype);
  return is_float(dtype) ? full({}, astype(cast, DType::f64).item<double>(), dtype, device) : cast;
}

Result as_picture(const Array& array, In model, const Argument* second_model) {
  const std::array models{&model.view.value(), &(second_model != nullptr ? *second_model : model).view.value()};
  return {array, picture_strides(array.shape(),
                                 array.ndim() == model->ndim() ? std::span(models) : std::span(models).first(0))};
}

Result laid_out_like(const Array& array, In model) {
  MemoryView view = model.view.value();
  view.shape = array.shape();
  return {array, strides_like(array.shape(), std::array{&std::as_const(view)})};
}

Key Context::draw_key(In generator) const {
  const Locked gil;
  return Key(
      nb::cast<std::uint64_t>(bridge().draw_seed(generator.object ? generator.object : nb::handle(Py_None), tensor_)));
}

void Context::require(const Array& conditions, const char* message) {
  if (device_.kind() == DeviceKind::cuda) {
    requirements_.push_back(all(conditions));
  } else if (!all(conditions).item<bool>()) {
    throw IndexError(message);
  }
}

DType default_float_type() {
  const Locked gil;
  return dtype_named(bridge().default_dtype()).value();
}

std::optional<DType> promote(const Row& row, std::span<Argument> arguments, const Device& device) {
  if (row.promotion == Promotion::none) return std::nullopt;
  const std::span<Argument> operands = arguments.first(row.operands);
  DType common = common_type(operands);
  check(row.promotion != Promotion::numbers || common != DType::boolean, "booleans are not supported");
  check(row.promotion != Promotion::floats || is_float(common), "only floats are supported");
  const bool gives_floats =
      row.promotion == Promotion::to_float || (row.promotion == Promotion::quotient && arguments[2].text.empty());
  if (gives_floats && !is_float(common)) common = default_float_type();
  const DType working = row.promotion == Promotion::compared ? common : working_type(common);
  for (Argument& operand : operands) {
    if (operand.number) operand.values = constant(*operand.number, working, device);
    if (operand.values && operand.values->dtype() != working) operand.values = astype(*operand.values, working);
  }
  return row.promotion == Promotion::compared ? std::nullopt : std::optional(common);
}

}  // namespace isobit::python::torch
