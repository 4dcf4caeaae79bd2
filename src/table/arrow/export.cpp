// Tables and results as Arrow's streams.

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <numeric>
#include <unordered_map>

#include "io/encoding.hpp"
#include "io/printable.hpp"
#include "isobit/error.hpp"
#include "table/arrow/fields.hpp"
#include "table/select_rows.hpp"

namespace isobit {
namespace table {
namespace {

/// What a schema or an array points at. A consumer may move a child out, so each has its own.
template <class Struct>
struct Exported {
  /// Adds a child, which must be filled in, or else the dictionary.
  Struct& add(bool is_dictionary = false) {
    Struct* part = &parts.emplace_back();
    (is_dictionary ? dictionary : children.emplace_back()) = part;
    return *part;
  }

  const char* keep(std::string bytes) { return kept.emplace_back(std::move(bytes)).c_str(); }

  /// Completes `out`, which then owns `self`.
  static void hand_over(std::unique_ptr<Exported> self, Struct& out) {
    out.n_children = std::ssize(self->children);
    out.children = self->children.data();
    out.dictionary = self->dictionary;
    out.private_data = self.release();
    out.release = [](Struct* released) {
      delete static_cast<Exported*>(released->private_data);
      released->release = nullptr;
    };
  }

  std::deque<ArrowOwner<Struct>> parts;
  std::vector<Struct*> children;
  Struct* dictionary = nullptr;
  std::deque<std::string> kept;
  std::vector<const void*> buffers;
};

std::string arrow_format(const Column& column) {
  switch (column.type) {
    case ColumnType::integer: return "l";
    case ColumnType::floating: return "g";
    case ColumnType::date: return "tdD";
    case ColumnType::boolean: return "b";
    case ColumnType::timestamp: return "tsu:" + column.detail.zone;
    // 64 bits hold some numbers of 19 digits.
    case ColumnType::decimal: return fmt::format("d:19,{}", column.detail.scale);
    case ColumnType::text: break;
  }
  return column.detail.dictionary ? "i" : "U";
}

void export_field(std::string format, const std::string& name, ArrowSchema& out,
                  std::unique_ptr<Exported<ArrowSchema>> parts = std::make_unique<Exported<ArrowSchema>>()) {
  if (name.find('\0') != std::string::npos || find_invalid_utf8(name) != std::string::npos)
    throw ValueError(
        fmt::format("Arrow cannot hold the name {}, which is not UTF-8 or has a zero byte", excerpt(name)));
  out = {};
  out.format = parts->keep(std::move(format));
  out.name = parts->keep(name);
  out.flags = ARROW_FLAG_NULLABLE;
  Exported<ArrowSchema>::hand_over(std::move(parts), out);
}

void export_schema(std::span<const Column> columns, ArrowSchema& out) {
  auto fields = std::make_unique<Exported<ArrowSchema>>();
  for (const Column& column : columns) {
    auto parts = std::make_unique<Exported<ArrowSchema>>();
    if (column.detail.dictionary) export_field("U", "", parts->add(true));
    export_field(arrow_format(column), column.name, fields->add(), std::move(parts));
  }
  export_field("+s", "", out, std::move(fields));
}

class ArrayWriter {
 public:
  explicit ArrayWriter(std::size_t rows) : rows_(rows), parts_(std::make_unique<Exported<ArrowArray>>()) {
    parts_->buffers.push_back(nullptr);
  }

  [[nodiscard]] ArrowArray& child(bool is_dictionary = false) { return parts_->add(is_dictionary); }

  void set_nulls(std::span<const std::uint8_t> missing) {
    nulls_ = std::ssize(missing) - std::ranges::count(missing, 0);
    if (nulls_ > 0) parts_->buffers[0] = keep(bit_string([&](std::size_t row) { return missing[row] == 0; }));
  }

  void add_values(const Column& column) {
    if (column.type == ColumnType::floating) return add_items<double>(column.floats);
    if (column.type == ColumnType::date) return add_items<std::int32_t>(column.integers);
    if (column.type == ColumnType::decimal) return add_items<__int128_t>(column.integers);
    if (column.type == ColumnType::boolean)
      return add(bit_string([&](std::size_t row) { return column.integers[row] != 0; }));
    if (column.type != ColumnType::text) return add_items<std::int64_t>(column.integers);
    if (!column.detail.dictionary) return add_texts(column.texts, column.name);
    add_dictionary(column);
  }

  void finish(ArrowArray& out) {
    out = {};
    out.length = static_cast<std::int64_t>(rows_);
    out.null_count = nulls_;
    out.n_buffers = std::ssize(parts_->buffers);
    out.buffers = parts_->buffers.data();
    Exported<ArrowArray>::hand_over(std::move(parts_), out);
  }

 private:
  /// A short string lies within its object, where it would be aligned too little.
  const char* keep(std::string bytes) {
    bytes.reserve(64);
    return parts_->keep(std::move(bytes));
  }
  void add(std::string bytes) { parts_->buffers.push_back(keep(std::move(bytes))); }

  template <class Test>
  [[nodiscard]] std::string bit_string(const Test& is_set) const {
    std::string bytes((rows_ + 7) / 8, '\0');
    for (std::size_t row = 0; row < rows_; ++row)
      bytes[row / 8] = static_cast<char>(bytes[row / 8] | int{is_set(row)} << row % 8);
    return bytes;
  }

  template <class Item, class Value>
  void add_items(const std::vector<Value>& values) {
    std::string bytes(values.size() * sizeof(Item), '\0');
    for (std::size_t k = 0; k < values.size(); ++k) {
      const auto item = static_cast<Item>(values[k]);
      std::memcpy(&bytes[k * sizeof item], &item, sizeof item);
    }
    add(std::move(bytes));
  }

  template <class Text>
  void add_texts(const std::vector<Text>& texts, const std::string& name) {
    std::vector<std::size_t> ends{0};
    std::string characters;
    for (const Text& text : texts) {
      if (find_invalid_utf8(text) != std::string::npos)
        throw ValueError(
            fmt::format("the column {} holds {}, but Arrow's text is UTF-8", excerpt(name), excerpt(text)));
      ends.push_back(characters.append(text).size());
    }
    add_items<std::int64_t>(ends);
    add(std::move(characters));
  }

  /// In the order of their bytes, as pandas makes its categories.
  void add_dictionary(const Column& column) {
    std::unordered_map<std::string_view, std::size_t> places;
    std::vector<std::string_view> entries;
    for (std::size_t row = 0; row < rows_; ++row) {
      const bool is_null = nulls_ > 0 && column.missing[row] != 0;
      if (!is_null && places.try_emplace(column.texts[row]).second) entries.emplace_back(column.texts[row]);
    }
    std::ranges::sort(entries);
    for (std::size_t k = 0; k < entries.size(); ++k) places[entries[k]] = k;
    std::vector<std::size_t> indices;
    indices.reserve(rows_);
    for (const std::string& text : column.texts) indices.push_back(places[text]);
    add_items<std::int32_t>(indices);
    ArrayWriter dictionary(entries.size());
    dictionary.add_texts(entries, column.name);
    dictionary.finish(child(true));
  }

  std::size_t rows_;
  std::int64_t nulls_ = 0;
  std::unique_ptr<Exported<ArrowArray>> parts_;
};

void export_batch(std::span<const Column> columns, ArrowArray& out) {
  const auto rows = static_cast<std::size_t>(columns.empty() ? 0 : columns[0].size());
  ArrayWriter batch(rows);
  for (const Column& column : columns) {
    if (column.size() != columns[0].size() || (!column.missing.empty() && column.missing.size() != rows))
      throw ValueError(fmt::format("the column {} is not as long as the first", excerpt(column.name)));
    ArrayWriter array(rows);
    array.set_nulls(column.missing);
    array.add_values(column);
    array.finish(batch.child());
  }
  batch.finish(out);
}

struct StreamSource {
  std::function<void(ArrowSchema&)> schema;
  std::size_t batches = 0;
  std::function<void(std::size_t, ArrowArray&)> batch;
  std::size_t next = 0;
  std::string error = {};
};

/// No exception may reach the consumer.
template <class Work>
int with_source(ArrowArrayStream* stream, const Work& work) {
  StreamSource& source = *static_cast<StreamSource*>(stream->private_data);
  try {
    work(source);
    return 0;
  } catch (const std::exception& error) {
    source.error = error.what();
    return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? ENOMEM : EIO;
  }
}

void export_stream(StreamSource source, ArrowArrayStream& out) {
  out.private_data = new StreamSource(std::move(source));
  out.get_schema = [](ArrowArrayStream* stream, ArrowSchema* schema) {
    return with_source(stream, [&](StreamSource& own) { own.schema(*schema); });
  };
  out.get_next = [](ArrowArrayStream* stream, ArrowArray* batch) {
    return with_source(stream, [&](StreamSource& own) {
      *batch = {};
      if (own.next == own.batches) return;
      own.batch(own.next, *batch);
      ++own.next;
    });
  };
  out.get_last_error = [](ArrowArrayStream* stream) {
    return static_cast<StreamSource*>(stream->private_data)->error.c_str();
  };
  out.release = [](ArrowArrayStream* stream) {
    delete static_cast<StreamSource*>(stream->private_data);
    stream->release = nullptr;
  };
}

std::vector<Column> whole_rows(const TableFile& file, std::int64_t first, std::size_t count) {
  std::vector<std::int64_t> rows(count);
  std::iota(rows.begin(), rows.end(), first);
  std::vector<std::size_t> columns(file.columns().size());
  std::iota(columns.begin(), columns.end(), 0);
  return fetch_rows(file, rows, columns);
}

}  // namespace
}  // namespace table

void Table::to_arrow(ArrowArrayStream* stream) const {
  using namespace table;
  const auto schema = [store = store_](ArrowSchema& out) { export_schema(whole_rows(store->file(), 0, 0), out); };
  const auto batch = [store = store_](std::size_t k, ArrowArray& out) {
    const BlockEntry& block = store->file().blocks()[k];
    export_batch(whole_rows(store->file(), block.first_row, block.rows), out);
  };
  export_stream({schema, store_->file().blocks().size(), batch}, *stream);
}

void to_arrow(const std::shared_ptr<const QueryResult>& result, ArrowArrayStream* stream) {
  const auto schema = [result](ArrowSchema& out) { table::export_schema(result->columns, out); };
  const auto batch = [result](std::size_t /*k*/, ArrowArray& out) { table::export_batch(result->columns, out); };
  table::export_stream({schema, 1, batch}, *stream);
}

}  // namespace isobit
