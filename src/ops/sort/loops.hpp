#pragma once

#include <cstdint>

#include "runtime/cpu/context.hpp"

// The CPU sorts words: signed integers whose order is that of the elements.

namespace isobit::cpu {

/// The most words that a sorting network takes.
inline constexpr std::int64_t longest_network = 256;

/// How the bits of an element become a word, and back. All NaNs become the highest word.
struct WordCode {
  /// The element's highest bit, and those that are flipped when it is set.
  std::uint64_t top;
  std::uint64_t flipped;
  /// Flipped always.
  std::uint64_t bias;
  /// The greatest magnitude that is no NaN.
  std::uint64_t infinity;
};

template <class Word>
struct WordRange {
  Word lowest;
  Word highest;
};

template <class Word>
struct WordLoops {
  /// By the logarithm of the elements' size, which is at most a word's. The stride is the elements'.
  void (*encode[4])(Word* words, const void* elements, std::int64_t stride, std::int64_t count, const WordCode& code);
  void (*decode[4])(void* elements, const Word* words, std::int64_t count, const WordCode& code);
  /// 0 for a word that goes before the pivot, 1 for an equal one, and 2 for the rest.
  void (*sides)(std::uint16_t* keys, const Word* words, std::int64_t count, Word pivot, bool greater_first);
  WordRange<Word> (*range)(const Word* words, std::int64_t count);
  /// `sorted` may be `words`.
  void (*network)(Word* sorted, const Word* words, std::int64_t count);
};

struct SortLoops {
  WordLoops<std::int32_t> narrow;
  WordLoops<std::int64_t> wide;
};
IB_PER_ISA(SortLoops, sort_loops);

}  // namespace isobit::cpu
