#include "ops/sort/loops.hpp"

#include <type_traits>
#include <utility>

#include "runtime/cpu/vectors.hpp"

namespace isobit::cpu::IB_ISA {
namespace {

template <class Word>
struct Words {
  using Bits = std::make_unsigned_t<Word>;
  using Vector = VectorOf<Word>;
  static constexpr int lanes = lanes_of<Word>;
  static constexpr Word highest = static_cast<Word>(~Bits{0} >> 1);
  static constexpr std::make_integer_sequence<int, lanes> each_lane{};

  template <class Element>
  static void encode(Word* __restrict words, const void* elements, i64 stride, i64 count, const WordCode& code) {
    const auto word_of = [top = static_cast<Bits>(code.top), flipped = static_cast<Bits>(code.flipped),
                          bias = static_cast<Bits>(code.bias), infinity = static_cast<Word>(code.infinity)](Bits bits) {
      const auto word = static_cast<Word>(bits ^ ((bits & top) != 0 ? flipped : 0) ^ bias);
      return static_cast<Word>(bits & flipped) > infinity ? highest : word;
    };
    const auto* from = static_cast<const Element*>(elements);
    if (stride == 1) {
      for (i64 k = 0; k < count; ++k) words[k] = word_of(from[k]);
      return;
    }
    for (i64 k = 0; k < count; ++k) words[k] = word_of(from[k * stride]);
  }

  template <class Element>
  static void decode(void* elements, const Word* __restrict words, i64 count, const WordCode& code) {
    const auto element_of = [top = static_cast<Bits>(code.top), flipped = static_cast<Bits>(code.flipped),
                             bias = static_cast<Bits>(code.bias)](Word word) {
      const Bits bits = static_cast<Bits>(word) ^ bias;
      return static_cast<Element>(bits ^ ((bits & top) != 0 ? flipped : 0));
    };
    auto* to = static_cast<Element*>(elements);
    for (i64 k = 0; k < count; ++k) to[k] = element_of(words[k]);
  }

  static void sides(u16* __restrict keys, const Word* words, i64 count, Word pivot, bool greater_first) {
    const Word less = greater_first ? 2 : 0;
    for (i64 k = 0; k < count; ++k)
      keys[k] = static_cast<u16>(words[k] == pivot ? 1 : words[k] < pivot ? less : 2 - less);
  }

  static WordRange<Word> range(const Word* words, i64 count) {
    Word low = words[0];
    Word high = words[0];
    for (i64 k = 0; k < count; ++k) {
      low = words[k] < low ? words[k] : low;
      high = words[k] > high ? words[k] : high;
    }
    return {low, high};
  }

  [[gnu::always_inline]] static void order(Vector& low, Vector& high) {
    const Vector least = low < high ? low : high;
    high = low < high ? high : low;
    low = least;
  }

  /// Lane k gets lane k ^ Flip.
  template <int Flip, int... Lane>
  [[gnu::always_inline]] static Vector partners(Vector x, std::integer_sequence<int, Lane...> /*lanes*/) {
    return pick_lanes<Word, (Lane ^ Flip)...>(x, x);
  }

  /// Orders each pair of such partners.
  template <int Flip, int... Lane>
  [[gnu::always_inline]] static Vector order_pairs(Vector low, std::integer_sequence<int, Lane...> all) {
    Vector high = partners<Flip>(low, all);
    order(low, high);
    return pick_lanes<Word, ((Lane ^ Flip) > Lane ? Lane : Lane + lanes)...>(low, high);
  }

  /// Sorts each group of so many lanes, whose values first rise and then fall.
  template <int Group>
  [[gnu::always_inline]] static Vector finish_groups(Vector x) {
    if constexpr (Group > 1) return finish_groups<Group / 2>(order_pairs<Group / 2>(x, each_lane));
    return x;
  }

  template <int Group>
  [[gnu::always_inline]] static Vector sort_groups(Vector x) {
    if constexpr (Group > 1) {
      return finish_groups<Group / 2>(order_pairs<Group - 1>(sort_groups<Group / 2>(x), each_lane));
    }
    return x;
  }

  /// Batcher's bitonic merge of two sorted halves. Every step puts the lower value first, so the vectors that `count`
  /// lacks of `Size` act as infinities, and their steps are left out.
  template <int Size, bool Mirrors = true>
  [[gnu::always_inline]] static void merge(Vector* v, i64 count) {
    if constexpr (Size == 1) {
      v[0] = finish_groups<lanes>(v[0]);
    } else {
      IB_UNROLL
      for (int k = Size / 2; k < Size; ++k) {
        if (k >= count) break;
        if (Mirrors) v[k] = partners<lanes - 1>(v[k], each_lane);
        order(v[Mirrors ? Size - 1 - k : k - Size / 2], v[k]);
      }
      if constexpr (Size > in_registers) {
        merge_apart<Size / 2>(v, count);
        if (count > Size / 2) merge_apart<Size / 2>(v + Size / 2, count - Size / 2);
      } else {
        merge<Size / 2, false>(v, count);
        if (count > Size / 2) merge<Size / 2, false>(v + Size / 2, count - Size / 2);
      }
    }
  }

  template <int Size>
  [[gnu::always_inline]] static void sort(Vector* v, i64 count) {
    if constexpr (Size == 1) {
      v[0] = sort_groups<lanes>(v[0]);
    } else {
      constexpr auto half = Size > in_registers ? sort_apart<Size / 2> : sort<Size / 2>;
      half(v, count);
      if (count <= Size / 2) return;
      half(v + Size / 2, count - Size / 2);
      merge<Size>(v, count);
    }
  }

  /// Larger parts are calls, so that the code stays small.
  static constexpr int in_registers = 8;
  template <int Size>
  [[gnu::noinline]] static void merge_apart(Vector* v, i64 count) {
    if (Size == in_registers && count >= Size) return merge<Size, false>(v, Size);
    merge<Size, false>(v, count);
  }
  template <int Size>
  [[gnu::noinline]] static void sort_apart(Vector* v, i64 count) {
    if (Size == in_registers && count >= Size) return sort<Size>(v, Size);
    sort<Size>(v, count);
  }

  static void network(Word* sorted, const Word* words, i64 count) {
    Vector v[longest_network / lanes];
    const i64 vectors = (count + lanes - 1) / lanes;
    v[vectors - 1] = splat<Vector>(highest);
    __builtin_memcpy(v, words, count * sizeof(Word));
    if (vectors <= in_registers) {
      sort_apart<in_registers>(v, vectors);
    } else {
      sort_apart<longest_network / lanes>(v, vectors);
    }
    __builtin_memcpy(sorted, v, count * sizeof(Word));
  }

  static constexpr WordLoops<Word> loops{{encode<u8>, encode<u16>, encode<u32>, encode<Bits>},
                                         {decode<u8>, decode<u16>, decode<u32>, decode<Bits>},
                                         sides,
                                         range,
                                         network};
};

}  // namespace

extern constexpr SortLoops sort_loops{Words<i32>::loops, Words<i64>::loops};

}  // namespace isobit::cpu::IB_ISA
