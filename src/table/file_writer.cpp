#include "table/file_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>

#include "base/shape.hpp"
#include "base/thread_pool.hpp"
#include "io/printable.hpp"
#include "isobit/error.hpp"
#include "table/chunk_encoder.hpp"

namespace isobit::table {
namespace {

constexpr std::size_t block_cells = std::size_t{1} << 24;
constexpr std::size_t max_block_text_bytes = std::size_t{64} << 20;
constexpr std::size_t max_waiting_bytes = std::size_t{64} << 20;

template <class T>
void append_range(std::vector<T>& to, const std::vector<T>& from, std::size_t first, std::size_t count) {
  to.insert(to.end(), from.begin() + first, from.begin() + first + count);
}

void append_batch_rows(csv::ColumnBatch& to, const csv::ColumnBatch& from, std::size_t first, std::size_t count) {
  append_range(to.nulls, from.nulls, first, count);
  if (to.type == ColumnType::floating) return append_range(to.floats, from.floats, first, count);
  if (to.type != ColumnType::text) return append_range(to.integers, from.integers, first, count);
  const std::uint32_t start = first == 0 ? 0 : from.text_ends[first - 1];
  const auto shift = static_cast<std::uint32_t>(to.characters.size() - start);
  to.characters.append(from.characters, start, from.text_ends[first + count - 1] - start);
  append_range(to.text_ends, from.text_ends, first, count);
  for (std::uint32_t& end : std::span(to.text_ends).last(count)) end += shift;
}

std::uint8_t type_number(ColumnType type) {
  return static_cast<std::uint8_t>(std::ranges::find(stored_types, type) - stored_types);
}

csv::ColumnBatch with_room(ColumnType type, std::size_t rows) {
  csv::ColumnBatch column;
  column.type = type;
  column.nulls.reserve(rows);
  column.floats.reserve(type == ColumnType::floating ? rows : 0);
  column.text_ends.reserve(type == ColumnType::text ? rows : 0);
  column.integers.reserve(csv::is_held_as_integer(type) ? rows : 0);
  return column;
}

}  // namespace

FileWriter::FileWriter(std::vector<ColumnHead> columns, Sink sink, std::size_t block_rows)
    : columns_(std::move(columns)), sink_(std::move(sink)), block_rows_(block_rows) {
  if (columns_.empty() || columns_.size() > max_columns) {
    throw ValueError(fmt::format("a table has from 1 to {} columns, not {}", max_columns, columns_.size()));
  }
  if (block_rows_ == 0)
    block_rows_ = std::min<std::size_t>(std::bit_floor(block_cells / columns_.size()), max_block_rows);
  write_header();
}

void FileWriter::write_header() {
  std::set<std::string_view> names;
  std::string list;
  // Older releases can then read every table that they could have written.
  const bool fits_version_1 = std::ranges::all_of(columns_, [](const ColumnHead& column) {
    return type_number(column.type) < types_of_version_1 && column.detail == ColumnDetail();
  });
  for (const ColumnHead& column : columns_) {
    if (column.name.empty()) throw ValueError("a column of a table needs a name");
    if (!names.insert(column.name).second)
      throw ValueError(fmt::format("two columns are named {}", excerpt(column.name)));
    if (!column.has_valid_detail()) {
      throw ValueError(fmt::format(
          "the {} column {} cannot have this detail: a decimal has a scale from 0 to 18, a timestamp a zone of up to "
          "{} visible ASCII characters, and text a dictionary",
          column_type_name(column.type), excerpt(column.name), max_zone_bytes));
    }
    append_field(list, type_number(column.type));
    append_field(list, static_cast<std::uint32_t>(column.name.size()));
    list += column.name;
    if (!fits_version_1) {
      append_field(list, static_cast<std::uint8_t>(column.detail.scale));
      append_field(list, static_cast<std::uint8_t>(column.detail.dictionary));
      append_field(list, static_cast<std::uint8_t>(column.detail.zone.size()));
      list += column.detail.zone;
    }
    if (list.size() > max_chunk_bytes) throw ValueError("the names of a table's columns may take at most 1 GiB");
  }
  std::string header(file_signature);
  append_field(header, fits_version_1 ? std::uint32_t{1} : newest_version);
  append_field(header, static_cast<std::uint32_t>(columns_.size()));
  append_field(header, static_cast<std::uint32_t>(list.size()));
  write_sealed(header + list);
}

void FileWriter::write_sealed(std::string bytes) {
  chain_ = checksum(bytes, chain_);
  append_field(bytes, chain_);
  sink_(bytes);
}

std::size_t FileWriter::rows_that_fit(std::span<const csv::ColumnBatch> batches, std::size_t first) {
  const std::size_t room = block_rows_ - waiting_.back()[0].nulls.size();
  std::size_t count = std::min(room, batches[0].nulls.size() - first);
  std::vector<const csv::ColumnBatch*> texts;
  for (const csv::ColumnBatch& batch : batches) {
    if (batch.type == ColumnType::text) texts.push_back(&batch);
  }
  for (std::size_t row = 0; row < count && !texts.empty(); ++row) {
    for (const csv::ColumnBatch* batch : texts) block_text_bytes_ += batch->text(first + row).size();
    if (block_text_bytes_ >= max_block_text_bytes) count = row + 1;
  }
  last_is_full_ = count == room || block_text_bytes_ >= max_block_text_bytes;
  return count;
}

void FileWriter::append(std::span<const csv::ColumnBatch> batches) {
  for (std::size_t first = 0; first < batches[0].nulls.size();) {
    if (last_is_full_) {
      Block& block = waiting_.emplace_back();
      for (const ColumnHead& column : columns_)
        block.push_back(with_room(column.type, std::min(rows_to_come_, block_rows_)));
      block_text_bytes_ = 0;
    }
    const std::size_t count = rows_that_fit(batches, first);
    parallel_ranges(std::ssize(columns_), ceil_div(1 << 13, static_cast<std::int64_t>(count)), available_cpus(),
                    [&](std::int64_t c, std::int64_t end) {
                      for (; c < end; ++c) append_batch_rows(waiting_.back()[c], batches[c], first, count);
                    });
    rows_to_come_ -= std::min(rows_to_come_, count);
    first += count;
    if (!last_is_full_) continue;
    waiting_bytes_ += block_text_bytes_ + 9 * columns_.size() * waiting_.back()[0].nulls.size();
    if (waiting_bytes_ >= max_waiting_bytes) write_blocks();
  }
}

void FileWriter::write_blocks() {
  const std::size_t width = columns_.size();
  std::vector<std::string> chunks(waiting_.size() * width);
  parallel_for(std::ssize(chunks), available_cpus(),
               [&](std::int64_t k) { chunks[k] = encode_chunk(waiting_[k / width][k % width]); });
  for (std::size_t block = 0; block < waiting_.size(); ++block) {
    const std::size_t rows = waiting_[block][0].nulls.size();
    rows_ += static_cast<std::int64_t>(rows);
    if (rows_ > max_rows || ++blocks_ > max_blocks) throw ValueError("a table has at most 2^40 rows, in 2^24 blocks");
    const auto its_chunks = std::span(chunks).subspan(block * width, width);
    std::string head;
    append_field(head, static_cast<std::uint32_t>(rows));
    for (const std::string& chunk : its_chunks) {
      append_field(head, static_cast<std::uint32_t>(chunk.size()));
      append_field(head, checksum(chunk));
    }
    write_sealed(std::move(head));
    for (const std::string& chunk : its_chunks) sink_(chunk);
  }
  waiting_.clear();
  waiting_bytes_ = 0;
}

void FileWriter::finish() {
  if (!waiting_.empty()) write_blocks();
  std::string end;
  append_field(end, std::uint32_t{0});
  append_field(end, rows_);
  write_sealed(std::move(end));
}

}  // namespace isobit::table
