#include "table/table_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/thread_pool.hpp"
#include "io/file_error.hpp"
#include "io/printable.hpp"

namespace isobit::table {
namespace {

using std::uint32_t;
using std::uint64_t;

constexpr uint64_t bytes_between_reports = 64 << 20;
constexpr std::size_t many_blocks = 1 << 16;

void check_signature(std::string_view start) {
  if (start.empty()) throw IoError("the file is empty");
  if (!file_signature.starts_with(start)) throw IoError("this is not a .ibt table: its header lacks the signature");
}

}  // namespace

TableFile::TableFile(const std::filesystem::path& path, const Progress& progress)
    : name_(path.string()),
      file_(naming_errors(name_, [&] { return std::make_unique<InputFile>(path, check_signature); })),
      size_(file_->size()) {
  index(progress);
}

TableFile::TableFile(std::string name, Descriptor file, const Progress& progress)
    : name_(std::move(name)),
      file_(naming_errors(name_, [&] { return std::make_unique<InputFile>(std::move(file), check_signature); })),
      size_(file_->size()) {
  index(progress);
}

TableFile::TableFile(std::string bytes) : memory_(std::move(bytes)), size_(memory_.size()) {
  check_signature(std::string_view(memory_).substr(0, file_signature.size()));
  index({});
}

std::string TableFile::read(uint64_t offset, uint64_t bytes) const {
  if (offset > size_ || bytes > size_ - offset) {
    throw IoError(fmt::format("the file is truncated or damaged: it ends at byte {}", size_));
  }
  if (!file_) return memory_.substr(offset, bytes);
  std::string text(bytes, '\0');
  file_->read_at(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

std::string_view TableFile::peek(uint64_t bytes) {
  if (position_ < window_start_ || position_ + bytes > window_start_ + window_.size()) {
    // The heads of small blocks share a system call.
    window_ = read(position_, std::max(bytes, std::min<uint64_t>(8192, size_ - position_)));
    window_start_ = position_;
  }
  return std::string_view(window_).substr(position_ - window_start_, bytes);
}

std::string_view TableFile::read_sealed(uint64_t bytes) {
  const std::string_view record = peek(bytes + sizeof chain_);
  position_ += record.size();
  chain_ = checksum(record.substr(0, bytes), chain_);
  if (chain_ != field_at<uint64_t>(record, bytes)) throw IoError("its checksum is wrong: the file is damaged");
  return record.substr(0, bytes);
}

void TableFile::read_header() {
  constexpr std::size_t fixed_bytes = 20;
  const std::string start = read(0, fixed_bytes);
  const auto version = field_at<uint32_t>(start, 8);
  if (version < 1 || version > newest_version) {
    throw IoError(
        fmt::format("the file is damaged, or has version {} of the format; this Isobit reads versions 1 to {}", version,
                    newest_version));
  }
  const auto count = field_at<uint32_t>(start, 12);
  const auto list_bytes = field_at<uint32_t>(start, 16);
  if (count < 1 || count > max_columns || list_bytes > max_chunk_bytes) {
    throw IoError(
        fmt::format("it is damaged, or does not have from 1 to {} columns, with at most 1 GiB of names", max_columns));
  }
  FieldReader fields(read_sealed(fixed_bytes + list_bytes).substr(fixed_bytes));
  std::set<std::string_view> names;
  for (uint32_t c = 0; c < count; ++c) {
    const auto type = fields.take<std::uint8_t>();
    const std::string_view name = fields.take(fields.take<uint32_t>());
    if (type >= (version == 1 ? types_of_version_1 : std::size(stored_types)))
      throw IoError(fmt::format("the type of column {} is unknown", excerpt(name)));
    if (name.empty() || !names.insert(name).second) throw IoError("a column's name is empty or repeated");
    columns_.push_back({std::string(name), stored_types[type]});
    names_.add(name);
    if (version == 1) continue;
    const auto scale = fields.take<std::uint8_t>();
    const auto dictionary = fields.take<std::uint8_t>();
    columns_.back().detail = {scale, std::string(fields.take(fields.take<std::uint8_t>())), dictionary != 0};
    if (dictionary > 1 || !columns_.back().has_valid_detail())
      throw IoError(fmt::format("the detail of column {} does not suit its type", excerpt(name)));
  }
  fields.expect_end();
}

/// Returns false at the end mark.
bool TableFile::read_block_head(BlockEntry& block) {
  const auto rows = field_at<uint32_t>(peek(sizeof(uint32_t)), 0);
  FieldReader fields(read_sealed(sizeof rows + (rows == 0 ? 8 : 12 * columns_.size())).substr(sizeof rows));
  if (rows == 0) {
    if (fields.take<std::int64_t>() != rows_) throw IoError("the end mark has another number of rows than the blocks");
    if (position_ != size_) throw IoError(fmt::format("{} bytes follow the end mark", size_ - position_));
    return false;
  }
  if (rows > max_block_rows || rows_ + rows > max_rows || heads_read_ == max_blocks) {
    throw IoError("it has too many rows: a block has at most 2^20, and a table 2^40, in 2^24 blocks");
  }
  block.first_row = rows_;
  block.rows = rows;
  block.chunks.clear();
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    const auto size = fields.take<uint32_t>();
    if (size > max_chunk_bytes) throw IoError("a column is too large: a chunk has at most 1 GiB");
    block.chunks.push_back({.offset = position_, .size = size, .checksum = fields.take<uint64_t>()});
    position_ += size;
  }
  if (position_ > size_) throw IoError(fmt::format("the file is truncated: it ends at byte {}", size_));
  ++heads_read_;
  rows_ += rows;
  return true;
}

/// The index of the most blocks takes gigabytes, so a file that has many is refused without it.
void TableFile::check_remaining_heads() {
  const std::tuple place(position_, chain_, heads_read_, rows_);
  for (BlockEntry block; read_block_head(block);) {
  }
  std::tie(position_, chain_, heads_read_, rows_) = place;
}

void TableFile::index(const Progress& progress) {
  bool in_header = true;
  try {
    read_header();
    in_header = false;
    for (BlockEntry block; read_block_head(block);) {
      blocks_.push_back(block);
      if (blocks_.size() == many_blocks) check_remaining_heads();
    }
    window_ = std::string();
  } catch (const IoError& error) {
    // A damaged end mark cannot be told from a damaged block, so it counts as one.
    const std::string place = in_header ? "header" : fmt::format("block {}", heads_read_ + 1);
    throw IoError(fmt::format("{}{}: {}", prefix(), place, error.what()));
  }
  check_chunks(progress);
}

std::string TableFile::prefix() const { return file_ ? printable(name_) + ": " : ""; }

void TableFile::throw_damaged(std::size_t block, std::size_t column, std::string_view reason) const {
  throw IoError(fmt::format("{}block {}, column {}: {}", prefix(), block + 1, excerpt(columns_[column].name), reason));
}

std::string TableFile::read_chunk(const ChunkEntry& entry) const {
  std::string bytes = read(entry.offset, entry.size);
  if (checksum(bytes) != entry.checksum) throw IoError("its checksum is wrong: the file is damaged");
  return bytes;
}

void TableFile::check_chunks(const Progress& progress) {
  const std::size_t width = columns_.size();
  for (std::size_t first = 0, end = 0; first < blocks_.size(); first = end) {
    const uint64_t start = blocks_[first].chunks[0].offset;
    while (end < blocks_.size() && blocks_[end].chunks[0].offset - start < bytes_between_reports) ++end;
    // Collected, so that the first fault in the file is the one reported.
    std::vector<std::string> faults((end - first) * width);
    parallel_for(std::ssize(faults), available_cpus(), [&](std::int64_t k) {
      BlockEntry& block = blocks_[first + k / width];
      ChunkEntry& entry = block.chunks[k % width];
      try {
        entry.head = Chunk(read_chunk(entry), columns_[k % width].type, block.rows).head();
      } catch (const IoError& error) {
        faults[k] = error.what();
      }
    });
    for (std::size_t k = 0; k < faults.size(); ++k) {
      if (!faults[k].empty()) throw_damaged(first + k / width, k % width, faults[k]);
    }
    if (progress) progress(end < blocks_.size() ? blocks_[end].chunks[0].offset : size_, size_);
  }
}

template <class Work>
auto TableFile::naming_chunk(std::size_t block, std::size_t column, const Work& work) const {
  try {
    return work();
  } catch (const IoError& error) {
    throw_damaged(block, column, error.what());
  }
}

std::unique_ptr<const Chunk> TableFile::load_chunk(std::size_t block, std::size_t column) const {
  const ChunkEntry& entry = blocks_[block].chunks[column];
  // What is in memory cannot have changed.
  if (!file_) {
    return std::make_unique<const Chunk>(std::string_view(memory_).substr(entry.offset, entry.size),
                                         columns_[column].type, blocks_[block].rows);
  }
  auto chunk = naming_chunk(block, column, [&] {
    return std::make_unique<const Chunk>(read_chunk(entry), columns_[column].type, blocks_[block].rows);
  });
  // Buffers are sized by the heads, and a checksum can be forged.
  if (chunk->head() != entry.head) throw_damaged(block, column, "the file has changed since it was opened");
  return chunk;
}

void TableFile::copy(const std::function<void(std::string_view)>& sink, const Progress& progress) const {
  uint64_t done = 0;
  for (std::size_t block = 0; block < blocks_.size(); ++block) {
    sink(read(done, blocks_[block].chunks[0].offset - done));
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      const ChunkEntry& entry = blocks_[block].chunks[column];
      sink(naming_chunk(block, column, [&] { return read_chunk(entry); }));
      done = entry.offset + entry.size;
    }
    if (progress) progress(done, size_);
  }
  sink(read(done, size_ - done));
}

}  // namespace isobit::table
