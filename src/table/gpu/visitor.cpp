#include "table/gpu/visitor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "runtime/gpu/program_source.hpp"

namespace isobit::gpu {
namespace {

using fmt::format;

/// More ranges than this are searched in memory rather than held in registers.
constexpr int max_inline_ranges = 4;
/// The sum of a stream's codes then fits in 32 bits.
constexpr int small_code_bits = 22;

#define IB_HELPER_TEXT(name, arity) #name,
constexpr std::string_view helper_names[]{IB_FORMULA_HELPERS(IB_HELPER_TEXT)};

class VisitorWriter {
 public:
  explicit VisitorWriter(const TableScan& scan) : scan_(scan) {}

  TableVisitor write() {
    std::string parameters;
    for (std::size_t c = 0; c < scan_.columns.size(); ++c) parameters += format(", u64 cell{0}, b8 is_null{0}", c);
    if (!scan_.filter.empty()) {
      line("{");
      write_steps(scan_.filter);
      line(format(fmt::runtime(scan_.output == TableScan::Output::passes ? "thread->output[row] = v{};"
                                                                         : "if (v{} == 0) return;"),
                  scan_.filter.outputs[0]));
      line("}");
    }
    write_steps(scan_.formula);
    if (scan_.output == TableScan::Output::groups) write_tallies();
    if (scan_.output == TableScan::Output::words)
      line(format("thread->output[row] = (u64)v{};", scan_.formula.outputs[0]));
    std::string lists = "#define IB_CONSTANTS(X)";
    for (const int k : constants_) lists += format(" X({})", k);
    return {format("{}\n#define IB_TOTALS(X){}\n", lists, totals_),
            format("IB_FN void ib_visit(IbThread* thread, i64 row{}) {{\n{}}}\n", parameters, body_)};
  }

 private:
  void line(std::string_view text) { body_ += format("  {}\n", text); }

  std::string constant(int k) {
    constants_.insert(k);
    return format("thread->constant{}", k);
  }

  std::string in_ranges(const FormulaStep& step) {
    const int operand = step.instruction.operands[0];
    const auto first = static_cast<int>(step.word);
    if (step.count > max_inline_ranges)
      return format("ib_in_ranges(thread->state + IB_STATE_CONSTANTS + {}, {}, (u64)v{})", first, step.count, operand);
    std::string text = "0";
    for (int k = first; k < first + 2 * step.count; k += 2) {
      text += format(" | ((({1})v{0} >= ({1}){2}) & (({1})v{0} <= ({1}){3}))", operand,
                     step.kind == FormulaStep::Kind::in_ranges ? "u64" : "u32", constant(k), constant(k + 1));
    }
    return format("(b8)({})", text);
  }

  std::string step_source(const Formula& formula, const FormulaStep& step) {
    using Kind = FormulaStep::Kind;
    const DType dtype = step.instruction.dtype;
    const auto [first, second, third] = step.instruction.operands;
    const auto from_bits = [&](const std::string& bits) {
      return dtype == DType::f64 ? format("ib_from_bits_f64((u64){})", bits)
                                 : format("({}){}", dialect_name(dtype), bits);
    };
    switch (step.kind) {
      case Kind::code:
        return format("(i64){}cell{}", scan_.columns[step.word].code_bits > 32 ? "" : "(u32)", step.word);
      case Kind::null: return format("is_null{}", step.word);
      case Kind::constant: return from_bits(constant(static_cast<int>(step.word)));
      case Kind::immediate: return from_bits(format("{:#x}UL", step.word));
      case Kind::operation: return operation_source(step.instruction, formula.operand_type(step));
      case Kind::helper:
        return format("(i64)ib_{}((u64)v{}{})", helper_names[step.word], first,
                      step.arity > 1 ? format(", (u64)v{}", second) : "");
      case Kind::reinterpret:
        return from_bits(format(fmt::runtime(dtype == DType::f64 ? "v{}" : "ib_bits_f64(v{})"), first));
      case Kind::look_up:
        return format("(i64)ib_entry_at(thread->state + IB_STATE_CONSTANTS + {}, {}, (u64)v{})", step.word, step.count,
                      first);
      case Kind::in_ranges:
      case Kind::in_narrow_ranges: break;
    }
    return in_ranges(step);
  }

  void write_steps(const Formula& formula) {
    for (std::size_t k = 0; k < formula.steps.size(); ++k) {
      const FormulaStep& step = formula.steps[k];
      line(format("const {} v{} = {};", dialect_name(step.instruction.dtype), k, step_source(formula, step)));
    }
    if (formula.failure < 0) return;
    line(format("if ((i32)v{0} > thread->failure) thread->failure = (i32)v{0};", formula.failure));
    line(format("if (v{} != 0) return;", formula.failure));
  }

  std::string weighted_digit(const KeyDigit& digit, std::string_view type) {
    std::string value = format(fmt::runtime(digit.is_float ? "ib_canonical_key(code{})" : "code{}"), digit.value);
    if (digit.part == KeyDigit::Part::high_half) value = format("({} >> 32)", value);
    if (digit.part == KeyDigit::Part::low_half) value = "(u32)" + value;
    return format("(null{0} != 0 ? 0 : ({1}){2} + {3}) * ({1}){4}", digit.value, type, value, digit.offset,
                  constant(digit.weight_constant));
  }

  void write_slot() {
    const bool hashed = scan_.hashed_words > 0;
    std::vector<std::string> words(std::max(scan_.hashed_words, 1), hashed ? "1" : "0");
    for (const KeyDigit& digit : scan_.key) words[digit.word] += " + " + weighted_digit(digit, hashed ? "u64" : "u32");
    if (!hashed) {
      line(format("const i32 slot = (i32)({});", words[0]));
      return;
    }
    line("if (thread->full != 0) return;");
    line("u64 key[IB_HASHED_WORDS];");
    for (std::size_t k = 0; k < words.size(); ++k) line(format("key[{}] = {};", k, words[k]));
    const int first = scan_.hashing_constant;
    line(format("const IbHashing hashing = {{{}, {}, {}, {}}};", constant(first), constant(first + 1),
                constant(first + 2), constant(first + 3)));
    line("const i32 slot = ib_find_slot(thread->keys, key, IB_HASHED_WORDS, hashing);");
    line("if (slot == IB_SLOT_FULL) {");
    line("  thread->full = 1;");
    line("  IB_EXCHANGE_IF_64(thread->state + IB_STATE_FULL, 0, (u64)1);");
    line("}");
    line("if (slot < 0) return;");
  }

  /// Declares a total that stays in a register for the length of a stream.
  std::string total(const Tally& tally, std::string_view type) {
    totals_ += format(" X({}, {}, {}, {})", total_count_, type, tally.is_peak() ? "ib_tally_peak" : "ib_tally_amount",
                      tally.place);
    return format("thread->total{}", total_count_++);
  }

  [[nodiscard]] std::string float_update(const Tally& tally) const {
    return format(
        "if (ib_admit_float(&thread->reader[{6}], code{0}, {1}, {2}) != 0) "
        "ib_tally_term(thread, slot, {3}, {4}(code{0}, {1}), {5});",
        tally.value, tally.lowest_scale, tally.highest_scale, tally.place,
        tally.kind == Tally::Kind::float_sum ? "ib_float_term" : "ib_float_square_term", tally.digits,
        scan_.values[tally.value].blamed_column);
  }

  std::string update(const Tally& tally) {
    using enum Tally::Kind;
    const bool in_register = scan_.key.empty();
    const std::string code = format("code{}", tally.value);
    if (tally.is_count()) {
      return in_register ? total(tally, "u32") + " += 1;" : format("ib_tally_one(thread, slot, {});", tally.place);
    }
    const int bits = scan_.values[tally.value].code_bits;
    if (tally.is_peak()) {
      const std::string value = (tally.kind == least ? "~(u64)" : "(u64)") + code;
      if (!in_register) return format("ib_tally_peak(thread, slot, {}, {});", tally.place, value);
      return format("{0} = {1} > {0} ? {1} : {0};", total(tally, "u64"), value);
    }
    if (tally.kind == float_sum || tally.kind == float_squares) return float_update(tally);
    if (in_register && tally.kind == sum && bits <= 32 + 20) {
      return format("{} += {};", total(tally, bits <= small_code_bits ? "u32" : "u64"), code);
    }
    if (in_register && tally.kind == squares && bits <= 26)
      return format("{0} += (u64){1} * {1};", total(tally, "u64"), code);
    return format("ib_tally_term(thread, slot, {}, {}({}), {});", tally.place,
                  tally.kind == sum ? "ib_code_term" : "ib_code_square_term", code, tally.digits);
  }

  void write_tallies() {
    for (std::size_t k = 0; k < scan_.values.size(); ++k) {
      line(format("const {1} code{0} = ({1})v{2};", k, scan_.values[k].code_bits > 32 ? "u64" : "u32",
                  scan_.formula.outputs[2 * k]));
      line(format("const b8 null{} = v{};", k, scan_.formula.outputs[2 * k + 1]));
    }
    write_slot();
    for (const Tally& tally : scan_.tallies) {
      line(tally.kind == Tally::Kind::rows ? update(tally)
                                           : format("if (null{} == 0) {{ {} }}", tally.value, update(tally)));
    }
  }

  const TableScan& scan_;
  std::string body_;
  std::set<int> constants_;
  std::string totals_;
  int total_count_ = 0;
};

}  // namespace

TableVisitor write_table_visitor(const TableScan& scan) { return VisitorWriter(scan).write(); }

}  // namespace isobit::gpu
