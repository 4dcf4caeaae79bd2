#include "table/host_evaluation.hpp"

#include <algorithm>
#include <map>

#include "base/interrupt.hpp"
#include "table/binder.hpp"
#include "table/cpu/formula_runner.hpp"
#include "table/results.hpp"

namespace isobit::table {
namespace {

/// A host column as a scan would see it.
struct CodedColumn {
  explicit CodedColumn(const Column& column) : map(column.type, column.detail), codes(column.missing.size()) {
    // Even if all are null, so that an expression has the same type for any rows.
    map.has_values = true;
    if (column.type == ColumnType::floating) {
      std::ranges::transform(column.floats, codes.begin(), float_key);
      map.highest_code = ~std::uint64_t{0};
    } else if (column.type == ColumnType::text) {
      std::vector<std::string_view> all(column.texts.begin(), column.texts.end());
      std::ranges::sort(all);
      all.erase(std::unique(all.begin(), all.end()), all.end());
      if (all.empty()) all.emplace_back();
      std::ranges::transform(column.texts, codes.begin(),
                             [&](std::string_view text) { return std::ranges::lower_bound(all, text) - all.begin(); });
      map.texts = std::make_shared<const Texts>(all.begin(), all.end());
      map.highest_code = all.size() - 1;
    } else {
      const auto [least, greatest] =
          codes.empty() ? std::ranges::minmax_result<std::int64_t>{} : std::ranges::minmax(column.integers);
      map.base = integer_key(least);
      map.highest_code = integer_key(greatest) - map.base;
      std::ranges::transform(column.integers, codes.begin(),
                             [&](std::int64_t value) { return integer_key(value) - map.base; });
    }
  }

  ColumnCodes map;
  std::vector<std::uint64_t> codes;
};

class HostFormula {
 public:
  explicit HostFormula(std::span<const Column> inputs) : inputs_(inputs) {}

  Value bind(const Expression& expression) {
    const auto null = [&](std::size_t c) { return builder_.null(c); };
    const auto value = [&](std::size_t c) {
      Value result = stored_value(coded_.try_emplace(c, inputs_[c]).first->second.map, builder_.code(c), null(c));
      result.column_name = inputs_[c].name;
      return result;
    };
    return table::bind(expression, builder_, {value, null});
  }

  /// Calls `use(runner, first, count)` for each strip of rows.
  template <class Use>
  void run(std::span<const Term> outputs, const Use& use) {
    std::vector<std::uint64_t> constants;
    std::vector<std::size_t> used;
    const Formula formula = builder_.take(outputs, constants, [&](std::size_t c) {
      used.push_back(c);
      return static_cast<int>(used.size()) - 1;
    });
    cpu::FormulaRunner runner(formula, constants, cpu::instruction_sets().size() - 1);
    std::vector<cpu::Strip> strips(used.size());
    const std::size_t rows = inputs_[0].missing.size();
    for (std::size_t first = 0; first < rows; first += cpu::strip_rows) {
      poll_interrupt();
      for (std::size_t k = 0; k < used.size(); ++k) {
        const auto coded = coded_.find(used[k]);
        strips[k] = {coded == coded_.end() ? nullptr : &coded->second.codes[first], &inputs_[used[k]].missing[first]};
      }
      const auto count = static_cast<int>(std::min<std::size_t>(cpu::strip_rows, rows - first));
      if (const std::uint64_t failure = runner.run(strips, count)) builder_.throw_failure(failure);
      use(runner, first, count);
    }
  }

 private:
  std::span<const Column> inputs_;
  FormulaBuilder builder_;
  std::map<std::size_t, CodedColumn> coded_;
};

}  // namespace

std::vector<Column> evaluate(std::span<const Expression> expressions, std::vector<Column> inputs) {
  std::vector<Column> results(expressions.size());
  std::vector<std::size_t> copies(inputs.size());
  std::vector<std::pair<Column*, ColumnCodes>> computed;
  std::vector<Term> outputs;
  HostFormula formula(inputs);
  for (std::size_t k = 0; k < expressions.size(); ++k) {
    if (expressions[k].kind == Expression::Kind::column) {
      ++copies[expressions[k].column];
      continue;
    }
    const Value value = formula.bind(expressions[k]);
    results[k] = null_column(value.type(), inputs[0].missing.size(), value.codes.detail);
    computed.emplace_back(&results[k], value.codes);
    outputs.insert(outputs.end(), {value.code, value.null});
  }
  if (!outputs.empty()) {
    formula.run(outputs, [&](const cpu::FormulaRunner& runner, std::size_t first, int count) {
      for (std::size_t k = 0; k < computed.size(); ++k) {
        const cpu::Strip strip = runner.strip(k);
        for (int row = 0; row < count; ++row) {
          if (strip.nulls[row] == 0) computed[k].second.store(strip.codes[row], *computed[k].first, first + row);
        }
      }
    });
  }
  for (std::size_t k = 0; k < expressions.size(); ++k) {
    if (expressions[k].kind != Expression::Kind::column) continue;
    const std::size_t source = expressions[k].column;
    results[k] = --copies[source] > 0 ? Column(inputs[source]) : std::move(inputs[source]);
  }
  return results;
}

std::vector<std::size_t> rows_where(const Expression& condition, std::span<const Column> inputs) {
  HostFormula formula(inputs);
  std::vector<std::size_t> rows;
  formula.run(std::array{holds(formula.bind(condition))},
              [&](const cpu::FormulaRunner& runner, std::size_t first, int count) {
                for (int row = 0; row < count; ++row) {
                  if (runner.output<std::uint8_t>(0)[row] != 0) rows.push_back(first + row);
                }
              });
  return rows;
}

}  // namespace isobit::table
