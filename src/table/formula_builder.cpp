#include "table/formula_builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "isobit/error.hpp"
#include "table/cpu/formula_runner.hpp"

namespace isobit::table {
namespace {

using StepKind = FormulaStep::Kind;

/// Steps are numbered in 16 bits, and each may take a few kilobytes of every thread.
constexpr std::size_t max_steps = 1 << 15;
constexpr std::size_t max_constants = std::size_t{1} << 27;
/// The first check has the highest mark, since later ones may fail only because of it.
constexpr std::uint64_t first_mark = 1 << 30;

bool has_table(StepKind kind) { return kind >= StepKind::look_up; }

}  // namespace

DType Term::dtype() const { return builder->steps_[step].instruction.dtype; }

std::optional<std::uint64_t> Term::known() const {
  const FormulaStep& own = builder->steps_[step];
  return own.kind == StepKind::constant || own.kind == StepKind::immediate ? std::optional(own.word) : std::nullopt;
}

Term Term::like(std::int64_t number) const {
  return builder->immediate(dtype(), dtype() == DType::f64 ? std::bit_cast<std::uint64_t>(static_cast<double>(number))
                                                           : static_cast<std::uint64_t>(number));
}

Term FormulaBuilder::add(FormulaStep step, std::span<const Term> operands) {
  step.arity = static_cast<int>(operands.size());
  if (step.arity > 0 && std::ranges::all_of(operands, [](Term term) { return term.known().has_value(); })) {
    std::array<std::uint64_t, 3> bits{};
    std::ranges::transform(operands, bits.begin(), [&](Term term) { return steps_[term.step].word; });
    const std::uint64_t* table = has_table(step.kind) ? tables_[step.word]->data() : nullptr;
    const DType dtype = step.instruction.dtype;
    const bool is_data = dtype != DType::boolean && std::ranges::any_of(operands, [&](Term term) {
                           return steps_[term.step].kind == StepKind::constant;
                         });
    return add({.kind = is_data ? StepKind::constant : StepKind::immediate,
                .instruction = {Op::scalar, dtype},
                .word = cpu::run_step_once(step, operands.back().dtype(), bits, table)});
  }
  std::ranges::transform(operands, step.instruction.operands.begin(),
                         [](Term term) { return static_cast<std::uint16_t>(term.step); });
  const auto [entry, is_new] =
      places_.emplace(Key(step.kind, step.instruction.op, step.instruction.dtype, step.instruction.operands, step.word),
                      static_cast<int>(steps_.size()));
  if (is_new) steps_.push_back(step);
  if (steps_.size() > max_steps)
    throw ValueError(fmt::format("a query may take at most {} steps for a row", max_steps));
  return {this, entry->second};
}

Term FormulaBuilder::code(std::size_t column) { return add({.kind = StepKind::code, .word = column}); }

Term FormulaBuilder::null(std::size_t column) {
  return add({.kind = StepKind::null, .instruction = {Op::scalar, DType::boolean}, .word = column});
}

Term FormulaBuilder::immediate(DType dtype, std::uint64_t bits) {
  return add({.instruction = {Op::scalar, dtype}, .word = bits});
}

Term FormulaBuilder::constant(std::int64_t value) {
  return add({.kind = StepKind::constant, .word = static_cast<std::uint64_t>(value)});
}

Term FormulaBuilder::real(double value) { return reinterpret(constant(std::bit_cast<std::int64_t>(value))); }

std::optional<Term> FormulaBuilder::simplified(Op op, std::span<const Term> operands) {
  const Term a = operands.front();
  const Term b = operands.back();
  const FormulaStep last = steps_[b.step];
  if (op == Op::where) {
    if (a.is(true) || operands[1] == b) return operands[1];
    return a.is(false) ? std::optional(b) : std::nullopt;
  }
  if (op == Op::invert && last.instruction.op == Op::invert) return Term{this, last.instruction.operands[0]};
  if (b.dtype() == DType::boolean && (op == Op::bitwise_and || op == Op::bitwise_or)) {
    const bool decisive = op == Op::bitwise_or;
    if (a.is(decisive) || b.is(!decisive) || a == b) return a;
    if (b.is(decisive) || a.is(!decisive)) return b;
  }
  if (last.kind != StepKind::immediate || b.dtype() != DType::i64) return std::nullopt;
  if (last.word == 0 && (op == Op::add || op == Op::subtract)) return a;
  if (last.word == 1 && (op == Op::multiply || op == Op::floor_divide)) return a;
  return std::nullopt;
}

Term FormulaBuilder::apply(Op op, std::span<const Term> operands) {
  if (const std::optional<Term> simpler = simplified(op, operands)) return *simpler;
  return add({.kind = StepKind::operation, .instruction = {op, result_type(op, operands.back().dtype())}}, operands);
}

Term FormulaBuilder::cast(Term operand, DType dtype) {
  if (operand.dtype() == dtype) return operand;
  const Instruction source = steps_[operand.step].instruction;
  if (const Term first{this, source.operands[0]}; source.op == Op::cast && first.dtype() == DType::boolean)
    return cast(first, dtype);
  return add({.kind = StepKind::operation, .instruction = {Op::cast, dtype}}, {&operand, 1});
}

Term FormulaBuilder::call(FormulaHelper helper, Term a, std::optional<Term> b) {
  const std::array operands{a, b.value_or(a)};
  return add({.kind = StepKind::helper, .word = static_cast<std::uint64_t>(helper)},
             std::span(operands).first(b ? 2 : 1));
}

Term FormulaBuilder::reinterpret(Term operand) {
  const DType dtype = operand.dtype() == DType::f64 ? DType::i64 : DType::f64;
  return add({.kind = StepKind::reinterpret, .instruction = {Op::scalar, dtype}}, {&operand, 1});
}

Term FormulaBuilder::add_with_table(FormulaStep step, Term operand, Table table) {
  const auto [entry, is_new] = table_places_.emplace(std::move(table), tables_.size());
  if (is_new) tables_.push_back(&entry->first);
  step.word = entry->second;
  return add(step, {&operand, 1});
}

Term FormulaBuilder::look_up(Term index, Table table) {
  if (table.empty()) table.push_back(0);
  const auto count = static_cast<int>(std::min(table.size(), max_constants));
  return add_with_table({.kind = StepKind::look_up, .count = count}, index, std::move(table));
}

Term FormulaBuilder::in_ranges(Term code, Table bounds, bool narrow) {
  const auto count = static_cast<int>(std::min(bounds.size() / 2, max_constants));
  return add_with_table({.kind = narrow ? StepKind::in_narrow_ranges : StepKind::in_ranges,
                         .instruction = {Op::scalar, DType::boolean},
                         .count = count},
                        code, std::move(bounds));
}

void FormulaBuilder::fail_if(Term condition, const std::string& problem) {
  condition = condition & guard;
  if (condition.is(false)) return;
  if (condition.is(true)) throw ValueError(problem);
  const Term mark = as_integer(condition) * static_cast<std::int64_t>(first_mark - problems_.size());
  failure_ = failure_ ? table::apply(Op::maximum, *failure_, mark) : mark;
  problems_.push_back(problem);
}

void FormulaBuilder::throw_failure(std::uint64_t mark) const { throw ValueError(problems_.at(first_mark - mark)); }

Formula FormulaBuilder::take(std::span<const Term> outputs, std::vector<std::uint64_t>& constants,
                             const std::function<int(std::size_t)>& place_of) {
  std::vector<bool> is_needed(steps_.size());
  for (const Term output : outputs) is_needed[output.step] = true;
  if (failure_) is_needed[failure_->step] = true;
  for (std::size_t k = steps_.size(); k-- > 0;) {
    for (int i = 0; is_needed[k] && i < steps_[k].arity; ++i) is_needed[steps_[k].instruction.operands[i]] = true;
  }
  Formula formula;
  std::vector<std::uint16_t> places(steps_.size());
  for (std::size_t k = 0; k < steps_.size(); ++k) {
    if (!is_needed[k]) continue;
    places[k] = static_cast<std::uint16_t>(formula.steps.size());
    FormulaStep& step = formula.steps.emplace_back(steps_[k]);
    for (int i = 0; i < step.arity; ++i) step.instruction.operands[i] = places[step.instruction.operands[i]];
    if (step.kind == StepKind::code || step.kind == StepKind::null) step.word = place_of(step.word);
    if (step.kind != StepKind::constant && !has_table(step.kind)) continue;
    const auto words =
        has_table(step.kind) ? std::span(*tables_[step.word]) : std::span(&std::as_const(steps_[k].word), 1);
    if (constants.size() + words.size() > max_constants)
      throw ValueError("the text columns that this query works on have over 2^27 distinct values");
    step.word = constants.size();
    constants.insert(constants.end(), words.begin(), words.end());
  }
  for (const Term output : outputs) formula.outputs.push_back(places[output.step]);
  if (failure_) formula.failure = places[failure_->step];
  failure_.reset();
  return formula;
}

}  // namespace isobit::table
