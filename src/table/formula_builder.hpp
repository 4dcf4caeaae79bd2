#pragma once

#include <concepts>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <tuple>

#include "table/formula.hpp"

namespace isobit::table {

class FormulaBuilder;

/// A step of a formula that is being built. Its operators add further steps.
struct Term {
  FormulaBuilder* builder = nullptr;
  int step = 0;

  [[nodiscard]] DType dtype() const;
  /// Its bits, if they are the same for every row.
  [[nodiscard]] std::optional<std::uint64_t> known() const;
  [[nodiscard]] bool is(bool truth) const { return known() == std::uint64_t{truth}; }

  /// A second operand for this one.
  [[nodiscard]] static Term like(Term other) { return other; }
  [[nodiscard]] Term like(std::int64_t number) const;

  bool operator==(const Term&) const = default;
};

/// Builds formulas, computing each value once, and at once if it is the same for every row.
class FormulaBuilder {
 public:
  FormulaBuilder() { guard = truth(true); }
  // Terms point at it.
  FormulaBuilder(const FormulaBuilder&) = delete;
  FormulaBuilder& operator=(const FormulaBuilder&) = delete;

  Term code(std::size_t column);
  Term null(std::size_t column);
  Term truth(bool holds) { return immediate(DType::boolean, holds ? 1 : 0); }
  /// For what belongs to the shape of a query.
  Term immediate(DType dtype, std::uint64_t bits);
  /// For what comes from a literal or from the data.
  Term constant(std::int64_t value);
  Term real(double value);

  Term apply(Op op, std::span<const Term> operands);
  Term cast(Term operand, DType dtype);
  Term call(FormulaHelper helper, Term a, std::optional<Term> b = {});
  Term reinterpret(Term operand);
  Term look_up(Term index, std::vector<std::uint64_t> table);
  Term in_ranges(Term code, std::vector<std::uint64_t> bounds, bool narrow);

  /// Makes it an error for a row to meet the condition while `guard` holds.
  void fail_if(Term condition, const std::string& problem);
  /// For a value of `Formula::failure` other than 0.
  [[noreturn]] void throw_failure(std::uint64_t mark) const;

  /// The steps that these outputs need, and the checks since the last call. `place_of` numbers the columns anew.
  Formula take(std::span<const Term> outputs, std::vector<std::uint64_t>& constants,
               const std::function<int(std::size_t)>& place_of);

  /// False for rows that do not use what is being built, as in another branch of a CASE.
  Term guard;
  /// The text of the expression that is being built, for messages.
  std::string_view subject;

 private:
  friend Term;
  using Table = std::vector<std::uint64_t>;
  using Key = std::tuple<FormulaStep::Kind, Op, DType, std::array<std::uint16_t, 3>, std::uint64_t>;

  Term add(FormulaStep step, std::span<const Term> operands = {});
  Term add_with_table(FormulaStep step, Term operand, Table table);
  [[nodiscard]] std::optional<Term> simplified(Op op, std::span<const Term> operands);

  /// Here a constant's word is its bits, and a table's its place in `tables_`.
  std::vector<FormulaStep> steps_;
  std::map<Key, int> places_;
  std::map<Table, std::size_t> table_places_;
  std::vector<const Table*> tables_;
  std::vector<std::string> problems_;
  std::optional<Term> failure_;
};

template <std::same_as<Term>... More>
Term apply(Op op, Term first, More... more) {
  return first.builder->apply(op, std::array{first, more...});
}

template <class Other>
concept TermOperand = std::same_as<Other, Term> || std::integral<Other>;

#define IB_TERM_OPERATOR(name, op) \
  Term name(std::same_as<Term> auto a, TermOperand auto b) { /* NOLINT */ return apply(Op::op, a, a.like(b)); }
IB_TERM_OPERATOR(operator+, add)
IB_TERM_OPERATOR(operator-, subtract)
IB_TERM_OPERATOR(operator*, multiply)
IB_TERM_OPERATOR(operator&, bitwise_and)
IB_TERM_OPERATOR(operator|, bitwise_or)
IB_TERM_OPERATOR(operator^, bitwise_xor)
IB_TERM_OPERATOR(operator<, less)
IB_TERM_OPERATOR(operator>, greater)
IB_TERM_OPERATOR(operator>=, greater_equal)
IB_TERM_OPERATOR(equals, equal)
IB_TERM_OPERATOR(floor_quotient, floor_divide)
IB_TERM_OPERATOR(floor_remainder, remainder)
#undef IB_TERM_OPERATOR

inline Term operator!(Term a) { return apply(Op::invert, a); }
inline Term operator-(Term a) { return apply(Op::negative, a); }
inline Term pick(Term condition, Term a, Term b) { return apply(Op::where, condition, a, b); }
inline Term as_integer(Term a) { return a.builder->cast(a, DType::i64); }

}  // namespace isobit::table
