#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/dtype_traits.hpp"

namespace isobit {

enum class Op : std::uint8_t {
  load,      ///< The element of a stream's buffer.
  position,  ///< The stream's element offset itself, as i64: a buffer of 0, 1, 2, ... that takes no memory.
  scalar,
  progression,  ///< Several scalars: the words of an `IbProgression`.
  cast,
#define IB_OP(name, ...) name,
#include "ir/ops.def"
};

using ProgressionWords = std::array<std::uint64_t, 10>;

/// `words` are u32 and u64.
enum class Domain : std::uint8_t { all, numbers, floats, integers, bits, words };
/// A `chosen` type is any of the domain, whatever the operands' types.
enum class ResultRule : std::uint8_t { same, boolean, u64, chosen };

struct OpInfo {
  std::string_view name;
  int arity;
  Domain domain;
  ResultRule result;
  int cost;
  /// The generic dialect file that defines it, if the type's scalar operations do not.
  std::string_view file{};
};

extern const OpInfo op_table[];
inline const OpInfo& op_info(Op op) { return op_table[static_cast<std::size_t>(op)]; }

constexpr bool is_leaf(Op op) { return op < Op::cast; }
constexpr bool is_stream(Op op) { return op < Op::scalar; }

constexpr bool in_domain(Domain domain, DType dtype) {
  switch (domain) {
    case Domain::numbers: return is_float(dtype) || is_integer(dtype);
    case Domain::floats: return is_float(dtype);
    case Domain::integers: return is_integer(dtype);
    case Domain::bits: return is_integer(dtype) || dtype == DType::boolean;
    case Domain::words: return dtype == DType::u32 || dtype == DType::u64;
    case Domain::all: break;
  }
  return true;
}

/// The type of `op` on operands of type `operand`. Not for casts, or other results that are chosen.
DType result_type(Op op, DType operand);

/// The dialect casts from a few types only: ib_from_W_T takes any type that widens to W without loss. The half types
/// cast to f32 alone.
constexpr DType cast_source(DType dtype) {
  switch (dtype_kind(dtype)) {
    case DTypeKind::floating: return dtype;
    case DTypeKind::boolean:
    case DTypeKind::signed_integer:
    case DTypeKind::unsigned_integer: break;
  }
  return item_size(dtype) == 8 ? dtype : dtype == DType::u32 ? DType::i64 : DType::i32;
}

}  // namespace isobit
