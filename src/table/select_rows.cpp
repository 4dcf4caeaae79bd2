#include "table/select_rows.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/thread_pool.hpp"
#include "table/chunk_decoder.hpp"
#include "table/dialect.hpp"
#include "table/first_rows.hpp"
#include "table/host_evaluation.hpp"

namespace isobit::table {
namespace {

constexpr std::uint64_t max_marked_rows = 64 << 20;
/// Choosing among so few would cost a further reading of their block.
constexpr std::size_t few_marked_rows = 512;
constexpr std::int64_t fewest_sampled_rows = 1 << 14;

void set_cell(Column& column, std::size_t to, const Chunk& chunk, std::uint64_t symbol) {
  if (chunk.is_null(symbol)) return;
  column.missing[to] = 0;
  if (column.type == ColumnType::text) {
    column.texts[to] = chunk.texts()[symbol];
  } else if (column.type == ColumnType::floating) {
    column.floats[to] = key_float(chunk.key(symbol));
  } else {
    column.integers[to] = key_integer(chunk.key(symbol));
  }
}

/// Expressions that the host computes for chosen rows of a file.
class RowExpressions {
 public:
  RowExpressions(const TableFile& file, std::vector<Expression> expressions)
      : file_(file), expressions_(std::move(expressions)) {
    std::map<std::size_t, std::size_t> places;
    for (Expression& expression : expressions_) renumber(expression, places);
  }

  [[nodiscard]] std::vector<Column> of(std::span<const std::int64_t> rows) const {
    return evaluate(expressions_, inputs(rows));
  }

  /// Those that meet the first expression.
  [[nodiscard]] std::vector<std::int64_t> passing(std::span<const std::int64_t> rows) const {
    std::vector<std::int64_t> kept;
    for (const std::size_t k : rows_where(expressions_[0], inputs(rows))) kept.push_back(rows[k]);
    return kept;
  }

 private:
  [[nodiscard]] std::vector<Column> inputs(std::span<const std::int64_t> rows) const {
    std::vector<Column> columns = fetch_rows(file_, rows, columns_);
    if (columns.empty()) columns.push_back(null_column(ColumnType::integer, rows.size()));
    return columns;
  }

  [[nodiscard]] bool has_values(std::size_t column) const {
    return std::ranges::any_of(file_.blocks(),
                               [&](const BlockEntry& block) { return block.chunks[column].head.has_values(); });
  }

  void renumber(Expression& expression, std::map<std::size_t, std::size_t>& places) {
    for (Expression& operand : expression.operands) {
      // As in a scan, a column without values suits any type.
      if (operand.kind == Expression::Kind::column && file_.rows() > 0 && !has_values(operand.column))
        operand = {.text = operand.text};
      renumber(operand, places);
    }
    if (expression.kind != Expression::Kind::column) return;
    const auto [entry, is_new] = places.emplace(expression.column, columns_.size());
    if (is_new) columns_.push_back(expression.column);
    expression.column = entry->second;
  }

  const TableFile& file_;
  std::vector<Expression> expressions_;
  std::vector<std::size_t> columns_;
};

std::vector<Expression> expressions_of(std::span<const OrderItem> order) {
  std::vector<Expression> expressions;
  for (const OrderItem& item : order) expressions.push_back(item.expression);
  return expressions;
}

std::vector<std::uint32_t> marked_rows(std::span<const std::uint8_t> marks) {
  std::vector<std::uint32_t> rows;
  const std::string_view bytes(reinterpret_cast<const char*>(marks.data()), marks.size());
  for (std::size_t row = bytes.find(1); row != std::string_view::npos; row = bytes.find(1, row)) {
    for (; row < marks.size() && marks[row] != 0; ++row) rows.push_back(static_cast<std::uint32_t>(row));
  }
  return rows;
}

/// Both ends of the block that holds the first value of a column, so that a table in either order gives its best rows.
std::vector<std::int64_t> sample_rows(const TableFile& file, const OrderItem& key, std::int64_t count) {
  const auto rank = [&](const BlockEntry& block) {
    if (key.expression.kind != Expression::Kind::column) return std::uint64_t{0};
    const ChunkHead& head = block.chunks[key.expression.column].head;
    return !head.has_values() ? UINT64_MAX : key.descending ? ~head.high : head.low;
  };
  const BlockEntry& block = *std::ranges::min_element(file.blocks(), {}, rank);
  std::vector<std::int64_t> rows(std::min<std::int64_t>(count, block.rows));
  const auto middle = rows.begin() + std::ssize(rows) / 2;
  std::iota(rows.begin(), middle, block.first_row);
  std::iota(middle, rows.end(), block.first_row + block.rows - (rows.end() - middle));
  return rows;
}

/// Leaves out, of the rows that pass, those that a sample shows to come after the first `limit`. The device then does
/// most of the work of a sort.
Term without_late_rows(Scanner& scanner, Term passes, const std::optional<Expression>& where, const OrderItem& key,
                       std::size_t limit) {
  const TableFile& file = scanner.store().file();
  const std::int64_t sample_size = std::max<std::int64_t>(file.rows() / 256, fewest_sampled_rows);
  if (file.rows() < 4 * sample_size || limit == 0 || limit > static_cast<std::size_t>(sample_size) / 4) return passes;
  const RowExpressions keys(file, {key.expression});
  // A scan of text would hold every distinct value.
  if (keys.of({})[0].type == ColumnType::text) return passes;
  std::vector<std::int64_t> rows = sample_rows(file, key, sample_size);
  if (where) rows = RowExpressions(file, {*where}).passing(rows);
  if (rows.size() < limit) return passes;
  std::vector<Column> leaders = keys.of(rows);
  sort_and_limit(leaders, std::array{SortKey{0, key.descending, key.nulls_first}}, limit);

  FormulaBuilder& builder = scanner.builder();
  builder.guard = passes;
  const Value value = scanner.bind(key.expression);
  builder.guard = builder.truth(true);
  const Column& last = leaders[0];
  if (last.missing.back() != 0) return key.nulls_first ? passes & value.null : passes;
  const Term never = builder.truth(false);
  const Value bound = last.type == ColumnType::floating
                          ? float_value(builder.real(last.floats.back()), never, {})
                          : held_value(last.type, last.detail, builder.constant(last.integers.back()), never, {});
  const Value is_late = compare(value, key.descending ? table_dialect::IB_LESS : table_dialect::IB_GREATER, bound);
  return passes & !(key.nulls_first ? holds(is_late) : may_hold(is_late));
}

/// Finds the numbers of the first rows in an order. It fetches their keys alone, and holds few more than the limit.
class RowSelector {
 public:
  RowSelector(Scanner& scanner, std::span<const OrderItem> order, std::size_t limit)
      : scanner_(scanner),
        file_(scanner.store().file()),
        keys_(file_, expressions_of(order)),
        limit_(limit),
        leaders_(keys_.of({})) {
    scanner.scan().output = TableScan::Output::passes;
    for (const OrderItem& item : order) {
      if (item.expression.kind == Expression::Kind::column && order_in_file_.size() == order_.size())
        order_in_file_.push_back({item.expression.column, item.descending, item.nulls_first});
      order_.push_back({order_.size(), item.descending, item.nulls_first});
    }
    leaders_.push_back(null_column(ColumnType::integer, 0));
  }

  std::vector<std::int64_t> run() {
    for (std::size_t batch = 0; batch < scanner_.store().batches().size() && !is_done(); ++batch) select_from(batch);
    sort_and_limit(leaders_, order_, limit_);
    return std::move(leaders_.back().integers);
  }

 private:
  [[nodiscard]] std::size_t rows() const { return leaders_.back().integers.size(); }
  [[nodiscard]] bool is_done() const { return limit_ == 0 || (order_.empty() && rows() >= limit_); }

  void select_from(std::size_t batch) {
    const BlockRange range = scanner_.store().batches()[batch];
    const bool filters = !scanner_.scan().filter.empty();
    const TableBlocks loaded = filters ? scanner_.load(batch) : TableBlocks();
    const int threads = available_cpus();
    const std::size_t step =
        filters
            ? std::max<std::size_t>(std::min(max_marked_rows, scanner_.store().scratch_bytes()) / loaded.most_rows, 1)
            : threads;
    for (std::size_t first = 0; first < range.count && !is_done(); first += step) {
      const auto blocks = std::span(file_.blocks()).subspan(range.first + first, std::min(step, range.count - first));
      std::vector<std::uint8_t> marks(blocks.back().first_row + blocks.back().rows - blocks[0].first_row, 1);
      if (filters) mark(loaded, {first, blocks.size()}, blocks[0].first_row, marks);
      for (std::size_t k = 0; k < blocks.size() && !is_done(); k += threads) {
        take({range.first + first + k, std::min<std::size_t>(threads, blocks.size() - k)},
             std::span(marks).subspan(blocks[k].first_row - blocks[0].first_row));
      }
    }
  }

  void mark(TableBlocks blocks, BlockRange part, std::int64_t first_row, std::span<std::uint8_t> marks) {
    blocks.first = static_cast<std::int64_t>(part.first);
    blocks.count = static_cast<std::int64_t>(part.count);
    blocks.first_output_row = first_row;
    blocks.output = scanner_.store().allocate(marks.size());
    scanner_.run(blocks);
    std::byte* to = std::as_writable_bytes(marks).data();
    scanner_.store().device().backend().download(
        *blocks.output, 0, marks.size(),
        [&](std::span<const std::byte> piece) { to = std::ranges::copy(piece, to).out; });
  }

  void take(BlockRange range, std::span<const std::uint8_t> marks) {
    const auto blocks = std::span(file_.blocks()).subspan(range.first, range.count);
    std::vector<std::vector<std::uint32_t>> chosen(blocks.size());
    parallel_for(std::ssize(blocks), available_cpus(), [&](std::int64_t k) {
      const auto its_marks = marks.subspan(blocks[k].first_row - blocks[0].first_row, blocks[k].rows);
      std::vector<std::uint32_t> marked = marked_rows(its_marks);
      if (order_in_file_.size() == order_.size() && marked.size() > few_marked_rows)
        keep_first_rows(marked, file_, range.first + k, order_in_file_, limit_);
      chosen[k] = std::move(marked);
    });
    std::vector<std::int64_t> numbers;
    for (std::size_t k = 0; k < blocks.size(); ++k) {
      for (const std::uint32_t row : chosen[k]) numbers.push_back(blocks[k].first_row + row);
    }
    std::vector<Column> more = keys_.of(numbers);
    more.push_back({.name = "", .integers = std::move(numbers)});
    more.back().missing.resize(more.back().integers.size());
    for (std::size_t c = 0; c < more.size(); ++c) append_rows(leaders_[c], std::move(more[c]));
    if (!order_.empty() && rows() / 2 > limit_) sort_and_limit(leaders_, order_, limit_);
  }

  Scanner& scanner_;
  const TableFile& file_;
  RowExpressions keys_;
  std::size_t limit_;
  /// By position in `leaders_`, and in the file as far as the keys are plain columns.
  std::vector<SortKey> order_;
  std::vector<SortKey> order_in_file_;
  /// The keys of the rows so far, and then their numbers in the file.
  std::vector<Column> leaders_;
};

}  // namespace

std::vector<Column> fetch_rows(const TableFile& file, std::span<const std::int64_t> rows,
                               std::span<const std::size_t> columns) {
  // Each row with its cell, in the file's order.
  std::vector<std::pair<std::int64_t, std::size_t>> cells;
  cells.reserve(rows.size());
  for (std::size_t cell = 0; cell < rows.size(); ++cell) cells.emplace_back(rows[cell], cell);
  if (!std::ranges::is_sorted(cells)) std::ranges::sort(cells);
  std::vector<std::pair<std::size_t, std::span<const std::pair<std::int64_t, std::size_t>>>> blocks;
  for (auto start = cells.begin(); start != cells.end();) {
    const auto block = std::ranges::upper_bound(file.blocks(), start->first, {}, &BlockEntry::first_row) - 1;
    const auto end = std::lower_bound(start, cells.end(), std::pair(block->first_row + block->rows, std::size_t{0}));
    blocks.emplace_back(block - file.blocks().begin(), std::span(start, end));
    start = end;
  }
  std::vector<Column> values;
  for (const std::size_t column : columns) {
    const ColumnHead& head = file.columns()[column];
    values.push_back(null_column(head.type, rows.size(), head.detail));
    values.back().name = head.name;
  }
  parallel_for(std::ssize(blocks) * std::ssize(columns), available_cpus(), [&](std::int64_t task) {
    const std::size_t block = blocks[task / columns.size()].first;
    const auto its_cells = blocks[task / columns.size()].second;
    const std::int64_t first_row = file.blocks()[block].first_row;
    const ChunkDecoder decoder(file, block, columns[task % columns.size()]);
    Column& column = values[task % columns.size()];
    decoder.for_rows(
        its_cells.size(), [&](std::size_t k) { return its_cells[k].first - first_row; },
        [&](std::size_t k, std::uint64_t symbol) { set_cell(column, its_cells[k].second, decoder.chunk(), symbol); });
  });
  return values;
}

std::vector<Column> select_rows(Store& store, const std::optional<Expression>& where, std::vector<Expression> outputs,
                                std::span<const OrderItem> order, RowRange range) {
  Scanner scanner(store);
  const Term passes = where ? holds(scanner.bind(*where)) : scanner.builder().truth(true);
  const RowExpressions results(store.file(), std::move(outputs));
  // Wrong types are refused before any row is read.
  std::vector<Column> none = results.of({});
  scanner.set_filter(
      order.empty() || passes.is(false) ? passes : without_late_rows(scanner, passes, where, order[0], range.end));
  const std::vector<std::int64_t> rows = RowSelector(scanner, order, scanner.rows_can_pass() ? range.end : 0).run();
  return rows.size() > range.first ? results.of(std::span(rows).subspan(range.first)) : std::move(none);
}

}  // namespace isobit::table
