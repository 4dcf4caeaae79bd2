#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

// Bit strings, which fill each byte from its least significant bit.

namespace isobit::table {

constexpr int bits_for(std::uint64_t highest) { return 64 - std::countl_zero(highest); }
constexpr std::uint64_t packed_bytes(std::uint64_t count, int width) { return (count * width + 7) / 8; }

/// `width` bits from `position` on. Those past the end read as 0.
inline std::uint64_t bits_at(std::string_view bytes, std::uint64_t position, int width) {
  const std::size_t first = position / 8;
  const int shift = static_cast<int>(position % 8);
  std::uint64_t value = 0;
  if (first + 9 <= bytes.size()) {
    std::memcpy(&value, bytes.data() + first, 8);
    value = value >> shift | std::uint64_t{static_cast<unsigned char>(bytes[first + 8])} << 1 << (63 - shift);
  } else if (first < bytes.size()) {
    std::memcpy(&value, bytes.data() + first, bytes.size() - first);
    value >>= shift;
  }
  return width < 64 ? value & ((std::uint64_t{1} << width) - 1) : value;
}

class BitWriter {
 public:
  explicit BitWriter(std::string& bytes) : bytes_(bytes) {}

  /// `value` must fit in `width` bits.
  void put(std::uint64_t value, int width) {
    waiting_ |= value << count_;
    count_ += width;
    if (count_ < 64) return;
    bytes_.append(reinterpret_cast<const char*>(&waiting_), 8);
    count_ -= 64;
    waiting_ = count_ > 0 ? value >> (width - count_) : 0;
  }

  /// Fills the last byte with zeros.
  void finish() {
    bytes_.append(reinterpret_cast<const char*>(&waiting_), (count_ + 7) / 8);
    waiting_ = 0;
    count_ = 0;
  }

 private:
  std::string& bytes_;
  std::uint64_t waiting_ = 0;
  int count_ = 0;
};

template <class ValueAt>
void append_packed(std::string& bytes, std::size_t count, int width, const ValueAt& value_at) {
  BitWriter writer(bytes);
  for (std::size_t k = 0; k < count; ++k) writer.put(value_at(k), width);
  writer.finish();
}

}  // namespace isobit::table
