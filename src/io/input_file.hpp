#pragma once

#include <filesystem>
#include <functional>

#include "io/byte_source.hpp"
#include "io/descriptor.hpp"

namespace isobit {

/// An empty file in TMPDIR that vanishes when closed, to hold a copy of a pipe.
Descriptor open_nameless_file();

/// A file of known size that can be read at any position.
class InputFile final : public ByteSource {
 public:
  /// Sees the first 8 bytes, or all of a shorter file, and throws if they are of no use.
  using SignatureCheck = std::function<void(std::string_view)>;

  /// A pipe is first copied to a nameless temporary file: only then can its header be checked against its size, or a
  /// directory at its end be read. `check` runs before that, so that an endless stream of something else fails at once.
  InputFile(const std::filesystem::path& path, const SignatureCheck& check);
  /// Takes over a file that is open at its start.
  InputFile(Descriptor file, const SignatureCheck& check);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] const std::string& signature() const { return signature_; }
  [[nodiscard]] std::uint64_t remaining() const override { return size_ - position_; }
  void read(std::span<std::byte> destination) override;
  void seek(std::uint64_t position);
  /// Leaves the position alone, so any threads may call it at once.
  void read_at(std::uint64_t position, std::span<std::byte> destination) const;

 private:
  void copy_stream_to_temporary_file();

  Descriptor descriptor_;
  std::string signature_;
  std::uint64_t size_ = 0;
  std::uint64_t position_ = 0;
};

}  // namespace isobit
