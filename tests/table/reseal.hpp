#pragma once

#include <cstring>
#include <string>

#include "table/format.hpp"

namespace isobit::test {

/// Makes the checksums of an altered .ibt file right, as far as its structure can still be followed.
inline void reseal(std::string& file) {
  const auto has = [&](std::size_t at, std::size_t bytes) { return at <= file.size() && bytes <= file.size() - at; };
  const auto sum_into = [&](std::size_t to, std::size_t at, std::size_t bytes, std::uint64_t seed) {
    const std::uint64_t sum = table::checksum(std::string_view(file).substr(at, bytes), seed);
    std::memcpy(file.data() + to, &sum, sizeof sum);
    return sum;
  };
  if (!has(0, 20)) return;
  const std::size_t columns = field_at<std::uint32_t>(file, 12);
  std::size_t at = 20 + std::size_t{field_at<std::uint32_t>(file, 16)};
  if (!has(at, 8)) return;
  std::uint64_t chain = sum_into(at, 0, at, 0);
  for (at += 8; has(at, 4);) {
    const bool is_end = field_at<std::uint32_t>(file, at) == 0;
    const std::size_t head = is_end ? 12 : 4 + 12 * columns;
    if (!has(at, head + 8)) return;
    std::size_t next = at + head + 8;
    for (std::size_t entry = at + 4; !is_end && entry < at + head; entry += 12) {
      const std::size_t size = field_at<std::uint32_t>(file, entry);
      if (has(next, size)) sum_into(entry + 4, next, size, 0);
      next += size;
    }
    chain = sum_into(at + head, at, head, chain);
    at = next;
  }
}

}  // namespace isobit::test
