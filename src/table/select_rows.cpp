#include "table/select_rows.hpp"

#include <algorithm>

#include "base/thread_pool.hpp"
#include "table/chunk_decoder.hpp"
#include "table/first_rows.hpp"

namespace isobit::table {
namespace {

constexpr std::uint64_t max_marked_rows = 64 << 20;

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

/// Fills in the cells of some columns from `first` on. `rows` numbers them in the file. Only tiles that hold one are
/// decoded.
void fetch(const TableFile& file, std::span<const std::int64_t> rows, std::size_t first,
           std::span<const std::size_t> columns, std::span<Column> values) {
  // Each row with its cell, in the file's order.
  std::vector<std::pair<std::int64_t, std::size_t>> cells;
  cells.reserve(rows.size() - first);
  for (std::size_t cell = first; cell < rows.size(); ++cell) cells.emplace_back(rows[cell], cell);
  if (!std::ranges::is_sorted(cells)) std::ranges::sort(cells);
  std::vector<std::pair<std::size_t, std::span<const std::pair<std::int64_t, std::size_t>>>> blocks;
  for (auto start = cells.begin(); start != cells.end();) {
    const auto block = std::ranges::upper_bound(file.blocks(), start->first, {}, &BlockEntry::first_row) - 1;
    const auto end = std::lower_bound(start, cells.end(), std::pair(block->first_row + block->rows, std::size_t{0}));
    blocks.emplace_back(block - file.blocks().begin(), std::span(start, end));
    start = end;
  }
  for (Column& column : values) resize(column, rows.size());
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
}

/// Only the keys are fetched until it is known which rows are in the result.
class RowSelector {
 public:
  RowSelector(Scanner& scanner, std::span<const std::size_t> columns, std::span<const SortKey> order, std::size_t limit)
      : scanner_(scanner), file_(scanner.store().file()), columns_(columns), limit_(limit) {
    scanner.scan().output = TableScan::Output::passes;
    for (const SortKey& key : order) {
      order_.push_back({early_columns_.size(), key.descending, key.nulls_first});
      early_columns_.push_back(columns[key.column]);
      order_in_file_.push_back({columns[key.column], key.descending, key.nulls_first});
    }
    early_ = empty_columns(early_columns_);
    early_.push_back(null_column(ColumnType::integer, 0));
  }

  std::vector<Column> run() {
    for (std::size_t batch = 0; batch < scanner_.store().batches().size() && !is_done(); ++batch) select_from(batch);
    sort_and_limit(early_, order_, limit_);
    const std::vector<std::int64_t> rows = std::move(early_.back().integers);
    early_.clear();
    std::vector<Column> result = empty_columns(columns_);
    fetch(file_, rows, 0, columns_, result);
    return result;
  }

 private:
  [[nodiscard]] std::size_t rows() const { return early_.back().integers.size(); }
  [[nodiscard]] bool is_done() const { return limit_ == 0 || (order_.empty() && rows() >= limit_); }

  [[nodiscard]] std::vector<Column> empty_columns(std::span<const std::size_t> columns) const {
    std::vector<Column> values;
    values.reserve(columns.size());
    for (const std::size_t column : columns) values.push_back(null_column(file_.columns()[column].type, 0));
    return values;
  }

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
      std::vector<std::uint32_t> marked(std::ranges::count(its_marks, 1));
      for (std::uint32_t row = 0, to = 0; to < marked.size(); to += its_marks[row++]) marked[to] = row;
      keep_first_rows(marked, file_, range.first + k, order_in_file_, limit_);
      chosen[k] = std::move(marked);
    });
    const std::size_t before = rows();
    Column& numbers = early_.back();
    for (std::size_t k = 0; k < blocks.size(); ++k) {
      for (const std::uint32_t row : chosen[k]) numbers.integers.push_back(blocks[k].first_row + row);
    }
    numbers.missing.resize(rows());
    if (order_.empty()) return;
    fetch(file_, numbers.integers, before, early_columns_, std::span(early_).first(order_.size()));
    if (rows() / 2 > limit_) sort_and_limit(early_, order_, limit_);
  }

  Scanner& scanner_;
  const TableFile& file_;
  std::span<const std::size_t> columns_;
  std::size_t limit_;
  /// By position in `early_`, and in the file.
  std::vector<SortKey> order_;
  std::vector<SortKey> order_in_file_;
  std::vector<std::size_t> early_columns_;
  /// The keys of the rows so far, and then their numbers in the file.
  std::vector<Column> early_;
};

}  // namespace

std::vector<Column> select_rows(Scanner& scanner, std::span<const std::size_t> columns, std::span<const SortKey> order,
                                std::size_t limit) {
  return RowSelector(scanner, columns, order, limit).run();
}

}  // namespace isobit::table
