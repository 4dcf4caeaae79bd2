#include "isobit/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <fstream>
#include <limits>

#include "base/float_mode.hpp"
#include "base/thread_pool.hpp"
#include "core/node.hpp"
#include "io/named_format.hpp"
#include "io/output.hpp"
#include "io/printable.hpp"
#include "isobit/creation.hpp"
#include "isobit/error.hpp"
#include "table/chunk_decoder.hpp"
#include "table/names.hpp"
#include "table/query.hpp"
#include "table/scanner.hpp"

namespace isobit {
namespace {

using namespace table;

Array scan_to_array(Scanner& scanner, DType dtype) {
  Store& store = scanner.store();
  const Shape shape{store.file().rows()};
  if (shape[0] == 0) return zeros(shape, dtype, store.device());
  BufferPtr output = store.allocate(byte_count(shape, dtype));
  scanner.run(output);
  return make_dense(store.device(), dtype, shape, std::move(output));
}

bool decodes_to_floats(ColumnType type) { return type == ColumnType::floating || type == ColumnType::decimal; }

std::uint64_t fill_bits(const TableColumn& column, const std::optional<Scalar>& fill) {
  if (decodes_to_floats(column.type)) {
    if (!fill) return std::bit_cast<std::uint64_t>(std::numeric_limits<double>::quiet_NaN());
    if (fill->dtype() == DType::f64) return fill->bits();
    return std::bit_cast<std::uint64_t>(fill->dtype() == DType::u64
                                            ? static_cast<double>(fill->bits())
                                            : static_cast<double>(static_cast<std::int64_t>(fill->bits())));
  }
  if (fill && (fill->dtype() == DType::f64 || fill->dtype() == DType::u64)) {
    throw ValueError(
        fmt::format("column: {} decodes to int64, which cannot hold this fill value", excerpt(column.name)));
  }
  if (!fill && column.missing > 0 && column.type != ColumnType::text) {
    throw ValueError(
        fmt::format("column: {} has {} nulls, so it needs a fill value", excerpt(column.name), column.missing));
  }
  return fill ? fill->bits() : ~std::uint64_t{0};
}

/// The bits that an ideal code would take for all of them.
double information(std::vector<std::uint64_t> symbols, std::uint64_t highest) {
  std::vector<std::size_t> counts;
  if (highest < symbols.size()) {
    counts.resize(highest + 1);
    for (const std::uint64_t symbol : symbols) ++counts[symbol];
  } else {
    std::sort(symbols.begin(), symbols.end());
    for (std::size_t k = 0; k < symbols.size(); ++k) {
      if (k == 0 || symbols[k] != symbols[k - 1]) counts.push_back(0);
      ++counts.back();
    }
  }
  double bits = 0;
  for (const std::size_t count : counts) {
    const auto weight = static_cast<double>(count);
    if (count > 0) bits += weight * std::log2(static_cast<double>(symbols.size()) / weight);
  }
  return bits;
}

}  // namespace

std::int64_t Column::size() const {
  return type == ColumnType::text       ? std::ssize(texts)
         : type == ColumnType::floating ? std::ssize(floats)
                                        : std::ssize(integers);
}

Table::Table(std::shared_ptr<Store> store) : store_(std::move(store)) {}

Table Table::open(const std::filesystem::path& path, const Device& device, const TableOptions& options) {
  auto file = std::make_unique<TableFile>(path, options.progress);
  return Table(std::make_shared<Store>(std::move(file), device, options.memory_bytes, std::filesystem::absolute(path)));
}

const Device& Table::device() const { return store_->device(); }
std::int64_t Table::rows() const { return store_->file().rows(); }
const std::vector<TableColumn>& Table::columns() const { return store_->summaries(); }
std::int64_t Table::blocks() const { return std::ssize(store_->file().blocks()); }
std::uint64_t Table::bytes() const { return store_->file().size(); }
std::uint64_t Table::resident_bytes() const { return store_->resident_bytes(); }

QueryResult Table::query(std::string_view sql) const {
  const StandardFloatMode mode;
  return run_query(*store_, parse_sql(sql));
}

Array Table::column(std::string_view name, const std::optional<Scalar>& fill) const {
  const StandardFloatMode mode;
  const std::size_t column = find_column(store_->file(), name);
  const std::uint64_t fill_value = fill_bits(columns()[column], fill);
  Scanner scanner(*store_);
  FormulaBuilder& builder = scanner.builder();
  const Value value = scanner.column(column);
  const Term bits = value.type() == ColumnType::floating  ? builder.call(FormulaHelper::float_bits, value.code)
                    : value.type() == ColumnType::decimal ? builder.reinterpret(to_float(value).number)
                                                          : value.number;
  scanner.scan().output = TableScan::Output::words;
  scanner.set_formula(std::array{pick(value.null, builder.constant(static_cast<std::int64_t>(fill_value)), bits)});
  return scan_to_array(scanner, decodes_to_floats(value.type()) ? DType::f64 : DType::i64);
}

Array Table::missing(std::string_view name) const {
  const std::size_t column = find_column(store_->file(), name);
  if (columns()[column].missing == 0) return zeros({rows()}, DType::boolean, device());
  Scanner scanner(*store_);
  scanner.scan().output = TableScan::Output::passes;
  scanner.set_filter(scanner.is_null(column));
  return scan_to_array(scanner, DType::boolean);
}

std::vector<std::string> Table::dictionary(std::string_view name) const {
  const std::size_t column = find_column(store_->file(), name);
  if (const ColumnType type = columns()[column].type; type != ColumnType::text) {
    throw ValueError(fmt::format("dictionary: the type of {} is {}, not text", excerpt(name), column_type_name(type)));
  }
  return *store_->codes(column).texts;
}

double Table::entropy(std::string_view name) const {
  const std::size_t column = find_column(store_->file(), name);
  std::vector<double> block_bits(blocks());
  parallel_for(blocks(), available_cpus(), [&](std::int64_t block) {
    const ChunkDecoder decoder(store_->file(), block, column);
    block_bits[block] = information(decoder.all_symbols(), decoder.chunk().head().highest_symbol);
  });
  double bits = 0;
  for (const double more : block_bits) bits += more;
  return rows() > 0 ? bits / static_cast<double>(rows()) : 0;
}

void Table::save(const std::filesystem::path& path, const Progress& progress) const {
  refuse_to_replace(store_->source(), path);
  output_format(path, {FileFormat::ibt}, "end the name in .ibt, or write CSV with save_csv");
  write_atomically(path, {bytes()}, [&](const ByteSink& sink) { store_->file().copy(sink, progress); });
}

void check_sql(std::string_view sql) { parse_sql(sql); }

bool is_table_file(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  std::string start(file_signature.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == file_signature;
}

}  // namespace isobit
