#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "isobit/table.hpp"
#include "table/device_column.hpp"
#include "table/text_order.hpp"

namespace isobit::table {

/// A table's file, and the part of it that is on the device.
///
/// The blocks are cut into batches, and a batch of a column is one buffer. Of the memory budget, resident buffers get
/// three quarters, and the batch that is streaming through and the groups of a query an eighth each.
class Store {
 public:
  Store(std::unique_ptr<TableFile> file, Device device, std::uint64_t memory_bytes, std::filesystem::path source = {});

  /// The absolute path of the .ibt or CSV file that the table came from, if any.
  [[nodiscard]] const std::filesystem::path& source() const { return source_; }
  [[nodiscard]] const TableFile& file() const { return *file_; }
  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] const std::vector<TableColumn>& summaries() const { return summaries_; }
  [[nodiscard]] const std::vector<BlockRange>& batches() const { return batches_; }
  [[nodiscard]] std::uint64_t scratch_bytes() const;
  [[nodiscard]] std::uint64_t resident_bytes() const;

  const ColumnCodes& codes(std::size_t column);

  /// Throws `ValueError` if the column is text whose bytes would give a wrong order for this use.
  void check_order(std::size_t column, OrderUse use);

  /// How many batches a scan of all rows of these columns should take at a time.
  [[nodiscard]] std::size_t batches_to_join(std::span<const std::size_t> columns) const;
  /// Some columns of `joined` batches from `batch` on, on the device and set for a scan of all their blocks.
  TableBlocks load(std::size_t batch, std::span<const std::size_t> columns, std::size_t joined = 1);

  /// Lets go of resident buffers if the device has no other room.
  BufferPtr allocate(std::uint64_t bytes);

 private:
  struct Part {
    std::size_t column;
    std::size_t batch;
    std::size_t joined;

    auto operator<=>(const Part&) const = default;
  };

  void cut_batches();
  /// The part in pinned memory, if it is there or can be put there.
  const std::byte* staged(const Part& part, const DeviceColumn& layout);
  OrderFault find_fault(std::size_t column);
  [[nodiscard]] std::uint64_t bytes_of(BlockRange blocks, std::span<const std::size_t> columns) const;
  BufferPtr load_part(const Part& part, BlockRange blocks, std::span<const std::size_t> wanted);

  std::unique_ptr<TableFile> file_;
  std::filesystem::path source_;
  Device device_;
  std::uint64_t budget_;
  std::vector<TableColumn> summaries_;
  std::vector<BlockRange> batches_;

  mutable std::recursive_mutex mutex_;
  std::map<std::size_t, ColumnCodes> codes_;
  std::map<std::size_t, OrderFault> order_faults_;
  std::map<Part, BufferPtr> resident_;
  std::uint64_t resident_bytes_ = 0;
  std::uint64_t resident_limit_;
  /// Every part that has gone to a GPU. Its memory is null until it goes again.
  std::map<Part, std::shared_ptr<std::byte>> staged_;
  std::uint64_t staging_room_;
};

}  // namespace isobit::table
