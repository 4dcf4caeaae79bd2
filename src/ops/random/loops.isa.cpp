#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include "runtime/cpu/map_loop.hpp"
#include "runtime/cpu/vectors.hpp"

namespace isobit::cpu::IB_ISA {

#include "dialect/math/all.h"
#include "ops/random/kernels/all.h"

namespace {

template <auto Word, auto Convert>
[[gnu::always_inline]] inline auto convert_word(IbBlock block, u32 lane) {
  return Convert(Word(block, lane));
}

bool is_consecutive(const i64* index, int count) {
  i64 differences = 0;
  for (int i = 0; i < count; ++i) differences |= (index[i] - i) ^ index[0];
  return differences == 0;
}

/// The products of the low halves of the lanes.
IB_FN Vector_u64 multiply_halves(Vector_u64 a, u32 factor) {
#if defined(__AVX512F__)
  return Vector_u64(_mm512_maskz_mul_epu32(0xff, __m512i(a), _mm512_set1_epi64(factor)));
#elif defined(__AVX2__)
  return Vector_u64(_mm256_mul_epu32(__m256i(a), _mm256_set1_epi64x(factor)));
#elif defined(__x86_64__)
  return Vector_u64(_mm_mul_epu32(__m128i(a), _mm_set1_epi64x(factor)));
#else
  return (a & 0xffffffffU) * factor;
#endif
}

/// Blocks that have consecutive numbers, as their first and their last two words.
struct Blocks {
  static constexpr int chains = 4;
  static constexpr int batch = chains * lanes_of<u64>;

  alignas(64) u64 front[block_size / 2 + batch];
  alignas(64) u64 back[block_size / 2 + batch];

  /// `ib_philox`, with each word in the low half of a lane, since the vectoriser would pack and unpack in every round.
  [[gnu::noinline]] Blocks(u64 key, u64 first, u64 count, u32 purpose) {
    Vector_u64 offsets{};
    for (int k = 0; k < lanes_of<u64>; ++k) offsets[k] = k;
    Vector_u64 keys[IB_PHILOX_ROUNDS][2];
    for (u32 step = 0; step < IB_PHILOX_ROUNDS; ++step) {
      keys[step][0] = splat<Vector_u64>(u64{IB_PHILOX_LOW_KEY(key, step)});
      keys[step][1] = splat<Vector_u64>(u64{IB_PHILOX_HIGH_KEY(key, step)});
    }
    for (u64 at = 0; at < count; at += batch) {
      Vector_u64 words[chains][4];
      IB_UNROLL
      for (int k = 0; k < chains; ++k) {
        words[k][0] = offsets + (first + at + k * lanes_of<u64>);
        words[k][1] = words[k][0] >> 32;
        words[k][2] = Vector_u64{};
        words[k][3] = splat<Vector_u64>(u64{purpose});
      }
      IB_UNROLL
      for (const auto& step : keys) {
        IB_UNROLL
        for (auto& word : words) {
          const Vector_u64 of_first = multiply_halves(word[0], IB_PHILOX_FIRST_FACTOR);
          const Vector_u64 of_third = multiply_halves(word[2], IB_PHILOX_THIRD_FACTOR);
          word[0] = (of_third >> 32) ^ (word[1] ^ step[0]);
          word[1] = of_third;
          word[2] = (of_first >> 32) ^ (word[3] ^ step[1]);
          word[3] = of_first;
        }
      }
      IB_UNROLL
      for (int k = 0; k < chains; ++k) {
        store_vector(front + at + k * lanes_of<u64>, (words[k][0] & 0xffffffffU) | words[k][1] << 32);
        store_vector(back + at + k * lanes_of<u64>, (words[k][2] & 0xffffffffU) | words[k][3] << 32);
      }
    }
  }

  [[gnu::always_inline]] IbBlock operator[](u64 k) const {
    return {static_cast<u32>(front[k]), static_cast<u32>(front[k] >> 32), static_cast<u32>(back[k]),
            static_cast<u32>(back[k] >> 32)};
  }
};

/// Sets `out[i]` to `Value` of the block and lane of `index[i]`. The key is a scalar, the same for every element.
template <u32 Purpose, auto Value, class T>
void draw(T* __restrict out, const void* keys, const void* indices, int count) {
  constexpr u32 lanes = 16 / sizeof(T);
  const u64 key = *static_cast<const u64*>(keys);
  const auto* index = static_cast<const i64*>(indices);
  if (!is_consecutive(index, count)) {
    for (int i = 0; i < count; ++i) {
      out[i] =
          Value(ib_philox(key, static_cast<u64>(index[i]) / lanes, 0, Purpose), static_cast<u32>(index[i]) % lanes);
    }
    return;
  }
  // Whole blocks, so that each is computed once.
  T values[block_size + lanes];
  const u64 first = static_cast<u64>(index[0]) / lanes;
  const u64 skipped = static_cast<u64>(index[0]) % lanes;
  const u64 blocks = (skipped + count + lanes - 1) / lanes;
  const Blocks drawn(key, first, blocks, Purpose);
  for (u64 k = 0; k < blocks; ++k) {
    const IbBlock block = drawn[k];
    IB_UNROLL
    for (u32 lane = 0; lane < lanes; ++lane) values[k * lanes + lane] = Value(block, lane);
  }
  __builtin_memcpy(out, values + skipped, count * sizeof(T));
}

/// Turns first attempts into values below a bound. That and the key are scalars.
template <class T, auto Below>
void reject(T* values, const void* keys, const void* indices, const void* bounds, int count) {
  const T bound = *static_cast<const T*>(bounds);
  if constexpr (sizeof(T) == 4) {
    u32 lowest = ~0U;
    for (int i = 0; i < count; ++i) lowest = values[i] * bound < lowest ? values[i] * bound : lowest;
    if (bound != 0 && lowest >= bound) {
      for (int i = 0; i < count; ++i) values[i] = static_cast<u32>(u64{values[i]} * bound >> 32);
      return;
    }
  }
  for (int i = 0; i < count; ++i) {
    values[i] = Below(values[i], *static_cast<const u64*>(keys), static_cast<const i64*>(indices)[i], bound);
  }
}

}  // namespace

#define IB_WORD_LOOPS(unused, type, dtype)                                             \
  IB_SEPARATE_LOOP(random_bits, type) {                                                \
    draw<IB_PURPOSE_BITS, ib_block_word_##type>(static_cast<type*>(out), a, b, count); \
  }                                                                                    \
  IB_SEPARATE_LOOP(random_below, type) {                                               \
    auto* values = static_cast<type*>(out);                                            \
    draw<IB_PURPOSE_INTEGERS, ib_block_word_##type>(values, a, b, count);              \
    reject<type, ib_below_from_word_##type>(values, a, b, c, count);                   \
  }

#define IB_FLOAT_LOOP(name, type, purpose, ...) \
  IB_SEPARATE_LOOP(name, type) { draw<purpose, __VA_ARGS__>(static_cast<type*>(out), a, b, count); }
#define IB_FLOAT_LOOPS(type, word)                                                   \
  IB_FLOAT_LOOP(random_uniform, type, IB_PURPOSE_UNIFORM,                            \
                convert_word<ib_block_word_##word, ib_uniform_from_word_##type>)     \
  IB_FLOAT_LOOP(random_exponential, type, IB_PURPOSE_EXPONENTIAL,                    \
                convert_word<ib_block_word_##word, ib_exponential_from_word_##type>) \
  IB_FLOAT_LOOP(random_normal, type, IB_PURPOSE_NORMAL, ib_normal_from_block_##type)

// clang-format off
IB_FOR_words(IB_WORD_LOOPS, )
IB_FLOAT_LOOPS(f32, u32)
IB_FLOAT_LOOPS(f64, u64)
// clang-format on

}  // namespace isobit::cpu::IB_ISA
