#pragma once

#include <cstdint>

#include "runtime/cpu/context.hpp"

// The loops of a scan that gain from wide vectors. A mark is a byte of 0 or 1.

namespace isobit::cpu {

/// Rows that are decoded at once: 24 from each stream. A few columns of them stay in the first-level cache.
inline constexpr int strip_rows = 768;

/// Up to so many groups are summed with one pass over the strip for each, which never waits for memory.
inline constexpr int few_slots = 8;

struct StripLoops {
  using Word = std::uint64_t;

  /// Reads symbols of `width` bits and adds `base`. Returns false if any was beyond `highest`, which it then becomes.
  bool (*unpack)(Word* codes, const unsigned char* bytes, int width, Word highest, Word base, int rows);
  void (*test_range)(std::uint8_t* marks, const Word* codes, Word low, Word high, int rows);
  int (*count_marks)(const std::uint8_t* marks, int rows);
  /// These copy the marked rows, and may write up to 8 beyond them.
  void (*keep_codes)(Word* kept, const Word* codes, const std::uint8_t* marks, int rows);
  void (*keep_marks)(std::uint8_t* kept, const std::uint8_t* nulls, const std::uint8_t* marks, int rows);
  /// Adds the code of each row, or 1 if there are none, to the total of its slot, which is below `few_slots`.
  void (*add_to_few)(Word* totals, int slot_count, const Word* slots, const Word* codes, int rows);
  /// Adds `(code + offset) * weight` to the key of each row that is not null.
  void (*add_digits)(Word* keys, const Word* codes, const std::uint8_t* nulls, Word offset, Word weight, int rows);
};
IB_PER_ISA(StripLoops, strip_loops);

}  // namespace isobit::cpu
