#include "table/store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/host_memory.hpp"
#include "io/printable.hpp"
#include "isobit/error.hpp"
#include "runtime/native_queue.hpp"

namespace isobit::table {
namespace {

using std::uint64_t;

/// OpenCL devices limit the size of a buffer, some to a quarter of their memory.
constexpr uint64_t max_buffer_bytes = uint64_t{1} << 30;
constexpr uint64_t max_batch_rows = uint64_t{1} << 30;
constexpr std::size_t max_batch_blocks = std::size_t{1} << 16;

/// A GPU takes about as long to scan a smaller batch, since a thread decodes its stream alone.
constexpr uint64_t least_streamed_bytes = uint64_t{64} << 20;

std::string_view encoding_name(const ChunkHead& head) {
  if (head.encoding == Encoding::offsets) return head.width < 64 ? "packed" : "raw";
  return head.encoding == Encoding::huffman ? "huffman" : "dictionary";
}

TableColumn summarise(const TableFile& file, std::size_t column) {
  TableColumn summary{.name = file.columns()[column].name,
                      .type = file.columns()[column].type,
                      .detail = file.columns()[column].detail};
  std::set<std::string_view> encodings;
  for (const BlockEntry& block : file.blocks()) {
    const ChunkEntry& chunk = block.chunks[column];
    summary.missing += chunk.head.nulls;
    summary.bytes += chunk.size;
    encodings.insert(encoding_name(chunk.head));
  }
  summary.encodings.assign(encodings.begin(), encodings.end());
  return summary;
}

uint64_t usual_budget(const DeviceInfo& device) { return device.memory_bytes / 4 * (device.is_gpu ? 3 : 2); }

}  // namespace

Store::Store(std::unique_ptr<TableFile> file, Device device, uint64_t memory_bytes, std::filesystem::path source)
    : file_(std::move(file)),
      source_(std::move(source)),
      device_(std::move(device)),
      budget_(memory_bytes > 0 ? memory_bytes : usual_budget(device_.info())),
      resident_limit_(budget_ / 4 * 3),
      staging_room_(host_memory_bytes() / 4) {
  for (std::size_t column = 0; column < file_->columns().size(); ++column)
    summaries_.push_back(summarise(*file_, column));
  cut_batches();
}

void Store::cut_batches() {
  std::vector<uint64_t> column_bytes(file_->columns().size());
  uint64_t bytes = 0;
  uint64_t rows = 0;
  const auto add = [&](const BlockEntry& block) {
    for (std::size_t c = 0; c < column_bytes.size(); ++c) {
      const uint64_t size = device_bytes(block.chunks[c].head);
      column_bytes[c] += size;
      bytes += size;
    }
    rows += block.rows;
  };
  for (std::size_t block = 0; block < file_->blocks().size(); ++block) {
    add(file_->blocks()[block]);
    if (batches_.empty() || bytes > budget_ / 8 || std::ranges::max(column_bytes) > max_buffer_bytes ||
        rows > max_batch_rows || batches_.back().count == max_batch_blocks) {
      batches_.push_back({block, 0});
      std::ranges::fill(column_bytes, 0);
      bytes = rows = 0;
      add(file_->blocks()[block]);
    }
    ++batches_.back().count;
  }
}

uint64_t Store::scratch_bytes() const { return std::min(budget_ / 8, max_buffer_bytes); }

uint64_t Store::resident_bytes() const {
  const std::lock_guard lock(mutex_);
  return resident_bytes_;
}

const ColumnCodes& Store::codes(std::size_t column) {
  const std::lock_guard lock(mutex_);
  return codes_.try_emplace(column, *file_, column).first->second;
}

/// Sorting needs no codes, which hold every distinct value in memory. So the first block says whether to look further.
OrderFault Store::find_fault(std::size_t column) {
  for (std::size_t block = 0; block < file_->blocks().size(); ++block) {
    if (!file_->blocks()[block].chunks[column].head.has_values()) continue;
    const auto chunk = file_->load_chunk(block, column);
    return holds_quantities(chunk->texts()) ? find_order_fault(*codes(column).texts) : OrderFault();
  }
  return {};
}

void Store::check_order(std::size_t column, OrderUse use) {
  if (summaries_[column].type != ColumnType::text) return;
  const std::lock_guard lock(mutex_);
  if (!order_faults_.contains(column)) order_faults_.emplace(column, find_fault(column));
  const OrderFault& fault = order_faults_.at(column);
  if (fault.reason.empty() || use < fault.first_use) return;
  throw ValueError(fmt::format(
      "the column {} is text, which compares by its bytes, but it holds {}, or put COLLATE BINARY after the "
      "column to compare bytes",
      excerpt(summaries_[column].name), fault.reason));
}

BufferPtr Store::allocate(uint64_t bytes) {
  try {
    return device_.backend().pool().allocate(bytes);
  } catch (const MemoryError&) {
    // Something else holds more of the device than the budget allowed for, so less stays resident from now on.
    const std::lock_guard lock(mutex_);
    if (resident_.empty()) throw;
    resident_limit_ = resident_bytes_ / 2;
    resident_.clear();
    resident_bytes_ = 0;
    return device_.backend().pool().allocate(bytes);
  }
}

uint64_t Store::bytes_of(BlockRange blocks, std::span<const std::size_t> columns) const {
  uint64_t bytes = 0;
  for (const BlockEntry& block : std::span(file_->blocks()).subspan(blocks.first, blocks.count)) {
    for (const std::size_t column : columns) bytes += device_bytes(block.chunks[column].head);
  }
  return bytes;
}

std::size_t Store::batches_to_join(std::span<const std::size_t> columns) const {
  if (batches_.size() <= 1 || device_.kind() == DeviceKind::cpu) return 1;
  uint64_t all = 0;
  uint64_t largest = 1;
  uint64_t joined = batches_.size();
  for (const BlockRange& batch : batches_) {
    const uint64_t bytes = bytes_of(batch, columns);
    const BlockEntry& last = file_->blocks()[batch.first + batch.count - 1];
    const uint64_t rows = last.first_row + last.rows - file_->blocks()[batch.first].first_row;
    all += bytes;
    largest = std::max(largest, bytes);
    joined = std::min({joined, max_batch_rows / std::max<uint64_t>(rows, 1), max_batch_blocks / batch.count});
  }
  joined = std::min(joined, std::min(least_streamed_bytes, budget_ / 2) / largest);
  return all > budget_ / 4 * 3 ? std::max<uint64_t>(joined, 1) : 1;
}

/// Only from its second use, so that a single query takes no host memory for it.
const std::byte* Store::staged(const Part& part, const DeviceColumn& layout) {
  NativeQueue* queue = device_.backend().native_queue();
  if (queue == nullptr) return nullptr;
  const auto [entry, is_first_use] = staged_.try_emplace(part);
  const uint64_t bytes = layout.bytes();
  if (is_first_use || entry->second || bytes > staging_room_ || !host_has_room(2 * bytes)) return entry->second.get();
  std::shared_ptr<std::byte> memory;
  try {
    memory = queue->allocate_pinned(bytes);
  } catch (const Error&) {
    staging_room_ = 0;
    return nullptr;
  }
  layout.writer()({memory.get(), bytes});
  staging_room_ -= bytes;
  return (entry->second = std::move(memory)).get();
}

BufferPtr Store::load_part(const Part& part, BlockRange blocks, std::span<const std::size_t> wanted) {
  if (const auto found = resident_.find(part); found != resident_.end()) return found->second;
  const DeviceColumn layout(*file_, part.column, codes(part.column), blocks);
  const uint64_t limit = part.joined > 1 ? resident_limit_ / 2 : resident_limit_;
  // A scan reads its batches in order, so evicting one of its own would only make it miss every time.
  for (auto entry = resident_.begin(); entry != resident_.end() && resident_bytes_ + layout.bytes() > limit;) {
    if (entry->first.joined == part.joined && std::ranges::find(wanted, entry->first.column) != wanted.end()) {
      ++entry;
    } else {
      resident_bytes_ -= entry->second->capacity;
      entry = resident_.erase(entry);
    }
  }
  BufferPtr buffer = allocate(layout.bytes());
  Backend& backend = device_.backend();
  if (const std::byte* memory = staged(part, layout)) {
    const auto span = transfer_span(backend, "upload (pinned)", layout.bytes());
    backend.native_queue()->copy_in(buffer->handle, 0, memory, layout.bytes());
  } else {
    backend.upload(*buffer, layout.bytes(), layout.writer());
  }
  if (resident_bytes_ + buffer->capacity <= limit) {
    resident_.emplace(part, buffer);
    resident_bytes_ += buffer->capacity;
  }
  return buffer;
}

TableBlocks Store::load(std::size_t batch, std::span<const std::size_t> columns, std::size_t joined) {
  const std::lock_guard lock(mutex_);
  const BlockRange last = batches_[std::min(batch + joined, batches_.size()) - 1];
  const BlockRange range{batches_[batch].first, last.first + last.count - batches_[batch].first};
  TableBlocks blocks;
  for (const std::size_t column : columns) blocks.columns.push_back(load_part({column, batch, joined}, range, columns));
  blocks.count = static_cast<std::int64_t>(range.count);
  blocks.numbered_from = static_cast<std::int64_t>(range.first);
  for (const BlockEntry& block : std::span(file_->blocks()).subspan(range.first, range.count)) {
    blocks.most_rows = std::max<std::int64_t>(blocks.most_rows, block.rows);
    blocks.mean_rows += static_cast<double>(block.rows);
  }
  blocks.mean_rows /= static_cast<double>(range.count);
  blocks.mean_bytes = static_cast<double>(bytes_of(range, columns)) / static_cast<double>(range.count);
  return blocks;
}

}  // namespace isobit::table
