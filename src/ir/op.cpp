#include "ir/op.hpp"

namespace isobit {

constexpr OpInfo op_table[]{
    OpInfo{"load", 0, Domain::all, ResultRule::same, 0},   OpInfo{"position", 0, Domain::all, ResultRule::same, 0},
    OpInfo{"scalar", 0, Domain::all, ResultRule::same, 0}, OpInfo{"progression", 0, Domain::all, ResultRule::same, 0},
    OpInfo{"astype", 1, Domain::all, ResultRule::same, 2},
#define IB_OP(name, arity, domain, result, cost, ...) OpInfo{#name, arity, Domain::domain, ResultRule::result, cost},
#define IB_MATH_OP(name, arity, domain, cost, file, ...) \
  OpInfo{#name, arity, Domain::domain, ResultRule::same, cost, file},
#define IB_GENERATOR_OP(name, arity, domain, cost, file) \
  OpInfo{#name, arity, Domain::domain, ResultRule::chosen, cost, file},
#include "ir/ops.def"
};

DType result_type(Op op, DType operand) {
  switch (op_info(op).result) {
    case ResultRule::boolean: return DType::boolean;
    case ResultRule::u64: return DType::u64;
    case ResultRule::chosen:
    case ResultRule::same: break;
  }
  return operand;
}

}  // namespace isobit
