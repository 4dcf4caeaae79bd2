#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

namespace isobit {

static_assert(std::endian::native == std::endian::little, "files and digests take host bytes as little-endian");

/// Bytes that are read in order: a file, or a member of an archive.
class ByteSource {
 public:
  ByteSource() = default;
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  /// The bytes left. The file's real size supports this figure, so it may size an allocation.
  [[nodiscard]] virtual std::uint64_t remaining() const = 0;

  /// Fills `destination`, or throws `IoError`.
  virtual void read(std::span<std::byte> destination) = 0;

  std::string read_text(std::size_t length) {
    std::string text(length, '\0');
    read(std::as_writable_bytes(std::span(text)));
    return text;
  }
};

/// The little-endian number at `offset`, which the caller knows to lie within `record`.
template <class T>
T field_at(std::string_view record, std::size_t offset) {
  T value{};
  std::memcpy(&value, record.data() + offset, sizeof(T));
  return value;
}

}  // namespace isobit
