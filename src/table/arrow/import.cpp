// Tables from Arrow's streams. The interface gives no sizes of buffers, so their producer is trusted with those.

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <system_error>

#include "base/float_mode.hpp"
#include "base/thread_pool.hpp"
#include "io/named_format.hpp"
#include "io/output.hpp"
#include "io/printable.hpp"
#include "isobit/error.hpp"
#include "table/arrow/fields.hpp"
#include "table/building.hpp"
#include "table/file_writer.hpp"

namespace isobit {
namespace table {
namespace {

namespace half_dialect {
#include "dialect/all_types.h"
}

using std::int64_t;
using Storage = ArrowStorage::Kind;

/// A batch may be a whole table, so it is taken in pieces of at most this size.
constexpr int64_t piece_cells = 1 << 20;
constexpr std::size_t piece_text_bytes = std::size_t{32} << 20;

/// The values of one array, by their places from its offset on.
class ArrowValues {
 public:
  ArrowValues(const ArrowArray& array, ArrowStorage storage) : array_(array), storage_(storage) {}

  [[nodiscard]] bool is_well_formed(int64_t length) const {
    const int buffers = storage_.kind == Storage::nothing ? 0 : storage_.kind >= Storage::offsets ? 3 : 2;
    return array_.offset >= 0 && array_.length >= length && array_.n_buffers >= buffers;
  }
  [[nodiscard]] int64_t size() const { return array_.length; }

  [[nodiscard]] bool is_null(int64_t place) const {
    return storage_.kind == Storage::nothing ||
           (array_.null_count != 0 && array_.buffers[0] != nullptr && !bit(0, place));
  }

  /// Nothing if it needs more than 64 bits.
  [[nodiscard]] std::optional<int64_t> integer(int64_t place) const {
    if (storage_.kind == Storage::bits) return bit(1, place) ? 1 : 0;
    const bool is_signed = storage_.kind != Storage::unsigned_integers;
    if (storage_.bytes == 1) return is_signed ? int64_t{item<std::int8_t>(place)} : item<std::uint8_t>(place);
    if (storage_.bytes == 2) return is_signed ? int64_t{item<std::int16_t>(place)} : item<std::uint16_t>(place);
    if (storage_.bytes == 4) return is_signed ? int64_t{item<std::int32_t>(place)} : item<std::uint32_t>(place);
    const auto low = item<int64_t>(place);
    for (int at = 8; at < storage_.bytes; at += 8) {
      if (item<int64_t>(place, at) != low >> 63) return std::nullopt;
    }
    return is_signed || low >= 0 ? std::optional(low) : std::nullopt;
  }

  [[nodiscard]] double real(int64_t place) const {
    if (storage_.bytes == 2) return half_dialect::ib_from_f16_f32(item<half_dialect::f16>(place));
    return storage_.bytes == 4 ? item<float>(place) : item<double>(place);
  }

  [[nodiscard]] std::string_view text(int64_t place) const {
    if (storage_.kind == Storage::offsets) {
      const int64_t start = integer(place).value_or(0);
      return {buffer(2) + start, static_cast<std::size_t>(integer(place + 1).value_or(0) - start)};
    }
    // A view is a size, and then either the text or its first bytes, its buffer and its offset.
    constexpr std::uint32_t longest_inline = 12;
    const auto size = item<std::uint32_t>(place);
    if (size <= longest_inline) return {address(place) + sizeof size, size};
    return {buffer(2 + item<std::int32_t>(place, 8)) + item<std::int32_t>(place, 12), size};
  }

 private:
  [[nodiscard]] const char* buffer(int k) const { return static_cast<const char*>(array_.buffers[k]); }
  [[nodiscard]] const char* address(int64_t place) const {
    return buffer(1) + (array_.offset + place) * storage_.bytes;
  }
  [[nodiscard]] bool bit(int k, int64_t place) const {
    return (buffer(k)[(array_.offset + place) / 8] >> (array_.offset + place) % 8 & 1) != 0;
  }

  template <class T>
  [[nodiscard]] T item(int64_t place, int at = 0) const {
    T value{};
    std::memcpy(&value, address(place) + at, sizeof value);
    return value;
  }

  const ArrowArray& array_;
  ArrowStorage storage_;
};

/// One column of one record batch.
class ArrowColumn {
 public:
  ArrowColumn(const ArrowField& field, const ArrowArray& batch, const ArrowArray& array, int64_t rows_before)
      : field_(field),
        rows_(array, field.indices.value_or(field.values)),
        values_(array.dictionary != nullptr ? *array.dictionary : array, field.values),
        offset_(batch.offset),
        rows_before_(rows_before) {
    if (!rows_.is_well_formed(batch.offset + batch.length) || !values_.is_well_formed(0) ||
        field.indices.has_value() != (array.dictionary != nullptr)) {
      refuse("an array that does not fit its type or its batch", 0);
    }
  }

  /// The end of the rows from `first` on whose text fits in a piece, with the share of one of so many columns.
  [[nodiscard]] int64_t end_of_piece(int64_t first, int64_t end, std::size_t columns) const {
    std::size_t bytes = 0;
    for (int64_t row = first; row < end && field_.head.type == ColumnType::text; ++row) {
      const int64_t place = place_of(row);
      const std::size_t size = place < 0 ? 0 : values_.text(place).size();
      if (size > max_text_bytes) refuse(fmt::format("a text of more than {} bytes", max_text_bytes), row);
      bytes += size;
      if (bytes * columns >= piece_text_bytes) return row + 1;
    }
    return end;
  }

  void read(int64_t first, int64_t end, csv::ColumnBatch& batch) const {
    const ColumnType type = batch.type = field_.head.type;
    const ValueRange range = range_of(type);
    batch.nulls.resize(end - first);
    batch.integers.resize(csv::is_held_as_integer(type) ? end - first : 0);
    batch.floats.resize(type == ColumnType::floating ? end - first : 0);
    batch.text_ends.resize(type == ColumnType::text ? end - first : 0);
    batch.characters.clear();
    for (int64_t row = first; row < end; ++row) {
      const int64_t place = place_of(row);
      batch.nulls[row - first] = place < 0 ? 1 : 0;
      if (type == ColumnType::text) {
        if (place >= 0) batch.characters += values_.text(place);
        batch.text_ends[row - first] = static_cast<std::uint32_t>(batch.characters.size());
      } else if (type == ColumnType::floating) {
        batch.floats[row - first] = place < 0 ? 0 : values_.real(place);
      } else {
        batch.integers[row - first] = place < 0 ? 0 : held(place, row, range);
      }
    }
  }

 private:
  /// Among the values, or -1 for a null.
  [[nodiscard]] int64_t place_of(int64_t row) const {
    if (rows_.is_null(offset_ + row)) return -1;
    if (!field_.indices) return offset_ + row;
    const int64_t place = rows_.integer(offset_ + row).value_or(-1);
    if (place < 0 || place >= values_.size()) refuse("a position outside its dictionary", row);
    return values_.is_null(place) ? -1 : place;
  }

  [[nodiscard]] int64_t held(int64_t place, int64_t row, const ValueRange& range) const {
    const std::optional<int64_t> stored = values_.integer(place);
    int64_t number = 0;
    if (!stored || __builtin_mul_overflow(*stored, field_.multiplier, &number)) refuse(range.outsider, row);
    if (field_.divisor > 1) {
      if (number % field_.divisor != 0) {
        refuse(field_.head.type == ColumnType::date
                   ? "a date with a time of day"
                   : "a timestamp finer than a microsecond, which must be rounded first,",
               row);
      }
      number /= field_.divisor;
    }
    if (!range.holds(number)) refuse(range.outsider, row);
    return number;
  }

  [[noreturn]] void refuse(std::string_view what, int64_t row) const {
    throw ValueError(
        fmt::format("the column {} has {} in row {}", excerpt(field_.head.name), what, rows_before_ + row));
  }

  const ArrowField& field_;
  ArrowValues rows_;
  ArrowValues values_;
  int64_t offset_;
  int64_t rows_before_;
};

class StreamPacker {
 public:
  explicit StreamPacker(ArrowArrayStream* stream) : stream_(usable(stream)) {}

  void pack(const ByteSink& sink, const Progress& progress) {
    const StandardFloatMode mode;
    FileWriter writer(read_schema(), sink);
    for (int64_t rows = 0;;) {
      ArrowOwner<ArrowArray> batch;
      check(stream_.get_next(&stream_, &batch));
      if (batch.release == nullptr) break;
      append(batch, rows, writer, progress);
      rows += batch.length;
    }
    writer.finish();
  }

 private:
  static ArrowArrayStream& usable(ArrowArrayStream* stream) {
    if (stream == nullptr || stream->release == nullptr) throw ValueError("the Arrow stream has been released already");
    return *stream;
  }

  void check(int status) {
    if (status == 0) return;
    const char* reason = stream_.get_last_error(&stream_);
    throw IoError("the Arrow stream failed: " + (reason != nullptr ? reason : std::generic_category().message(status)));
  }

  std::vector<ColumnHead> read_schema() {
    ArrowOwner<ArrowSchema> schema;
    check(stream_.get_schema(&stream_, &schema));
    if (std::string_view(schema.format) != "+s")
      throw ValueError("the Arrow stream holds one array, not the named columns of a table");
    std::vector<ColumnHead> heads;
    for (const ArrowSchema* child : std::span(schema.children, schema.n_children))
      heads.push_back(fields_.emplace_back(*child).head);
    pieces_.resize(heads.size());
    return heads;
  }

  void append(const ArrowArray& batch, int64_t rows_before, FileWriter& writer, const Progress& progress) {
    if (batch.n_children != std::ssize(fields_) || batch.length < 0 || batch.offset < 0 || batch.n_buffers < 1)
      throw ValueError("a batch of the Arrow stream does not fit its schema");
    const ArrowValues rows(batch, {Storage::bits});
    for (int64_t row = 0; row < batch.length && batch.null_count != 0; ++row) {
      if (rows.is_null(row))
        throw ValueError(fmt::format("row {} of the Arrow stream is null as a whole", rows_before + row));
    }
    std::vector<ArrowColumn> columns;
    columns.reserve(fields_.size());
    for (const ArrowField& field : fields_)
      columns.emplace_back(field, batch, *batch.children[columns.size()], rows_before);
    for (int64_t first = 0, end = 0; first < batch.length; first = end) {
      end = std::min(batch.length, first + piece_cells / std::ssize(columns));
      for (const ArrowColumn& column : columns) end = column.end_of_piece(first, end, columns.size());
      parallel_for(std::ssize(columns), available_cpus(), [&](int64_t c) { columns[c].read(first, end, pieces_[c]); });
      writer.append(pieces_);
      if (progress) progress(rows_before + end, 0);
    }
  }

  ArrowOwner<ArrowArrayStream> stream_;
  std::vector<ArrowField> fields_;
  std::vector<csv::ColumnBatch> pieces_;
};

}  // namespace
}  // namespace table

Table Table::from_arrow(ArrowArrayStream* stream, const Device& device, const TableOptions& options) {
  std::string bytes;
  table::StreamPacker(stream).pack([&](std::string_view more) { bytes += more; }, options.progress);
  return table::open_bytes(std::move(bytes), device, options);
}

void pack(ArrowArrayStream* stream, const std::filesystem::path& output, const Progress& progress) {
  table::StreamPacker packer(stream);
  output_format(output, {FileFormat::ibt}, "end the name in .ibt");
  write_atomically(output, {}, [&](const ByteSink& sink) { packer.pack(sink, progress); });
}

}  // namespace isobit
