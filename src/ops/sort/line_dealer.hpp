#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "ops/sort/job.hpp"
#include "ops/sort/word_sorter.hpp"
#include "runtime/cpu/item_types.hpp"

namespace isobit::cpu {

/// A counting sort, for keys that have few values: narrow elements, or the sides of a pivot. It needs no copy of a
/// line.
class LineDealer {
 public:
  LineDealer(const SortJob& job, std::size_t keys, int threads)
      : job_(job), keys_(keys), parts_(job.lines.length, threads), places_(parts_.count() * (keys + apart)) {}

  /// `find_keys(keys, position, count)` gives those of up to `block` elements.
  template <class FindKeys>
  void deal(std::int64_t line, const std::byte* elements, const FindKeys& find_keys) {
    std::ranges::fill(places_, 0);
    for_each_key(find_keys, [](std::int64_t& count, std::int64_t /*position*/) { ++count; });
    std::int64_t rank = -job_.first;
    for (std::size_t key = 0; key < keys_; ++key) {
      for (std::size_t at = key; at < places_.size(); at += keys_ + apart) rank += std::exchange(places_[at], rank);
    }
    const auto write = [&, count = job_.count]<class T>(T* out, auto value_at) {
      for_each_key(find_keys, [=, to = out + line * count](std::int64_t& next, std::int64_t position) {
        const std::int64_t place = next++;
        if (static_cast<std::uint64_t>(place) < static_cast<std::uint64_t>(count)) to[place] = value_at(position);
      });
    };
    if (job_.gives_positions) return write(static_cast<std::int64_t*>(job_.out.handle), std::identity());
    with_item_type(job_.element_bytes(), [&]<class T>(T /*zero*/) {
      write(static_cast<T*>(job_.out.handle), [in = reinterpret_cast<const T*>(elements), stride = job_.lines.inner](
                                                  std::int64_t position) { return in[position * stride]; });
    });
  }

  static constexpr std::int64_t block = 1024;

 private:
  /// Keeps the parts out of each other's cache lines.
  static constexpr std::size_t apart = 16;

  template <class FindKeys, class Take>
  void for_each_key(const FindKeys& find_keys, const Take& take) {
    parts_.for_each([&](std::int64_t part, std::int64_t first, std::int64_t end) {
      std::int64_t* const places = &places_[part * (keys_ + apart)];
      const Take own = take;
      std::array<std::uint16_t, block> keys;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      for (; first < end; first += block) {
        const std::int64_t count = std::min(block, end - first);
        find_keys(keys.data(), first, count);
#pragma GCC unroll 4
        for (std::int64_t k = 0; k < count; ++k) own(places[keys[k]], first + k);
      }
    });
  }

  const SortJob& job_;
  std::size_t keys_;
  LineParts parts_;
  std::vector<std::int64_t> places_;
};

}  // namespace isobit::cpu
