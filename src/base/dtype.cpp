#include "isobit/dtype.hpp"

#include <algorithm>

#include "base/dtype_traits.hpp"

namespace isobit {
namespace {

struct Description {
  std::string_view name;
  std::string_view dialect_name;
  std::size_t size;
};

constexpr std::array<Description, all_dtypes.size()> descriptions{{
    {"bool", "b8", 1},
    {"int8", "i8", 1},
    {"int16", "i16", 2},
    {"int32", "i32", 4},
    {"int64", "i64", 8},
    {"uint8", "u8", 1},
    {"uint16", "u16", 2},
    {"uint32", "u32", 4},
    {"uint64", "u64", 8},
    {"float32", "f32", 4},
    {"float64", "f64", 8},
    {"float16", "f16", 2},
    {"bfloat16", "bf16", 2},
}};

const Description& describe(DType dtype) { return descriptions.at(static_cast<std::size_t>(dtype)); }

bool holds_all_of(DType wide, DType narrow) {
  if (wide == narrow || narrow == DType::boolean) return true;
  if (is_float(narrow) && !is_float(wide)) return false;
  if (is_signed_integer(narrow) && is_unsigned_integer(wide)) return false;
  return item_size(wide) > item_size(narrow);
}

}  // namespace

std::string_view dtype_name(DType dtype) { return describe(dtype).name; }
std::string_view dialect_name(DType dtype) { return describe(dtype).dialect_name; }
std::size_t item_size(DType dtype) { return describe(dtype).size; }

std::optional<DType> dtype_from_name(std::string_view name) {
  const auto* found = std::ranges::find(all_dtypes, name, dtype_name);
  return found == all_dtypes.end() ? std::nullopt : std::optional(*found);
}

DType promote_types(DType a, DType b) {
  if (holds_all_of(a, b)) return a;
  if (holds_all_of(b, a)) return b;
  for (const DType wider : {DType::i16, DType::i32, DType::i64, DType::f32}) {
    if (holds_all_of(wider, a) && holds_all_of(wider, b)) return wider;
  }
  return DType::f64;
}

}  // namespace isobit
