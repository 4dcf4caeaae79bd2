#include "table/scanner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/thread_pool.hpp"
#include "isobit/error.hpp"
#include "table/binder.hpp"
#include "table/bits.hpp"
#include "table/dialect.hpp"

namespace isobit::table {

using namespace table_dialect;

int Scanner::use_column(std::size_t column) {
  const auto place = static_cast<int>(std::ranges::find(columns_, column) - columns_.begin());
  if (place < std::ssize(columns_)) return place;
  if (place == IB_MAX_SCAN_COLUMNS) {
    throw ValueError(
        fmt::format("a query may filter, group and aggregate at most {} columns", int{IB_MAX_SCAN_COLUMNS}));
  }
  scan_.columns.push_back(store_.codes(column).form);
  columns_.push_back(column);
  return place;
}

Term Scanner::is_null(std::size_t column) {
  return store_.summaries()[column].missing > 0 ? builder_.null(column) : builder_.truth(false);
}

Value Scanner::column(std::size_t column) {
  Value value = stored_value(store_.codes(column), builder_.code(column), is_null(column));
  value.column_name = store_.summaries()[column].name;
  return value;
}

Value Scanner::bind(const Expression& expression) {
  return table::bind(expression, builder_,
                     {[&](std::size_t c) { return column(c); }, [&](std::size_t c) { return is_null(c); }});
}

Formula Scanner::take_formula(std::span<const Term> outputs) {
  return builder_.take(outputs, scan_.constants, [&](std::size_t column) { return use_column(column); });
}

void Scanner::set_filter(Term passes) {
  rows_can_pass_ = !passes.is(false);
  Formula filter = take_formula({&passes, 1});
  if (!passes.known()) scan_.filter = std::move(filter);
}

void Scanner::set_filter(const std::optional<Expression>& where) {
  if (where) set_filter(holds(bind(*where)));
}

int Scanner::use(const Value& value) {
  const ScanValue used{.code_bits = bits_for(value.codes.highest_code), .nullable = !value.null.is(false)};
  for (std::size_t k = 0; k < scan_.values.size(); ++k) {
    if (outputs_[2 * k] == value.code && outputs_[2 * k + 1] == value.null &&
        scan_.values[k].code_bits == used.code_bits)
      return static_cast<int>(k);
  }
  outputs_.insert(outputs_.end(), {value.code, value.null});
  scan_.values.push_back(used);
  return static_cast<int>(scan_.values.size()) - 1;
}

void Scanner::set_formula(std::span<const Term> outputs) {
  scan_.formula = take_formula(outputs);
  for (std::size_t k = 0; k < scan_.values.size(); ++k) {
    const FormulaStep* step = &scan_.formula.steps[scan_.formula.outputs[2 * k]];
    while (step->arity > 0) step = &scan_.formula.steps[step->instruction.operands[0]];
    if (step->kind == FormulaStep::Kind::code) scan_.values[k].blamed_column = static_cast<int>(step->word);
  }
}

TableBlocks Scanner::load(std::size_t batch, std::size_t joined) {
  // A kernel learns of the rows from its first column.
  if (columns_.empty()) {
    const auto cost = [](const TableColumn& column) {
      return std::pair(column.type == ColumnType::text, column.bytes);
    };
    use_column(std::ranges::min_element(store_.summaries(), {}, cost) - store_.summaries().begin());
  }
  return store_.load(batch, columns_, joined);
}

int Scanner::add_constants(std::span<const u64> constants) {
  scan_.constants.insert(scan_.constants.end(), constants.begin(), constants.end());
  return static_cast<int>(scan_.constants.size() - constants.size());
}

BufferPtr Scanner::fresh_state() const {
  std::vector<u64> start(IB_STATE_CONSTANTS);
  start.insert(start.end(), scan_.constants.begin(), scan_.constants.end());
  std::span<const std::byte> unsent = std::as_bytes(std::span(start));
  const std::size_t bytes = scan_.state_words() * sizeof(u64);
  BufferPtr state = store_.allocate(bytes);
  store_.device().backend().upload(*state, bytes, [&](std::span<std::byte> piece) {
    const std::size_t count = std::min(piece.size(), unsent.size());
    std::copy_n(unsent.begin(), count, piece.begin());
    std::ranges::fill(piece.subspan(count), std::byte{0});
    unsent = unsent.subspan(count);
  });
  return state;
}

ScanState Scanner::fetch_state(const BufferPtr& state) const {
  // The state of many groups is large, so the CPU's is read where it lies.
  BufferPtr on_host = state;
  if (store_.device().kind() != DeviceKind::cpu) {
    const std::size_t bytes = scan_.state_words() * sizeof(u64);
    on_host = Device::cpu().backend().pool().allocate(bytes);
    auto* to = static_cast<std::byte*>(on_host->handle);
    store_.device().backend().download(*state, 0, bytes, [&](std::span<const std::byte> piece) {
      parallel_copy(std::exchange(to, to + piece.size()), piece.data(), piece.size());
    });
  }
  const auto* words = static_cast<const u64*>(on_host->handle);
  if (words[IB_STATE_FAULT] != 0) {
    const u64 place = ib_fault_mark(0, 0) - words[IB_STATE_FAULT];
    store_.file().throw_damaged(place / IB_MAX_SCAN_COLUMNS, columns_.at(place % IB_MAX_SCAN_COLUMNS),
                                contradicting_symbols);
  }
  if (words[IB_STATE_FAILURE] != 0) builder_.throw_failure(words[IB_STATE_FAILURE]);
  return {on_host, words};
}

ScanState Scanner::run(const BufferPtr& output) {
  const BufferPtr state = fresh_state();
  const std::size_t joined = store_.batches_to_join(columns_);
  for (std::size_t batch = 0; batch < store_.batches().size(); batch += joined) {
    TableBlocks blocks = load(batch, joined);
    blocks.state = state;
    blocks.output = output;
    store_.device().backend().queue(TableScanJob{scan_, blocks});
  }
  return fetch_state(state);
}

ScanState Scanner::run(TableBlocks blocks) {
  blocks.state = fresh_state();
  store_.device().backend().queue(TableScanJob{scan_, blocks});
  return fetch_state(blocks.state);
}

}  // namespace isobit::table
