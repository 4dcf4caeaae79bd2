#pragma once

#include <memory>

#include "io/input_file.hpp"
#include "io/zip_directory.hpp"

namespace isobit {

/// The content of one stored or deflated member. Nothing else may use `file` meanwhile.
class ZipMember final : public ByteSource {
 public:
  ZipMember(InputFile& file, const ZipEntry& entry);
  ~ZipMember() override;

  [[nodiscard]] std::uint64_t remaining() const override { return remaining_; }
  void read(std::span<std::byte> destination) override;

  /// Reads what is left, and throws `IoError` unless the whole matches the archive's checksum.
  void verify();

 private:
  class Inflater;

  InputFile& file_;
  std::unique_ptr<Inflater> inflater_;  ///< Null for a stored member.
  std::uint64_t remaining_;
  std::uint32_t expected_checksum_;
  std::uint32_t checksum_ = 0;
};

}  // namespace isobit
