#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// The fields of file headers, which we hold as strings.

namespace isobit {

template <class Byte>
std::string_view text_of(const Byte* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

inline const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

/// Of up to 4 bytes. It is 0 if they pass the end.
inline std::uint32_t number_at(std::string_view bytes, std::uint64_t position, std::uint64_t size,
                               bool is_big_endian = true) {
  std::uint32_t value = 0;
  if (position + size > bytes.size()) return value;
  for (std::uint64_t k = 0; k < size; ++k) {
    value = value << 8 | static_cast<unsigned char>(bytes[position + (is_big_endian ? k : size - 1 - k)]);
  }
  return value;
}

inline std::string big_endian(std::uint64_t number, int size) {
  std::string bytes;
  while (size-- > 0) bytes += static_cast<char>(number >> (8 * size));
  return bytes;
}

}  // namespace isobit
