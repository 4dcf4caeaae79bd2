#include "core/promotion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>

#include "core/fusion.hpp"
#include "core/scalar_cast.hpp"
#include "isobit/error.hpp"
#include "isobit/reductions.hpp"

namespace isobit {
namespace {

int kind_rank(DType dtype) {
  switch (dtype_kind(dtype)) {
    case DTypeKind::floating: return 2;
    case DTypeKind::signed_integer:
    case DTypeKind::unsigned_integer: return 1;
    case DTypeKind::boolean: break;
  }
  return 0;
}

/// The type that `op` works in, given the operands' common one.
DType working_type(Op op, DType common) {
  const OpInfo& info = op_info(op);
  if (in_domain(info.domain, common)) return common;
  if (info.domain == Domain::floats) return op == Op::divide ? DType::f64 : promote_types(common, DType::f16);
  if (is_float(common)) {
    throw ValueError(
        fmt::format("{}: takes integers or booleans, but its operands promote to {}", info.name, dtype_name(common)));
  }
  if (op == Op::subtract || op == Op::negative) {
    throw ValueError(fmt::format("{}: is not defined for booleans; use {}, or cast them with astype", info.name,
                                 op == Op::subtract ? "logical_xor" : "logical_not"));
  }
  return DType::i8;
}

/// f32 has over twice the bits of a half type, so for + - * / and sqrt the two roundings give what one would.
Array apply_through_f32(std::string_view caller, Op op, std::span<const Array> operands) {
  InlineVector<Array, 3> widened;
  for (const Array& operand : operands) widened.push_back(astype(operand, DType::f32));
  const Array result = apply_typed(caller, op == Op::fma ? Op::fma_to_odd : op, widened);
  return astype(result, result_type(op, operands.back().dtype()));
}

Scalar number_in(const Array& single) {
  const Array value = single.to(Device::cpu());
  switch (dtype_kind(value.dtype())) {
    case DTypeKind::floating: return astype(value, DType::f64).item<double>();
    case DTypeKind::unsigned_integer: return astype(value, DType::u64).item<std::uint64_t>();
    case DTypeKind::signed_integer:
    case DTypeKind::boolean: break;
  }
  return astype(value, DType::i64).item<std::int64_t>();
}

}  // namespace

DType common_type(std::span<const Operand> operands) {
  const auto is_narrower = [](DType a, DType b) {
    return std::pair(kind_rank(a), dtype_info(a).precision) < std::pair(kind_rank(b), dtype_info(b).precision);
  };
  std::optional<DType> arrays;
  DType numbers = DType::boolean;
  for (const Operand& operand : operands) {
    if (const Array* array = operand.array()) {
      arrays = promote_types(arrays.value_or(DType::boolean), array->dtype());
    } else {
      numbers = std::max(numbers, operand.scalar()->dtype(), is_narrower);
    }
  }
  return arrays && kind_rank(*arrays) >= kind_rank(numbers) ? *arrays : numbers;
}

Array as_array(std::string_view caller, const Operand& operand, DType dtype, const Device& device) {
  if (const Array* array = operand.array()) return astype(*array, dtype);
  return make_constant(device, dtype, {}, checked_cast_bits(caller, *operand.scalar(), dtype));
}

Array as_bound(std::string_view caller, const Operand& operand, DType dtype, const Device& device) {
  if (operand.array() != nullptr || !is_float(dtype)) return as_array(caller, operand, dtype, device);
  return make_constant(device, dtype, {}, cast_bits(*operand.scalar(), dtype));
}

Array as_held(std::string_view caller, const Operand& operand, DType dtype, const Device& device) {
  const Array* array = operand.array();
  if (array != nullptr && array->size() > 0 && dtype != DType::boolean &&
      promote_types(array->dtype(), dtype) != dtype) {
    // Only a float type holds NaN and infinity, which would hide the other extremes.
    const Array values = is_float(dtype) ? where(isfinite(*array), *array, 0) : *array;
    for (const Array& extreme : {min(values), max(values)}) checked_cast_bits(caller, number_in(extreme), dtype);
  }
  return as_array(caller, operand, dtype, device);
}

Device common_device(std::string_view caller, std::span<const Operand> operands) {
  const Array* first = nullptr;
  for (const Operand& operand : operands) {
    const Array* array = operand.array();
    if (array == nullptr) continue;
    if (first == nullptr) first = array;
    check_same_device(caller, *first, *array);
  }
  return first == nullptr ? Device::preferred() : first->device();
}

Array apply_typed(std::string_view caller, Op op, std::span<const Array> operands) {
  if (is_half(operands.back().dtype()) && op != Op::where) return apply_through_f32(caller, op, operands);
  Shape shape;
  for (const Array& operand : operands) {
    if (operand.ndim() == 0 || operand.shape() == shape) continue;
    shape = shape.empty() ? operand.shape() : broadcast_shapes(caller, shape, operand.shape());
  }
  return make_operation(op, result_type(op, operands.back().dtype()), std::move(shape), operands);
}

Array apply_promoted(Op op, std::span<const Operand> operands) {
  const std::string_view name = op_info(op).name;
  const Device device = common_device(name, operands);
  const DType dtype = working_type(op, common_type(operands));
  const bool compares = op_info(op).result == ResultRule::boolean || op == Op::minimum || op == Op::maximum;
  const auto typed = [&](std::size_t k) { return (compares ? as_bound : as_array)(name, operands[k], dtype, device); };
  if (operands.size() == 1) return apply_typed(name, op, std::array{typed(0)});
  if (operands.size() == 2) return apply_typed(name, op, std::array{typed(0), typed(1)});
  return apply_typed(name, op, std::array{typed(0), typed(1), typed(2)});
}

Array astype(const Array& array, DType dtype) {
  if (array.dtype() == dtype) return array;
  if (is_half(array.dtype()) && dtype != DType::f32) return astype(astype(array, DType::f32), dtype);
  return make_operation(Op::cast, dtype, array.shape(), {&array, 1});
}

}  // namespace isobit
