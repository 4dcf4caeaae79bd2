#include "table/select_rows.hpp"

#include <algorithm>

#include "base/thread_pool.hpp"

namespace isobit::table {
namespace {

constexpr std::uint64_t max_marked_rows = 64 << 20;

void append_marked(const DecodedChunk& decoded, std::span<const std::uint8_t> marks, Column& column) {
  const Chunk& chunk = *decoded.chunk;
  const std::vector<std::uint64_t>& symbols = decoded.symbols;
  std::size_t to = column.missing.size();
  resize(column, to + std::ranges::count(marks, 1));
  for (std::size_t row = 0; row < marks.size(); to += marks[row++]) {
    if (marks[row] == 0 || chunk.is_null(symbols[row])) continue;
    column.missing[to] = 0;
    if (column.type == ColumnType::text) {
      column.texts[to] = chunk.texts()[symbols[row]];
    } else if (column.type == ColumnType::floating) {
      column.floats[to] = key_float(chunk.key(symbols[row]));
    } else {
      column.integers[to] = key_integer(chunk.key(symbols[row]));
    }
  }
}

class RowSelector {
 public:
  RowSelector(Scanner& scanner, std::span<const std::size_t> columns, std::span<const SortKey> order, std::size_t limit)
      : scanner_(scanner), file_(scanner.store().file()), columns_(columns), order_(order), limit_(limit) {
    scanner.scan().output = TableScan::Output::passes;
    for (const std::size_t column : columns) result_.push_back(null_column(file_.columns()[column].type, 0));
  }

  std::vector<Column> run() {
    for (std::size_t batch = 0; batch < scanner_.store().batches().size() && !is_done(); ++batch) select_from(batch);
    sort_and_limit(result_, order_, limit_);
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::size_t rows() const { return result_[0].missing.size(); }
  [[nodiscard]] bool is_done() const { return limit_ == 0 || (order_.empty() && rows() >= limit_); }

  void select_from(std::size_t batch) {
    const BlockRange range = scanner_.store().batches()[batch];
    const bool filters = !scanner_.scan().filter.empty();
    const TableBlocks loaded = filters ? scanner_.load(batch) : TableBlocks();
    const std::size_t step =
        filters
            ? std::max<std::size_t>(std::min(max_marked_rows, scanner_.store().scratch_bytes()) / loaded.most_rows, 1)
            : 1;
    for (std::size_t first = 0; first < range.count && !is_done(); first += step) {
      const auto blocks = std::span(file_.blocks()).subspan(range.first + first, std::min(step, range.count - first));
      std::vector<std::uint8_t> marks(blocks.back().first_row + blocks.back().rows - blocks[0].first_row, 1);
      if (filters) mark(loaded, {first, blocks.size()}, blocks[0].first_row, marks);
      for (std::size_t k = 0; k < blocks.size() && !is_done(); ++k) {
        take(range.first + first + k,
             std::span(marks).subspan(blocks[k].first_row - blocks[0].first_row, blocks[k].rows));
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

  void take(std::size_t block, std::span<std::uint8_t> marks) {
    std::size_t marked = 0;
    const std::size_t room = order_.empty() ? limit_ - rows() : marks.size();
    for (std::uint8_t& mark : marks) {
      if (marked == room) mark = 0;
      marked += mark;
    }
    if (marked == 0) return;
    parallel_for(std::ssize(columns_), available_cpus(),
                 [&](std::int64_t k) { append_marked(file_.decode_chunk(block, columns_[k]), marks, result_[k]); });
    if (rows() / 2 > limit_) sort_and_limit(result_, order_, limit_);
  }

  Scanner& scanner_;
  const TableFile& file_;
  std::span<const std::size_t> columns_;
  std::span<const SortKey> order_;
  std::size_t limit_;
  std::vector<Column> result_;
};

}  // namespace

std::vector<Column> select_rows(Scanner& scanner, std::span<const std::size_t> columns, std::span<const SortKey> order,
                                std::size_t limit) {
  return RowSelector(scanner, columns, order, limit).run();
}

}  // namespace isobit::table
