#include "table/cpu/formula_runner.hpp"

#include <algorithm>
#include <cstring>

#include "table/dialect.hpp"

namespace isobit::cpu {
namespace {

using namespace table_dialect;
using StepKind = FormulaStep::Kind;
using StepInputs = std::array<const void*, 3>;

template <auto Function, int Arity>
void helper_loop(void* out, const void* a, const void* b, const void* /*c*/, int count) {
  for (int row = 0; row < count; ++row) {
    if constexpr (Arity == 1) {
      static_cast<u64*>(out)[row] = Function(static_cast<const u64*>(a)[row]);
    } else {
      static_cast<u64*>(out)[row] = Function(static_cast<const u64*>(a)[row], static_cast<const u64*>(b)[row]);
    }
  }
}

#define IB_HELPER_LOOP(name, arity) helper_loop<ib_##name, arity>,
constexpr MapLoop helper_loops[]{IB_FORMULA_HELPERS(IB_HELPER_LOOP)};

void run_step(const FormulaStep& step, DType operand, const StepInputs& in, const u64* table, std::size_t isa,
              void* out, int rows) {
  const auto* words = static_cast<const u64*>(in[0]);
  if (step.kind == StepKind::operation) {
    const MapLoops& loops = *map_loops[isa];
    const auto type = static_cast<int>(operand);
    const MapLoop loop = step.instruction.op == Op::cast ? loops.cast[type][static_cast<int>(step.instruction.dtype)]
                                                         : loops.op[static_cast<int>(step.instruction.op)][type];
    loop(out, in[0], in[1], in[2], rows);
  } else if (step.kind == StepKind::helper) {
    helper_loops[step.word](out, in[0], in[1], in[2], rows);
  } else if (step.kind == StepKind::reinterpret) {
    std::memcpy(out, in[0], rows * sizeof(u64));
  } else if (step.kind == StepKind::look_up) {
    for (int row = 0; row < rows; ++row) static_cast<u64*>(out)[row] = ib_entry_at(table, step.count, words[row]);
  } else if (step.count == 1) {
    strip_loops[isa]->test_range(static_cast<u8*>(out), words, table[0], table[1], rows);
  } else {
    for (int row = 0; row < rows; ++row) static_cast<u8*>(out)[row] = ib_in_ranges(table, step.count, words[row]);
  }
}

}  // namespace

FormulaRunner::FormulaRunner(const Formula& formula, std::span<const u64> constants, std::size_t isa)
    : formula_(formula), constants_(constants), isa_(isa), places_(formula.steps.size()), values_(places_.size()) {
  const std::size_t count = formula.steps.size();
  std::vector<std::size_t> last_use(count);
  for (std::size_t k = 0; k < count; ++k) {
    for (int i = 0; i < formula.steps[k].arity; ++i) last_use[formula.steps[k].instruction.operands[i]] = k;
  }
  for (const int output : formula.outputs) last_use[output] = count;

  // A block whose value is dead is used again, so that few of them take up the cache.
  std::vector<int> free_places;
  int blocks = 0;
  for (std::size_t k = 0; k < count; ++k) {
    const FormulaStep& step = formula.steps[k];
    if (step.kind == StepKind::code || step.kind == StepKind::null) continue;
    if (step.arity == 0 || free_places.empty()) free_places.push_back(blocks++);
    places_[k] = free_places.back();
    free_places.pop_back();
    for (const std::uint16_t operand : std::span(step.instruction.operands).first(step.arity)) {
      if (last_use[operand] != k || formula.steps[operand].arity == 0) continue;
      free_places.push_back(places_[operand]);
      last_use[operand] = count;
    }
  }
  blocks_.resize(blocks);
  for (std::size_t k = 0; k < count; ++k) {
    const FormulaStep& step = formula.steps[k];
    if (step.kind == StepKind::code || step.kind == StepKind::null) continue;
    values_[k] = blocks_[places_[k]].words;
    if (step.arity > 0) continue;
    const u64 bits = step.kind == StepKind::constant ? constants[step.word] : step.word;
    constexpr u64 every_byte = ~u64{0} / 255;
    std::ranges::fill(blocks_[places_[k]].words, step.instruction.dtype == DType::boolean ? bits * every_byte : bits);
  }
}

u64 FormulaRunner::run(std::span<const Strip> columns, int rows) {
  for (std::size_t k = 0; k < values_.size(); ++k) {
    const FormulaStep& step = formula_.steps[k];
    if (step.kind == StepKind::code) values_[k] = columns[step.word].codes;
    if (step.kind == StepKind::null) values_[k] = columns[step.word].nulls;
    if (step.arity == 0) continue;
    const auto [a, b, c] = step.instruction.operands;
    run_step(step, formula_.operand_type(step), {values_[a], values_[b], values_[c]},
             step.count > 0 ? &constants_[step.word] : nullptr, isa_, blocks_[places_[k]].words, rows);
  }
  if (formula_.failure < 0 || rows == 0) return 0;
  return std::ranges::max(std::span(static_cast<const u64*>(values_[formula_.failure]), rows));
}

u64 run_step_once(const FormulaStep& step, DType operand, const std::array<u64, 3>& operands, const u64* table) {
  u64 result = 0;
  run_step(step, operand, {operands.data(), &operands[1], &operands[2]}, table, 0, &result, 1);
  return result;
}

}  // namespace isobit::cpu
